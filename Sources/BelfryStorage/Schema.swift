/// The tables. A database's version is the number of migrations that it has had.
enum Schema {
    /// Only ever add to the end: databases in use have had the earlier ones as they stand.
    private static let migrations = [
        """
        CREATE TABLE jobs (
            lane TEXT NOT NULL,
            position INTEGER NOT NULL,
            created_ms INTEGER NOT NULL,
            payload BLOB NOT NULL,
            PRIMARY KEY (lane, position)
        ) STRICT;

        CREATE TABLE announcements (
            app BLOB NOT NULL,
            subject BLOB NOT NULL,
            PRIMARY KEY (app, subject)
        ) STRICT, WITHOUT ROWID;
        """
    ]

    /// Refuses a version that this build does not know.
    static func version(of connection: SQLiteConnection) throws(StorageError) -> Int {
        let version = try connection.rows("PRAGMA user_version") { $0.integer(0) }.first ?? 0
        guard (0...migrations.count).contains(version) else {
            throw StorageError(
                "a newer Belfry wrote it (its schema is version \(version), and this one knows \(migrations.count)); "
                    + "upgrade, or choose another --data-dir")
        }
        return version
    }

    static func migrate(_ connection: SQLiteConnection, from version: Int) throws(StorageError) {
        for (index, script) in migrations.enumerated().dropFirst(version) {
            try connection.transaction { () throws(StorageError) in
                try connection.execute(script: "\(script) PRAGMA user_version = \(index + 1);")
            }
        }
    }
}
