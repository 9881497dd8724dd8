import BelfryCore
import BelfryJSON

package struct SignInRequest: Sendable {
    package let auth: ByteSlice?
    package let userData: JSONString

    init(data: JSONValue) throws(Refusal) {
        auth = try data.optionalString("auth")?.decoded
        userData = try data.requiredString("user_data")
    }
}

/// Who a connection has signed in as, from the `user_data` that the app's backend signed.
package struct User: Sendable {
    package static var maxWatchlistCount: Int { 100 }

    /// How the user appears on a presence channel that they join without `channel_data`.
    package let member: Member
    package private(set) var watchlist: [ByteString] = []
    package private(set) var isWatchlistTruncated = false

    package init(userData: ByteSlice, maxMemberBytes: Int) throws(Refusal) {
        let fields = try JSONValue(object: userData, named: "user_data")
        // SDKs read the id back from the acknowledgement, and give up on a number.
        guard let id = fields["id"]?.string else { throw Refusal("user_data needs an \"id\" that is a string.") }
        member = Member(id: try Member.id(from: id.decoded, in: "user_data"), info: fields["user_info"])
        let infoBytes = fields["user_info"]?.raw.count ?? 0
        guard infoBytes <= maxMemberBytes else {
            throw Refusal("user_info has \(infoBytes) bytes, over max_member_bytes (\(maxMemberBytes)).")
        }
        guard let list = fields["watchlist"] else { return }
        guard list.kind == .array else { throw Refusal("The watchlist must be an array of user ids.") }
        for (index, element) in list.elements.enumerated() {
            isWatchlistTruncated = index == Self.maxWatchlistCount
            if isWatchlistTruncated { break }
            let id = try Member.id(from: element, in: "the watchlist")
            if !watchlist.contains(id) { watchlist.append(id) }
        }
    }
}

extension Event {
    /// Tells a user who on their watchlist is there.
    package static func watchlist(online: [ByteString] = [], offline: [ByteString] = []) -> Event {
        let groups = [("online", online), ("offline", offline)].filter { !$1.isEmpty }
        let data = JSONString { data in
            data.addObjects("events", groups) { event, group in
                event.add("name", group.0)
                event.addArray("user_ids", group.1)
            }
        }
        return Event(name: JSONString("pusher_internal:watchlist_events"), data: data)
    }
}
