import BelfryCore

/// Something to do, in no particular order with the others of its pool.
package struct PooledJob {
    package let id: Int
    package let createdUnixMilliseconds: Int
    /// Including the one that it was claimed for.
    package let attempts: Int
    package let payload: Bytes

    package var claim: Claim { Claim(id: id, attempts: attempts) }

    /// One attempt at one job.
    package struct Claim: Hashable {
        package let id: Int
        let attempts: Int
    }
}

/// The jobs that wait, in named pools. Those that need not wait are due at 0, so that no change of the clock delays them.
package struct PooledJobTable {
    /// When a claimed job is due.
    private static var never: Int { .max }

    let connection: any SQLConnection
    let node: Int

    package var isShared: Bool { node != 0 }

    private static let insert = "INSERT INTO pooled_jobs (pool, due_ms, created_ms, payload) VALUES (?, ?, ?, ?)"
    private static let insertReturningID = insert + " RETURNING id"

    package func add(_ payload: Bytes, to pool: String, due: Int, now: Int) throws(StorageError) {
        try connection.execute(Self.insert, pool, due, now, payload)
    }

    /// The same, but it waits for the job's id.
    package func insert(_ payload: Bytes, into pool: String, due: Int, now: Int) throws(StorageError) -> Int {
        try connection.integer(Self.insertReturningID, pool, due, now, payload) ?? 0
    }

    /// The jobs that have been due longest. Nobody gets them again until they are rescheduled or released.
    package func claim(from pool: String, limit: Int, now: Int) throws(StorageError) -> [PooledJob] {
        let due = "SELECT id FROM pooled_jobs WHERE pool = ? AND due_ms <= ? ORDER BY due_ms, id LIMIT ?"
        let sql = """
            UPDATE pooled_jobs SET due_ms = ?, holder = ?, attempts = attempts + 1
            WHERE id \(connection.dialect.isAmongUnlocked(due)) RETURNING id, created_ms, attempts, payload
            """
        return try connection.rows(sql, Self.never, node, pool, now, limit) {
            PooledJob(
                id: $0.integer(0), createdUnixMilliseconds: $0.integer(1), attempts: $0.integer(2), payload: $0.blob(3))
        }.sorted { $0.id < $1.id }
    }

    /// Takes back the jobs that this node has claimed. For a lone process, that includes those of earlier ones.
    package func releaseClaims(in pool: String) throws(StorageError) {
        try connection.execute(
            "UPDATE pooled_jobs SET due_ms = 0, holder = 0 WHERE pool = ? AND due_ms = ? AND holder = ?", pool,
            Self.never, node)
    }

    func releaseAllClaims() throws(StorageError) {
        try connection.execute("UPDATE pooled_jobs SET due_ms = 0, holder = 0 WHERE due_ms = ?", Self.never)
    }

    /// What this node holds of a shared pool.
    package func claims(in pool: String) throws(StorageError) -> Set<PooledJob.Claim> {
        let sql = "SELECT id, attempts FROM pooled_jobs WHERE holder > 0 AND holder = ? AND pool = ?"
        return Set(try connection.rows(sql, node, pool) { PooledJob.Claim(id: $0.integer(0), attempts: $0.integer(1)) })
    }

    /// The shared pools in which this node holds any job.
    package func poolsWithClaims() throws(StorageError) -> [String] {
        try connection.rows("SELECT DISTINCT pool FROM pooled_jobs WHERE holder > 0 AND holder = ?", node) {
            $0.text(0)
        }
    }

    /// When the next job is due, for each pool that has an unclaimed one. It skips through the index from pool to pool.
    package func nextDues() throws(StorageError) -> [(pool: String, due: Int)] {
        let sql = """
            WITH RECURSIVE pools (name) AS (
                SELECT min(pool) FROM pooled_jobs
                UNION ALL SELECT (SELECT min(pool) FROM pooled_jobs WHERE pool > name) FROM pools WHERE name IS NOT NULL
            )
            SELECT name, (SELECT min(due_ms) FROM pooled_jobs WHERE pool = name) FROM pools WHERE name IS NOT NULL
            """
        return try connection.rows(sql) { (pool: $0.text(0), due: $0.integer(1)) }.filter { $0.due < Self.never }
    }

    package func nextDue(in pool: String) throws(StorageError) -> Int? {
        try connection.integer("SELECT min(due_ms) FROM pooled_jobs WHERE pool = ? AND due_ms < ?", pool, Self.never)
    }

    package func reschedule(_ id: Int, due: Int) throws(StorageError) {
        try connection.execute("UPDATE pooled_jobs SET due_ms = ?, holder = 0 WHERE id = ?", due, id)
    }

    /// Shortens the wait of every job that has one.
    package func bringForward(byMilliseconds time: Int) throws(StorageError) {
        try connection.execute(
            "UPDATE pooled_jobs SET due_ms = due_ms - ? WHERE due_ms > 0 AND due_ms < ?", time, Self.never)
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
