import BelfryBroker
import BelfryCore
import BelfryCrypto
import BelfryJSON
import BelfryOutbound
import BelfryStorage
import BelfrySystem

/// The token that proves an APNs key. Apple accepts one for an hour, and objects to a new one within twenty minutes.
final class ProviderToken {
    private static var lifetime: Duration { .seconds(45 * 60) }

    private let settings: PushSettings.APNs
    private let key: PrivateKey
    private var cached: (text: String, expiry: Instant)?

    init(settings: PushSettings.APNs, key: PrivateKey) { (self.settings, self.key) = (settings, key) }

    var current: String {
        if let cached, Instant.now < cached.expiry { return cached.text }
        let text = JSONWebToken.signed(with: key, keyID: settings.keyID) { claims in
            claims.add("iss", settings.teamID)
            claims.add("iat", WallClock.unixSeconds)
        }
        cached = (text, .now + Self.lifetime)
        return text
    }

    /// All requests that were under way report the same token, and only the first replaces it.
    func discard(_ text: String) {
        if cached?.text == text { cached = nil }
    }
}

/// One of Apple's two environments.
final class APNsGateway: Gateway {
    /// For how long an accepted push shows that the key is good.
    private static var proofLifetime: Duration { .seconds(60) }

    private let deviceURL: String
    private let defaultTopic: String?
    private let isSandbox: Bool
    private let token: ProviderToken
    /// Apple ties a connection to the first team that uses it.
    private let connections = ConnectionGroup()
    /// Only the team's own apps can get in here, which bounds it.
    private var acceptedTopics = Set<String>()
    private var keyIsProvenUntil = Instant.zero

    init(settings: PushSettings.APNs, isSandbox: Bool, token: ProviderToken) {
        let endpoint = (isSandbox ? settings.sandboxEndpoint : nil) ?? settings.endpoint
        deviceURL = (endpoint ?? "https://api\(isSandbox ? ".sandbox" : "").push.apple.com").appending(
            path: "/3/device/")
        (defaultTopic, self.isSandbox, self.token) = (settings.topic, isSandbox, token)
    }

    func send(_ publish: Publish, to device: Device, with client: HTTPClient, completion: @escaping (Verdict) -> Void) {
        guard let message = publish.apns else { return completion(.refused("the publish has no apns payload")) }
        guard let topic = device.registration.topic.isEmpty ? defaultTopic : device.registration.topic else {
            return completion(.refused("the device named no bundle id, and the apns settings have no topic"))
        }
        func attempt(mayRenewToken: Bool) {
            let bearer = token.current
            var headers = message.headers
            (headers["authorization"], headers["apns-topic"], headers["content-type"]) = (
                "bearer \(bearer)", topic, "application/json"
            )
            let url = deviceURL + device.registration.token[...].text
            client.send(
                OutboundRequest(
                    url: url, headers: headers, body: message.body, timeout: Self.timeout, over: connections)
            ) { outcome in
                guard case .answered(let answer) = outcome else {
                    return completion(.tryLater("cannot reach APNs: \(outcome)"))
                }
                let error = try? JSONValue(parsing: answer.body[...])
                let code = error?["reason"]?.string?.decoded.errorCode
                guard code == "ExpiredProviderToken", mayRenewToken else {
                    return completion(
                        self.judge(answer, for: topic, code: code, timestamp: error?["timestamp"]?.integer))
                }
                self.token.discard(bearer)
                attempt(mayRenewToken: false)
            }
        }
        attempt(mayRenewToken: true)
    }

    private func judge(_ answer: Outcome.Answer, for topic: String, code: String?, timestamp: Int?) -> Verdict {
        let reason = "APNs answered \(answer.status)\(code.map { " \($0)" } ?? "")"
        switch (answer.status, code ?? "") {
        case (200, _):
            acceptedTopics.insert(topic)
            keyIsProvenUntil = .now + Self.proofLifetime
            return .accepted
        case (410, _): return .deadToken(reason, since: timestamp)
        case (400, "BadDeviceToken"): return .wrongEnvironment
        case (400, "IdleTimeout"), (429, _), (500..., _): return .tryLater(reason, notBefore: answer.retryAfter)
        // A key may be meant for production alone.
        case (403, let code) where isSandbox && code.hasPrefix("BadEnvironmentKey"): return .refused(reason)
        case (403, "ExpiredProviderToken"):
            return .badCredentials("\(reason) to a new token; check this machine's clock")
        case (403, _) where topic == defaultTopic || acceptedTopics.contains(topic):
            keyIsProvenUntil = .zero
            return .badCredentials("\(reason); check key_file, key_id and team_id")
        // Anyone can register any bundle id, so these must not stop the pushes to others.
        case (403, _) where Instant.now < keyIsProvenUntil:
            return .refused("\(reason): the key is not for the device's bundle id")
        case (403, _):
            return .doubtfulCredentials("\(reason); check key_file, key_id and team_id, and the device's bundle id")
        default: return .refused(reason)
        }
    }
}
