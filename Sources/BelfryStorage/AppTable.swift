import BelfryCore

/// The apps that are managed at run time.
package struct AppTable {
    package typealias Row = (id: ByteString, definition: Bytes)

    let connection: any SQLConnection

    /// Oldest first.
    package func all() throws(StorageError) -> [Row] {
        try connection.rows("SELECT id, definition FROM apps ORDER BY number") {
            (ByteString($0.blob(0)[...]), $0.blob(1))
        }
    }

    /// Rises with each change.
    package func revision() throws(StorageError) -> Int {
        try connection.integer("SELECT number FROM revisions WHERE subject = 'apps'") ?? 0
    }

    package func save(_ row: Row) throws(StorageError) {
        let sql =
            "INSERT INTO apps (id, definition) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET definition = excluded.definition"
        try connection.execute(sql, row.id, row.definition)
        try revise()
    }

    package func delete(id: ByteString) throws(StorageError) {
        try connection.execute("DELETE FROM apps WHERE id = ?", id)
        try revise()
    }

    private func revise() throws(StorageError) {
        try connection.execute(
            "INSERT INTO revisions VALUES ('apps', 1) ON CONFLICT (subject) DO UPDATE SET number = revisions.number + 1"
        )
    }
}
