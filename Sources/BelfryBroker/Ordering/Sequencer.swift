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

    func leave(_ channel: ChannelID, _ leave: Leave)

    /// Closes every connection that is signed in as the user.
    func terminateUser(of identity: ChannelID, completion: @escaping () -> Void)

    func info(of channel: ChannelID, completion: @escaping (ChannelInfo) -> Void)
    func members(of channel: ChannelID, completion: @escaping ([Member]) -> Void)
    func occupiedChannels(of app: App, prefix: ByteSlice, completion: @escaping ([ChannelName: ChannelInfo]) -> Void)
}
