import BelfryBroker
import BelfryCore
import BelfryCrypto
import BelfryJSON
import BelfryPusherProtocol
import BelfryTestSupport
import BelfryWebSocket
import Testing

/// A node whose workers take turns on the test's thread. Only this file touches the broker's API.
final class Broker {
    private let apps: [App]
    private let hubs: [Hub]
    private let wakeUps = UsageCount()
    private var generator = SeededGenerator(seed: 0)

    /// Has three workers and two apps.
    init(
        perClientBytes: Int = 4 << 20, perWorkerBytes: Int = 64 << 20, configure: (inout AppSettings) -> Void = { _ in }
    ) {
        apps = (0..<2).map { index in
            var settings = AppSettings()
            (settings.id, settings.key, settings.secret) = (ByteString("\(index)"), "key", ByteString("secret\(index)"))
            settings.allowsClientEvents = true
            configure(&settings)
            return App(settings)
        }
        let limits = BacklogLimits(perClientBytes: perClientBytes, perWorkerBytes: perWorkerBytes)
        let inboxes = (0..<3).map { [wakeUps] _ in Inbox { wakeUps.acquire() } }
        let directory = ChannelDirectory(inboxes: inboxes, maxCacheBytes: 1 << 20, observer: nil) { .zero }
        hubs = inboxes.indices.map { worker in
            Hub(
                inbox: inboxes[worker], sequencer: LocalSequencer(directory: directory, worker: worker),
                throttle: Throttle(inboxes: inboxes, limits: limits), limits: limits)
        }
    }

    /// The peer starts with its acknowledgements already taken.
    func connect(worker: Int = 0, app: Int = 0, to channels: String..., as user: String? = nil) throws -> Peer {
        let peer = try Peer(id: SocketID(using: &generator), app: apps[app], hub: hubs[worker])
        for channel in channels { peer.subscribe(channel, as: user) }
        _ = peer.take()
        return peer
    }

    /// Publishes as the HTTP API does: at once, or when the throttle allows.
    func trigger(
        _ name: String, on channels: String..., bytes: Int = 0, excluding peer: Peer? = nil, worker: Int = 0,
        app: Int = 0, answered: @escaping () -> Void = {}
    ) throws {
        let data = String(repeating: "x", count: bytes)
        let body = #"{"name":"\#(name)","channels":\#(channels),"data":"\#(data)","socket_id":"\#(peer?.id ?? "")"}"#
        let publications = try Trigger(event: body.slice, maxChannels: 100).items.map {
            Publication($0.event, on: $0.channel, in: apps[app], from: .backend(excluding: $0.excluded))
        }
        let hub = hubs[worker]
        let publish = { hub.sequencer.publish(publications) { _ in answered() } }
        if hub.throttle.isClear { publish() } else { hub.throttle.wait(then: publish) }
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

    /// Each occupied channel's number of subscriptions and of users.
    func occupancy() -> [String: [Int]] {
        var counts: [String: [Int]] = [:]
        hubs[0].sequencer.occupiedChannels(of: apps[0], prefix: []) { channels in
            for (name, info) in channels { counts[name.description] = [info.subscriptionCount, info.userCount] }
        }
        return counts
    }
}

/// The far end of one connection.
final class Peer {
    fileprivate let client: Client
    private let transport = MemoryTransport()

    fileprivate init(id: SocketID, app: App, hub: Hub) throws {
        client = try Client(id: id, app: app, hub: hub, transport: transport)
    }

    var id: String { client.id.description }
    var acceptsInput: Bool { client.acceptsInput }
    var writeCount: Int { transport.writeCount }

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

    func subscribe(_ channel: String, as user: String? = nil, secret: String? = nil) {
        let data = user.map { #"{"user_id":"\#($0)"}"# }
        let signed = [id, channel, data].compactMap(\.self).joined(separator: ":")
        let signature = SigningKey(secret: secret?.bytes ?? client.app.settings.secret.bytes).sign(signed.slice)
        let fields = #""auth":"key:\#(signature.hexEncoded[...].text)","channel_data":\#(data ?? "null")"#
        send(#"{"event":"pusher:subscribe","data":{"channel":"\#(channel)",\#(fields)}}"#)
    }

    func unsubscribe(_ channel: String) { send(#"{"event":"pusher:unsubscribe","data":{"channel":"\#(channel)"}}"#) }
    func ping() { send(#"{"event":"pusher:ping"}"#) }
    func disconnect() { client.disconnected() }

    func emit(_ name: String, on channel: String, atSecond second: Int = 0) {
        send(#"{"event":"\#(name)","channel":"\#(channel)","data":"{}"}"#, at: .zero + .seconds(second))
    }

    private func send(_ text: String, at now: Instant = .zero) { client.receive(text.slice, at: now) }
}

private final class MemoryTransport: ClientTransport {
    let framing = Framing.webSocket
    var isBlocked = false
    var unsentByteCount = 0
    var writeCount = 0
    var lines: [String] = []

    func write(frames: ByteSlice) {
        writeCount += 1
        if isBlocked { unsentByteCount += frames.count }
        var decoder = WebSocketDecoder()
        var rest = frames
        do {
            while !rest.isEmpty {
                let message = try decoder.next(from: &rest, rules: .init(expectsMasks: false, maxMessageBytes: .max))
                guard case .text(let text) = message else { throw Refusal("A write must be whole text frames.") }
                lines.append(try Self.summary(of: JSONValue(parsing: text[...])))
            }
        } catch {
            Issue.record(error)
        }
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
        case "pusher_internal:member_added": words = ["added", text(try data()["user_id"])]
        case "pusher_internal:member_removed": words = ["removed", text(try data()["user_id"])]
        case "pusher_internal:subscription_succeeded":
            words = ["joined"] + (try data()["presence"]?["ids"]?.elements.compactMap(text).sorted() ?? [])
        case let name: words = [name, text(message["user_id"])]
        }
        return ([text(message["channel"])] + words).compactMap(\.self).joined(separator: " ")
    }
}
