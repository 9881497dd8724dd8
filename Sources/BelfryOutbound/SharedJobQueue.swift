import BelfryCore
import BelfryStorage

/// A lane's jobs in a database that nodes share. Every node appends, and the one that holds the lane sends.
///
/// The database gives a job its position as it is saved. Until then that is 0.
final class SharedJobQueue: JobQueue {
    /// How much the holder reads ahead with each commit, so that sending seldom needs a round trip.
    private static var readAhead: (jobs: Int, bytes: Int) { (500, 1 << 20) }

    private let lane: String
    private let storage: Storage
    private let lease: Lease
    /// As this node last saw it.
    private var state = LaneTable.State()
    /// The oldest saved jobs, while this node is the holder.
    private var ahead: ArraySlice<Job> = []
    private var finishedThrough = 0
    private var unsaved: ArraySlice<Job> = []
    private var unsavedBytes = 0
    /// Unsaved jobs stay so while one is being sent, or another node might send those behind it first.
    private var isSendingUnsaved = false
    private var abandoned = Failures()
    /// What the transaction under way has found out. It counts once that has committed.
    private var found: (state: LaneTable.State, ahead: ArraySlice<Job>)?

    init(lane: String, storage: Storage, lease: Lease) {
        (self.lane, self.storage, self.lease) = (lane, storage, lease)
    }

    private var savedCount: Int { max(0, state.lastPosition - max(state.finishedThrough, finishedThrough)) }
    private var savable: ArraySlice<Job> { isSendingUnsaved ? [] : unsaved }

    var count: Int { savedCount + unsaved.count }
    var payloadBytes: Int { state.payloadBytes + unsavedBytes }

    func hasJobsToSend(includingUnsaved: Bool) -> Bool {
        savedCount > 0 ? state.holder == .thisNode && lease.isValid : includingUnsaved && !unsaved.isEmpty
    }

    /// Takes what a heartbeat has read. Nil is a lane without jobs.
    func observe(_ latest: LaneTable.State?) {
        state = latest ?? LaneTable.State()
        ahead = state.holder == .thisNode ? ahead.drop { $0.position <= state.finishedThrough } : []
        if latest == nil { finishedThrough = 0 }
    }

    func append(_ payload: Bytes, unixMilliseconds: Int) {
        unsaved.append(Job(position: 0, createdUnixMilliseconds: unixMilliseconds, payload: payload))
        unsavedBytes += payload.count
    }

    func first(_ limit: BatchLimit) throws(StorageError) -> [Job] {
        if ahead.isEmpty, savedCount > 0, state.holder == .thisNode { ahead = try readAhead(of: [], in: state)[...] }
        var batch = Batch(limit: limit)
        for job in savedCount > 0 ? ahead : unsaved where !batch.take(job) { break }
        isSendingUnsaved = batch.jobs.first?.position == 0
        return batch.jobs
    }

    func finish(_ jobs: some Sequence<Job>) {
        for job in jobs {
            finishedThrough = max(finishedThrough, job.position)
            if job.position == 0 { unsavedBytes -= unsaved.removeFirst().payload.count }
        }
        ahead = ahead.drop { $0.position <= finishedThrough }
    }

    func abandon(_ jobs: some Collection<Job>, reason: String) {
        finish(jobs)
        abandoned.add(jobs, reason: reason)
    }

    func endAttempt() { isSendingUnsaved = false }

    var needsSaving: Bool {
        let hasJobsToFetch = savedCount > 0 && ahead.isEmpty && state.holder != .anotherNode
        return hasJobsToFetch || !savable.isEmpty || !abandoned.isEmpty || finishedThrough > state.finishedThrough
    }

    func save() throws(StorageError) {
        found = nil
        guard needsSaving else { return }
        var state = try storage.lanes.advance(lane, finishingThrough: finishedThrough, appending: savable)
        try abandoned.save(in: lane, of: storage.jobs)
        guard state.holder == .thisNode else { return found = (state, []) }
        let kept = ahead.drop { $0.position <= state.finishedThrough }
        let ahead = try kept + readAhead(of: kept, in: state)
        if ahead.isEmpty {
            // Someone has deleted the rows by hand.
            state = try storage.lanes.advance(lane, finishingThrough: state.lastPosition, appending: [])
        }
        found = (state, ahead)
    }

    private func readAhead(of jobs: ArraySlice<Job>, in state: LaneTable.State) throws(StorageError) -> [Job] {
        let last = jobs.last?.position ?? max(state.finishedThrough, finishedThrough)
        let count = Self.readAhead.jobs - jobs.count
        let bytes = jobs.reduce(Self.readAhead.bytes) { $0 - $1.payload.count }
        guard last < state.lastPosition, count > 0, bytes > 0 else { return [] }
        return try storage.jobs.head(of: lane, after: last, count: count, bytes: bytes)
    }

    func markSaved() {
        guard let found = found.take() else { return }
        (state, ahead, finishedThrough, abandoned) = (found.state, found.ahead, 0, Failures())
        if !isSendingUnsaved { (unsaved, unsavedBytes) = ([], 0) }
    }
}
