import BelfryCore

/// Which of one instance's devices have which interests.
package struct InterestTable {
    let connection: any SQLConnection
    let instance: Int

    /// In order.
    package func names(of device: Device, after previous: ByteString = "", limit: Int = .max) throws(StorageError)
        -> [ByteString]
    {
        let sql = "SELECT name FROM interests WHERE device = ? AND name > ? ORDER BY name LIMIT ?"
        return try connection.rows(sql, device.number, previous, limit) { ByteString($0.blob(0)[...]) }
    }

    /// For each interest on each gateway, the devices with the lowest numbers in the range, in order.
    package func recipients(
        with names: some Sequence<ByteString>, on gateways: [GatewayName], in range: Range<Int>, limit: Int
    ) throws(StorageError) -> [Recipient] {
        let sql = """
            SELECT device, gateway FROM interests
            WHERE instance = ? AND name = ? AND gateway = ? AND device >= ? AND device < ? ORDER BY device LIMIT ?
            """
        return try connection.recipients(sql, instance: instance, names: names, on: gateways, in: range, limit: limit)
    }

    package func deviceCount(with name: ByteString) throws(StorageError) -> Int {
        try connection.integer("SELECT count(*) FROM interests WHERE instance = ? AND name = ?", instance, name) ?? 0
    }

    package func add(_ name: ByteString, to device: Device) throws(StorageError) {
        try connection.execute(
            "INSERT INTO interests (instance, name, gateway, device) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
            instance,
            name, device.registration.gateway, device.number)
    }

    package func remove(_ name: ByteString, from device: Device) throws(StorageError) {
        try connection.execute("DELETE FROM interests WHERE device = ? AND name = ?", device.number, name)
    }
}
