import BelfryCore
import BelfryJSON
import BelfryPusherProtocol

/// The `web` of a publish, as Beams' service worker reads it once the browser has decrypted it.
struct WebMessage: Sendable {
    let plaintext: Bytes
    let lifetimeSeconds: Int
    /// RFC 8030, section 5.3.
    let urgency: String?

    init(_ fields: JSONValue, stamp: Publish.Stamp) throws(Refusal) {
        let (notification, data) = (try fields.optional("notification", .object), try fields.customData())
        for key: StaticString in ["title", "body", "icon", "deep_link"] { _ = try notification?.optionalString(key) }
        _ = try notification?.optional("hide_notification_if_site_has_focus", .boolean)
        lifetimeSeconds = try fields.lifetimeSeconds() ?? JSONValue.maxLifetimeSeconds
        urgency = try fields.choice("urgency", of: ["very-low", "low", "normal", "high"])
        plaintext = JSONWriter.object { json in
            // The service worker fails without this, even if it is empty.
            json.addObject("notification") { $0.addMembers(of: notification) }
            json.addObject("data") { json in
                json.addMembers(of: data, except: ["pusher"])
                json.addObject("pusher") { json in
                    stamp.write(to: &json)
                    json.add("hasDisplayableContent", notification?.hasMembers == true)
                    json.add("hasData", data?.hasMembers == true)
                }
            }
        }
        let limit = WebSubscription.maxPlaintextBytes
        guard plaintext.count <= limit else { throw .tooLarge(plaintext.count, limit: limit) }
    }
}
