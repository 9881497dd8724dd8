import BelfryBroker
import BelfryCore
import BelfryCrypto
import BelfryOutbound
import BelfryStorage
import BelfrySystem

/// Web Push (RFC 8030) with VAPID (RFC 8292). Each device names its own push service, and anyone can register a device.
final class WebPushGateway: Gateway {
    private static var tokenLifetimeSeconds: Int { 12 * 3600 }
    private static var maxTokenCount: Int { 1024 }

    private let settings: PushSettings.Web
    private let key: PrivateKey
    private let publicConnections = ConnectionGroup(reaching: .publicAddresses)
    private let allowedConnections = ConnectionGroup()
    /// By origin.
    private var authorizations: [String: (header: String, renewal: Instant)] = [:]

    init(settings: PushSettings.Web, key: PrivateKey) { (self.settings, self.key) = (settings, key) }

    func send(_ publish: Publish, to device: Device, with client: HTTPClient, completion: @escaping (Verdict) -> Void) {
        guard let message = publish.web else { return completion(.refused("the publish has no web payload")) }
        guard let subscription = try? WebSubscription(json: device.registration.token[...]),
            let body = subscription.encrypt(message.plaintext)
        else {
            return completion(.deadToken("the subscription's key is not valid"))
        }
        let endpoint = subscription.endpoint
        var headers = [
            "Authorization": authorization(for: endpoint.origin), "Content-Encoding": "aes128gcm",
            "Content-Type": "application/octet-stream", "TTL": String(message.lifetimeSeconds),
        ]
        headers["Urgency"] = message.urgency
        let connections = settings.allowedHosts.contains(endpoint.host) ? allowedConnections : publicConnections
        client.send(
            OutboundRequest(url: endpoint.text, headers: headers, body: body, timeout: Self.timeout, over: connections)
        ) {
            completion(Self.verdict(on: $0))
        }
    }

    private func authorization(for origin: String) -> String {
        if let known = authorizations[origin], Instant.now < known.renewal { return known.header }
        let token = JSONWebToken.signed(with: key) { claims in
            claims.add("aud", origin)
            claims.add("exp", WallClock.unixSeconds + Self.tokenLifetimeSeconds)
            claims.add("sub", settings.subject)
        }
        let header = "vapid t=\(token), k=\(Base64.encodeForURL(key.publicPoint[...])[...].text)"
        if authorizations.count >= Self.maxTokenCount { authorizations = [:] }
        authorizations[origin] = (header, .now + .seconds(Self.tokenLifetimeSeconds / 2))
        return header
    }

    private static func verdict(on outcome: Outcome) -> Verdict {
        switch outcome {
        case .forbiddenAddress:
            return .refused("the endpoint has no public address, and is not in allowed_hosts")
        case .failed(let reason):
            return .tryLater("cannot reach the push service: \(reason)")
        case .answered(let answer):
            let reason = "the push service answered \(answer.status)"
            switch answer.status {
            case 200..<300: return .accepted
            case 404, 410: return .deadToken(reason)
            case 401, 403:
                return .refused("\(reason): the subscription is for another VAPID key, or it dislikes the subject")
            case 429, 500...: return .tryLater(reason, notBefore: answer.retryAfter)
            default: return .refused(reason)
            }
        }
    }
}
