import BelfryCore
import BelfrySystem
import CBelfrySQLite

/// An open database file, for one thread at a time.
final class SQLiteConnection: SQLConnection {
    enum Access {
        case write
        /// This may leave a log and its index beside the file.
        case read
        /// This touches nothing, but may miss what a server writes meanwhile.
        case peek
    }

    let dialect = Dialect.sqlite
    private let handle: OpaquePointer
    /// Statements are literals, so there is a fixed number of them.
    private var statements: [String: SQLiteStatement] = [:]

    /// The file must exist.
    init(path: String, access: Access = .write) throws(StorageError) {
        var handle: OpaquePointer?
        let (name, flags) =
            switch access {
            case .write: (Self.literal(path), SQLITE_OPEN_READWRITE)
            case .read: (Self.literal(path), SQLITE_OPEN_READONLY)
            case .peek: (Self.uri(peekingAt: path), SQLITE_OPEN_READONLY | SQLITE_OPEN_URI)
            }
        let status = sqlite3_open_v2(name, &handle, flags | SQLITE_OPEN_NOMUTEX, nil)
        guard status == SQLITE_OK, let handle else {
            sqlite3_close(handle)
            throw StorageError(status: status)
        }
        self.handle = handle
        // A reader in another process must wait while the server recovers or removes its log.
        if access != .write { sqlite3_busy_timeout(handle, 5000) }
    }

    /// SQLite would read a relative path that starts with "file:" as a URI.
    static func literal(_ path: String) -> String { path.hasPrefix("/") ? path : "./" + path }

    /// An index beside the file means that the latest commits may be in the log.
    private static func uri(peekingAt path: String) -> String {
        let escaped = path.utf8.map { "%" + [$0].hexEncoded[...].text }.joined()
        return "file:\(escaped)?\(Files.exists(path + "-shm") ? "readonly_shm" : "immutable")=1"
    }

    /// SQLite puts the close off until the last statement is finalized.
    deinit { sqlite3_close_v2(handle) }

    func execute(script: String) throws(StorageError) {
        let status = sqlite3_exec(handle, script, nil, nil, nil)
        guard status == SQLITE_OK else { throw StorageError(status: status) }
    }

    func run(_ sql: String, _ values: [any SQLArgument], wantsMore: (any SQLRow) -> Bool) throws(StorageError) -> Int {
        try statement(sql).run(values, wantsMore: wantsMore)
        return Int(sqlite3_changes(handle))
    }

    func run(_ sql: String, forEach lists: [[any SQLArgument]], read: (any SQLRow) -> Void) throws(StorageError) {
        let statement = try statement(sql)
        for values in lists {
            try statement.run(values) { row in
                read(row)
                return true
            }
        }
    }

    func submit(_ sql: String, _ values: [any SQLArgument]) throws(StorageError) {
        try statement(sql).run(values) { _ in true }
    }

    func transaction(_ body: () throws -> Void) throws(StorageError) {
        try execute("BEGIN IMMEDIATE")
        do {
            try body()
            try execute("COMMIT")
        } catch {
            // After some errors, a full disk among them, SQLite has rolled back already.
            try? execute("ROLLBACK")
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
