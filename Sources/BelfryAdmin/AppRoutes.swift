import BelfryBroker
import BelfryConfiguration
import BelfryCore
import BelfryHTTP
import BelfryJSON
import BelfryPusherProtocol
import BelfrySystem

/// Lists and changes apps.
struct AppRoutes {
    typealias Members = (inout JSONWriter) -> Void

    private static var defaultOverlapSeconds: Int { 3600 }

    let host: any AdminHost

    func list(to json: inout JSONWriter) { json.addObjects("apps", host.catalog.entries) { describe($1, to: &$0) } }

    func show(_ id: ByteString) throws(HTTPError) -> Members {
        guard let entry = host.catalog[id] else { throw HTTPError(.notFound, "No app has the id \(id.slice.quoted).") }
        return { describe(entry, to: &$0) }
    }

    func create(_ fields: JSONValue) throws -> Members {
        let app = try explaining { try AppDefinition(new: fields) }
        guard host.catalog[app.settings.id] == nil else {
            throw HTTPError(.conflict, "Another app has the id \(app.settings.id.slice.quoted).")
        }
        return try save(app)
    }

    func update(_ id: ByteString, _ patch: JSONValue) throws -> Members {
        try save(explaining { try AppDefinition(json: storedDefinition(id)).changed(by: patch) })
    }

    func rotateSecret(_ id: ByteString, _ fields: JSONValue) throws -> Members {
        guard let overlap = fields["overlap_seconds"].map(\.integer) ?? Self.defaultOverlapSeconds,
            (0...AppDefinition.maxOverlapSeconds).contains(overlap)
        else {
            throw Refusal(
                "The field \"overlap_seconds\" must be a whole number from 0 to \(AppDefinition.maxOverlapSeconds).")
        }
        let end = overlap == 0 ? nil : WallClock.unixSeconds + overlap
        return try save(explaining { try AppDefinition(json: storedDefinition(id)).rotated(keepingOldUntil: end) })
    }

    func delete(_ id: ByteString) throws -> Members {
        _ = try storedDefinition(id)
        try host.deleteApp(id: id)
        return { _ in }
    }

    private func storedDefinition(_ id: ByteString) throws(HTTPError) -> Bytes {
        if let definition = host.catalog.entries.lazy.filter({ $0.id == id }).compactMap(\.definition).first {
            return definition
        }
        _ = try show(id)
        throw HTTPError(.conflict, "This app comes from the settings. Change it there, and send Belfry a SIGHUP.")
    }

    private func save(_ app: AppDefinition) throws(HTTPError) -> Members {
        try host.save(app)
        return try show(app.settings.id)
    }

    private func explaining(_ make: () throws -> AppDefinition) throws -> AppDefinition {
        do { return try make() } catch let error as ConfigurationError { throw HTTPError(.badRequest, error.message) }
    }

    private func describe(_ entry: AppCatalog.Entry, to json: inout JSONWriter) {
        json.add("id", entry.id)
        json.add("source", entry.definition == nil ? "settings" : "database")
        json.add("problem", ifPresent: entry.problem)
        json.add("definition", ifPresent: entry.definition.map(RawJSON.init))
        guard let settings = entry.settings, let app = host.apps.app(id: entry.id.slice) else { return }
        json.add("key", settings.key)
        json.add("secret", settings.secret)
        json.add("enabled", settings.isEnabled)
        json.add("previous_secret_until", ifPresent: app.settings.previousSecretExpiryUnixSeconds)
        json.add("connections", app.counters.connected)
        if let push = settings.push {
            json.addObject("push") { json in
                json.add("instance_id", push.instanceID)
                json.add("secret_key", push.secretKey)
            }
        }
        json.addObject("settings") { json in
            for setting in AppSettings.table { json.add(setting.name, setting.show(app.settings)) }
        }
    }

    /// For the console's forms.
    static func describeSettings(to json: inout JSONWriter) {
        json.addObjects("app_settings", AppSettings.table) { json, setting in
            json.add("name", setting.name)
            json.add("type", setting.placeholder)
            json.add("summary", setting.summary)
            json.add("default", setting.defaultText)
        }
    }
}
