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
    let cache: EventCache
    private let budget: HistoryBudget
    private let isMakingRoom = Atomic(false)
    private let clock: @Sendable () -> Instant

    /// Takes one inbox for each worker.
    package init(
        inboxes: [Inbox], limits: MemoryLimits, observer: (any ActivityObserver)?,
        clock: @escaping @Sendable () -> Instant
    ) {
        let (announcer, cache, budget) = (
            Announcer(inboxes: inboxes, observer: observer), EventCache(), HistoryBudget()
        )
        shards = (0..<64).map { _ in
            Shard(ChannelTable(announcer: announcer, cache: cache, budget: budget, clock: clock))
        }
        (self.cache, self.budget, self.clock) = (cache, budget, clock)
        setLimits(limits)
    }

    package func setLimits(_ limits: MemoryLimits) {
        cache.setLimit(bytes: limits.cacheBytes)
        budget.maxBytes.store(limits.historyBytes, ordering: .relaxed)
        budget.maxChannelBytes.store(limits.channelHistoryBytes, ordering: .relaxed)
    }

    /// Does what waits for a time rather than for an event. Call it a few times a second.
    package func tick() {
        for shard in shards { shard.table.withLock { $0.tick() } }
        cache.removeExpired(at: clock())
        keepHistoriesWithinBudget()
    }

    func withTable<Result: Sendable>(of id: ChannelID, _ body: (inout ChannelTable) -> Result) -> Result {
        defer { keepHistoriesWithinBudget() }
        return shards[Int(id.hash) & (shards.count - 1)].table.withLock { body(&$0) }
    }

    /// Gives up the oldest events of all channels, an eighth of their age at a time.
    private func keepHistoriesWithinBudget() {
        guard budget.isExceeded, !isMakingRoom.exchange(true, ordering: .acquiring) else { return }
        defer { isMakingRoom.store(false, ordering: .releasing) }
        while !budget.hasAmpleRoom,
            let oldest = shards.compactMap({ $0.table.withLock { $0.histories.oldestTime } }).min()
        {
            let cutoff = oldest + max(.zero, clock() - oldest) / 8
            for shard in shards { shard.table.withLock { $0.histories.forget(through: cutoff) } }
        }
    }

    func mapHistories<Value: Sendable>(_ transform: @Sendable (ChannelID, History) -> Value) -> [Value] {
        shards.flatMap { shard in shard.table.withLock { $0.histories.histories.map(transform) } }
    }

    /// The caller must let go of the history.
    func restore(_ history: History, on id: ChannelID) {
        nonisolated(unsafe) let history = history
        withTable(of: id) { $0.histories.restore(history, on: id) }
    }

    func occupiedChannels(of app: App, prefix: ByteSlice) -> [ChannelName: ChannelInfo] {
        var found: [ChannelName: ChannelInfo] = [:]
        for shard in shards { shard.table.withLock { $0.addOccupiedChannels(of: app, prefix: prefix, to: &found) } }
        return found
    }
}
