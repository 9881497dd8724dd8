import BelfryCore
import BelfryJSON
import BelfryPusherProtocol

/// The `fcm` of a publish, which Beams takes in the form of FCM's legacy API, as a message of HTTP v1.
struct FCMMessage: Sendable {
    private static var maxBytes: Int { 4096 }
    private static let commonTexts: [StaticString] = ["title", "body", "image"]
    private static let androidTexts: [StaticString] = [
        "icon", "color", "sound", "tag", "click_action", "body_loc_key", "title_loc_key", "ticker",
    ]
    private static let androidFlags: [StaticString] = [
        "sticky", "local_only", "default_sound", "default_vibrate_timings", "default_light_settings",
    ]
    private static let androidChoices: [(key: StaticString, names: [String])] = [
        ("visibility", ["PRIVATE", "PUBLIC", "SECRET"]),
        ("notification_priority", ["MIN", "LOW", "DEFAULT", "HIGH", "MAX"].map { "PRIORITY_" + $0 }),
    ]
    private static let androidLists: [(key: StaticString, format: StaticString)] = [
        ("body_loc_args", "body_loc_key"), ("title_loc_args", "title_loc_key"),
    ]

    let lifetimeSeconds: Int?
    private let isDryRun: Bool
    /// An object that lacks only the token.
    private let message: Bytes

    init(_ fields: JSONValue, stamp: Publish.Stamp) throws(Refusal) {
        guard fields["message"] == nil else {
            throw Refusal("Put \"notification\" and \"data\" directly in \"fcm\", not in a \"message\" as for HTTP v1.")
        }
        let notification = try fields.optional("notification", .object)
        let common = try Self.texts(Self.commonTexts, in: notification)
        let channel = try Self.texts(["android_channel_id", "channel_id"], in: notification).prefix(1).map {
            ("channel_id", $1)
        }
        let choices = try Self.androidChoices.map { each throws(Refusal) in
            try notification?.choice(each.key, of: each.names).map { ("\(each.key)", ByteString($0)) }
        }
        let android = try Self.texts(Self.androidTexts, in: notification) + channel + choices.compactMap { $0 }
        let literals = try Self.literals(in: notification)
        guard try notification?.optionalString("color")?.decoded.isColor ?? true else {
            throw Refusal("The field \"color\" must have the form #rrggbb.")
        }
        let lists = try Self.androidLists.map { each throws(Refusal) in
            ("\(each.key)", try Self.list(each.key, filling: each.format, in: notification))
        }
        let options = try Self.texts(["collapse_key", "restricted_package_name"], in: fields)
        let priority = try fields.choice("priority", of: ["HIGH", "NORMAL"])
        let data = try Self.data(in: fields, stamp: stamp, isDisplayable: notification?.hasMembers == true)
        let seconds = try fields.lifetimeSeconds()

        // FCM counts the keys and values, not the JSON around them.
        let payload =
            (common + android + data).map { $0.utf8.count + $1.bytes.count } + lists.flatMap(\.1).map(\.bytes.count)
        let byteCount = payload.reduce(0, +)
        guard byteCount <= Self.maxBytes else { throw .tooLarge(byteCount, limit: Self.maxBytes) }

        (lifetimeSeconds, isDryRun) = (seconds, try fields.optional("dry_run", .boolean)?.boolean == true)
        message = JSONWriter.object { json in
            if !common.isEmpty { json.addObject("notification") { $0.add(common) } }
            json.addObject("data") { $0.add(data) }
            json.addObject("android") { json in
                json.add(options)
                json.add("priority", ifPresent: priority)
                json.add("ttl", ifPresent: seconds.map { "\($0)s" })
                guard !android.isEmpty || !literals.isEmpty else { return }
                json.addObject("notification") { json in
                    json.add(android)
                    for (key, value) in literals { json.add(key, RawJSON(value.compactText)) }
                    for (key, list) in lists where !list.isEmpty { json.addArray(key, list) }
                }
            }
        }
    }

    func body(for token: Bytes) -> Bytes {
        let addressed =
            JSONWriter.object { $0.add("token", ByteString(token[...])) }.dropLast() + [UInt8(ascii: ",")]
            + message.dropFirst()
        return JSONWriter.object { json in
            json.add("message", RawJSON(Bytes(addressed)))
            if isDryRun { json.add("validate_only", true) }
        }
    }

    private static func texts(_ keys: [StaticString], in object: JSONValue?) throws(Refusal) -> [(String, ByteString)] {
        try keys.map { key throws(Refusal) in try object?.optionalString(key).map { ("\(key)", ByteString($0.decoded)) }
        }.compactMap { $0 }
    }

    /// The members that are not strings, and go as they are.
    private static func literals(in notification: JSONValue?) throws(Refusal) -> [(String, JSONValue)] {
        var literals: [(String, JSONValue)] = []
        for key in androidFlags {
            if let flag = try notification?.optional(key, .boolean) { literals.append(("\(key)", flag)) }
        }
        guard let count = notification?["notification_count"] else { return literals }
        guard (0...Int(Int32.max)).contains(count.integer ?? -1) else {
            throw Refusal("The field \"notification_count\" must be a whole number from 0 to \(Int32.max).")
        }
        return literals + [("notification_count", count)]
    }

    /// The legacy API took these as a list, or as a string that holds one.
    private static func list(_ key: StaticString, filling format: StaticString, in object: JSONValue?) throws(Refusal)
        -> [ByteString]
    {
        guard let value = object?[key] else { return [] }
        let list = value.string.flatMap { try? JSONValue(parsing: $0.decoded) } ?? value
        guard list.kind == .array else { throw Refusal("The field \"\(key)\" must be a list.") }
        let arguments = list.elements.map(\.asString)
        guard arguments.isEmpty || object?[format]?.string?.decoded.isEmpty == false else {
            throw Refusal("The field \"\(key)\" needs a \"\(format)\".")
        }
        return arguments
    }

    private static func data(in fields: JSONValue, stamp: Publish.Stamp, isDisplayable: Bool) throws(Refusal) -> [(
        String, ByteString
    )] {
        var data: [String: ByteString] = [:]
        for (key, value) in [try fields.customData()].compactMap({ $0 }).flatMap(\.members) {
            let name = key.asString.slice
            guard !(name == "from" || name == "message_type" || name.hasPrefix("google.") || name.hasPrefix("gcm."))
            else {
                throw Refusal("FCM reserves the key \(name.quoted) in \"data\".")
            }
            data[name.text] = value.asString
        }
        let ids = JSONWriter.object { json in
            stamp.write(to: &json)
            json.add("hasDisplayableContent", isDisplayable)
            json.add("hasData", !data.isEmpty)
        }
        data["pusher"] = ByteString(ids[...])
        return data.sorted { $0.key < $1.key }.map { ($0, $1) }
    }
}

extension JSONValue {
    /// FCM takes only strings, so any other value goes as its JSON.
    fileprivate var asString: ByteString { ByteString(string?.decoded ?? compactText[...]) }
}

extension ByteSlice {
    fileprivate var isColor: Bool { count == 7 && hasPrefix("#") && Bytes(hex: dropFirst()) != nil }
}

extension JSONWriter {
    fileprivate mutating func add(_ members: [(String, ByteString)]) {
        for (key, value) in members { add(key, value) }
    }
}
