import BelfryCore
import BelfryJSON

/// A channel's state at one point in its order.
package struct ChannelInfo: Equatable, Sendable {
    package var subscriptionCount: Int
    package var userCount: Int

    package init(subscriptionCount: Int = 0, userCount: Int = 0) {
        (self.subscriptionCount, self.userCount) = (subscriptionCount, userCount)
    }
}

/// The attributes that an `info` parameter asks for.
package struct InfoRequest: Sendable {
    package private(set) var wantsUserCount = false
    package private(set) var wantsSubscriptionCount = false

    package init(_ list: ByteSlice?) throws(Refusal) {
        for item in (list ?? []).split(separator: UInt8(ascii: ",")) {
            switch item.trimmed {
            case "user_count": wantsUserCount = true
            case "subscription_count": wantsSubscriptionCount = true
            default: throw Refusal("info may list user_count and subscription_count, not \(item.quoted).")
            }
        }
    }

    /// Adds those that apply to the channel.
    package func write(_ info: ChannelInfo, of channel: ChannelName, to json: inout JSONWriter) {
        if wantsUserCount, channel.kind == .presence { json.add("user_count", info.userCount) }
        if wantsSubscriptionCount { json.add("subscription_count", info.subscriptionCount) }
    }
}
