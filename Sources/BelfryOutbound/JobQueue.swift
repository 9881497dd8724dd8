import BelfryCore
import BelfryStorage

/// The unfinished jobs of one lane, oldest first: those on disk, then those that wait in memory for a commit.
struct JobQueue {
    /// Roughly what a row and its index entry add to a payload.
    private static var overheadBytes: Int { 128 }

    private let lane: String
    private let table: JobTable
    private var unsaved: ArraySlice<Job> = []
    private var abandoned: [(job: Job, reason: String)] = []
    private var payloadBytes: Int
    // Positions, each at most the next, except that jobs may finish unsaved while the disk fails.
    private var deletedThrough: Int
    private var finishedThrough: Int
    private var savedThrough: Int
    private var appendedThrough: Int

    init(lane: String, table: JobTable, saved: JobTable.Summary?) {
        (self.lane, self.table, payloadBytes) = (lane, table, saved?.payloadBytes ?? 0)
        let last = saved?.lastPosition ?? 0
        let beforeFirst = last - (saved?.count ?? 0)
        (deletedThrough, finishedThrough, savedThrough, appendedThrough) = (beforeFirst, beforeFirst, last, last)
    }

    var count: Int { appendedThrough - finishedThrough }
    var byteCount: Int { payloadBytes + count * Self.overheadBytes }
    var hasSavedJobs: Bool { finishedThrough < savedThrough }
    var needsSaving: Bool { !unsaved.isEmpty || deletedThrough < finishedThrough }

    mutating func append(_ payload: Bytes, unixMilliseconds: Int) {
        appendedThrough += 1
        payloadBytes += payload.count
        unsaved.append(Job(position: appendedThrough, createdUnixMilliseconds: unixMilliseconds, payload: payload))
    }

    /// The oldest jobs, which stay until they are finished.
    mutating func first(_ limit: BatchLimit) throws(StorageError) -> [Job] {
        var (jobs, bytes) = ([Job](), 0)
        func take(_ job: Job) -> Bool {
            bytes += job.payload.count
            guard jobs.isEmpty || bytes <= limit.bytes else { return false }
            jobs.append(job)
            return jobs.count < limit.jobs
        }
        if hasSavedJobs {
            try table.read(lane, after: finishedThrough, wantsMore: take)
            if !jobs.isEmpty { return jobs }
            // Someone has deleted the rows by hand.
            (finishedThrough, payloadBytes) = (savedThrough, unsaved.reduce(0) { $0 + $1.payload.count })
        }
        for job in unsaved where !take(job) { break }
        return jobs
    }

    /// The jobs must be the oldest.
    mutating func finish(_ jobs: some Sequence<Job>) {
        for job in jobs { (finishedThrough, payloadBytes) = (job.position, payloadBytes - job.payload.count) }
        unsaved = unsaved.drop { $0.position <= finishedThrough }
    }

    /// The same, for jobs that failed. The latest are kept where an operator can have them sent again.
    mutating func abandon(_ jobs: some Collection<Job>, reason: String) {
        finish(jobs)
        abandoned = (abandoned + jobs.map { ($0, reason) }).suffix(JobTable.maxFailedJobsOfLane)
    }

    /// Call this inside a transaction, and `markSaved` once that has committed.
    func save() throws(StorageError) {
        if deletedThrough < finishedThrough { try table.delete(from: lane, through: finishedThrough) }
        for job in unsaved { try table.insert(job, into: lane) }
        for (job, reason) in abandoned { try table.keepFailed(job, of: lane, reason: reason) }
    }

    mutating func markSaved() {
        (deletedThrough, savedThrough, unsaved, abandoned) = (finishedThrough, appendedThrough, [], [])
    }
}
