import BelfryCore
import BelfryStorage
import BelfryTestSupport

/// An empty database. The tests of the tables get their `Storage` from here alone, so they hold for any engine.
final class Database {
    let storage: Storage
    private let folder: TemporaryFolder

    init() throws {
        folder = try TemporaryFolder()
        storage = try Storage(folder: folder.path)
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
