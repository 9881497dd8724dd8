import BelfryCore
import BelfryPusherProtocol

/// One worker's part of the broker: it takes events from the worker's inbox to the worker's clients.
/// Only that worker's thread may use it.
package final class Hub {
    private struct Turn {
        let client: Client
        /// The client is owed nothing from before this point.
        let sequence: Int
    }

    /// Between slices the worker looks for new events, so that under load each write carries more of them.
    private static var clientsPerSlice: Int { 64 }

    package let sequencer: any Sequencer
    package let throttle: Throttle
    let limits: BacklogLimits
    /// Told of each connection that the broker ends, for the log.
    package var onDismissal: (Client, Dismissal) -> Void = { _, _ in }
    /// Once this is set, nothing more is published from this worker.
    package var isShuttingDown = false

    private let inbox: Inbox
    private var notices: [Inbox.Notice] = []
    private var feeds: [ChannelID: Feed] = [:]
    /// A client has one join under way at most.
    private var joining: [SocketID: Subscription] = [:]
    private var turns = Queue<Turn>()
    /// Turns that ended with more to write. They keep their place, so the throttle still sees the lag.
    private var unfinishedTurns: [Turn] = []
    private var blocked: BlockedReaders
    /// Numbers events by the bytes that came before them, so it also measures how far behind the worker is.
    private var nextSequence = 0
    private var isCollecting = false
    private var isSealed = false

    package init(inbox: Inbox, sequencer: any Sequencer, throttle: Throttle, limits: BacklogLimits) {
        (self.inbox, self.sequencer, self.throttle, self.limits) = (inbox, sequencer, throttle, limits)
        blocked = BlockedReaders(limits: limits)
    }

    /// Takes in what is new and writes to the next slice of clients. Returns true while more are waiting.
    package func deliver() -> Bool {
        throttle.releaseWaiters()
        collect()
        for (client, dismissal) in blocked.takeEvictions() { client.dismiss(dismissal) }
        let newTurnCount = Self.clientsPerSlice - unfinishedTurns.count
        unfinishedTurns.removeAll { $0.client.takeTurn() == .finished }
        for _ in 0..<min(turns.count, newTurnCount) {
            if let turn = turns.popFirst(), turn.client.takeTurn() == .unfinished { unfinishedTurns.append(turn) }
        }
        let oldestTurn = unfinishedTurns.first ?? turns.first
        inbox.markDelivered(bytes: oldestTurn?.sequence ?? nextSequence)
        return oldestTurn != nil
    }

    /// Takes in the last events. What follows is only the noise of everyone leaving, and is dropped.
    package func seal() {
        collect()
        isSealed = true
    }

    // MARK: From the inbox

    func collect() {
        guard !isCollecting else { return }
        isCollecting = true
        inbox.collect(into: &notices)
        for notice in notices {
            switch notice {
            case .publication(let publication): append(publication)
            case .joinOutcome(let socket, let outcome): finishJoin(of: socket, outcome)
            }
        }
        notices.removeAll(keepingCapacity: true)
        isCollecting = false
    }

    private func append(_ publication: Publication) {
        if !isSealed { feeds[publication.channel]?.append(publication, sequence: nextSequence) }
        nextSequence += publication.event.byteCount
        blocked.noteGrowth(bytes: publication.event.byteCount)
    }

    private func finishJoin(of socket: SocketID, _ outcome: Join.Outcome) {
        guard let subscription = joining.removeValue(forKey: socket), subscription.state == .joining else { return }
        subscription.client.finishJoin(subscription, outcome)
    }

    // MARK: For clients

    func makeSubscription(to channel: ChannelID, for client: Client, userID: ByteString?) -> Subscription {
        let feed = feeds[channel] ?? Feed(channel: channel)
        if feed.subscriptionCount == 0 { feeds[channel] = feed }
        feed.subscriptionCount += 1
        return Subscription(client: client, feed: feed, userID: userID)
    }

    func join(_ subscription: Subscription, _ join: Join) {
        joining[join.socket] = subscription
        sequencer.join(subscription.feed.channel, join)
        // On one node the outcome is there already.
        collect()
    }

    func cancel(_ subscription: Subscription) {
        let feed = subscription.feed
        feed.cancel(subscription)
        feed.subscriptionCount -= 1
        if feed.subscriptionCount == 0 { feeds[feed.channel] = nil }
        sequencer.leave(feed.channel, socket: subscription.client.id, isWorkersLast: feed.subscriptionCount == 0)
    }

    func queueTurn(for client: Client) { turns.append(Turn(client: client, sequence: nextSequence)) }

    func setBlocked(_ isBlocked: Bool, for client: Client) {
        if isBlocked { blocked.insert(client) } else { blocked.remove(client) }
    }
}
