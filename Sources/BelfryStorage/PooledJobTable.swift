import BelfryCore

/// Something to do, in no particular order with the others of its pool.
package struct PooledJob {
    package let id: Int
    package let createdUnixMilliseconds: Int
    /// Including the one that it was claimed for.
    package let attempts: Int
    package let payload: Bytes
}

/// The jobs that wait, in named pools. Those that need not wait are due at 0, so that no change of the clock delays them.
package struct PooledJobTable {
    /// When a claimed job is due.
    private static var never: Int { .max }

    let connection: SQLiteConnection

    /// Returns the job's id.
    package func insert(_ payload: Bytes, into pool: String, due: Int, now: Int) throws(StorageError) -> Int {
        try connection.integer(
            "INSERT INTO pooled_jobs (pool, due_ms, created_ms, payload) VALUES (?, ?, ?, ?) RETURNING id", pool, due,
            now,
            payload) ?? 0
    }

    /// The jobs that have been due longest. Nobody gets them again until they are rescheduled or released.
    package func claim(from pool: String, limit: Int, now: Int) throws(StorageError) -> [PooledJob] {
        let sql = """
            UPDATE pooled_jobs SET due_ms = ?, attempts = attempts + 1
            WHERE id IN (SELECT id FROM pooled_jobs WHERE pool = ? AND due_ms <= ? ORDER BY due_ms, id LIMIT ?)
            RETURNING id, created_ms, attempts, payload
            """
        return try connection.rows(sql, Self.never, pool, now, limit) {
            PooledJob(
                id: $0.integer(0), createdUnixMilliseconds: $0.integer(1), attempts: $0.integer(2), payload: $0.blob(3))
        }.sorted { $0.id < $1.id }
    }

    /// Takes back the jobs that an earlier process did not finish.
    package func releaseClaims(in pool: String) throws(StorageError) {
        try connection.execute("UPDATE pooled_jobs SET due_ms = 0 WHERE pool = ? AND due_ms = ?", pool, Self.never)
    }

    package func nextDue(in pool: String) throws(StorageError) -> Int? {
        try connection.integer("SELECT min(due_ms) FROM pooled_jobs WHERE pool = ? AND due_ms < ?", pool, Self.never)
    }

    package func reschedule(_ id: Int, due: Int) throws(StorageError) {
        try connection.execute("UPDATE pooled_jobs SET due_ms = ? WHERE id = ?", due, id)
    }

    package func delete(_ id: Int) throws(StorageError) {
        try connection.execute("DELETE FROM pooled_jobs WHERE id = ?", id)
    }

    package func deleteAll(in pool: String) throws(StorageError) {
        try connection.execute("DELETE FROM pooled_jobs WHERE pool = ?", pool)
    }

    /// Removes a job and returns its payload, unless someone has begun it.
    package func withdraw(_ id: Int, from pool: String) throws(StorageError) -> Bytes? {
        let sql = "DELETE FROM pooled_jobs WHERE id = ? AND pool = ? AND attempts = 0 RETURNING payload"
        return try connection.rows(sql, id, pool) { $0.blob(0) }.first
    }
}
