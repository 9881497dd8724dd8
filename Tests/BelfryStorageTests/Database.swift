import BelfryCore
import BelfryStorage
import BelfryTestSupport
import Foundation

/// An empty database. The tests of the tables get their `Storage` from here alone, so they hold for any engine.
/// `make test` runs them a second time, with `BELFRY_TEST_POSTGRES` set.
final class Database {
    let storage: Storage
    private let folder: TemporaryFolder

    init() throws {
        folder = try TemporaryFolder()
        let usesPostgres = ProcessInfo.processInfo.environment["BELFRY_TEST_POSTGRES"] != nil
        storage = try Storage(at: usesPostgres ? .postgres(url: Postgres.newDatabase()) : .folder(folder.path))
    }

    func instance(_ id: String = "main") throws -> InstanceTable.Record { try storage.instances.open(id) { [1] } }
}

struct MissingRow: Error {}

extension InstanceTable.Record {
    /// The name is its id and its token.
    @discardableResult
    func addDevice(_ name: String, on gateway: GatewayName = .apns, user: ByteString? = nil) throws -> Device {
        try devices.insert(Registration(gateway: gateway, token: name.bytes), id: ByteString(name), now: 0)
        guard let device = try devices.device(id: ByteString(name)) else { throw MissingRow() }
        if let user { try devices.setUser(user, of: device) }
        return device
    }
}
