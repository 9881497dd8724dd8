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

    private struct ShardAge: Comparable {
        let oldestTime: Instant
        let shard: Shard

        static func == (left: ShardAge, right: ShardAge) -> Bool { left.oldestTime == right.oldestTime }
        static func < (left: ShardAge, right: ShardAge) -> Bool { left.oldestTime < right.oldestTime }
    }

    private let shards: [Shard]
    let cache: EventCache
    private let budget: HistoryBudget
    private let clock: @Sendable () -> Instant

    /// Takes one inbox for each worker.
    package init(
        inboxes: [Inbox], limits: MemoryLimits, observer: (any ActivityObserver)?,
        clock: @escaping @Sendable () -> Instant
    ) {
        let (announcer, cache, budget) = (
            Announcer(inboxes: inboxes, observer: observer, clock: clock), EventCache(), HistoryBudget()
        )
        shards = (0..<64).map { _ in
            Shard(ChannelTable(announcer: announcer, cache: cache, budget: budget, clock: clock))
        }
        (self.cache, self.budget, self.clock) = (cache, budget, clock)
        setLimits(limits)
    }

    package func setLimits(_ limits: MemoryLimits) {
        cache.setLimit(bytes: limits.cacheBytes)
        budget.setLimits(limits)
        keepHistoriesWithinBudget()
    }

    package var historyBytes: Int { budget.byteCount }
    package var cacheBytes: Int { cache.byteCount }

    /// Does what waits for a time rather than for an event. Call it a few times a second.
    package func tick() {
        for shard in shards { shard.table.withLock { $0.tick() } }
        cache.removeExpired(at: clock())
    }

    func withTable<Result: Sendable>(of id: ChannelID, _ body: (inout ChannelTable) -> Result) -> Result {
        defer { keepHistoriesWithinBudget() }
        return shards[Int(id.hash) & (shards.count - 1)].table.withLock { body(&$0) }
    }

    /// Gives up what is oldest in any history. Whoever finds the budget exceeded helps, so nobody can outrun it.
    private func keepHistoriesWithinBudget() {
        guard budget.isExceeded else { return }
        var ages = Heap<ShardAge>()
        func visit(_ shard: Shard, evicting: Bool) {
            let oldestTime = shard.table.withLock { table in
                if evicting { table.histories.evictOldest() }
                return table.histories.oldestTime
            }
            if let oldestTime { ages.insert(ShardAge(oldestTime: oldestTime, shard: shard)) }
        }
        for shard in shards { visit(shard, evicting: false) }
        while !budget.hasAmpleRoom, let oldest = ages.popMin() { visit(oldest.shard, evicting: true) }
    }

    func mapHistories<Result: Sendable>(_ transform: @Sendable (History) -> Result?) -> [Result] {
        shards.flatMap { shard in shard.table.withLock { $0.histories.all.compactMap(transform) } }
    }

    func restoreHistory(of id: ChannelID, make: @Sendable (_ maxBytes: Int) -> History?) {
        withTable(of: id) { table in
            if let history = make(budget.maxChannelBytes) { table.histories.restore(history) }
        }
    }

    func occupiedChannels(of app: App, prefix: ByteSlice) -> [ChannelName: ChannelInfo] {
        var found: [ChannelName: ChannelInfo] = [:]
        for shard in shards { shard.table.withLock { $0.addOccupiedChannels(of: app, prefix: prefix, to: &found) } }
        return found
    }
}
