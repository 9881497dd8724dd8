import BelfryBroker
import BelfryCore
import BelfryJSON

extension WebhookSettings: SettingsGroup {
    /// Webhooks have no variables of their own: BELFRY_APP_WEBHOOKS holds them all, as JSON.
    package static var variablePrefix: String { "" }

    package static var table: [Setting<Self>] {
        [
            .init("url", \.url, .url, "Where to POST"),
            .init("events", \.events, .eventNames, "Which events to send"),
            .init("batch", \.batches, .boolean, "Put waiting events in one request"),
            .init("headers", \.headers, .headers, "Extra request headers"),
            .init("channel_prefix", \.channelPrefix, .channelPrefix, "Send only for channels that start with this"),
        ]
    }

    fileprivate init(_ object: JSONValue, in file: HandWrittenFile) throws(ConfigurationError) {
        self.init()
        for (input, value) in try file.members(of: object) {
            guard let setting = Self.setting(named: input.name) else {
                let nearest = Self.table.map(\.name).nearest(to: input.name)?.quoted
                throw ConfigurationError(
                    "unknown webhook setting \(input.name.quoted); \(advice(suggesting: nearest))", at: input.place)
            }
            if value.kind != .null { try setting.assign(input, &self) }
        }
        guard !url.isEmpty else { throw ConfigurationError(#"this webhook has no "url""#, at: file.place(of: object)) }
    }
}

extension SettingType<[WebhookSettings]> {
    static var webhooks: Self {
        Self(
            placeholder: "JSON", expectation: #"a JSON list of objects: [{"url": "https://..."}]"#, mayHoldSecret: true,
            read: { input throws(ConfigurationError) in
                guard let (list, file) = input.structure, list.kind == .array,
                    list.elements.allSatisfy({ $0.kind == .object })
                else { return nil }
                return try list.elements.map { object throws(ConfigurationError) in try .init(object, in: file) }
            }, show: { $0.isEmpty ? "none" : "\($0.count)" })
    }
}

extension SettingType<String> {
    fileprivate static var url: Self {
        let expectation = "an http:// or https:// URL with a host, in ASCII and without spaces"
        return Self(placeholder: "URL", expectation: expectation, mayHoldSecret: true) { input in
            input.text { url in
                var rest = url
                let scheme = rest.take(until: UInt8(ascii: ":"))
                guard scheme.equalsIgnoringCase("http") || scheme.equalsIgnoringCase("https"), rest.hasPrefix("//"),
                    url.allSatisfy({ $0 > 0x20 && $0 < 0x7f })
                else { return false }
                let authority = rest.dropFirst(2).prefix { !"/?#".utf8.contains($0) }
                let parts = authority.split(separator: UInt8(ascii: "@"), omittingEmptySubsequences: false)
                return parts.count <= 2 && parts.last.map(isHostAndPort) == true
            }
        }
    }

    private static func isHostAndPort(_ text: ByteSlice) -> Bool {
        var port = text
        guard text.first?.is("[") == true else {
            let host = port.take(until: UInt8(ascii: ":"))
            return !host.isEmpty && host.areAlphanumeric(or: "-._") && (port.isEmpty || UInt16(port.text) != nil)
        }
        let address = port.take(until: UInt8(ascii: "]")).dropFirst()
        return address.endIndex < text.endIndex && !address.isEmpty && address.areAlphanumeric(or: ":.%")
            && (port.isEmpty || (port.hasPrefix(":") && UInt16(port.dropFirst().text) != nil))
    }
}

extension SettingType<Set<WebhookEventName>> {
    fileprivate static var eventNames: Self {
        let known = WebhookEventName.allCases.map(\.rawValue)
        return Self(
            placeholder: "LIST", expectation: "a list of one or more event names",
            read: { input throws(ConfigurationError) in
                guard let names = input.items, !names.isEmpty else { return nil }
                guard let unknown = names.first(where: { !known.contains($0) }) else {
                    return Set(names.compactMap(WebhookEventName.init))
                }
                let hint = known.nearest(to: unknown).map { advice(suggesting: $0.quoted) }
                throw ConfigurationError(
                    "unknown event \(unknown.quoted); \(hint ?? "there are \(known.listed(with: "and"))")",
                    at: input.place)
            }, show: { $0.count == known.count ? "all" : $0.map(\.rawValue).sorted().joined(separator: ",") })
    }
}

extension SettingType<[String: String]> {
    fileprivate static var headers: Self {
        Self(
            placeholder: "JSON", expectation: #"an object: {"Authorization": "..."}"#, mayHoldSecret: true,
            read: { input throws(ConfigurationError) in
                guard let (object, file) = input.structure, object.kind == .object else { return nil }
                var headers: [String: String] = [:]
                for (header, value) in try file.members(of: object) {
                    headers[header.name] = try headerValue(header, isNull: value.kind == .null)
                }
                return headers
            }, show: { $0.isEmpty ? "none" : $0.keys.sorted().joined(separator: ",") })
    }

    /// Keeps to RFC 9110 section 5, so that neither a name nor a value can start another line.
    private static func headerValue(_ header: SettingInput, isNull: Bool) throws(ConfigurationError) -> String {
        let marks = "!#$%&'*+-.^_`|~"
        // A name is shown only once it is known not to be a whole "Name: secret" line.
        guard !header.name.isEmpty, ByteSlice(header.name.utf8).areAlphanumeric(or: marks) else {
            throw ConfigurationError("a header's name may only have letters, digits and \(marks)", at: header.place)
        }
        let reserved = [
            "connection", "content-length", "content-type", "expect", "transfer-encoding", "x-pusher-key",
            "x-pusher-signature",
        ]
        guard !reserved.contains(header.name.lowercased()) else {
            throw ConfigurationError("the header \(header.name.quoted) is Belfry's to set", at: header.place)
        }
        let value = header.text { !$0.trimmed.isEmpty && $0.allSatisfy { $0 >= 0x20 && $0 != 0x7f } }
        guard let value, !isNull else {
            throw header.refusal(expecting: "one line of text that is not empty", showsValue: false)
        }
        return value
    }
}

extension SettingType<ByteString> {
    fileprivate static var channelPrefix: Self {
        Self(
            placeholder: "TEXT", expectation: "the start of a channel name, of letters, digits and _ - = @ , . ;",
            read: { input in
                input.text.map { ByteString($0) }.flatMap { $0.slice.areAlphanumeric(or: "_-=@,.;") ? $0 : nil }
            }, show: { $0.bytes.isEmpty ? "none" : $0.description })
    }
}
