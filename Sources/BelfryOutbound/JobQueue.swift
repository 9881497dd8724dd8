import BelfryCore
import BelfryStorage

/// The unfinished jobs of one lane, oldest first: those on disk, then those that wait in memory for a commit.
protocol JobQueue {
    var count: Int { get }
    var payloadBytes: Int { get }
    /// Whether there are jobs, and it is this process that has to send the oldest.
    func hasJobsToSend(includingUnsaved: Bool) -> Bool

    mutating func append(_ payload: Bytes, unixMilliseconds: Int)
    /// The oldest jobs, which stay until they are finished.
    mutating func first(_ limit: BatchLimit) throws(StorageError) -> [Job]
    /// The jobs must be the oldest.
    mutating func finish(_ jobs: some Sequence<Job>)
    /// The same, for jobs that failed. The latest are kept where an operator can have them sent again.
    mutating func abandon(_ jobs: some Collection<Job>, reason: String)
    /// None of the jobs from `first` is being sent any more.
    mutating func endAttempt()

    var needsSaving: Bool { get }
    /// Call this inside a transaction, and `markSaved` once that has committed.
    mutating func save() throws(StorageError)
    mutating func markSaved()
}

extension JobQueue {
    /// With roughly what a row and its index entry add to each payload.
    var byteCount: Int { payloadBytes + count * 128 }
}

/// Gathers the jobs of one request.
struct Batch {
    private let limit: BatchLimit
    private var bytes = 0
    private(set) var jobs: [Job] = []

    init(limit: BatchLimit) { self.limit = limit }

    /// Takes the job if it fits, and returns whether another might.
    mutating func take(_ job: Job) -> Bool {
        bytes += job.payload.count
        guard jobs.isEmpty || bytes <= limit.bytes else { return false }
        jobs.append(job)
        return jobs.count < limit.jobs
    }
}

/// The latest jobs that a lane has given up on, until they are saved.
struct Failures {
    private var entries: [(job: Job, reason: String)] = []

    var isEmpty: Bool { entries.isEmpty }

    mutating func add(_ jobs: some Collection<Job>, reason: String) {
        entries = (entries + jobs.map { ($0, reason) }).suffix(JobTable.maxFailedJobsOfLane)
    }

    func save(in lane: String, of table: JobTable) throws(StorageError) {
        for (job, reason) in entries { try table.keepFailed(job, of: lane, reason: reason) }
    }
}
