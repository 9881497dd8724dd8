import BelfryCore
import BelfryPusherProtocol
import Synchronization

/// Every occupied channel of this process, shared by its workers.
///
/// A channel's order is the order in which the lock on its table is taken. Workers are told while the lock is held, so
/// all their inboxes agree on it.
package final class ChannelDirectory: Sendable {
    private final class Shard: Sendable {
        let table: Mutex<ChannelTable>

        init(_ table: sending ChannelTable) { self.table = Mutex(table) }
    }

    private let shards: [Shard]
    private let cache: EventCache
    private let clock: @Sendable () -> Instant

    /// Takes one inbox for each worker.
    package init(
        inboxes: [Inbox], maxCacheBytes: Int, observer: (any ActivityObserver)?,
        clock: @escaping @Sendable () -> Instant
    ) {
        let (announcer, cache) = (Announcer(inboxes: inboxes, observer: observer), EventCache(maxBytes: maxCacheBytes))
        shards = (0..<64).map { _ in Shard(ChannelTable(announcer: announcer, cache: cache, clock: clock)) }
        (self.cache, self.clock) = (cache, clock)
    }

    /// Does what waits for a time rather than for an event. Call it a few times a second.
    package func tick() {
        for shard in shards { shard.table.withLock { $0.announceCountsDue() } }
        cache.removeExpired(at: clock())
    }

    func withTable<Result: Sendable>(of id: ChannelID, _ body: (inout ChannelTable) -> Result) -> Result {
        shards[Int(id.hash) & (shards.count - 1)].table.withLock { body(&$0) }
    }

    func occupiedChannels(of app: App, prefix: ByteSlice) -> [ChannelName: ChannelInfo] {
        var found: [ChannelName: ChannelInfo] = [:]
        for shard in shards { shard.table.withLock { $0.addOccupiedChannels(of: app, prefix: prefix, to: &found) } }
        return found
    }
}
