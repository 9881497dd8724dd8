import BelfryCore
import Synchronization

/// Makes one worker's publishers wait while any worker is behind with its deliveries.
///
/// Blocked readers do not count as being behind, so only the server's own speed ever slows a publisher.
package final class Throttle {
    private static var minSweepCount: Int { 1024 }

    private let inboxes: [Inbox]
    var limits: BacklogLimits
    private var waiting = Queue<(publish: () -> Void, isWanted: () -> Bool)>()
    private var nextSweepCount = Throttle.minSweepCount

    init(inboxes: [Inbox], limits: BacklogLimits) { (self.inboxes, self.limits) = (inboxes, limits) }

    /// Well below the backlog limit, or the server's lag could get a healthy reader evicted.
    private var maxLagBytes: Int { min(512 << 10, limits.perClientBytes / 4) }

    package var hasWaiters: Bool { !waiting.isEmpty }

    /// When this is false, publish through `wait`.
    package var isClear: Bool { !hasWaiters && !isCongested }

    private var isCongested: Bool {
        inboxes.contains { $0.lagBytes > maxLagBytes || $0.isHeldByOtherNode.load(ordering: .relaxed) }
    }

    /// The publisher is not read while it waits. Once it is not wanted, `publish` may never be called.
    package func wait(then publish: @escaping () -> Void, while isWanted: @escaping () -> Bool = { true }) {
        if waiting.count >= nextSweepCount { sweep() }
        waiting.append((publish, isWanted))
    }

    /// Those who were refused, or have left, may come again and again during one congestion.
    private func sweep() {
        for _ in 0..<waiting.count {
            if let waiter = waiting.popFirst(), waiter.isWanted() { waiting.append(waiter) }
        }
        nextSweepCount = max(Self.minSweepCount, 2 * waiting.count)
    }

    package func releaseWaiters(regardlessOfLag: Bool = false) {
        while hasWaiters, regardlessOfLag || !isCongested { waiting.popFirst()?.publish() }
    }
}
