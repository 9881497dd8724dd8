import BelfryBroker
import BelfryCore
import BelfryEventLoop
import BelfryRedis
import Synchronization

/// Makes publishers on every node wait while this one's workers are behind, as its own do.
final class Pacing {
    static var topic: ByteSlice { ByteSlice("slow".utf8) }

    private static var maxLagBytes: Int { 2 << 20 }
    /// Should the others not listen.
    private static var hopelessLagBytes: Int { 128 << 20 }
    private static var pleaInterval: Duration { .milliseconds(25) }
    /// Timers fire every 50 ms, and a hold must outlast the wait for the next plea.
    private static var holdTime: Duration { .milliseconds(90) }

    private unowned let coordinator: Coordinator
    private var nextPlea = Instant.zero
    private var heldUntil: Instant?

    init(coordinator: Coordinator) { self.coordinator = coordinator }

    func checkLag(at now: Instant) {
        let lag = coordinator.cluster.inboxes.reduce(0) { max($0, $1.lagBytes) }
        guard lag > Self.maxLagBytes, nextPlea <= now else { return }
        if lag > Self.hopelessLagBytes {
            return coordinator.closeAllBuckets(because: "its workers have fallen too far behind")
        }
        nextPlea = now + Self.pleaInterval
        // Once publishers wait, nothing else would wake this thread in time to ask again.
        coordinator.loop.schedule(after: Self.pleaInterval) {}
        let home = coordinator.buckets[0]
        home.link?.calls.send(RedisCommand("SPUBLISH").adding(home.base + Self.topic, [])) { _ in }
    }

    func holdPublishers() {
        let loop = coordinator.loop
        if heldUntil == nil {
            setHeld(true)
            loop.schedule(after: Self.holdTime, releaseIfDue)
        }
        heldUntil = loop.now + Self.holdTime
    }

    private func releaseIfDue() {
        let loop = coordinator.loop
        if let heldUntil, loop.now < heldUntil { return loop.schedule(after: heldUntil - loop.now, releaseIfDue) }
        heldUntil = nil
        setHeld(false)
    }

    private func setHeld(_ isHeld: Bool) {
        for inbox in coordinator.cluster.inboxes { inbox.isHeldByOtherNode.store(isHeld, ordering: .relaxed) }
    }
}
