import BelfryCore
import BelfryStorage

/// A lane's jobs in a database that no other process uses, so that their positions can be counted in memory.
struct LocalJobQueue: JobQueue {
    private let lane: String
    private let table: JobTable
    private var unsaved: ArraySlice<Job> = []
    private var abandoned = Failures()
    private(set) var payloadBytes: Int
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
    private var hasSavedJobs: Bool { finishedThrough < savedThrough }
    var needsSaving: Bool { !unsaved.isEmpty || deletedThrough < finishedThrough }

    func hasJobsToSend(includingUnsaved: Bool) -> Bool { includingUnsaved ? count > 0 : hasSavedJobs }

    mutating func append(_ payload: Bytes, unixMilliseconds: Int) {
        appendedThrough += 1
        payloadBytes += payload.count
        unsaved.append(Job(position: appendedThrough, createdUnixMilliseconds: unixMilliseconds, payload: payload))
    }

    mutating func first(_ limit: BatchLimit) throws(StorageError) -> [Job] {
        var batch = Batch(limit: limit)
        if hasSavedJobs {
            try table.read(lane, after: finishedThrough) { batch.take($0) }
            if !batch.jobs.isEmpty { return batch.jobs }
            // Someone has deleted the rows by hand.
            (finishedThrough, payloadBytes) = (savedThrough, unsaved.reduce(0) { $0 + $1.payload.count })
        }
        for job in unsaved where !batch.take(job) { break }
        return batch.jobs
    }

    mutating func finish(_ jobs: some Sequence<Job>) {
        for job in jobs { (finishedThrough, payloadBytes) = (job.position, payloadBytes - job.payload.count) }
        unsaved = unsaved.drop { $0.position <= finishedThrough }
    }

    mutating func abandon(_ jobs: some Collection<Job>, reason: String) {
        finish(jobs)
        abandoned.add(jobs, reason: reason)
    }

    func endAttempt() {}

    func save() throws(StorageError) {
        if deletedThrough < finishedThrough { try table.delete(from: lane, through: finishedThrough) }
        for job in unsaved { try table.insert(job, into: lane) }
        try abandoned.save(in: lane, of: table)
    }

    mutating func markSaved() {
        (deletedThrough, savedThrough, unsaved, abandoned) = (finishedThrough, appendedThrough, [], Failures())
    }
}
