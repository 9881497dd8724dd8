import BelfryBroker
import BelfryCore

/// The BELFRY_ variables of an environment.
struct Variables {
    private static var configName: String { "BELFRY_CONFIG" }

    private var values: [String: String] = [:]

    init(_ environment: [String: String]) {
        for (name, value) in environment where name.hasPrefix(ServerSettings.variablePrefix) {
            // An env file with CRLF, or a secret stored with `echo`, leaves a line ending in the value.
            let value = String(value.dropLast(value.reversed().prefix(while: \.isNewline).count))
            if !value.isEmpty, !Self.isServiceLink(name, value) { values[name] = value }
        }
    }

    var configPath: String? { values[Self.configName] }

    /// The app variables that are set.
    var appNames: [String] { AppSettings.table.map(\.variable).filter(values.keys.contains) }

    /// The environment is shared with other programs, so a name that is not ours is no reason to stop.
    var warnings: [String] {
        let known = [Self.configName] + ServerSettings.table.map(\.variable) + AppSettings.table.map(\.variable)
        return values.keys.filter { !known.contains($0) }.sorted().map { name in
            let nearest = known.nearest(to: name, ignoringPrefix: ServerSettings.variablePrefix)
            return "ignoring the unknown variable \(name.onOneLine); \(advice(suggesting: nearest))"
        }
    }

    func apply<Group: SettingsGroup>(to group: inout Group) throws(ConfigurationError) {
        for setting in Group.table {
            guard let value = values[setting.variable] else { continue }
            try setting.assign(SettingInput(name: setting.variable, value: .text(value)), &group)
        }
    }

    /// The app that the variables define, unless they give none of its credentials.
    func app() throws(ConfigurationError) -> DeclaredApp? {
        var app = DeclaredApp(place: AppSettings.variablePrefix + "*")
        let required = app.settings.missingCredentials
        try apply(to: &app.settings)
        let missing = app.settings.missingCredentials
        if missing.isEmpty { return app }
        if missing == required { return nil }
        let names = missing.compactMap(AppSettings.setting).map(\.variable)
        throw ConfigurationError(
            "\(names.listed(with: "and")) must be set too: an app needs an id, a key and a secret")
    }

    /// For a service named belfry or belfry-something, Kubernetes gives every pod BELFRY_PORT=tcp://10.0.0.1:6001,
    /// BELFRY_PORT_6001_TCP_ADDR, BELFRY_SERVICE_HOST and more of their kind.
    private static func isServiceLink(_ name: String, _ value: String) -> Bool {
        let words = name.split(separator: "_")
        if words.last == "PORT", ["tcp://", "udp://", "sctp://"].contains(where: value.hasPrefix) { return true }
        return zip(words, words.dropFirst()).contains { word, next in
            (word == "SERVICE" && (next == "HOST" || next == "PORT")) || (word == "PORT" && UInt16(next) != nil)
        }
    }
}
