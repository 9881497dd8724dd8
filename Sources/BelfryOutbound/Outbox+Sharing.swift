import BelfryCore
import BelfryStorage
import BelfrySystem

// What an outbox does besides, when other nodes may share its database.
extension Outbox {
    static var laneSweepInterval: Duration { .seconds(600) }
    /// How long a lane is kept that no node has in its settings.
    private static var unwantedLaneLifetime: Duration { .seconds(86_400) }

    /// Renews the lease, and learns what the other nodes have done. Call this first in a transaction.
    func beat(_ lease: Lease) throws(StorageError) {
        let deadCount = try lease.beat()
        if deadCount > 0 { log.warning("taking over from nodes that have gone silent", ["count": deadCount]) }
        try lookAtPools()
        try lookAtLanes()
        appRevision = try storage.apps.revision()
    }

    /// Lets the other nodes take over at once.
    func leave() {
        guard storage.isShared else { return }
        try? storage.transaction { try storage.nodes.leave() }
    }

    private func lookAtPools() throws(StorageError) {
        let table = storage.pooledJobs
        for name in try table.poolsWithClaims() where !hasPool(name) { try table.releaseClaims(in: name) }
        for (name, due) in try table.nextDues() { noteJob(in: name, due: due) }
    }

    private func lookAtLanes() throws(StorageError) {
        var waiting = try storage.lanes.waiting()
        for lane in lanes {
            (lane.queue as? SharedJobQueue)?.observe(waiting.removeValue(forKey: lane.destination.laneName))
        }
        for (name, state) in waiting where state.holder == .thisNode { try storage.lanes.release(name) }
        try sweepLanes()
    }

    /// Each node vouches for its own lanes, so none is deleted while some node wants it.
    private func sweepLanes() throws(StorageError) {
        let now = WallClock.unixMilliseconds
        guard nextLaneSweep <= .now else { return }
        nextLaneSweep = .now + Self.laneSweepInterval
        try storage.lanes.keep(lanes.map(\.destination.laneName), now: now)
        let count = try storage.lanes.delete(unwantedSince: now - Self.unwantedLaneLifetime.milliseconds)
        if count > 0 { reportDropped(count) }
    }
}
