import BelfryCore

/// Something to deliver.
package struct Job {
    /// Rises by one with each job in a lane.
    package internal(set) var position: Int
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

    let connection: any SQLConnection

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
        ) { wantsMore(Self.job($0)) }
    }

    /// The next jobs in order, up to the one that reaches either limit. Unlike `read`, it suits a server that sends all
    /// rows at once.
    package func head(of lane: String, after position: Int, count: Int, bytes: Int) throws(StorageError) -> [Job] {
        let sql = """
            SELECT position, created_ms, payload FROM (
                SELECT *, sum(length(payload)) OVER (ORDER BY position ROWS UNBOUNDED PRECEDING) AS total
                FROM jobs WHERE lane = ? AND position > ? ORDER BY position LIMIT ?
            ) AS head WHERE total - length(payload) < ? ORDER BY position
            """
        return try connection.rows(sql, lane, position, count, bytes, as: Self.job)
    }

    private static func job(_ row: any SQLRow) -> Job {
        Job(position: row.integer(0), createdUnixMilliseconds: row.integer(1), payload: row.blob(2))
    }

    package func insert(_ job: Job, into lane: String) throws(StorageError) {
        let sql = """
            INSERT INTO jobs (lane, position, created_ms, payload) VALUES (?, ?, ?, ?)
            ON CONFLICT (lane, position) DO UPDATE SET created_ms = excluded.created_ms, payload = excluded.payload
            """
        try connection.execute(sql, lane, job.position, job.createdUnixMilliseconds, job.payload)
    }

    package func delete(from lane: String, through position: Int) throws(StorageError) {
        try connection.execute("DELETE FROM jobs WHERE lane = ? AND position <= ?", lane, position)
    }
}
