import BelfryCore
import BelfryOutbound
import BelfryStorage

/// A service that takes pushes to devices. Only the courier's thread uses one.
protocol Gateway: AnyObject {
    func send(_ publish: Publish, to device: Device, with client: HTTPClient, completion: @escaping (Verdict) -> Void)
}

extension Gateway {
    static var timeout: Duration { .seconds(10) }
}

/// What follows from a gateway's answer. The reasons are shown to publishers, and counted, so they come from a small set.
enum Verdict: Equatable {
    case accepted
    /// This push will never be taken. The device stays.
    case refused(String)
    /// The device is gone, unless it has registered again since the given Unix time in milliseconds.
    case deadToken(String, since: Int? = nil)
    /// The token is for the other APNs environment, or for neither.
    case wrongEnvironment
    case tryLater(String, notBefore: Duration? = nil)
    /// No push will be taken until someone mends the settings.
    case badCredentials(String)
    /// Either that, or the device has named an app that the credentials are not for.
    case doubtfulCredentials(String)

    var outcome: String {
        switch self {
        case .accepted: "accepted"
        case .refused: "refused"
        case .deadToken, .wrongEnvironment: "bad_token"
        case .tryLater: "retry"
        case .badCredentials, .doubtfulCredentials: "bad_credentials"
        }
    }

    var reason: String? {
        switch self {
        case .accepted, .wrongEnvironment: nil
        case .refused(let reason), .deadToken(let reason, _), .tryLater(let reason, _), .badCredentials(let reason),
            .doubtfulCredentials(let reason):
            reason
        }
    }

    /// The reason, if it may hold up other pushes too.
    var gatewayProblem: String? {
        switch self {
        case .accepted, .refused, .deadToken, .wrongEnvironment: nil
        case .tryLater, .badCredentials, .doubtfulCredentials: reason
        }
    }
}

extension ByteSlice {
    /// A gateway's word for an error, such as "BadTopic" or "invalid_grant", unless it looks like anything else.
    var errorCode: String? { (1...48).contains(count) && allSatisfy { $0.isAlphanumeric || $0.is("_") } ? text : nil }
}

extension String {
    func appending(path: String) -> String { (hasSuffix("/") ? String(dropLast()) : self) + path }
}
