import BelfryCore
import BelfryPusherProtocol

/// One worker's access to the place where channels get their order.
///
/// Everything that happens on a channel, joins and leaves included, takes one place in that channel's order. Each worker
/// with subscribers is told through its `Inbox`, in that order. Completions run on the calling worker, at once or later.
package protocol Sequencer: AnyObject {
    /// Completes once each publication has its place, with its channel's state at that place.
    func publish(_ publications: [Publication], completion: @escaping ([ChannelInfo]) -> Void)

    /// The outcome arrives in the inbox, ahead of exactly those events that the new subscriber must get.
    func join(_ channel: ChannelID, _ join: Join)

    /// Follows each join, whatever its outcome. After the worker's last, it is no longer told of the channel.
    func leave(_ channel: ChannelID, socket: SocketID, isWorkersLast: Bool)

    func info(of channel: ChannelID, completion: @escaping (ChannelInfo) -> Void)
    func members(of channel: ChannelID, completion: @escaping ([Member]) -> Void)
    func occupiedChannels(of app: App, prefix: ByteSlice, completion: @escaping ([ChannelName: ChannelInfo]) -> Void)
}

/// An event on its way to a channel's subscribers. All workers share the one instance.
package final class Publication: Sendable {
    package let channel: ChannelID
    package let event: Event
    package let excluded: SocketID?

    package init(_ event: Event, on channel: ChannelID, excluding excluded: SocketID? = nil) {
        (self.channel, self.event, self.excluded) = (channel, event, excluded)
    }
}

/// A connection's authorized request to be on a channel.
package struct Join: Sendable {
    package enum Outcome: Sendable {
        case joined(members: [Member]?)
        case full
    }

    let socket: SocketID
    /// Who it is, on a presence channel.
    let member: Member?
    let room: Roster.Size
}
