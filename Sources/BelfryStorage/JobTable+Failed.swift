import BelfryCore

/// A job that its lane gave up on.
package struct FailedJob: Sendable {
    package let id: Int
    package let createdUnixMilliseconds: Int
    package let reason: String
    package let payload: Bytes
}

extension JobTable {
    package static var maxFailedJobsOfLane: Int { 100 }

    /// The lane's oldest makes room.
    package func keepFailed(_ job: Job, of lane: String, reason: String) throws(StorageError) {
        try connection.execute(
            "INSERT INTO failed_jobs (lane, created_ms, reason, payload) VALUES (?, ?, ?, ?)", lane,
            job.createdUnixMilliseconds, reason, job.payload)
        let sql =
            "DELETE FROM failed_jobs WHERE lane = ? AND id <= (SELECT id FROM failed_jobs WHERE lane = ? ORDER BY id DESC LIMIT 1 OFFSET ?)"
        try connection.execute(sql, lane, lane, Self.maxFailedJobsOfLane)
    }

    /// Oldest first.
    package func failed(in lane: String) throws(StorageError) -> [FailedJob] {
        try connection.rows("SELECT id, created_ms, reason, payload FROM failed_jobs WHERE lane = ? ORDER BY id", lane)
        {
            FailedJob(
                id: $0.integer(0), createdUnixMilliseconds: $0.integer(1), reason: $0.text(2), payload: $0.blob(3))
        }
    }

    package func deleteFailed(_ id: Int) throws(StorageError) {
        try connection.execute("DELETE FROM failed_jobs WHERE id = ?", id)
    }

    package func deleteFailed(unlessInLane isWanted: (String) -> Bool) throws(StorageError) {
        for lane in try lanesWithFailures() where !isWanted(lane) { try deleteFailed(in: lane) }
    }

    func deleteFailed(in lane: String) throws(StorageError) {
        try connection.execute("DELETE FROM failed_jobs WHERE lane = ?", lane)
    }

    func lanesWithFailures() throws(StorageError) -> [String] {
        try connection.rows("SELECT DISTINCT lane FROM failed_jobs") { $0.text(0) }
    }
}
