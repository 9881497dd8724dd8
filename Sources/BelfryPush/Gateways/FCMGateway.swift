import BelfryCore
import BelfryHTTP
import BelfryJSON
import BelfryOutbound
import BelfryStorage

/// Firebase Cloud Messaging's HTTP v1 API.
final class FCMGateway: Gateway {
    /// Google asks for at least this long.
    private static var pauseOverQuota: Duration { .seconds(60) }

    private let url: String
    private let tokens: AccessTokens
    private let connections = ConnectionGroup()

    init(account: ServiceAccount, endpoint: String?) {
        var project = Bytes()
        project.append(percentEncoded: account.projectID.slice)
        url = (endpoint ?? "https://fcm.googleapis.com").appending(
            path: "/v1/projects/\(project[...].text)/messages:send")
        tokens = AccessTokens(account: account)
    }

    func send(_ publish: Publish, to device: Device, with client: HTTPClient, completion: @escaping (Verdict) -> Void) {
        guard let message = publish.fcm else { return completion(.refused("the publish has no fcm payload")) }
        send(message.body(for: device.registration.token), with: client, mayRenewToken: true, completion: completion)
    }

    private func send(
        _ body: Bytes, with client: HTTPClient, mayRenewToken: Bool, completion: @escaping (Verdict) -> Void
    ) {
        tokens.withToken(from: client) { [self] grant in
            switch grant {
            case .denied(let verdict):
                completion(verdict)
            case .token(let token):
                let headers = ["Authorization": "Bearer \(token)", "Content-Type": "application/json"]
                client.send(
                    OutboundRequest(url: url, headers: headers, body: body, timeout: Self.timeout, over: connections)
                ) { [self] outcome in
                    guard case .answered(let answer) = outcome else {
                        return completion(.tryLater("cannot reach FCM: \(outcome)"))
                    }
                    let verdict = Self.verdict(on: answer)
                    guard case .badCredentials = verdict, answer.status == 401, mayRenewToken else {
                        return completion(verdict)
                    }
                    tokens.discard(token)
                    send(body, with: client, mayRenewToken: false, completion: completion)
                }
            }
        }
    }

    private static func verdict(on answer: Outcome.Answer) -> Verdict {
        guard answer.status != 200 else { return .accepted }
        let error = (try? JSONValue(parsing: answer.body[...]))?["error"]
        let detail = error?["details"]?.elements.first {
            $0["@type"]?.string?.decoded.text.hasSuffix("FcmError") == true
        }
        let code = (detail?["errorCode"] ?? error?["status"])?.string?.decoded.errorCode
        let reason = "FCM answered \(answer.status)\(code.map { " \($0)" } ?? "")"
        switch (answer.status, code) {
        case (_, "UNREGISTERED"): return .deadToken(reason)
        // Anyone can register such a token, so these must not stop the pushes to others.
        case (_, "SENDER_ID_MISMATCH"): return .refused("\(reason): the token is not of the service account's project")
        case (_, "THIRD_PARTY_AUTH_ERROR"):
            return .refused("\(reason): check the APNs or web key in the Firebase project")
        case (401, _), (403, _):
            return .badCredentials("\(reason); check service_account_file, and that it may use the FCM API")
        case (429, _): return .tryLater(reason, notBefore: answer.retryAfter ?? pauseOverQuota)
        case (500..., _): return .tryLater(reason, notBefore: answer.retryAfter)
        default: return .refused(reason)
        }
    }
}
