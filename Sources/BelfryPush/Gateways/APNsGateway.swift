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
    private let deviceURL: String
    private let defaultTopic: String?
    private let isSandbox: Bool
    private let token: ProviderToken
    /// Apple ties a connection to the first team that uses it.
    private let connections = ConnectionGroup()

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
                    return completion(self.verdict(on: answer, code: code, timestamp: error?["timestamp"]?.integer))
                }
                self.token.discard(bearer)
                attempt(mayRenewToken: false)
            }
        }
        attempt(mayRenewToken: true)
    }

    private func verdict(on answer: Outcome.Answer, code: String?, timestamp: Int?) -> Verdict {
        let reason = "APNs answered \(answer.status)\(code.map { " \($0)" } ?? "")"
        switch (answer.status, code ?? "") {
        case (200, _): return .accepted
        case (410, _): return .deadToken(reason, since: timestamp)
        case (400, "BadDeviceToken"): return .wrongEnvironment
        case (400, "IdleTimeout"), (429, _), (500..., _): return .tryLater(reason, notBefore: answer.retryAfter)
        // A key may be meant for production alone.
        case (403, let code) where isSandbox && code.hasPrefix("BadEnvironmentKey"): return .refused(reason)
        case (403, "ExpiredProviderToken"):
            return .badCredentials("\(reason) to a new token; check this machine's clock")
        case (403, _): return .badCredentials("\(reason); check key_file, key_id and team_id")
        default: return .refused(reason)
        }
    }
}
