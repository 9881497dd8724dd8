import BelfryCore
import BelfryPusherProtocol

/// Orders channels within one process. Everything completes at once.
package final class LocalSequencer: Sequencer {
    private let directory: ChannelDirectory
    private let worker: Int

    package init(directory: ChannelDirectory, worker: Int) { (self.directory, self.worker) = (directory, worker) }

    package func publish(_ publications: [Publication], completion: @escaping ([ChannelInfo]) -> Void) {
        completion(
            publications.map { publication in directory.withTable(of: publication.channel) { $0.publish(publication) } }
        )
    }

    package func join(_ channel: ChannelID, _ join: Join) {
        directory.withTable(of: channel) { $0.join(channel, join, worker: worker) }
    }

    package func leave(_ channel: ChannelID, _ leave: Leave) {
        directory.withTable(of: channel) { $0.leave(channel, leave, worker: worker) }
    }

    package func terminateUser(of identity: ChannelID, completion: @escaping () -> Void) {
        directory.withTable(of: identity) { $0.terminateUser(of: identity) }
        completion()
    }

    package func info(of channel: ChannelID, completion: @escaping (ChannelInfo) -> Void) {
        completion(directory.withTable(of: channel) { $0.info(of: channel) })
    }

    package func members(of channel: ChannelID, completion: @escaping ([Member]) -> Void) {
        completion(directory.withTable(of: channel) { $0.members(of: channel) })
    }

    package func occupiedChannels(
        of app: App, prefix: ByteSlice, completion: @escaping ([ChannelName: ChannelInfo]) -> Void
    ) {
        completion(directory.occupiedChannels(of: app, prefix: prefix))
    }
}
