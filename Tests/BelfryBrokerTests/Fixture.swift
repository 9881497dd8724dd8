import BelfryBroker
import BelfryCore
import BelfryCrypto
import BelfryJSON
import BelfryPusherProtocol
import BelfryTelemetry
import BelfryTestSupport
import BelfryWebSocket
import Synchronization
import Testing

/// A node whose workers take turns on the test's thread. Only this file touches the broker's API.
final class Broker {
    private final class Clock: Sendable {
        let now = Mutex(Instant.zero)
    }

    private var registry: AppRegistry
    private let limits: BacklogLimits
    private let clock = Clock()
    private let directory: ChannelDirectory
    private let hubs: [Hub]
    private let wakeUps = UsageCount()

    /// Has three workers and two apps.
    init(
        perClientBytes: Int = 4 << 20, perWorkerBytes: Int = 64 << 20, maxCacheBytes: Int = 1 << 20,
        maxHistoryBytes: Int = 64 << 20,
        configure: (inout AppSettings) -> Void = { _ in }
    ) {
        registry = AppRegistry(Self.settings(configure))
        let limits = BacklogLimits(perClientBytes: perClientBytes, perWorkerBytes: perWorkerBytes)
        self.limits = limits
        let inboxes = (0..<3).map { [wakeUps] _ in Inbox { wakeUps.acquire() } }
        let memory = MemoryLimits(cacheBytes: maxCacheBytes, historyBytes: maxHistoryBytes, backlog: limits)
        let directory = ChannelDirectory(inboxes: inboxes, limits: memory, observer: nil) { [clock] in
            clock.now.withLock { $0 }
        }
        self.directory = directory
        hubs = inboxes.indices.map { worker in
            Hub(
                inbox: inboxes[worker], allInboxes: inboxes,
                sequencer: LocalSequencer(directory: directory, worker: worker),
                limits: limits, meter: WorkerMeter(worker: worker, telemetry: Telemetry { (.zero, 0) }) { .zero })
        }
    }

    private static func settings(_ configure: (inout AppSettings) -> Void) -> [AppSettings] {
        (0..<2).map { index in
            var settings = AppSettings()
            (settings.id, settings.key) = (ByteString("\(index)"), ByteString("key\(index)"))
            (settings.secret, settings.allowsClientEvents) = (ByteString("secret\(index)"), true)
            configure(&settings)
            return settings
        }
    }

    private var apps: [App] { ["0", "1"].compactMap { registry.app(id: $0.slice) } }

    /// The peer starts with its acknowledgements already taken.
    func connect(
        worker: Int = 0, app: Int = 0, framing: Framing = .webSocket, to channels: String..., as user: String? = nil
    ) throws -> Peer {
        let peer = try Peer(
            id: SocketID(randomBits: .random(in: 0 ... .max)), app: apps[app], hub: hubs[worker], framing: framing)
        for channel in channels { peer.subscribe(channel, as: user) }
        _ = peer.take()
        return peer
    }

    /// Publishes as the HTTP API does: at once, or when the throttle allows.
    func trigger(
        _ name: String, on channels: String..., bytes: Int = 0, excluding peer: Peer? = nil, worker: Int = 0,
        app: Int = 0, ticket: Int? = nil, answered: @escaping () -> Void = {}
    ) throws {
        let data = String(repeating: "x", count: bytes)
        let body = #"{"name":"\#(name)","channels":\#(channels),"data":"\#(data)","socket_id":"\#(peer?.id ?? "")"}"#
        let probe = ticket.map { Probe(ticket: $0, at: clock.now.withLock { $0 }) }
        let publications = try Trigger(event: body.slice, maxChannels: 100).items.map {
            Publication($0.event, on: $0.channel, in: apps[app], from: .backend(excluding: $0.excluded), probe: probe)
        }
        let hub = hubs[worker]
        let publish = { hub.sequencer.publish(publications) { _ in answered() } }
        if hub.throttle.isClear { publish() } else { hub.throttle.wait(then: publish) }
    }

    func terminate(_ user: String, app: Int = 0) {
        hubs[0].sequencer.terminateUser(of: .identity(of: ByteString(user)), in: apps[app]) { _ in }
    }

    /// Moves the clock on, does the chores that are then due, and settles.
    func wait(seconds: Int) {
        clock.now.withLock { $0 = $0 + .seconds(seconds) }
        directory.tick()
        settle()
    }

    /// One round of a worker's loop. Returns true while more clients are waiting.
    @discardableResult
    func step(worker: Int) -> Bool { hubs[worker].deliver() }

    /// Runs every worker until none has anything to do.
    func settle() {
        for _ in 0..<10_000 {
            let before = wakeUps.count
            let busy = hubs.filter { $0.deliver() || $0.throttle.hasWaiters }
            if busy.isEmpty, wakeUps.count == before { return }
        }
        Issue.record("The workers never come to rest.")
    }

    /// Takes the server's steps, in the server's order.
    func shutDown(_ peers: Peer...) {
        for hub in hubs {
            hub.throttle.releaseWaiters(regardlessOfLag: true)
            hub.isShuttingDown = true
        }
        for hub in hubs { hub.seal() }
        for peer in peers { peer.client.shutDown() }
    }

    /// Replaces the apps' settings, or removes the apps, under these peers.
    func reload(under peers: Peer..., removingApps: Bool = false, configure: (inout AppSettings) -> Void = { _ in }) {
        registry = AppRegistry(removingApps ? [] : Self.settings(configure), replacing: registry)
        for peer in peers { peer.client.adopt(registry.app(id: peer.client.app.settings.id.slice)) }
    }

    func limitHistories(toBytes bytes: Int) {
        directory.setLimits(MemoryLimits(cacheBytes: 1 << 20, historyBytes: bytes, backlog: limits))
    }

    /// What a shutdown would save, if it had looked at the clock this long ago.
    func snapshot(begunSecondsAgo seconds: Int = 0) -> Bytes? {
        let now = clock.now.withLock { $0 } + .seconds(-seconds)
        return Snapshot.text(of: directory, apps: registry, now: now, unixMilliseconds: 1_000_000)
    }

    func restore(_ text: Bytes?, afterSeconds downtime: Int = 0) throws(Snapshot.Problem) {
        try Snapshot(parsing: text ?? []).restore(
            into: directory, apps: registry, now: clock.now.withLock { $0 },
            unixMilliseconds: 1_000_000 + 1000 * downtime)
    }

    /// Each occupied channel's number of subscriptions and of users.
    func occupancy() -> [String: [Int]] {
        var counts: [String: [Int]] = [:]
        hubs[0].sequencer.occupiedChannels(of: apps[0], prefix: []) { result in
            let channels = (try? result.get()) ?? [:]
            for (name, info) in channels { counts[name.description] = [info.subscriptionCount, info.userCount] }
        }
        return counts
    }
}

/// How far a client has got on a channel.
struct Position {
    var token: String
    var offset: Int
}

/// The far end of one connection.
final class Peer {
    fileprivate let client: Client
    private let hub: Hub
    private let transport: MemoryTransport

    fileprivate init(id: SocketID, app: App, hub: Hub, framing: Framing) throws {
        (self.hub, transport) = (hub, MemoryTransport(framing: framing))
        client = try Client(id: id, app: app, hub: hub, transport: transport)
    }

    var id: String { client.id.description }
    var acceptsInput: Bool { client.acceptsInput }
    var writeCount: Int { transport.writeCount }
    var writtenByteCount: Int { transport.writtenByteCount }

    var isBlocked: Bool {
        get { transport.isBlocked }
        set {
            transport.isBlocked = newValue
            if !newValue { transport.unsentByteCount = 0 }
            client.writabilityChanged()
        }
    }

    /// What has been written since the last call, one short line for each message.
    func take() -> [String] {
        defer { transport.lines = [] }
        return transport.lines
    }

    /// As of the last message that was written.
    func position(on channel: String) throws -> Position { try #require(transport.positions[channel]) }

    /// Without a position, it only asks for history to be kept.
    func resume(_ channel: String, from position: Position? = nil, as user: String? = nil, secret: String? = nil) {
        let fields = position.map { #"{"token":"\#($0.token)","offset":\#($0.offset)}"# }
        subscribe(channel, as: user, secret: secret, resume: fields ?? "{}")
    }

    func subscribe(_ channel: String, as user: String? = nil, secret: String? = nil, resume: String = "null") {
        let data = user.map { #"{"user_id":"\#($0)"}"# }
        let signed = [id, channel, data].compactMap(\.self).joined(separator: ":")
        let fields = #""auth":"\#(auth(for: signed, secret: secret))","channel_data":\#(data ?? "null")"#
        send(#"{"event":"pusher:subscribe","data":{"channel":"\#(channel)",\#(fields),"resume":\#(resume)}}"#)
    }

    func signIn(as user: String, watching watchlist: [String] = [], secret: String? = nil) {
        let data = #"{"id":"\#(user)","watchlist":\#(watchlist)}"#
        let auth = auth(for: "\(id)::user::\(data)", secret: secret)
        send(#"{"event":"pusher:signin","data":{"auth":"\#(auth)","user_data":\#(data.debugDescription)}}"#)
    }

    func unsubscribe(_ channel: String) { send(#"{"event":"pusher:unsubscribe","data":{"channel":"\#(channel)"}}"#) }
    func ping() { send(#"{"event":"pusher:ping"}"#) }
    func disconnect() { client.disconnected() }

    /// Sends a WebSocket pong, and returns the tickets of the probes that it answered.
    func pong(_ payload: String) -> [Int] {
        var tickets: [Int] = []
        hub.onProbeAnswered = { tickets.append($1) }
        client.received(pong: payload.bytes)
        return tickets
    }

    func emit(_ name: String, on channel: String, atSecond second: Int = 0) {
        send(#"{"event":"\#(name)","channel":"\#(channel)","data":"{}"}"#, at: .zero + .seconds(second))
    }

    private func auth(for signed: String, secret: String?) -> String {
        let signature = SigningKey(secret: secret?.bytes ?? client.app.settings.secret.bytes).sign(signed.slice)
        return "\(client.app.settings.key):\(signature.hexEncoded[...].text)"
    }

    private func send(_ text: String, at now: Instant = .zero) { client.receive(text.slice, at: now) }
}

private final class MemoryTransport: ClientTransport {
    let framing: Framing
    var isBlocked = false
    var unsentByteCount = 0
    var writeCount = 0
    var writtenByteCount = 0
    var lines: [String] = []
    var positions: [String: Position] = [:]

    init(framing: Framing) { self.framing = framing }

    func write(frames: ByteSlice) {
        writeCount += 1
        writtenByteCount += frames.count
        if isBlocked { unsentByteCount += frames.count }
        var rest = frames
        do {
            while !rest.isEmpty {
                if let payload = takePing(from: &rest) {
                    lines.append("ping \(payload.text)")
                    continue
                }
                let message = try JSONValue(parsing: takeMessage(from: &rest))
                lines.append(try Self.summary(of: message))
                notePosition(in: message)
            }
        } catch {
            Issue.record(error)
        }
    }

    private func notePosition(in message: JSONValue) {
        guard let channel = message["channel"]?.string?.decoded.text,
            let offset = (message["resume"] ?? message)["offset"]?.integer,
            let token = message["resume"]?["token"]?.string?.decoded.text ?? positions[channel]?.token
        else { return }
        positions[channel] = Position(token: token, offset: offset)
    }

    private func takePing(from frames: inout ByteSlice) -> ByteSlice? {
        guard frames.first == 0x89, let length = frames.take(upTo: 2).last else { return nil }
        return frames.take(upTo: Int(length))
    }

    private func takeMessage(from frames: inout ByteSlice) throws -> ByteSlice {
        guard framing != .fallback else {
            let line = frames.take(until: .lineFeed)
            guard line.hasPrefix("m"), let text = try JSONValue(parsing: line.dropFirst()).string else {
                throw Refusal("A write must be whole message lines.")
            }
            return text.decoded
        }
        var decoder = WebSocketDecoder()
        let rules = WebSocketDecoder.Rules(
            expectsMasks: false, maxMessageBytes: 1 << 30, inflater: framing == .webSocket ? nil : Inflater())
        guard case .text(let text) = try decoder.next(from: &frames, rules: rules) else {
            throw Refusal("A write must be whole text frames.")
        }
        return text[...]
    }

    func resumeReading() {}
    func close(code: UInt16, reason: String) { lines.append("close \(code)") }

    private static func summary(of message: JSONValue) throws -> String {
        func text(_ value: JSONValue?) -> String? { value.map { ($0.string?.decoded ?? $0.raw).text } }
        func data() throws -> JSONValue { try JSONValue(parsing: message["data"]?.string?.decoded ?? []) }
        let words: [String?]
        switch text(message["event"]) {
        case "pusher:pong": words = ["pong"]
        case "pusher:error": words = ["error", text(message["data"]?["code"])]
        case "pusher:subscription_error": words = ["refused", text(try data()["status"])]
        case "pusher:signin_success": words = ["signed in"]
        case "pusher:cache_miss": words = ["miss"]
        case "pusher_internal:subscription_count": words = ["count", text(try data()["subscription_count"])]
        case "pusher_internal:watchlist_events":
            let groups = try data()["events"]?.elements.map(\.self) ?? []
            words = groups.flatMap { [text($0["name"])] + ($0["user_ids"]?.elements.map(text) ?? []) }
        case "pusher_internal:member_added": words = ["added", text(try data()["user_id"])]
        case "pusher_internal:member_removed": words = ["removed", text(try data()["user_id"])]
        case "pusher_internal:subscription_succeeded":
            let outcome = message["resume"]?["recovered"]?.boolean == true ? "recovered" : "joined"
            words = [outcome] + (try data()["presence"]?["ids"]?.elements.compactMap(text).sorted() ?? [])
        case let name: words = [name, text(message["user_id"]), text(message["offset"]).map { "@\($0)" }]
        }
        return ([text(message["channel"])] + words).compactMap(\.self).joined(separator: " ")
    }
}
