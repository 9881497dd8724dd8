import BelfryCore
import Synchronization

/// A limit on memory that several loops share. Each keeps its part in its own `Holdings`.
package final class MemoryBudget: Sendable {
    private let loopCount: Int
    private let limitBytes = Atomic(Int.max)
    private let usedBytes = Atomic(0)

    /// It has no limit until one is set.
    package init(loopCount: Int = 1) { self.loopCount = loopCount }

    package func setLimit(bytes: Int) { limitBytes.store(bytes, ordering: .relaxed) }

    package var byteCount: Int { usedBytes.load(ordering: .relaxed) }

    package var isExceeded: Bool { byteCount > limitBytes.load(ordering: .relaxed) }
    var isExceededTwice: Bool { byteCount / 2 > limitBytes.load(ordering: .relaxed) }

    /// What one loop may keep once the limit is passed. The margin saves it from looking again at once.
    var fairShareBytes: Int { limitBytes.load(ordering: .relaxed) / 4 * 3 / loopCount }

    /// Negative to give back. Memory that a peer can keep for long belongs in `Holdings`, which can take it away.
    package func add(_ bytes: Int) { usedBytes.add(bytes, ordering: .relaxed) }
}
