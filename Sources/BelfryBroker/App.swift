import BelfryCore
import BelfryPusherProtocol

/// A tenant. Apps share nothing: not channels, not users, not limits.
package final class App: Sendable {
    package let settings: AppSettings
    package let credentials: Credentials
    let connections = UsageCount()

    package init(_ settings: AppSettings) {
        self.settings = settings
        credentials = Credentials(key: settings.key, secret: settings.secret)
    }

    package func channel(_ name: ChannelName) -> ChannelID { ChannelID(app: settings.id, name: name) }
}

package struct ChannelID: Hashable, Sendable {
    package let app: ByteString
    package let name: ChannelName
}
