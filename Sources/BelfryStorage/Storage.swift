import BelfrySystem

/// What Belfry keeps across restarts. All SQL stays inside this module.
///
/// Every call blocks, and only one thread may make them.
package final class Storage {
    private let lock: FolderLock
    private let connection: SQLiteConnection

    package var jobs: JobTable { JobTable(connection: connection) }
    package var announcements: AnnouncementTable { AnnouncementTable(connection: connection) }
    package var pooledJobs: PooledJobTable { PooledJobTable(connection: connection) }
    package var apps: AppTable { AppTable(connection: connection) }
    package var instances: InstanceTable { InstanceTable(connection: connection) }

    static var fileName: String { "belfry.db" }

    static func path(in folder: String) -> String { folder + "/" + fileName }

    package static func exists(in folder: String) -> Bool { Files.exists(path(in: folder)) }

    /// This takes no lock and changes nothing, so it works beside a running server.
    package static func apps(in folder: String) throws(StorageError) -> [AppTable.Row] {
        guard exists(in: folder) else { return [] }
        do {
            let connection = try SQLiteConnection(path: path(in: folder), isReadOnly: true)
            return try Schema.version(of: connection) < Schema.firstWithApps
                ? [] : AppTable(connection: connection).all()
        } catch {
            throw StorageError("cannot open \(path(in: folder)): \(error)")
        }
    }

    /// Opens the folder's database, and creates or migrates it as needed.
    package init(folder: String) throws(StorageError) {
        let path = Self.path(in: folder)
        do throws(StorageError) {
            lock = try Self.claim(folder, creating: path)
            // A connection that can write would checkpoint the file as it closed, even after a refusal.
            let version = try Schema.version(of: SQLiteConnection(path: path, isReadOnly: true))
            connection = try SQLiteConnection(path: path)
            try Backup.unmark(connection)
            try connection.execute(
                script: """
                    PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16777216;
                    PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY;
                    """)
            try Schema.migrate(connection, from: version)
        } catch {
            throw StorageError("cannot open \(path): \(error)")
        }
    }

    /// When this returns, all of the body's changes are on disk. When it throws, none is.
    package func transaction(_ body: () throws -> Void) throws(StorageError) {
        try connection.transaction(body)
    }

    private static func claim(_ folder: String, creating path: String) throws(StorageError) -> FolderLock {
        do throws(SystemError) {
            try Files.createPrivateFolder(folder)
            if let lock = try FolderLock(folder: folder) {
                // SQLite would let everyone read the file. Its journals copy the mode that they find.
                do throws(SystemError) {
                    try Files.createPrivateFile(path, contents: [])
                } catch {
                    guard error.isAlreadyThere else { throw error }
                }
                return lock
            }
        } catch {
            throw StorageError(error.description)
        }
        throw StorageError("another Belfry is using this folder; stop it, or choose another --data-dir")
    }
}
