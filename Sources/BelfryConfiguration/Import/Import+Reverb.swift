import BelfryBroker
import BelfryCore

extension Import {
    /// Follows Reverb's config/reverb.php.
    mutating func readReverb(_ variables: [String: SettingInput], beside envPath: String?) throws(ConfigurationError) {
        var unread = variables
        func take(_ name: String) -> SettingInput? { unread.removeValue(forKey: "REVERB_" + name) }
        func take(_ name: String, or value: some CustomStringConvertible) -> SettingInput {
            take(name) ?? SettingInput(defaultOf: "Reverb", value)
        }
        // HOST, PORT and SCHEME say where Laravel publishes, which may be a proxy.
        for name in ["APP_ID", "APP_KEY", "APP_SECRET", "HOST", "PORT", "SCHEME", "SERVER"] { _ = take(name) }

        try server.adopt("host", take("SERVER_HOST", or: "0.0.0.0"))
        try server.adopt("port", take("SERVER_PORT", or: 8080))
        try server.adopt("path_prefix", take("SERVER_PATH"))
        try server.adopt("activity_timeout", take("APP_ACTIVITY_TIMEOUT"))

        var app = try Self.app(from: variables, prefix: "REVERB_APP_")
        let (request, message) = (take("MAX_REQUEST_SIZE", or: 10_000), take("APP_MAX_MESSAGE_SIZE", or: 10_000))
        let (requestBytes, messageBytes) = (try request.scaled(by: 1), try message.scaled(by: 1))
        try app.adopt("max_event_bytes", requestBytes >= messageBytes ? request : message)
        try app.adopt("max_member_bytes", message)
        // Only the request's size limits these, and a name in a list takes four bytes or more.
        for name in ["max_event_channels", "max_batch_events"] { try app.adopt(name, request.with(requestBytes / 4)) }
        try app.adopt("max_presence_members", SettingInput(defaultOf: "Reverb", Self.unlimited))
        try app.adopt("cache_seconds", SettingInput(defaultOf: "Reverb", 86_400))
        try app.adopt("max_connections", take("APP_MAX_CONNECTIONS"))

        let senders = take("APP_ACCEPT_CLIENT_EVENTS_FROM", or: "members")
        try app.adopt("client_events", senders.with(senders.text == "members" || senders.text == "all"))
        if senders.text == "all" {
            warn("\(senders.origin): a client must subscribe to a channel to send events on it")
        }
        if try take("APP_RATE_LIMITING_ENABLED", or: false).boolean() {
            try app.adopt("max_client_events_per_second", take("APP_RATE_LIMIT_MAX_ATTEMPTS", or: 60))
            warn(
                "Reverb's rate limit now counts only client events, and for each second",
                unless: "max_client_events_per_second")
        } else {
            try app.adopt("max_client_events_per_second", SettingInput(defaultOf: "Reverb", Self.unlimited))
        }
        try add(app, in: "Reverb")
        try makeRoomForEvents(inRequestsOfAtMost: requestBytes)
        try server.adopt("max_message_bytes", message)

        try readScaling(take("SCALING_ENABLED", or: false))
        noteRelaxedChecks(of: "Reverb")
        notePHPSettings(beside: envPath)
        ignore(Array(unread.keys), because: "Belfry has nothing of the kind")
    }

    private mutating func readScaling(_ isEnabled: SettingInput) throws(ConfigurationError) {
        if try isEnabled.boolean() { refuseCluster(isEnabled, override: "REVERB_SCALING_ENABLED=false") }
    }

    /// The old server's Redis is not taken over unasked: it may be too old, or evict any key as a cache does.
    mutating func refuseCluster(_ input: SettingInput, override: String) {
        refuse(
            input,
            "without redis_url, clients of other servers would miss events; "
                + "set BELFRY_REDIS_URL or, if this one is to serve them all, \(override)", unless: "redis_url")
    }

    /// PHP cannot be read without running it, but a change to the stock file's protections can be seen.
    private mutating func notePHPSettings(beside envPath: String?) {
        let folder = envPath.map { $0.dropLast($0.reversed().prefix { $0 != "/" }.count) } ?? ""
        let path = folder + "config/reverb.php"
        guard let file = try? TextFile(reading: String(path)) else {
            return warn(
                "any allowed_origins, TLS or further apps in config/reverb.php are not imported",
                unless: "allowed_origins")
        }
        let lines = file.text.split(whereSeparator: \.isLineBreak).map(\.trimmed)
        let code = lines.filter { !$0.hasPrefix("//") && !$0.hasPrefix("#") }.joined()
            .filter { !$0.isBlank }.map { $0 == .quote ? UInt8(ascii: "'") : $0 }[...]
        func count(_ text: String) -> Int { code.indices.count { code[$0...].starts(with: text.utf8) } }
        let source = SettingInput(name: String(path), value: .text(""))
        if count("'allowed_origins'=>") > count("'allowed_origins'=>['*'") {
            refuse(
                source,
                "allowed_origins cannot be read from PHP; repeat it in BELFRY_APP_ALLOWED_ORIGINS, or set that to *",
                unless: "allowed_origins")
        }
        if count("'local_cert'=>") > 0 {
            warn(
                "\(path): TLS is off until you give its local_cert and local_pk as tls_cert and tls_key",
                unless: "tls_cert")
        }
        if count("'app_id'=>") > 1 {
            warn("\(path): only the app in REVERB_APP_ID is imported; add the others to Belfry")
        }
    }
}
