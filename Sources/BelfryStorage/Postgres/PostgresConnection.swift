import BelfryCore

/// A PostgreSQL database. Any error ends the session, and with it the transaction. The next call begins another.
final class PostgresConnection: SQLConnection {
    /// Bounds what is buffered for statements whose answers nobody waits for.
    private static var maxUnanswered: Int { 1000 }
    /// One lock for each schema, under a first key that spells "BELF".
    private static var takeTurn: String {
        "SELECT pg_advisory_xact_lock(1111837766, oid::integer) FROM pg_namespace WHERE nspname = current_schema()"
    }

    let dialect = Dialect.postgres
    private var dialer: PostgresDialer
    private var session: PostgresSession?
    private var isInTransaction = false

    /// `patience` is how long one statement may take, including the wait for another node's transaction.
    init(url: String, patience: Duration = .seconds(10)) throws(StorageError) {
        dialer = try PostgresDialer(url: url, patience: patience)
        session = try dialer.firstSession()
    }

    func run(_ sql: String, _ values: [any SQLArgument], wantsMore: (any SQLRow) -> Bool) throws(StorageError) -> Int {
        try withSession { session throws(StorageError) in
            try session.send(sql, values)
            try session.skipAnswers(leaving: 1)
            return try session.receive(wantsMore: wantsMore)
        }
    }

    func run(_ sql: String, forEach lists: [[any SQLArgument]], read: (any SQLRow) -> Void) throws(StorageError) {
        guard !lists.isEmpty else { return }
        try withSession { session throws(StorageError) in
            for values in lists { try session.send(sql, values) }
            try session.skipAnswers(leaving: lists.count)
            for _ in lists {
                _ = try session.receive { row in
                    read(row)
                    return true
                }
            }
        }
    }

    func submit(_ sql: String, _ values: [any SQLArgument]) throws(StorageError) {
        try withSession { session throws(StorageError) in
            try session.send(sql, values)
            if !isInTransaction || session.unansweredCount >= Self.maxUnanswered { try session.skipAnswers() }
        }
    }

    func execute(script: String) throws(StorageError) {
        for sql in script.split(separator: ";") where !sql.allSatisfy(\.isWhitespace) { try submit(String(sql), []) }
    }

    /// One lock rules out deadlocks and serialization failures. Each statement after it sees all earlier commits.
    func transaction(_ body: () throws -> Void) throws(StorageError) {
        try withSession { session throws(StorageError) in
            try session.send("BEGIN ISOLATION LEVEL READ COMMITTED", [])
            try session.send(Self.takeTurn, [])
        }
        isInTransaction = true
        defer { isInTransaction = false }
        do {
            try body()
            _ = try changes("COMMIT")
        } catch {
            _ = try? changes("ROLLBACK")
            throw error as? StorageError ?? StorageError("\(error)")
        }
    }

    private func withSession<Value>(_ use: (PostgresSession) throws(StorageError) -> Value) throws(StorageError)
        -> Value
    {
        if session == nil, !isInTransaction { session = try dialer.nextSession() }
        guard let current = session else { throw StorageError("the transaction has failed") }
        do { return try use(current) } catch {
            session = nil
            throw error
        }
    }
}
