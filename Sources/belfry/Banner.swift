import BelfryBroker
import BelfryConfiguration
import BelfryCore
import BelfrySystem

/// What a person sees when the server has started: where it is, and how to connect.
struct Banner {
    private static var maxAppsShown: Int { 5 }

    let configuration: Configuration
    let addresses: [SocketAddress]

    private var secure: String { configuration.server.tlsCertificatePath == nil ? "" : "s" }
    private var prefix: String { configuration.server.pathPrefix }

    var text: String {
        var lines = addresses.map { "Belfry \(version) is listening on http\(secure)://\($0)" }
        if let generated = configuration.generatedApp, generated.isNew {
            lines += ["", "No app was configured, so Belfry created one and saved it in \(generated.path)."]
        }
        for app in configuration.apps.prefix(Self.maxAppsShown) { lines += [""] + describe(app) }
        if configuration.apps.count > Self.maxAppsShown {
            lines += ["", "  and \(configuration.apps.count - Self.maxAppsShown) more apps"]
        }
        return lines.joined(separator: "\n") + "\n"
    }

    private func describe(_ app: AppSettings) -> [String] {
        guard let address = addresses.first else { return [] }
        let authority = address.isWildcard ? "localhost:\(address.port)" : address.description
        var secret = "as configured"
        if let generated = configuration.generatedApp {
            // Anywhere but on a terminal, this output is likely to be kept in a log.
            secret = Descriptor.standardOutput.isTerminal ? app.secret.description : "in \(generated.path)"
        }
        return [
            "  App id    \(app.id)",
            "  Key       \(app.key)",
            "  Secret    \(secret)",
            "  Clients   ws\(secure)://\(authority)\(prefix)/app/\(app.key)?protocol=7",
            "  Backends  http\(secure)://\(authority)\(prefix)/apps/\(app.id)/events",
        ]
    }
}
