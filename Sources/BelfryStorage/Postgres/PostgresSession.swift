import BelfryCore
import BelfrySystem
import CBelfryPostgres
import Glibc

/// One connection to the server, in libpq's pipeline mode. After an error it must not be used again.
///
/// The thread that makes it hands it over, and keeps no reference.
final class PostgresSession: @unchecked Sendable {
    /// The URL may override these.
    private static var defaults: KeyValuePairs<String, String> {
        [
            "application_name": "belfry", "connect_timeout": "5", "target_session_attrs": "read-write",
            "keepalives_idle": "5", "keepalives_interval": "2", "keepalives_count": "3", "tcp_user_timeout": "15000",
        ]
    }

    private let handle: OpaquePointer
    private let patience: Duration
    /// By their SQL. Statements are literals, so there is a fixed number of them.
    private var preparedNames: [String: String] = [:]
    private(set) var unansweredCount = 0

    /// This blocks.
    init(url: String, patience: Duration) throws(StorageError) {
        let options = Self.defaults.map { ($0.key, $0.value) } + [("dbname", url), ("client_encoding", "UTF8")]
        let (keys, values) = (options.map { strdup($0.0) }, options.map { strdup($0.1) })
        defer { for text in keys + values { free(text) } }
        guard
            let handle = PQconnectdbParams(
                keys.map { UnsafePointer($0) } + [nil], values.map { UnsafePointer($0) } + [nil], 1)
        else { throw StorageError("out of memory") }
        (self.handle, self.patience) = (handle, patience)
        // They would go to the standard error, around the log.
        PQsetNoticeProcessor(handle, { _, _ in }, nil)
        try require(PQstatus(handle) == CONNECTION_OK)
        try require(PQsetnonblocking(handle, 1) == 0 && PQenterPipelineMode(handle) == 1)
        guard PQparameterStatus(handle, "server_encoding").map({ String(cString: $0) }) == "UTF8" else {
            throw StorageError("its encoding must be UTF8")
        }
        try configure()
    }

    deinit { PQfinish(handle) }

    private func configure() throws(StorageError) {
        let settings = [
            "statement_timeout = \(patience.milliseconds)",
            // A node that freezes or is cut off in its turn must not keep the others waiting for longer than they will.
            "idle_in_transaction_session_timeout = \(patience.milliseconds / 2)",
            "tcp_user_timeout = \(patience.milliseconds / 2)",
            "tcp_keepalives_idle = 5", "tcp_keepalives_interval = 2", "tcp_keepalives_count = 3",
            // A queue is empty one moment and long the next, so a plan that suits its statistics may not suit it.
            "enable_seqscan = off", "enable_bitmapscan = off", "jit = off",
        ]
        for setting in settings { try send("SET \(setting)", []) }
        try skipAnswers()
    }

    // MARK: Sending

    /// Each statement has its own Sync, since the server's timeout for an idle transaction runs only after one.
    func send(_ sql: String, _ values: [any SQLArgument]) throws(StorageError) {
        let parameters = PostgresParameters(values)
        let name = if let name = preparedNames[sql] { name } else { try prepare(sql, types: parameters.types) }
        let status = parameters.withPointers { values, lengths, formats in
            PQsendQueryPrepared(handle, name, Int32(values.count), values, lengths, formats, PostgresParameters.binary)
        }
        try require(status == 1 && PQpipelineSync(handle) == 1)
        unansweredCount += 1
    }

    private func prepare(_ sql: String, types: [Oid]) throws(StorageError) -> String {
        let name = "s\(preparedNames.count)"
        let pieces = sql.split(separator: "?", omittingEmptySubsequences: false)
        let numbered = pieces.enumerated().map { $0 == 0 ? String($1) : "$\($0)\($1)" }.joined()
        try require(PQsendPrepare(handle, name, numbered, Int32(types.count), types) == 1)
        preparedNames[sql] = name
        return name
    }

    // MARK: Receiving

    /// Reads the oldest answer, and returns how many rows its statement changed.
    func receive(wantsMore: (any SQLRow) -> Bool) throws(StorageError) -> Int {
        var changedCount = 0
        // The server's own timeout comes first, and says more.
        let deadline = Instant.now + patience * 1.2
        while true {
            try waitForResult(until: deadline)
            guard let result = PQgetResult(handle) else {
                try require(PQstatus(handle) == CONNECTION_OK)
                continue
            }
            defer { PQclear(result) }
            switch PQresultStatus(result) {
            case PGRES_PIPELINE_SYNC:
                unansweredCount -= 1
                return changedCount
            case PGRES_COMMAND_OK, PGRES_TUPLES_OK:
                changedCount = Int(String(cString: PQcmdTuples(result))) ?? 0
                for index in 0..<PQntuples(result) where !wantsMore(PostgresRow(result: result, index: index)) { break }
            default:
                // Only the primary message, since the details quote stored data.
                let message = PQresultErrorField(result, Int32(UInt8(ascii: "M")))
                throw message.map { StorageError(String(cString: $0)) } ?? failure
            }
        }
    }

    func skipAnswers(leaving count: Int = 0) throws(StorageError) {
        while unansweredCount > count { _ = try receive { _ in false } }
    }

    private func waitForResult(until deadline: Instant) throws(StorageError) {
        while PQisBusy(handle) == 1 {
            let unsent = PQflush(handle)
            try require(unsent >= 0 && PQconsumeInput(handle) == 1)
            guard PQisBusy(handle) == 1 else { return }
            guard .now < deadline else { throw .noAnswer }
            _ = Socket(borrowing: PQsocket(handle)).wait(toWrite: unsent == 1, until: deadline)
        }
    }

    // MARK: Failing

    private func require(_ hasSucceeded: Bool) throws(StorageError) {
        if !hasSucceeded { throw failure }
    }

    /// libpq's first line, without what it quotes from the URL.
    private var failure: StorageError {
        let line = String(cString: PQerrorMessage(handle)).prefix { $0 != "\n" }
        let pieces = line.split(separator: "\"", omittingEmptySubsequences: false)
        return StorageError(pieces.enumerated().map { $0.isMultiple(of: 2) ? $1 : "..." }.joined(separator: "\""))
    }
}

extension StorageError {
    static var noAnswer: StorageError { StorageError("PostgreSQL does not answer") }
}
