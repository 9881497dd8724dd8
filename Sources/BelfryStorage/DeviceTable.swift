import BelfryCore

/// One instance's devices.
package struct DeviceTable {
    package struct Group {
        package let gateway: String
        package let language: String
        package let count: Int
    }

    let connection: any SQLConnection
    let instance: Int

    // MARK: Finding

    private static let select = """
        SELECT number, id, gateway, is_gateway_certain, token, topic, language, metadata, registered_ms, user_id FROM devices
        """
    private static let byNumber = select + " WHERE instance = ? AND number = ?"
    private static let byID = select + " WHERE instance = ? AND id = ?"
    private static let byToken = select + " WHERE instance = ? AND token = ?"

    private static func device(_ row: any SQLRow) -> Device? {
        guard let gateway = GatewayName(rawValue: row.text(2)) else { return nil }
        var registration = Registration(gateway: gateway, token: row.blob(4))
        registration.isGatewayCertain = row.integer(3) != 0
        (registration.topic, registration.language, registration.metadata) = (row.text(5), row.text(6), row.blob(7))
        return Device(
            number: row.integer(0), id: ByteString(row.blob(1)[...]), registration: registration,
            registeredUnixMilliseconds: row.integer(8), userID: row.isNull(9) ? nil : ByteString(row.blob(9)[...]))
    }

    package func device(number: Int) throws(StorageError) -> Device? {
        try connection.rows(Self.byNumber, instance, number, as: Self.device).first ?? nil
    }

    /// By number, for those that exist.
    package func devices(numbers: [Int]) throws(StorageError) -> [Int: Device] {
        let found = try connection.rows(Self.byNumber, forEach: numbers.map { [instance, $0] }, as: Self.device)
        return Dictionary(found.compactMap { $0.map { ($0.number, $0) } }) { first, _ in first }
    }

    package func device(id: ByteString) throws(StorageError) -> Device? {
        try connection.rows(Self.byID, instance, id, as: Self.device).first ?? nil
    }

    /// At most one for each gateway.
    package func devices(token: Bytes) throws(StorageError) -> [Device] {
        try connection.rows(Self.byToken, instance, token, as: Self.device).compactMap { $0 }
    }

    /// For each user on each gateway, those with the lowest numbers in the range, in order.
    package func recipients(
        ofUsers users: some Sequence<ByteString>, on gateways: [GatewayName], in range: Range<Int>, limit: Int
    ) throws(StorageError) -> [Recipient] {
        let sql = """
            SELECT number, gateway FROM devices
            WHERE instance = ? AND user_id = ? AND gateway = ? AND number >= ? AND number < ? ORDER BY number LIMIT ?
            """
        return try connection.recipients(sql, instance: instance, names: users, on: gateways, in: range, limit: limit)
    }

    package func count() throws(StorageError) -> Int {
        try connection.integer("SELECT device_count FROM instances WHERE number = ?", instance) ?? 0
    }

    /// The largest first.
    package func groups(limit: Int) throws(StorageError) -> [Group] {
        let sql =
            "SELECT gateway, language, count(*) FROM devices WHERE instance = ? GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT ?"
        return try connection.rows(sql, instance, limit) {
            Group(gateway: $0.text(0), language: $0.text(1), count: $0.integer(2))
        }
    }

    // MARK: Changing

    package func insert(_ new: Registration, id: ByteString, now: Int) throws(StorageError) {
        let sql = """
            INSERT INTO devices (instance, id, gateway, is_gateway_certain, token, topic, language, metadata, registered_ms)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
            """
        try connection.execute(
            sql, instance, id, new.gateway, new.isGatewayCertain, new.token, new.topic, new.language, new.metadata, now)
        try adjustCount(by: 1)
    }

    /// No other device may have the new token on that gateway.
    package func update(_ device: Device, to new: Registration, now: Int) throws(StorageError) {
        let sql = """
            UPDATE devices SET gateway = ?, is_gateway_certain = ?, token = ?, topic = ?, language = ?, metadata = ?, registered_ms = ?
            WHERE number = ?
            """
        try connection.execute(
            sql, new.gateway, new.isGatewayCertain, new.token, new.topic, new.language, new.metadata, now, device.number
        )
        guard new.gateway != device.registration.gateway else { return }
        try connection.execute("UPDATE interests SET gateway = ? WHERE device = ?", new.gateway, device.number)
    }

    package func setUser(_ user: ByteString, of device: Device) throws(StorageError) {
        try connection.execute("UPDATE devices SET user_id = ? WHERE number = ?", user, device.number)
    }

    package func delete(_ device: Device) throws(StorageError) {
        try adjustCount(by: -connection.changes("DELETE FROM devices WHERE number = ?", device.number))
    }

    package func deleteAll(ofUser user: ByteString) throws(StorageError) {
        try adjustCount(
            by: -connection.changes("DELETE FROM devices WHERE instance = ? AND user_id = ?", instance, user))
    }

    private func adjustCount(by change: Int) throws(StorageError) {
        try connection.execute(
            "UPDATE instances SET device_count = device_count + ? WHERE number = ?", change, instance)
    }
}
