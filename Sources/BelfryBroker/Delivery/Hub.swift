import BelfryCore
import BelfryPusherProtocol
import BelfryTelemetry
import BelfryWebSocket
import Synchronization

/// One worker's part of the broker: it takes events from the worker's inbox to the worker's clients.
/// Only that worker's thread may use it.
package final class Hub {
    private struct Turn {
        let client: Client
        /// The client is owed nothing from before this point.
        let sequence: Int
        /// When the event that caused the turn was accepted, if one did.
        let since: Instant?
    }

    /// Between slices the worker looks for new events, so that under load each write carries more of them.
    private static var clientsPerSlice: Int { 64 }
    private static var minBytesPerTurn: Int { 16 << 10 }

    package let sequencer: any Sequencer
    package let throttle: Throttle
    package let meter: WorkerMeter
    package var limits: BacklogLimits {
        didSet { (blocked.limits, throttle.limits) = (limits, limits) }
    }
    /// This worker's share of the total.
    package var maxSubscriptionCount = Int.max
    /// What new clients are told.
    package var activityTimeout = Duration.seconds(30)
    /// Told of each connection that the broker ends, for the log.
    package var onDismissal: (Client, Dismissal) -> Void = { _, _ in }
    package var onProbeAnswered: (App, _ ticket: Int) -> Void = { _, _ in }
    /// Only interruptions need them all, so the hub keeps no list.
    package var allClients: () -> [Client] = { [] }
    /// Names a new history's run of offsets. No two may be the same, in this process or another.
    package var makeRun: () -> UInt64 = { .random(in: 0 ... .max) }
    /// Once this is set, nothing more is published from this worker.
    package var isShuttingDown = false

    var probes = Probes()
    private let inbox: Inbox
    private let deflater = Deflater()
    private var notices: [Inbox.Notice] = []
    private var feeds = FeedTable()
    private var joining: [Int: Subscription] = [:]
    private var subscriptionCount = 0
    private var lastTicket = 0
    private var turns = Queue<Turn>()
    /// Turns that ended with more to write. They keep their place, so the throttle still sees the lag.
    private var unfinishedTurns: [Turn] = []
    private var blocked: BlockedReaders
    /// Numbers events by the bytes that came before them, so it also measures how far behind the worker is.
    private var nextSequence = 0
    /// Set while an event is being appended.
    private var eventTime: Instant?
    private var isCollecting = false
    private var isSealed = false

    package init(inbox: Inbox, allInboxes: [Inbox], sequencer: any Sequencer, limits: BacklogLimits, meter: WorkerMeter)
    {
        self.meter = meter
        (self.inbox, self.sequencer, self.limits) = (inbox, sequencer, limits)
        blocked = BlockedReaders(limits: limits)
        throttle = Throttle(inboxes: allInboxes, limits: limits)
    }

    /// Completes once each publication has its place, with its channel's state at that place.
    package func publish(_ publications: [Publication], completion: @escaping Completion<[ChannelInfo]>) {
        for publication in publications { meter.published(publication) }
        sequencer.publish(publications, completion: completion)
    }

    /// Takes in what is new and writes to the next slice of clients. Returns true while more are waiting.
    package func deliver() -> Bool {
        throttle.releaseWaiters()
        collect()
        for (client, dismissal) in blocked.takeEvictions() { client.dismiss(dismissal) }
        let (newTurnCount, maxBytes) = (Self.clientsPerSlice - unfinishedTurns.count, bytesPerTurn)
        unfinishedTurns.removeAll { $0.client.takeTurn(maxBytes: maxBytes) == .finished }
        let now = turns.isEmpty ? .zero : meter.clock()
        for _ in 0..<newTurnCount {
            guard let turn = turns.popFirst() else { break }
            if let since = turn.since { meter.delays.record(nanoseconds: now.nanoseconds - since.nanoseconds) }
            if turn.client.takeTurn(maxBytes: maxBytes) == .unfinished { unfinishedTurns.append(turn) }
        }
        let oldestTurn = unfinishedTurns.first ?? turns.first
        inbox.markDelivered(bytes: oldestTurn?.sequence ?? nextSequence)
        return oldestTurn != nil
    }

    /// What a socket refuses is copied for that one client. So in a crowd turns are short, and all of it fits the limit.
    private var bytesPerTurn: Int {
        let clientCount = max(1, turns.count + unfinishedTurns.count + blocked.count)
        return min(max(limits.perWorkerBytes / 2 / clientCount, Self.minBytesPerTurn), Client.maxBytesPerTurn)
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
            case .publication(let publication, let offset, let time): append(publication, offset: offset, time: time)
            case .joinOutcome(let ticket, let outcome): finishJoin(ticket: ticket, outcome)
            case .terminateUser(let identity): terminateUser(of: identity)
            case .interruption(let channels): interrupt(channels)
            }
        }
        notices.removeAll(keepingCapacity: true)
        isCollecting = false
    }

    private func append(_ publication: Publication, offset: Int?, time: Instant) {
        eventTime = time
        defer { eventTime = nil }
        if !isSealed {
            let ping = publication.probe.map { probes.add($0, for: publication) }
            feeds.forEachFeed(of: publication.channel) {
                $0.append(publication, offset: offset, ping: ping, sequence: nextSequence, using: deflater)
            }
        }
        nextSequence += publication.event.byteCount
        blocked.noteGrowth(bytes: publication.event.byteCount)
    }

    private func finishJoin(ticket: Int, _ outcome: Join.Outcome) {
        guard let subscription = joining.removeValue(forKey: ticket), subscription.state == .joining else { return }
        subscription.client.finishJoin(subscription, outcome)
    }

    /// A user's own subscriptions are never behind: the channel has events only when there are none.
    private func terminateUser(of identity: ChannelID) {
        var subscriptions: [Subscription] = []
        feeds.forEachFeed(of: identity) { subscriptions += $0.caughtUp.all }
        for subscription in subscriptions {
            guard let code = subscription.purpose.terminationCode else { continue }
            subscription.client.dismiss(Dismissal(code, "The app has ended this user's connections."))
        }
    }

    private func interrupt(_ channels: Set<ChannelID>) {
        for client in allClients() where client.subscriptions.contains(where: { channels.contains($0.feed.channel) }) {
            client.dismiss(.interrupted)
        }
    }

    // MARK: For clients

    func frame(_ message: Bytes, for transport: any ClientTransport) -> ByteSlice {
        var frame = Bytes()
        transport.framing.append(message, to: &frame, using: deflater)
        return frame[...]
    }

    /// Some SDKs act on the error event and others on the close code, so both are sent.
    package func turnAway(_ transport: any ClientTransport, _ dismissal: Dismissal) {
        transport.write(frames: frame(ServerMessage.error(dismissal.message, code: dismissal.code), for: transport))
        transport.close(code: dismissal.code.rawValue, reason: dismissal.message)
    }

    var hasRoomForSubscription: Bool { subscriptionCount < maxSubscriptionCount }

    func makeSubscription(to channel: ChannelID, for client: Client, role: Join.Role, resumes: Bool) -> Subscription {
        subscriptionCount += 1
        let style = Feed.Style(framing: client.transport.framing, showsOffsets: resumes)
        return Subscription(client: client, feed: feeds.retainFeed(of: channel, style: style), role: role)
    }

    func join(_ subscription: Subscription, as role: Join.Role, resume: Join.Resume?) {
        lastTicket += 1
        joining[lastTicket] = subscription
        let client = subscription.client
        sequencer.join(
            subscription.feed.channel,
            Join(ticket: lastTicket, app: client.app, socket: client.id, role: role, resume: resume))
        // On one node the outcome is there already.
        collect()
    }

    func cancel(_ subscription: Subscription) {
        let (feed, client) = (subscription.feed, subscription.client)
        subscriptionCount -= 1
        feed.cancel(subscription)
        let isLast = feeds.release(feed)
        sequencer.leave(
            feed.channel,
            Leave(app: client.app, socket: client.id, wasUser: subscription.purpose == .user, isWorkersLast: isLast))
    }

    func queueTurn(for client: Client) { turns.append(Turn(client: client, sequence: nextSequence, since: eventTime)) }

    func setBlocked(_ isBlocked: Bool, for client: Client) {
        if isBlocked { blocked.insert(client) } else { blocked.remove(client) }
        meter.blockedReaders.store(blocked.count, ordering: .relaxed)
    }
}
