import BelfryCore

/// Something to deliver.
package struct Job {
    /// Rises by one with each job in a lane.
    package let position: Int
    package let createdUnixMilliseconds: Int
    package let payload: Bytes

    package init(position: Int, createdUnixMilliseconds: Int, payload: Bytes) {
        (self.position, self.createdUnixMilliseconds, self.payload) = (position, createdUnixMilliseconds, payload)
    }
}

/// The jobs that wait, in named lanes.
package struct JobTable {
    package struct Summary {
        package let count: Int
        package let lastPosition: Int
        package let payloadBytes: Int
    }

    let connection: SQLiteConnection

    /// By lane, for those that have jobs.
    package func summaries() throws(StorageError) -> [String: Summary] {
        let sql = "SELECT lane, count(*), max(position), sum(length(payload)) FROM jobs GROUP BY lane"
        let rows = try connection.rows(sql) {
            ($0.text(0), Summary(count: $0.integer(1), lastPosition: $0.integer(2), payloadBytes: $0.integer(3)))
        }
        return Dictionary(rows) { first, _ in first }
    }

    /// Reads jobs in order, for as long as `wantsMore` returns true.
    package func read(_ lane: String, after position: Int, wantsMore: (Job) -> Bool) throws(StorageError) {
        try connection.query(
            "SELECT position, created_ms, payload FROM jobs WHERE lane = ? AND position > ? ORDER BY position",
            lane, position
        ) { wantsMore(Job(position: $0.integer(0), createdUnixMilliseconds: $0.integer(1), payload: $0.blob(2))) }
    }

    package func insert(_ job: Job, into lane: String) throws(StorageError) {
        try connection.execute(
            "INSERT OR REPLACE INTO jobs (lane, position, created_ms, payload) VALUES (?, ?, ?, ?)",
            lane, job.position, job.createdUnixMilliseconds, job.payload)
    }

    package func delete(from lane: String, through position: Int) throws(StorageError) {
        try connection.execute("DELETE FROM jobs WHERE lane = ? AND position <= ?", lane, position)
    }
}
