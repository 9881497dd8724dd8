import BelfryCore
import BelfrySystem

/// What Belfry keeps across restarts. All SQL stays inside this module.
///
/// Every call blocks, and only one thread may make them.
package final class Storage {
    package enum Location: Sendable {
        /// A SQLite file, for one process.
        case folder(String)
        /// Any number of nodes may share it.
        case postgres(url: String)
    }

    private let file: SQLiteFile?
    private let connection: any SQLConnection
    /// Stands for this process in what it claims. It is 0 where there can be no other.
    private let node: Int

    package var isShared: Bool { node != 0 }

    package var jobs: JobTable { JobTable(connection: connection) }
    package var announcements: AnnouncementTable { AnnouncementTable(connection: connection) }
    package var pooledJobs: PooledJobTable { PooledJobTable(connection: connection, node: node) }
    package var apps: AppTable { AppTable(connection: connection) }
    package var instances: InstanceTable { InstanceTable(connection: connection) }
    package var lanes: LaneTable { LaneTable(connection: connection, node: node) }
    package var nodes: NodeTable { NodeTable(connection: connection, node: node) }

    static var fileName: String { "belfry.db" }

    static func path(in folder: String) -> String { folder + "/" + fileName }

    package static func exists(in folder: String) -> Bool { Files.exists(path(in: folder)) }

    /// Whatever else is wrong with the database is left for opening it to find.
    package static func refuseIfNewer(folder: String) throws(StorageError) {
        guard let connection = try? SQLiteConnection(path: path(in: folder), access: .peek),
            let version = try? connection.dialect.schemaVersion(of: connection)
        else { return }
        do { try Schema.check(version: version, in: .sqlite) } catch {
            throw StorageError("cannot open \(path(in: folder)): \(error)")
        }
    }

    /// For a copy of the folder's data, to which the generated app is added.
    static func checkSource(folder: String, adding app: AppTable.Row?) throws(StorageError) {
        guard app != nil || exists(in: folder) else {
            throw StorageError("\(folder) has no database and no generated app")
        }
        try refuseIfNewer(folder: folder)
    }

    /// This takes no lock and changes nothing, so it works beside a running server.
    package static func appDefinitions(at location: Location) throws(StorageError) -> [Bytes] {
        func read(_ connection: any SQLConnection) throws(StorageError) -> [Bytes] {
            guard try Schema.version(of: connection) >= Schema.firstWithApps else { return [] }
            return try AppTable(connection: connection).definitions()
        }
        switch location {
        case .folder(let folder):
            guard exists(in: folder) else { return [] }
            try refuseIfNewer(folder: folder)
            do { return try read(SQLiteConnection(path: path(in: folder), access: .read)) } catch {
                throw StorageError("cannot open \(path(in: folder)): \(error)")
            }
        case .postgres(let url):
            do { return try read(PostgresConnection(url: url)) } catch { throw error.whileOpeningPostgres }
        }
    }

    /// Opens the database, and creates or migrates its tables as needed.
    package init(at location: Location) throws(StorageError) {
        switch location {
        case .folder(let folder):
            let file = try SQLiteFile(folder: folder)
            (self.file, connection, node) = (file, file.connection, 0)
        case .postgres(let url):
            (file, connection, node) = (nil, try Self.openPostgres(url), .random(in: 1...Int.max))
        }
    }

    /// When this returns, all of the body's changes are on disk. When it throws none is, unless the connection to
    /// PostgreSQL was lost during the commit: then all may be.
    ///
    /// No other transaction runs meanwhile, on any node.
    package func transaction(_ body: () throws -> Void) throws(StorageError) {
        try connection.transaction(body)
    }

    /// Moves SQLite's log into the file, so that a stopped server's file is whole. If that fails, the log still is.
    package func settle() { try? file?.connection.execute(script: "PRAGMA wal_checkpoint(TRUNCATE)") }

    private static func openPostgres(_ url: String) throws(StorageError) -> PostgresConnection {
        do {
            let connection = try PostgresConnection(url: url)
            if try !Schema.isCurrent(connection) {
                try Schema.migrate(PostgresConnection(url: url, patience: Schema.patience))
            }
            return connection
        } catch {
            throw error.whileOpeningPostgres
        }
    }
}

extension StorageError {
    fileprivate var whileOpeningPostgres: StorageError { StorageError("cannot open database_url: \(self)") }
}
