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
        let status = sqlite3_open_v2(Self.literal(path), &handle, access | SQLITE_OPEN_NOMUTEX, nil)
        guard status == SQLITE_OK, let handle else {
            sqlite3_close(handle)
            throw StorageError(status: status)
        }
        self.handle = handle
        // A reader in another process must wait while the server recovers or removes its log.
        if isReadOnly { sqlite3_busy_timeout(handle, 5000) }
    }

    /// SQLite would read a relative path that starts with "file:" as a URI.
    static func literal(_ path: String) -> String { path.hasPrefix("/") ? path : "./" + path }

    /// SQLite puts the close off until the last statement is finalized.
    deinit { sqlite3_close_v2(handle) }

    /// Runs any number of statements that take no values.
    func execute(script: String) throws(StorageError) {
        let status = sqlite3_exec(handle, script, nil, nil, nil)
        guard status == SQLITE_OK else { throw StorageError(status: status) }
    }

    /// Returns how many rows it changed.
    @discardableResult
    func execute(_ sql: String, _ values: any SQLArgument...) throws(StorageError) -> Int {
        try statement(sql).run(values) { _ in true }
        return Int(sqlite3_changes(handle))
    }

    /// Reads rows for as long as `wantsMore` returns true. A row is valid only during that call.
    func query(_ sql: String, _ values: any SQLArgument..., wantsMore: (SQLiteStatement.Row) -> Bool)
        throws(StorageError)
    {
        try statement(sql).run(values, wantsMore: wantsMore)
    }

    func rows<Value>(_ sql: String, _ values: any SQLArgument..., as read: (SQLiteStatement.Row) -> Value)
        throws(StorageError) -> [Value]
    {
        var found: [Value] = []
        try statement(sql).run(values) { row in
            found.append(read(row))
            return true
        }
        return found
    }

    /// For a statement that gives one number, or else no row or a null.
    func integer(_ sql: String, _ values: any SQLArgument...) throws(StorageError) -> Int? {
        var found: Int?
        try statement(sql).run(values) { row in
            found = row.isNull(0) ? nil : row.integer(0)
            return true
        }
        return found
    }

    func transaction(_ body: () throws -> Void) throws(StorageError) {
        try execute("BEGIN IMMEDIATE")
        do {
            try body()
            try execute("COMMIT")
        } catch {
            // After some errors, a full disk among them, SQLite has rolled back already.
            _ = try? execute("ROLLBACK")
            throw error as? StorageError ?? StorageError("\(error)")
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
