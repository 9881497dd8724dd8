import BelfryBroker
import BelfryCore

/// Everything the server needs to start. Flags beat variables, which beat the file.
package struct Configuration: Equatable, Sendable {
    package var server: ServerSettings
    /// At least one, unless none may be created, and no two with the same id or key.
    package var apps: [AppSettings] = []
    /// What looks like a mistake but does not prevent serving, one line each.
    package var warnings: [String]
    /// Set when no app was configured, so that the only one is Belfry's own.
    package var generatedApp: GeneratedApp?

    /// This reads files, and may create the first app.
    package init(_ invocation: Invocation, createsApp: Bool = true) throws(ConfigurationError) {
        let variables = Variables(invocation.environment)
        let file = try (invocation[.config] ?? variables.configPath).map(SettingsFile.init(path:)) ?? SettingsFile()
        (server, warnings) = (file.server, variables.warnings)
        try variables.apply(to: &server)
        try invocation.apply(to: &server)

        var declared = file.apps
        if let app = try variables.app() {
            if let index = declared.firstIndex(where: { $0.settings.id == app.settings.id }) {
                try variables.apply(to: &declared[index].settings)
            } else {
                declared.append(app)
            }
        } else if declared.isEmpty {
            // Last of all, so that a start that is refused leaves nothing behind.
            guard case (let origin, var app)? = try GeneratedApp.load(in: server.dataDirectory, creating: createsApp)
            else { return }
            try variables.apply(to: &app.settings)
            (generatedApp, declared) = (origin, [app])
        } else {
            warnings += variables.appNames.map {
                "ignoring \($0): BELFRY_APP_ID, BELFRY_APP_KEY and BELFRY_APP_SECRET must say which app it is for"
            }
        }
        apps = try declared.checked()
        warnings += apps.flatMap(unreachableLimits)
    }

    private func unreachableLimits(of app: AppSettings) -> [String] {
        // An event travels with its name and channel, so a limit that only equals its size is too small.
        [("max_body_bytes", server.maxBodyBytes), ("max_backlog_bytes", server.maxBacklogBytes)]
            .filter { _, limit in limit <= app.maxEventBytes }
            .map { name, limit in
                "app \(app.id) has max_event_bytes \(app.maxEventBytes), but an event that large does not fit "
                    + "\(name), which is \(limit)"
            }
    }
}
