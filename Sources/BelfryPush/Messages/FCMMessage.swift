import BelfryCore
import BelfryJSON
import BelfryPusherProtocol

/// The `fcm` of a publish, which Beams takes in the form of FCM's legacy API, as a message of HTTP v1.
struct FCMMessage: Sendable {
    private static var maxBytes: Int { 4096 }
    private static let commonTexts: [StaticString] = ["title", "body", "image"]
    private static let androidTexts: [StaticString] = [
        "icon", "color", "sound", "tag", "click_action", "body_loc_key", "title_loc_key",
    ]
    private static let androidLists: [StaticString] = ["body_loc_args", "title_loc_args"]

    let lifetimeSeconds: Int?
    private let isDryRun: Bool
    /// An object that lacks only the token.
    private let message: Bytes

    init(_ fields: JSONValue, stamp: Publish.Stamp) throws(Refusal) {
        let notification = try fields.optional("notification", .object)
        let common = try Self.texts(Self.commonTexts, in: notification)
        let channel = try Self.texts(["android_channel_id", "channel_id"], in: notification).prefix(1).map {
            ("channel_id", $1)
        }
        let android = try Self.texts(Self.androidTexts, in: notification) + channel
        guard try notification?.optionalString("color")?.decoded.isColor ?? true else {
            throw Refusal("The field \"color\" must have the form #rrggbb.")
        }
        let lists = try Self.androidLists.map { key throws(Refusal) in ("\(key)", try Self.list(key, in: notification))
        }
        let options = try Self.texts(["collapse_key", "restricted_package_name"], in: fields)
        let priority = try fields.optionalString("priority")?.decoded.text.uppercased()
        guard [nil, "HIGH", "NORMAL"].contains(priority) else {
            throw Refusal("The field \"priority\" must be \"high\" or \"normal\".")
        }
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
                guard !android.isEmpty || lists.contains(where: { !$1.isEmpty }) else { return }
                json.addObject("notification") { json in
                    json.add(android)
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

    /// The legacy API took these as a list, or as a string that holds one.
    private static func list(_ key: StaticString, in object: JSONValue?) throws(Refusal) -> [ByteString] {
        guard let value = object?[key] else { return [] }
        let list = value.string.flatMap { try? JSONValue(parsing: $0.decoded) } ?? value
        guard list.kind == .array else { throw Refusal("The field \"\(key)\" must be a list.") }
        return list.elements.map(\.asString)
    }

    private static func data(in fields: JSONValue, stamp: Publish.Stamp, isDisplayable: Bool) throws(Refusal) -> [(
        String, ByteString
    )] {
        var data: [String: ByteString] = [:]
        for (key, value) in [try fields.customData()].compactMap({ $0 }).flatMap(\.members) {
            let name = key.asString.slice
            guard !(name == "from" || name == "message_type" || name.hasPrefix("google") || name.hasPrefix("gcm"))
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
