import Synchronization

package struct MemoryLimits: Sendable {
    let cacheBytes: Int
    let historyBytes: Int
    /// A larger replay could get a client evicted by its own recovery.
    package let channelHistoryBytes: Int

    package init(cacheBytes: Int, historyBytes: Int, backlog: BacklogLimits) {
        (self.cacheBytes, self.historyBytes) = (cacheBytes, historyBytes)
        channelHistoryBytes = backlog.perClientBytes / 2
    }
}

/// The memory that all histories use, and may use.
final class HistoryBudget: Sendable {
    private let usedBytes = Atomic(0)
    private let maxBytes = Atomic(0)
    private let channelBytes = Atomic(0)

    var maxChannelBytes: Int { channelBytes.load(ordering: .relaxed) }
    var byteCount: Int { usedBytes.load(ordering: .relaxed) }
    var isExceeded: Bool { freeBytes < 0 }

    /// Making room begins with a look at every table, so it makes enough to last a while.
    var hasAmpleRoom: Bool { freeBytes >= min(256 << 10, maxBytes.load(ordering: .relaxed) / 16) }

    private var freeBytes: Int { maxBytes.load(ordering: .relaxed) - usedBytes.load(ordering: .relaxed) }

    func setLimits(_ limits: MemoryLimits) {
        maxBytes.store(limits.historyBytes, ordering: .relaxed)
        channelBytes.store(limits.channelHistoryBytes, ordering: .relaxed)
    }

    func charge(bytes: Int) {
        if bytes != 0 { usedBytes.add(bytes, ordering: .relaxed) }
    }
}
