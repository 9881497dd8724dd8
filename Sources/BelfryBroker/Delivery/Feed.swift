import BelfryCore
import BelfryPusherProtocol
import BelfryWebSocket

/// One client's place on one channel.
final class Subscription {
    enum State: UInt8 {
        /// Waiting for the sequencer.
        case joining
        /// `position` is its index in the feed's list of those who have everything.
        case caughtUp
        /// `position` is its cursor in the feed's log.
        case behind
        case cancelled
    }

    let client: Client
    let feed: Feed
    /// Who the client is, on a presence channel.
    let userID: ByteString?
    fileprivate(set) var position = 0
    fileprivate(set) var state = State.joining
    /// Whether the client is the user of this identity channel, and not a watcher.
    let isUsersOwn: Bool

    var bytesBehind: Int { state == .behind ? feed.byteCount(from: position) : 0 }

    init(client: Client, feed: Feed, role: Join.Role) {
        (self.client, self.feed) = (client, feed)
        switch role {
        case .subscriber: (userID, isUsersOwn) = (nil, false)
        case .member(let member, _): (userID, isUsersOwn) = (member.id, false)
        case .user: (userID, isUsersOwn) = (nil, true)
        }
    }
}

/// One channel's subscribers on one worker that share a framing, and the events that they have yet to get.
final class Feed {
    let channel: ChannelID
    let framing: Framing
    /// Includes those that are still joining.
    var subscriptionCount: Int32 = 0
    /// The same channel in another framing.
    var sibling: Feed?
    private(set) var caughtUp: [Subscription] = []
    /// Exists only while someone is behind.
    private var box: LogBox?

    private final class LogBox {
        var log = FrameLog()
    }

    init(channel: ChannelID, framing: Framing) { (self.channel, self.framing) = (channel, framing) }

    /// The subscriber gets every event appended from now on.
    func start(_ subscription: Subscription) {
        (subscription.state, subscription.position) = (.caughtUp, caughtUp.count)
        caughtUp.append(subscription)
    }

    /// Builds the frame once. Subscribers that were behind already cost nothing more.
    func append(_ publication: Publication, sequence: Int, using deflater: Deflater) {
        guard self.box != nil || !caughtUp.isEmpty else { return }
        let box = self.box ?? LogBox()
        self.box = box
        let cursor = box.log.append(sequence: sequence, excluding: publication.excluded, newReaders: caughtUp.count) {
            frames in
            framing.append(publication.event.message(on: channel.name), to: &frames, using: deflater)
        }
        for subscription in caughtUp {
            (subscription.state, subscription.position) = (.behind, cursor)
            subscription.client.fellBehind(on: subscription, at: sequence)
        }
        caughtUp.removeAll(keepingCapacity: true)
    }

    /// Takes the next piece for a subscriber that is behind.
    func read(for subscription: Subscription, before sequenceLimit: Int, maxBytes: Int) -> FrameLog.Piece {
        guard let box else { preconditionFailure("A subscriber that is behind has a log.") }
        let piece = box.log.read(
            from: subscription.position, for: subscription.client.id, before: sequenceLimit, maxBytes: maxBytes)
        if let next = piece.next { subscription.position = next.cursor } else { start(subscription) }
        if box.log.isEmpty { self.box = nil }
        return piece
    }

    fileprivate func byteCount(from cursor: Int) -> Int { box?.log.byteCount(from: cursor) ?? 0 }

    func cancel(_ subscription: Subscription) {
        switch subscription.state {
        case .caughtUp:
            caughtUp.swapAt(subscription.position, caughtUp.count - 1)
            caughtUp[subscription.position].position = subscription.position
            caughtUp.removeLast()
        case .behind:
            box?.log.release(subscription.position)
            if box?.log.isEmpty == true { box = nil }
        case .joining, .cancelled:
            break
        }
        subscription.state = .cancelled
    }
}
