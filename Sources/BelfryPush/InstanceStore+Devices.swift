import BelfryCore
import BelfryCrypto
import BelfryStorage
import BelfrySystem

// The rules for devices. Each refuses before it changes anything.
extension InstanceStore {
    static var maxInterestsOfDevice: Int { 5000 }
    private static var maxDevicesOfUser: Int { 100 }

    func register(_ new: Registration) throws -> (id: ByteString, interests: [ByteString]) {
        if let device = try device(withTokenOf: new) {
            try update(device) { known in
                if new.isGatewayCertain { (known.gateway, known.isGatewayCertain) = (new.gateway, true) }
                if !new.topic.isEmpty { known.topic = new.topic }
                if !new.language.isEmpty { known.language = new.language }
                if !new.metadata.isEmpty { known.metadata = new.metadata }
            }
            return (device.id, try interests.names(of: device))
        }
        let limit = instance.settings.maxDevices
        guard try devices.count() < limit else {
            throw BeamsError(.forbidden, "This instance has max_devices (\(limit)) devices.")
        }
        let id = ByteString("\(new.gateway.platform)-" + .randomUUID())
        try devices.insert(new, id: id, now: WallClock.unixMilliseconds)
        return (id, [])
    }

    /// A token has one device, so another that had the new token is deleted.
    func update(_ device: Device, _ change: (inout Registration) -> Void) throws(StorageError) {
        var registration = device.registration
        change(&registration)
        if let other = try self.device(withTokenOf: registration), other.number != device.number {
            try devices.delete(other)
        }
        try devices.update(device, to: registration, now: WallClock.unixMilliseconds)
    }

    private func device(withTokenOf registration: Registration) throws(StorageError) -> Device? {
        try devices.devices(token: registration.token).first {
            $0.registration.gateway.platform == registration.gateway.platform
        }
    }

    func addInterest(_ name: ByteString, to device: Device) throws {
        let names = try interests.names(of: device)
        guard names.count < Self.maxInterestsOfDevice || names.contains(name) else {
            throw BeamsError(.badRequest, "A device may have \(Self.maxInterestsOfDevice) interests.")
        }
        try interests.add(name, to: device)
    }

    func setInterests(_ wanted: Set<ByteString>, of device: Device) throws(StorageError) {
        let current = Set(try interests.names(of: device))
        for name in current.subtracting(wanted) { try interests.remove(name, from: device) }
        for name in wanted.subtracting(current) { try interests.add(name, to: device) }
    }

    func setUser(_ user: ByteString, of device: Device) throws {
        guard device.userID != user else { return }
        guard device.userID == nil else {
            throw BeamsError(.badRequest, "This device belongs to another user. Delete it, and register again.")
        }
        let platform = device.registration.gateway.platform
        let others = try devices.recipients(
            ofUsers: [user], on: platform.gateways, in: 0..<Int.max, limit: Self.maxDevicesOfUser)
        guard others.count < Self.maxDevicesOfUser else {
            // The iOS SDK would repeat a 422 for ever.
            throw BeamsError(
                platform == .apns ? .badRequest : .unprocessableContent,
                "A user may have \(Self.maxDevicesOfUser) devices on each platform.")
        }
        try devices.setUser(user, of: device)
    }
}
