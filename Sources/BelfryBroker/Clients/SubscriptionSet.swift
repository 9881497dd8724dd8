import BelfryPusherProtocol

/// A client's subscriptions by channel. Many clients have just one, and for them it allocates nothing.
struct SubscriptionSet {
    private var first: Subscription?
    private var others: [ChannelName: Subscription] = [:]

    var count: Int { others.count + (first == nil ? 0 : 1) }

    subscript(channel: ChannelName) -> Subscription? { first?.feed.channel.name == channel ? first : others[channel] }

    func contains(where matches: (Subscription) -> Bool) -> Bool {
        first.map(matches) == true || others.values.contains(where: matches)
    }

    mutating func insert(_ subscription: Subscription) {
        if first == nil { first = subscription } else { others[subscription.feed.channel.name] = subscription }
    }

    mutating func remove(_ channel: ChannelName) -> Subscription? {
        // A dictionary never shrinks by itself, so a client could keep room for thousands while it counts as having none.
        if others.capacity > max(64, 8 * others.count) { others = Dictionary(uniqueKeysWithValues: Array(others)) }
        return first?.feed.channel.name == channel ? first.take() : others.removeValue(forKey: channel)
    }

    mutating func removeAll() -> [Subscription] {
        defer { self = SubscriptionSet() }
        return others.values + (first.map { [$0] } ?? [])
    }
}
