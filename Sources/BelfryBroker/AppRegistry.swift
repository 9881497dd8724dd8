import BelfryCore
import BelfryPusherProtocol

package final class AppRegistry: Sendable {
    private let byID: [ByteString: App]
    private let byKey: [ByteString: App]

    package let dialects: Set<Dialect>

    /// Ids and keys must be unique.
    package init(_ settings: [AppSettings], replacing earlier: AppRegistry? = nil) {
        let apps = settings.map { App($0, replacing: earlier?.byID[$0.id]) }
        dialects = Set(settings.map(\.dialect))
        byID = Dictionary(uniqueKeysWithValues: apps.map { ($0.settings.id, $0) })
        byKey = Dictionary(uniqueKeysWithValues: apps.map { ($0.settings.key, $0) })
    }

    package var all: some Sequence<App> { byID.values }

    package func app(id: ByteSlice) -> App? { byID[ByteString(id)] }
    package func app(key: ByteSlice) -> App? { byKey[ByteString(key)] }
}
