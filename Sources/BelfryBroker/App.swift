import BelfryCore
import BelfryPusherProtocol
import Synchronization

/// A tenant. Apps share nothing: not channels, not users, not limits.
package final class App: Sendable {
    package let settings: AppSettings
    package let credentials: Credentials
    package let origins: OriginPolicy
    let connections = UsageCount()
    private let requestRate = Mutex(RateLimiter())

    package init(_ settings: AppSettings) {
        self.settings = settings
        credentials = Credentials(key: settings.key, secret: settings.secret)
        origins = OriginPolicy(allowing: settings.allowedOrigins)
    }

    package func admitRequest(at now: Instant) -> Bool {
        guard let rate = settings.maxRequestsPerSecond else { return true }
        return requestRate.withLock { $0.admit(perSecond: rate, at: now) }
    }

    package func channel(_ name: ChannelName) -> ChannelID { ChannelID(app: settings.id, name: name) }
}

package struct ChannelID: Hashable, Sendable {
    package let app: ByteString
    package let name: ChannelName
}
