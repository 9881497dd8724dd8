import BelfryCore

/// The apps that are managed at run time.
package struct AppTable {
    package typealias Row = (id: ByteString, definition: Bytes)

    let connection: SQLiteConnection

    /// Oldest first.
    package func all() throws(StorageError) -> [Row] {
        try connection.rows("SELECT id, definition FROM apps ORDER BY number") {
            (ByteString($0.blob(0)[...]), $0.blob(1))
        }
    }

    package func save(_ row: Row) throws(StorageError) {
        let sql =
            "INSERT INTO apps (id, definition) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET definition = excluded.definition"
        try connection.execute(sql, row.id, row.definition)
    }

    package func delete(id: ByteString) throws(StorageError) {
        try connection.execute("DELETE FROM apps WHERE id = ?", id)
    }
}
