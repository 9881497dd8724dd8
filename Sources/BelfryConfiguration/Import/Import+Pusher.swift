import BelfryCore

extension Import {
    /// Laravel's side of the connection has the credentials, but says little about the server.
    mutating func readPusher(_ variables: [String: SettingInput]) throws(ConfigurationError) {
        apps = [try Self.app(from: variables, prefix: "PUSHER_APP_")]
        if let host = variables["PUSHER_HOST"]?.text {
            // Any other address may be that of a proxy.
            if host.isLoopbackHost, variables["PUSHER_SCHEME"]?.text == "http" {
                try server.adopt("port", variables["PUSHER_PORT"])
            }
        } else {
            warn("without PUSHER_HOST, Laravel still publishes to Pusher; set it, PUSHER_PORT and PUSHER_SCHEME")
        }
        warn(
            "PUSHER_ variables hold only credentials, so client events and webhooks are off until you set "
                + "BELFRY_APP_CLIENT_EVENTS and BELFRY_APP_WEBHOOKS", unless: "client_events")
    }
}

extension String {
    var isLoopbackHost: Bool {
        guard let address = IPAddress(filter { $0 != "[" && $0 != "]" }) else { return lowercased() == "localhost" }
        return address.isIPv4 ? address.bytes.first == 127 : address == IPAddress("::1")
    }
}
