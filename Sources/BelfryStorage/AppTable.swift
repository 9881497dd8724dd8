import BelfryCore

/// The apps that are managed at run time.
package struct AppTable {
    package struct Row: Equatable, Sendable {
        package let id: ByteString
        package let definition: Bytes
        /// Differs between an app and a deleted one with its id.
        package let incarnation: Int

        package init(id: ByteString, definition: Bytes, incarnation: Int = 0) {
            (self.id, self.definition, self.incarnation) = (id, definition, incarnation)
        }
    }

    let connection: any SQLConnection

    /// Oldest first.
    package func all() throws(StorageError) -> [Row] {
        // In this order, an app that another node creates meanwhile cannot be found without its incarnation.
        let apps = try connection.rows("SELECT id, definition FROM apps ORDER BY number") {
            (id: ByteString($0.blob(0)[...]), definition: $0.blob(1))
        }
        let revisions = try connection.rows("SELECT subject, number FROM revisions") { ($0.text(0), $0.integer(1)) }
        let numbers = Dictionary(revisions) { first, _ in first }
        return apps.map {
            Row(id: $0.id, definition: $0.definition, incarnation: numbers[Self.subject(for: $0.id)] ?? 0)
        }
    }

    /// Unlike `all`, this can read a database that has not been migrated.
    func definitions() throws(StorageError) -> [Bytes] {
        try connection.rows("SELECT definition FROM apps ORDER BY number") { $0.blob(0) }
    }

    /// Rises with each change.
    package func revision() throws(StorageError) -> Int {
        try connection.integer("SELECT number FROM revisions WHERE subject = 'apps'") ?? 0
    }

    package func save(_ row: Row) throws(StorageError) {
        let sql =
            "INSERT INTO apps (id, definition) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET definition = excluded.definition"
        try connection.execute(sql, row.id, row.definition)
        try connection.execute(
            "INSERT INTO revisions VALUES (?, ?) ON CONFLICT (subject) DO UPDATE SET number = excluded.number",
            Self.subject(for: row.id), row.incarnation)
        try revise()
    }

    package func delete(id: ByteString) throws(StorageError) {
        try connection.execute("DELETE FROM apps WHERE id = ?", id)
        try connection.execute("DELETE FROM revisions WHERE subject = ?", Self.subject(for: id))
        try revise()
    }

    /// Where an app's incarnation is kept. A column would have locked out nodes that have yet to be upgraded.
    private static func subject(for id: ByteString) -> String { "app/\(id)" }

    private func revise() throws(StorageError) {
        try connection.execute(
            "INSERT INTO revisions VALUES ('apps', 1) ON CONFLICT (subject) DO UPDATE SET number = revisions.number + 1"
        )
    }
}
