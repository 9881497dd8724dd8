import BelfryCore
import BelfryPusherProtocol

package struct BacklogLimits: Sendable {
    /// How far one blocked reader may fall behind.
    package var perClientBytes: Int
    /// How much all the blocked readers of one worker may keep in memory.
    package var perWorkerBytes: Int

    package init(perClientBytes: Int, perWorkerBytes: Int) {
        (self.perClientBytes, self.perWorkerBytes) = (perClientBytes, perWorkerBytes)
    }
}

/// The clients of one worker whose sockets are full. They are the only ones that are ever evicted.
struct BlockedReaders {
    var limits: BacklogLimits
    /// In order, so that among equals it is not left to chance who is evicted.
    private var clients = LinkedTable<ObjectIdentifier, Client>()
    private var bytesSinceReview = 0

    init(limits: BacklogLimits) { self.limits = limits }

    var count: Int { clients.count }

    mutating func insert(_ client: Client) {
        clients.write(client, for: ObjectIdentifier(client))
        noteGrowth(bytes: client.unsharedByteCount)
    }

    mutating func remove(_ client: Client) { clients.remove(ObjectIdentifier(client)) }

    mutating func noteGrowth(bytes: Int) {
        if clients.count > 0 { bytesSinceReview += bytes }
    }

    /// Those over their own limit, then the furthest behind until the rest fit the worker's.
    /// It looks only after enough growth to pay for the look.
    mutating func takeEvictions() -> [(Client, Dismissal)] {
        guard bytesSinceReview >= min(256 << 10, limits.perClientBytes / 4) else { return [] }
        bytesSinceReview = 0
        var countedBytes: [ObjectIdentifier: Int] = [:]
        var totalBytes = 0
        var evictions: [(Client, Dismissal)] = []
        let nearestFirst = clients.oldestFirst.map { ($1, $1.backlog.byteCount + $1.transport.unsentByteCount) }
            .sorted { $0.1 < $1.1 }
        for (client, bytesBehind) in nearestFirst {
            totalBytes += client.unsharedByteCount
            for subscription in client.backlog.subscriptions {
                // Readers of one channel share its log, so each adds only what it needs beyond the others.
                let feed = ObjectIdentifier(subscription.feed)
                let extraBytes = max(0, subscription.bytesBehind - countedBytes[feed, default: 0])
                countedBytes[feed, default: 0] += extraBytes
                totalBytes += extraBytes
            }
            if bytesBehind > limits.perClientBytes {
                evictions.append((client, tooSlow(limit: "max_backlog_bytes")))
            } else if totalBytes > limits.perWorkerBytes {
                evictions.append((client, tooSlow(limit: "max_total_backlog_bytes")))
            }
        }
        return evictions
    }

    private func tooSlow(limit: String) -> Dismissal {
        Dismissal(.overCapacity, "This connection reads too slowly, and fell behind by more than \(limit) allows.")
    }
}
