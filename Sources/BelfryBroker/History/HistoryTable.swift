import BelfryCore
import BelfryPusherProtocol
import Synchronization

package struct MemoryLimits: Sendable {
    let cacheBytes: Int
    let historyBytes: Int
    /// A larger replay could get a client evicted by its own recovery.
    let channelHistoryBytes: Int

    package init(cacheBytes: Int, historyBytes: Int, backlog: BacklogLimits) {
        (self.cacheBytes, self.historyBytes, channelHistoryBytes) = (
            cacheBytes, historyBytes, backlog.perClientBytes / 2
        )
    }
}

/// The memory that all histories use, and may use.
final class HistoryBudget: Sendable {
    let usedBytes = Atomic(0)
    let maxBytes = Atomic(0)
    let maxChannelBytes = Atomic(0)

    var isExceeded: Bool { usedBytes.load(ordering: .relaxed) > maxBytes.load(ordering: .relaxed) }

    /// Making room looks at every history, so it makes enough to last a while.
    var hasAmpleRoom: Bool { usedBytes.load(ordering: .relaxed) <= maxBytes.load(ordering: .relaxed) / 10 * 9 }
}

/// The histories of one `ChannelTable`'s channels. A channel has one only after a subscriber has asked for it.
struct HistoryTable {
    private let budget: HistoryBudget
    private(set) var histories: [ChannelID: History] = [:]

    init(budget: HistoryBudget) { self.budget = budget }

    /// Returns the event's offset, on a channel that has a history.
    mutating func record(_ publication: Publication, clock: () -> Instant) -> Int? {
        guard let history = histories[publication.channel] else { return nil }
        let entry = History.Entry(event: publication.event.compacted, excluded: publication.excluded, time: clock())
        let maxBytes = budget.maxChannelBytes.load(ordering: .relaxed)
        update(publication.channel, history) {
            history.append(entry, in: publication.app, maxBytes: maxBytes)
            return true
        }
        return history.lastOffset
    }

    mutating func join(_ id: ChannelID, _ join: Join, clock: () -> Instant) -> History.Resumption? {
        if let history = histories[id] {
            update(id, history) {
                guard history.expire(at: clock()) else { return false }
                history.vacantSince = nil
                return true
            }
        }
        guard let resume = join.resume else { return nil }
        let history = histories[id] ?? History(run: resume.freshRun, app: join.app)
        histories[id] = history
        return history.resume(resume.claim, socket: join.socket)
    }

    mutating func vacate(_ id: ChannelID, clock: () -> Instant) {
        guard let history = histories[id] else { return }
        update(id, history) {
            history.vacantSince = clock()
            return true
        }
    }

    mutating func expire(at now: Instant) {
        for (id, history) in histories { update(id, history) { history.expire(at: now) } }
    }

    var oldestTime: Instant? { histories.values.lazy.compactMap(\.oldestTime).min() }

    mutating func forget(through cutoff: Instant) {
        for (id, history) in histories { update(id, history) { history.forget(through: cutoff) } }
    }

    mutating func restore(_ history: History, on id: ChannelID) {
        budget.usedBytes.add(
            history.byteCount - (histories.updateValue(history, forKey: id)?.byteCount ?? 0), ordering: .relaxed)
    }

    /// Keeps the budget true. The change returns whether the history stays.
    private mutating func update(_ id: ChannelID, _ history: History, change: () -> Bool) {
        let bytesBefore = history.byteCount
        let stays = change()
        if !stays { histories[id] = nil }
        let growth = (stays ? history.byteCount : 0) - bytesBefore
        if growth != 0 { budget.usedBytes.add(growth, ordering: .relaxed) }
    }
}
