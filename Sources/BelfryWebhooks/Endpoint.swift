import BelfryBroker
import BelfryCore
import BelfryCrypto
import BelfryHTTP
import BelfryJSON
import BelfryOutbound
import BelfrySystem

/// One of an app's webhooks: which events it takes, and the signed request that carries them.
struct Endpoint: Destination {
    let laneName: String
    let appID: ByteString
    let label: String
    let retryTime: Duration
    private let settings: WebhookSettings
    private let timeout: Duration
    private let key: String
    private let secret: SigningKey

    init(app: AppSettings, index: Int, options: Webhooks.Options) {
        let settings = app.webhooks[index]
        // Named after the URL, so that what waits survives a change to the other settings, or to the list's order.
        let digest = Digest.sha1(ByteSlice(settings.url.utf8)).hexEncoded.prefix(16).text
        laneName = Self.lanePrefix(of: app.id) + "\(digest)/\(app.webhooks[..<index].count { $0.url == settings.url })"
        appID = app.id
        label = "webhook \(index + 1) of app \(app.id)"
        (self.settings, retryTime, timeout) = (settings, options.retryTime, options.timeout)
        (key, secret) = (app.key.description, SigningKey(secret: app.secret.bytes))
    }

    static func lanePrefix(of app: ByteString) -> String { "webhook/\(app)/" }

    var origin: String? { HTTPURL(ByteSlice(settings.url.utf8))?.origin }

    /// Well within the 100 kB of JSON that Express accepts by default.
    var batchLimit: BatchLimit { settings.batches ? BatchLimit(jobs: 100, bytes: 64 << 10) : .single }

    func wants(_ activity: Activity) -> Bool {
        guard settings.events.contains(activity.name) else { return false }
        guard let name = activity.channel?.bytes else { return true }
        return name.starts(with: settings.channelPrefix.bytes)
            && name.reversed().starts(with: settings.channelSuffix.bytes.reversed())
    }

    func request(carrying payloads: [Bytes]) -> OutboundRequest {
        let body = JSONWriter.object { json in
            // The time of this attempt, since Pusher's Python library rejects one that is five minutes old.
            json.add("time_ms", WallClock.unixMilliseconds)
            json.addArray("events", payloads.map(RawJSON.init))
        }
        // Some libraries insist on exactly this type, with no charset, and on these capitals.
        var headers = settings.headers
        headers["Content-Type"] = "application/json"
        headers["X-Pusher-Key"] = key
        headers["X-Pusher-Signature"] = secret.sign(body[...]).hexEncoded[...].text
        return OutboundRequest(url: settings.url, headers: headers, body: body, timeout: timeout)
    }
}
