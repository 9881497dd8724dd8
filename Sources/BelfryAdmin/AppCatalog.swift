import BelfryBroker
import BelfryConfiguration
import BelfryCore
import BelfryHTTP
import BelfryPush
import BelfryStorage

/// All apps: those of the settings, which come first, and those in the database.
///
/// A stored app that cannot be served as it is does not stop the start, since only a running server can mend it.
package struct AppCatalog: Sendable {
    package struct Entry: Sendable {
        package let id: ByteString
        /// Nil when it is not served.
        package var settings: AppSettings?
        /// Only a stored app has one.
        var definition: Bytes?
        package var problem: String?
    }

    package let configured: [AppSettings]
    package let stored: [AppTable.Row]
    package private(set) var entries: [Entry]
    /// Stored apps that clash with another. What waits for their webhooks is still delivered.
    package private(set) var withheld: [AppSettings] = []
    /// Their key files are read once, so a file that changes meanwhile cannot make a good app stop the start.
    package private(set) var storedInstances: [ByteString: Instances] = [:]
    private var takenNames: Set<[ByteString]>

    package init(configured: [AppSettings], stored: [AppTable.Row]) {
        (self.configured, self.stored) = (configured, stored)
        entries = configured.map { Entry(id: $0.id, settings: $0) }
        takenNames = Set(configured.flatMap(Self.uniqueNames))
        for row in stored { add(row) }
    }

    package subscript(id: ByteString) -> Entry? { entries.first { $0.id == id } }

    /// A previous secret whose time is over is left out.
    package func apps(atUnixSeconds now: Int) -> [AppSettings] {
        entries.compactMap(\.settings).map { app in
            var app = app
            if app.previousSecretExpiryUnixSeconds ?? .max <= now {
                (app.previousSecret, app.previousSecretExpiryUnixSeconds) = (nil, nil)
            }
            return app
        }
    }

    /// Those of apps that have a problem too.
    package var instanceIDs: Set<String> {
        let all = configured + stored.compactMap { try? AppDefinition(json: $0.definition).settings }
        return Set(all.compactMap(\.push?.instanceID))
    }

    package func row(for app: AppDefinition) -> AppTable.Row {
        let earlier = stored.first { $0.id == app.settings.id }
        return AppTable.Row(
            id: app.settings.id, definition: app.json, incarnation: earlier?.incarnation ?? .random(in: 1..<1 << 30))
    }

    /// An app that is there already keeps its place.
    package func stored(with row: AppTable.Row) -> [AppTable.Row] {
        stored.contains { $0.id == row.id } ? stored.map { $0.id == row.id ? row : $0 } : stored + [row]
    }

    /// Refuses a new problem. One that the app has already must not keep it from being disabled, or given a new secret.
    package func checkBeforeStoring(_ row: AppTable.Row) throws(HTTPError) {
        // In last place, so that in a clash it is this app that has the problem.
        let trial = AppCatalog(configured: configured, stored: stored.filter { $0.id != row.id } + [row])
        guard let entry = trial.entries.last, entry.id == row.id, let problem = entry.problem,
            problem != entries.last(where: { $0.id == row.id })?.problem
        else { return }
        throw HTTPError(entry.settings == nil ? .conflict : .badRequest, problem)
    }

    private static func uniqueNames(of app: AppSettings) -> [[ByteString]] {
        [["id", app.id], ["key", app.key]] + (app.push.map { [["instance_id", ByteString($0.instanceID)]] } ?? [])
    }

    private mutating func add(_ row: AppTable.Row) {
        var entry = Entry(id: row.id, definition: row.definition)
        do {
            var settings = try AppDefinition(json: row.definition).settings
            settings.incarnation = row.incarnation
            // A backup holds a copy of the generated app.
            let credentials = (settings.id, settings.key, settings.secret)
            if configured.contains(where: { ($0.id, $0.key, $0.secret) == credentials }) { return }
            if let taken = Self.uniqueNames(of: settings).first(where: takenNames.contains) {
                entry.problem = "another app has the same \(taken[0])"
                if taken[0] != "id" { withheld.append(settings) }
            } else {
                takenNames.formUnion(Self.uniqueNames(of: settings))
                do { storedInstances[settings.id] = try Instances(apps: [settings]) } catch {
                    (settings.push, entry.problem) = (nil, "push is off: \(error)")
                }
                entry.settings = settings
            }
        } catch {
            entry.problem = error.message
        }
        entries.append(entry)
    }
}
