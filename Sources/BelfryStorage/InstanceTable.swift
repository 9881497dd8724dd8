import BelfryCore

/// The push instances. Each has devices and publishes of its own, which no other can reach.
package struct InstanceTable {
    package struct Record {
        package let devices: DeviceTable
        package let interests: InterestTable
        package let publishes: PublishTable
        package let vapidKey: Bytes
    }

    let connection: any SQLConnection

    /// With its devices and publishes.
    package func delete(_ id: String) throws(StorageError) {
        try connection.execute("DELETE FROM instances WHERE id = ?", id)
    }

    /// Deletes some devices and publishes, so that no one statement has to delete millions. Returns how many.
    package func thinOut(_ id: String, limit: Int) throws(StorageError) -> Int {
        var count = 0
        for table in ["devices", "publishes"] {
            let some =
                "SELECT number FROM \(table) WHERE instance = (SELECT number FROM instances WHERE id = ?) LIMIT ?"
            count += try connection.changes(
                "DELETE FROM \(table) WHERE number \(connection.dialect.isAmongUnlocked(some))", id, limit)
        }
        return count
    }

    /// Creates the instance when it is first asked for.
    package func open(_ id: String, newVAPIDKey: () -> Bytes) throws(StorageError) -> Record {
        let found = try connection.rows("SELECT number, vapid_key FROM instances WHERE id = ?", id) { row in
            let number = row.integer(0)
            return Record(
                devices: DeviceTable(connection: connection, instance: number),
                interests: InterestTable(connection: connection, instance: number),
                publishes: PublishTable(connection: connection, instance: number), vapidKey: row.blob(1))
        }
        if let record = found.first { return record }
        try connection.execute(
            "INSERT INTO instances (id, vapid_key) VALUES (?, ?) ON CONFLICT DO NOTHING", id, newVAPIDKey())
        return try open(id, newVAPIDKey: newVAPIDKey)
    }
}
