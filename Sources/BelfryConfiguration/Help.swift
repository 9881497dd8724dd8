import BelfryBroker

package enum Help {
    package static var text: String {
        """
        Belfry is a self-hosted server for Pusher Channels clients and backends.

        Usage:
          belfry [serve] [flags]    Run the server
          belfry --help             Show this text
          belfry --version          Show the version

        Server settings. Each is also a variable (BELFRY_DATA_DIR) and a key in the file ("data_dir").
        Flags beat variables, which beat the file.
        \(row("--config FILE", "JSON file of settings; also BELFRY_CONFIG"))
        \(rows(of: ServerSettings.table) { "\($0.flag) \($0.placeholder)" })

        App settings. Each is a key in the file's "apps": [{...}], or a variable (BELFRY_APP_ID) for one app.
        With no app configured, Belfry creates one and keeps it in app.json in the data folder.
        \(rows(of: AppSettings.table) { "\($0.name) \($0.placeholder)" })

        Webhook settings. Each is a key in an app's "webhooks": [{...}].
        \(rows(of: WebhookSettings.table) { "\($0.name) \($0.placeholder)" })
        """
    }

    private static func rows<Group>(of table: [Setting<Group>], usage: (Setting<Group>) -> String) -> String {
        table.map { row(usage($0), "\($0.summary) (\($0.defaultText.map { "default: \($0)" } ?? "required"))") }
            .joined(separator: "\n")
    }

    private static func row(_ usage: String, _ summary: String) -> String {
        let width = 33
        let gap = usage.count < width ? width - usage.count : width + 2
        return "  \(usage)\(usage.count < width ? "" : "\n")\(String(repeating: " ", count: gap))\(summary)"
    }
}
