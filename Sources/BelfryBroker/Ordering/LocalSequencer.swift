import BelfryCore
import BelfryPusherProtocol

/// Orders channels within one process. Everything completes at once.
package final class LocalSequencer: Sequencer {
    private let directory: ChannelDirectory
    private let worker: Int

    package init(directory: ChannelDirectory, worker: Int) { (self.directory, self.worker) = (directory, worker) }

    package func publish(_ publications: [Publication], completion: @escaping ([ChannelInfo]) -> Void) {
        completion(publications.map(directory.publish))
    }

    package func join(_ channel: ChannelID, _ join: Join) { directory.join(channel, join, worker: worker) }

    package func leave(_ channel: ChannelID, socket: SocketID, isWorkersLast: Bool) {
        directory.leave(channel, socket: socket, worker: worker, isWorkersLast: isWorkersLast)
    }

    package func info(of channel: ChannelID, completion: @escaping (ChannelInfo) -> Void) {
        completion(directory.info(of: channel))
    }

    package func members(of channel: ChannelID, completion: @escaping ([Member]) -> Void) {
        completion(directory.members(of: channel))
    }

    package func occupiedChannels(
        of app: App, prefix: ByteSlice, completion: @escaping ([ChannelName: ChannelInfo]) -> Void
    ) {
        completion(directory.occupiedChannels(of: app.settings.id, prefix: prefix))
    }
}
