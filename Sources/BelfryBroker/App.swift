import BelfryCore
import BelfryPusherProtocol
import Synchronization

/// A tenant. Apps share nothing: not channels, not users, not limits.
package final class App: Sendable {
    private static let numbers = Mutex<[ByteString: UInt32]>([:])

    package let settings: AppSettings
    /// Stands for the id for as long as the process runs.
    fileprivate let number: UInt32
    package let credentials: Credentials
    package let origins: OriginPolicy
    let connections = UsageCount()
    private let requestRate = Mutex(RateLimiter())

    package init(_ settings: AppSettings) {
        self.settings = settings
        number = Self.numbers.withLock { numbers in
            let number = numbers[settings.id] ?? UInt32(numbers.count)
            numbers[settings.id] = number
            return number
        }
        credentials = Credentials(key: settings.key, secret: settings.secret)
        origins = OriginPolicy(allowing: settings.allowedOrigins)
    }

    package func admitRequest(at now: Instant) -> Bool {
        guard let rate = settings.maxRequestsPerSecond else { return true }
        return requestRate.withLock { $0.admit(perSecond: rate, at: now) }
    }

    package func channel(_ name: ChannelName) -> ChannelID { ChannelID(app: number, name: name) }
}

/// A channel of one app. It carries its hash, so the name is hashed once, and read again only to confirm a match.
package struct ChannelID: Hashable, Sendable {
    package let name: ChannelName
    private let app: UInt32
    let hash: UInt32

    fileprivate init(app: UInt32, name: ChannelName) {
        var hasher = Hasher()
        hasher.combine(app)
        name.hash(into: &hasher)
        (self.name, self.app, hash) = (name, app, UInt32(truncatingIfNeeded: hasher.finalize()))
    }

    func belongs(to app: App) -> Bool { self.app == app.number }

    package func hash(into hasher: inout Hasher) { hasher.combine(hash) }

    package static func == (left: ChannelID, right: ChannelID) -> Bool {
        left.hash == right.hash && left.app == right.app && left.name == right.name
    }
}
