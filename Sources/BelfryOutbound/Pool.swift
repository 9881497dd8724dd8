import BelfryCore
import BelfryStorage
import BelfrySystem

/// A pool, whatever its handler.
protocol AnyPool: JobSource {
    var name: String { get }
    /// Lower ranks have their turns first.
    var rank: Int { get }
    /// It has no job at all, so nothing can happen before the next `noteJob`.
    var isEmpty: Bool { get }
    var hasJobsUnderWay: Bool { get }
    var isStopping: Bool { get set }
    func noteJob(due: Int)
}

/// Delivers jobs at least once and many at a time, in no particular order. A job that fails holds up no other.
///
/// Only the jobs that are under way are in memory. The rest wait on disk, however many there are.
final class Pool<Handler: JobHandler>: AnyPool {
    private typealias Ended = (job: PooledJob, attempt: Handler.Attempt, ending: Handler.Ending)

    let name: String
    let rank: Int
    var handler: Handler
    var isStopping = false
    private let table: PooledJobTable
    private let client: HTTPClient
    private var underWay = Set<PooledJob.Claim>()
    private var ended: [Ended] = []
    /// No job is due before this Unix time in milliseconds.
    private var nextDue: Int? = 0
    private var hasReleasedOldClaims = false
    /// What the transaction under way has found out. It counts once that has committed.
    private var unsaved: (claims: [(PooledJob, Handler.Attempt)], nextDue: Int?)?

    init(name: String, rank: Int, handler: Handler, table: PooledJobTable, client: HTTPClient) {
        (self.name, self.rank, self.handler, self.table, self.client) = (name, rank, handler, table, client)
    }

    var isEmpty: Bool { nextDue == nil && underWay.isEmpty && ended.isEmpty }
    var hasJobsUnderWay: Bool { !underWay.isEmpty }

    func noteJob(due: Int) {
        nextDue = min(due, nextDue ?? due)
        unsaved = unsaved.map { ($0.claims, min(due, $0.nextDue ?? due)) }
    }

    /// When the next job can begin, unless that has to wait for another to end.
    func produce(at now: Instant) -> Instant? {
        guard let nextDue, underWay.count < handler.width, !isStopping else { return nil }
        return max(handler.pausedUntil, now + .milliseconds(min(max(0, nextDue - WallClock.unixMilliseconds), 60_000)))
    }

    private var canClaim: Bool {
        let now = Instant.now
        return produce(at: now).map { $0 <= now } ?? false
    }

    var needsSaving: Bool { !ended.isEmpty || canClaim }

    func save() throws(StorageError) {
        unsaved = nil
        guard needsSaving else { return }
        let now = WallClock.unixMilliseconds
        if !hasReleasedOldClaims { try table.releaseClaims(in: name) }
        let ended = table.isShared ? try reconcileClaims() : ended
        let retries = ended.isEmpty ? [:] : try handler.settle(ended)
        for (job, _, _) in ended {
            if let delay = retries[job.id] {
                try table.reschedule(job.id, due: now + delay.milliseconds)
            } else {
                try table.delete(job.id)
            }
        }
        var claims: [(PooledJob, Handler.Attempt)] = []
        if canClaim { claims = try claim(now: now) }
        unsaved = (claims, try table.nextDue(in: name))
    }

    /// A shared database may differ from what this node believes: another has taken its jobs over, or a commit that
    /// seemed to fail did not. Frees the claims that nobody works on, and returns the ended jobs that are still its own.
    private func reconcileClaims() throws(StorageError) -> [Ended] {
        var held = try table.claims(in: name)
        let own = ended.filter { held.remove($0.job.claim) != nil }
        for claim in held.subtracting(underWay) { try table.reschedule(claim.id, due: 0) }
        return own
    }

    private func claim(now: Int) throws(StorageError) -> [(PooledJob, Handler.Attempt)] {
        let jobs = try table.claim(from: name, limit: handler.width - underWay.count, now: now)
        let attempts = try handler.begin(jobs)
        for job in jobs where attempts[job.id] == nil { try table.delete(job.id) }
        return jobs.compactMap { job in attempts[job.id].map { (job, $0) } }
    }

    func markSaved() {
        guard let (claims, due) = unsaved.take() else { return }
        (ended, nextDue, hasReleasedOldClaims) = ([], due, true)
        for (job, attempt) in claims {
            underWay.insert(job.claim)
            handler.send(attempt, with: client) { ending in
                self.underWay.remove(job.claim)
                self.ended.append((job, attempt, ending))
            }
        }
    }
}
