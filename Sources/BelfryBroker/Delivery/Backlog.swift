import BelfryCore

/// The subscriptions on which one client is behind. Reading merges them back into the order in which events came.
struct Backlog {
    private struct Item: Comparable {
        /// That of the next event on this subscription.
        let sequence: Int
        let subscription: Subscription

        static func == (left: Item, right: Item) -> Bool { left.sequence == right.sequence }
        static func < (left: Item, right: Item) -> Bool { left.sequence < right.sequence }
    }

    /// A cancelled subscription stays until its turn comes.
    private var items = Heap<Item>()

    var isEmpty: Bool { items.isEmpty }

    var subscriptions: some Sequence<Subscription> {
        items.elements.lazy.map(\.subscription).filter { $0.state == .behind }
    }

    var byteCount: Int { subscriptions.reduce(0) { $0 + $1.bytesBehind } }

    mutating func add(_ subscription: Subscription, at sequence: Int) {
        items.insert(Item(sequence: sequence, subscription: subscription))
    }

    /// The oldest frames that lie in one piece. There may be none, when an event excludes this client.
    mutating func takeFrames(maxBytes: Int) -> ByteSlice {
        guard let subscription = items.popMin()?.subscription, subscription.state == .behind else { return [] }
        let frames = subscription.feed.read(for: subscription, before: items.min?.sequence ?? .max, maxBytes: maxBytes)
        if subscription.state == .behind, let log = subscription.feed.log {
            add(subscription, at: log.sequence(at: subscription.position))
        }
        return frames
    }
}
