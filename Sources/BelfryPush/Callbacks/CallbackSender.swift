import BelfryBroker
import BelfryCore
import BelfryCrypto
import BelfryJSON
import BelfryLogging
import BelfryOutbound
import BelfryStorage
import BelfrySystem

/// A request to a backend, as it waits in a pool.
struct Callback {
    enum Target {
        /// One of the instance's own. Its URL and secret are looked up for each attempt.
        case webhook(id: String)
        /// The `webhookUrl` of a publish.
        case url(String)
    }

    let target: Target
    let body: Bytes

    var payload: Bytes {
        switch target {
        case .webhook(let name), .url(let name): Bytes(name.utf8) + [.space] + body
        }
    }
}

extension Callback {
    init(payload: Bytes) {
        var rest = payload[...]
        let name = rest.take(until: .space).text
        self.init(target: name.contains(":") ? .url(name) : .webhook(id: name), body: Bytes(rest))
    }
}

extension PushSettings.Webhook {
    var id: String { .uuid(from: Digest.sha1(ByteSlice((url + events.map(\.rawValue).sorted().joined()).utf8))) }
}

/// Sends callbacks with Beams' headers, and on its schedule.
final class CallbackSender: JobHandler {
    private static let retryDelays: [Duration] = [.seconds(10), .seconds(30), .seconds(120), .seconds(300)]
    private static var timeout: Duration { .seconds(3) }
    /// Bounds the queue when callbacks arise faster than an endpoint takes them.
    private static var maxAge: Duration { .seconds(3600) }

    private let instance: Instance
    private let log: Logger
    private var warnings = RateLimiter()

    let width = 32
    let pausedUntil = Instant.zero

    init(instance: Instance, log: Logger) { (self.instance, self.log) = (instance, log) }

    func begin(_ jobs: [PooledJob]) -> [Int: OutboundRequest] {
        let cutoff = WallClock.unixMilliseconds - Self.maxAge.milliseconds
        let fresh = jobs.filter { $0.createdUnixMilliseconds >= cutoff }
        if fresh.count < jobs.count { warn("it has waited for an hour, and is dropped") }
        return fresh.reduce(into: [:]) { $0[$1.id] = request(for: Callback(payload: $1.payload)) }
    }

    /// Nil when the webhook has been removed.
    private func request(for callback: Callback) -> OutboundRequest? {
        var headers = ["Content-Type": "application/json", "User-Agent": "pusher-webhooks"]
        switch callback.target {
        case .url(let url):
            return OutboundRequest(url: url, headers: headers, body: callback.body, timeout: Self.timeout)
        case .webhook(let id):
            guard let webhook = instance.settings.webhooks.first(where: { $0.id == id }) else { return nil }
            let metadata = (try? JSONValue(parsing: callback.body[...]))?["metadata"]
            headers["Webhook-Event-Type"] = metadata?["event_type"]?.string?.decoded.text
            headers["Webhook-Request-ID-UUID"] = metadata?["event_id"]?.string?.decoded.text
            headers["Webhook-ID-UUID"] = id
            headers["Webhook-Signature"] =
                Digest.hmacSHA1(callback.body, key: webhook.secret.bytes).hexEncoded[...].text
            return OutboundRequest(url: webhook.url, headers: headers, body: callback.body, timeout: Self.timeout)
        }
    }

    func send(_ request: OutboundRequest, with client: HTTPClient, completion: @escaping (Bool) -> Void) {
        client.send(request) { outcome in
            if !outcome.isSuccess { self.warn(outcome.description) }
            completion(outcome.isSuccess)
        }
    }

    func settle(_ attempts: [(job: PooledJob, attempt: OutboundRequest, ending: Bool)]) -> [Int: Duration] {
        attempts.filter { !$0.ending }.reduce(into: [:]) {
            $0[$1.job.id] = Self.retryDelays.dropFirst($1.job.attempts - 1).first
        }
    }

    private func warn(_ reason: String) {
        guard warnings.admit(perSecond: 1, at: .now) else { return }
        log.warning("cannot deliver a push webhook", ["instance": instance.id, "reason": reason])
    }
}
