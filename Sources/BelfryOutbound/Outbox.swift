import BelfryCore
import BelfryLogging
import BelfryStorage
import BelfrySystem
import BelfryTelemetry

/// The durable queue: lanes for jobs that keep their order, and pools for those that need not, all saved by one commit.
///
/// A job is on disk before it is sent, so that a crash cannot make Belfry forget what it has said. Only while the disk
/// fails are a lane's jobs sent from memory.
package final class Outbox {
    /// The first job after a quiet spell is saved at once. Those that follow share a commit, and its `fsync`.
    private static var commitInterval: Duration { .milliseconds(10) }
    private static var intervalAfterFailure: Duration { .seconds(1) }

    package let storage: Storage
    package let telemetry: Telemetry
    /// In the order of the destinations.
    package private(set) var lanes: [Lane] = []
    let client: HTTPClient
    private var pools: [String: any AnyPool] = [:]
    /// Those that are not empty. Only they get turns, so that the others cost nothing.
    private var busyPools: [any AnyPool] = []
    private var nextRank = 0
    private var features: [any JobSource] = []
    private let maxBytes: Int
    let log: Logger
    private var nextCommit = Instant.zero
    private var isDiskFailing = false
    /// As of the last commit.
    var clock = ClockWatch()
    /// Nil unless the database is shared.
    private let lease: Lease?
    /// Not at once, since after a long stop the other nodes have yet to say which lanes they want.
    var nextLaneSweep = Instant.now + laneSweepInterval
    /// That of the stored apps, at the last heartbeat.
    var appRevision: Int?

    init(maxBytes: Int, storage: Storage, client: HTTPClient, log: Logger, telemetry: Telemetry) {
        self.telemetry = telemetry
        (self.maxBytes, self.storage, self.client, self.log) = (maxBytes, storage, client, log)
        lease = storage.isShared ? Lease(table: storage.nodes) : nil
    }

    private var sources: [any JobSource] { features + busyPools }

    /// The one source of its type, which is made when it is first asked for.
    package func source<Source: JobSource>(orAdd make: () -> Source) -> Source {
        if let existing = features.lazy.compactMap({ $0 as? Source }).first { return existing }
        let source = make()
        features.append(source)
        return source
    }

    // MARK: Lanes

    /// Each destination gets an equal share of `maxBytes`, so that a dead one cannot crowd out the rest. Jobs for any
    /// other destination are deleted, unless another node may still have it.
    package func setDestinations(_ destinations: [any Destination]) throws(StorageError) {
        var unclaimed = storage.isShared ? [:] : try storage.jobs.summaries()
        let existing = Dictionary(lanes.map { ($0.destination.laneName, $0) }) { first, _ in first }
        lanes = destinations.map { destination in
            let (name, share) = (destination.laneName, maxBytes / destinations.count)
            let queue: any JobQueue =
                lease.map { SharedJobQueue(lane: name, storage: storage, lease: $0) }
                ?? LocalJobQueue(lane: name, table: storage.jobs, saved: unclaimed.removeValue(forKey: name))
            let lane =
                existing[name]
                ?? Lane(destination: destination, queue: queue, maxBytes: share, log: log, telemetry: telemetry)
            (lane.destination, lane.maxBytes) = (destination, share)
            return lane
        }
        guard !storage.isShared else {
            try? storage.transaction {
                try storage.lanes.keep(destinations.map(\.laneName), now: WallClock.unixMilliseconds)
            }
            return
        }
        try? storage.jobs.deleteFailed(unlessInLane: Set(destinations.map(\.laneName)).contains)
        for (name, summary) in unclaimed {
            reportDropped(summary.count)
            // On a full disk they can wait for another start.
            try? storage.jobs.delete(from: name, through: summary.lastPosition)
        }
    }

    func reportDropped(_ count: Int) {
        log.warning("dropped deliveries to an endpoint that is no longer configured", ["count": count])
    }

    // MARK: Pools

    /// Within a commit, pools take their turns in the order in which they were first set.
    package func setHandler<Handler: JobHandler>(_ handler: Handler, ofPool name: String) {
        if let pool = pools[name] as? Pool<Handler> { return pool.handler = handler }
        let pool = Pool(name: name, rank: nextRank, handler: handler, table: storage.pooledJobs, client: client)
        busyPools.append(pool)
        (pools[name], nextRank) = (pool, nextRank + 1)
    }

    /// Their jobs stay on disk.
    package func removePools(withPrefix prefix: String) {
        busyPools.removeAll { $0.name.hasPrefix(prefix) }
        pools = pools.filter { !$0.key.hasPrefix(prefix) }
    }

    func hasPool(_ name: String) -> Bool { pools[name] != nil }

    /// Call this inside a transaction.
    package func schedule(_ payload: Bytes, in pool: String, after delay: Duration? = nil) throws(StorageError) {
        let now = WallClock.unixMilliseconds
        let due = delay.map { now + $0.milliseconds } ?? 0
        noteJob(in: pool, due: due)
        try storage.pooledJobs.add(payload, to: pool, due: due, now: now)
    }

    /// The same, for a job that may be withdrawn. Returns its id.
    package func hold(_ payload: Bytes, in pool: String, for delay: Duration) throws(StorageError) -> Int {
        let now = WallClock.unixMilliseconds
        noteJob(in: pool, due: now + delay.milliseconds)
        return try storage.pooledJobs.insert(payload, into: pool, due: now + delay.milliseconds, now: now)
    }

    func noteJob(in name: String, due: Int) {
        guard let pool = pools[name] else { return }
        if pool.isEmpty { busyPools.append(pool) }
        pool.noteJob(due: due)
    }

    private func bringJobsForward(byMilliseconds setback: Int) throws(StorageError) {
        try storage.pooledJobs.bringForward(byMilliseconds: setback)
        for pool in busyPools { pool.noteJob(due: 0) }
    }

    // MARK: For the courier

    /// Saves and sends what is due, and returns when more will be.
    func advance(with errands: [Errand], at now: Instant) -> Instant? {
        var times = features.map { $0.produce(at: now) }
        if nextCommit <= now || !errands.isEmpty { commit(with: errands, at: now) }
        for lane in lanes { lane.sendNext(with: client, includingUnsaved: isDiskFailing, at: now) }
        times += lanes.map(\.retryDeadline) + busyPools.map { $0.produce(at: now).map { max($0, nextCommit) } }
        times.append(lease.map { max($0.nextBeat, nextCommit) })
        return (times + [needsSaving ? nextCommit : nil]).compactMap { $0 }.min()
    }

    func commit(with errands: [Errand], at now: Instant) {
        let clock = ClockWatch()
        let setback = clock.setback(since: self.clock)
        guard needsSaving || !errands.isEmpty || setback != nil else { return self.clock = clock }
        var answers: [() -> Void] = []
        do {
            try storage.transaction {
                if let setback { try bringJobsForward(byMilliseconds: setback) }
                if let lease, lease.isDue { try beat(lease) }
                answers = try errands.map { try $0.work(self) }
                for lane in lanes { try lane.queue.save() }
                for feature in features { try feature.save() }
                try savePools()
            }
            for answer in answers { answer() }
            lease?.markSaved()
            for lane in lanes { lane.queue.markSaved() }
            for source in sources { source.markSaved() }
            busyPools.removeAll(where: \.isEmpty)
            if isDiskFailing { log.info("saving the outbox again") }
            (isDiskFailing, nextCommit, self.clock) = (false, now + Self.commitInterval, clock)
        } catch {
            for errand in errands { errand.fail(OutboundError("cannot save: \(error)")) }
            lease?.markFailed()
            if !isDiskFailing { log.error("cannot save the outbox, so it is kept in memory", ["error": error]) }
            (isDiskFailing, nextCommit) = (true, .now + Self.intervalAfterFailure)
        }
    }

    func report() {
        for lane in lanes { lane.reportRefusals() }
        let waiting = Dictionary(lanes.map { ($0.destination.appID, $0.queue.count) }, uniquingKeysWith: +)
        for (app, count) in waiting { telemetry.set(.waitingWebhooks, app: app, to: count) }
    }

    /// A pool's turn may add others to the list, and they have theirs in the same commit.
    private func savePools() throws(StorageError) {
        busyPools.sort { $0.rank < $1.rank }
        var index = 0
        while index < busyPools.count {
            try busyPools[index].save()
            index += 1
        }
    }

    /// From now on, pools only finish what they have begun.
    func beginStopping() {
        for pool in pools.values { pool.isStopping = true }
    }

    /// Whether nothing is under way that is likely to succeed soon.
    var isSettled: Bool { lanes.allSatisfy(\.isSettled) && !busyPools.contains(where: \.hasJobsUnderWay) }

    private var needsSaving: Bool {
        lease?.isDue == true || sources.contains(where: \.needsSaving) || lanes.contains { $0.queue.needsSaving }
    }
}
