import CBelfrySQLite

/// An open database file, for one thread at a time.
final class SQLiteConnection {
    private let handle: OpaquePointer
    /// Statements are literals, so there is a fixed number of them.
    private var statements: [String: SQLiteStatement] = [:]

    /// The file must exist.
    init(path: String, isReadOnly: Bool = false) throws(StorageError) {
        var handle: OpaquePointer?
        let access = isReadOnly ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE
        let status = sqlite3_open_v2(path, &handle, access | SQLITE_OPEN_NOMUTEX, nil)
        guard status == SQLITE_OK, let handle else {
            sqlite3_close(handle)
            throw StorageError(status: status)
        }
        self.handle = handle
    }

    /// SQLite puts the close off until the last statement is finalized.
    deinit { sqlite3_close_v2(handle) }

    /// Runs any number of statements that take no values.
    func execute(script: String) throws(StorageError) {
        let status = sqlite3_exec(handle, script, nil, nil, nil)
        guard status == SQLITE_OK else { throw StorageError(status: status) }
    }

    func execute(_ sql: String, _ values: SQLiteValue...) throws(StorageError) {
        try statement(sql).run(values) { _ in true }
    }

    /// Reads rows for as long as `wantsMore` returns true. A row is valid only during that call.
    func query(_ sql: String, _ values: SQLiteValue..., wantsMore: (SQLiteStatement.Row) -> Bool) throws(StorageError) {
        try statement(sql).run(values, wantsMore: wantsMore)
    }

    func rows<Value>(_ sql: String, as read: (SQLiteStatement.Row) -> Value) throws(StorageError) -> [Value] {
        var values: [Value] = []
        try query(sql) { row in
            values.append(read(row))
            return true
        }
        return values
    }

    func transaction(_ body: () throws(StorageError) -> Void) throws(StorageError) {
        try execute("BEGIN IMMEDIATE")
        do {
            try body()
            try execute("COMMIT")
        } catch {
            // After some errors, a full disk among them, SQLite has rolled back already.
            try? execute("ROLLBACK")
            throw error
        }
    }

    private func statement(_ sql: String) throws(StorageError) -> SQLiteStatement {
        if let prepared = statements[sql] { return prepared }
        let prepared = try SQLiteStatement(sql, connection: handle)
        statements[sql] = prepared
        return prepared
    }
}

extension StorageError {
    init(status: Int32) { self.init(String(cString: sqlite3_errstr(status))) }
}
