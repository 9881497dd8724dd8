import BelfryCore
import BelfryHTTP
import BelfryStorage

/// A device as a request names it. It is looked up when the request's work runs.
struct DeviceHandle: Sendable {
    let id: ByteString
    let platform: Platform

    func find(in store: InstanceStore) throws(StorageError) -> Device? {
        try store.devices.device(id: id).flatMap { $0.registration.gateway.platform == platform ? $0 : nil }
    }

    /// A 404 makes the mobile SDKs register again.
    func reading(_ body: @escaping @Sendable (Device, InstanceStore) throws -> HTTPResponse) -> Work {
        { store in
            guard let device = try find(in: store) else {
                throw BeamsError(.notFound, "This instance has no such device.", title: "Device not found")
            }
            return try body(device, store)
        }
    }

    func changing(_ body: @escaping @Sendable (Device, InstanceStore) throws -> Void) -> Work {
        reading { device, store in
            try body(device, store)
            return .done
        }
    }

    /// Takes what follows `interests` in the path: one name, or nothing.
    func changingInterests(by request: BeamsRequest, name path: ArraySlice<ByteSlice>) throws -> Work {
        switch (request.http.method, path.count, path.first ?? []) {
        case ("PUT", 0, _):
            let fields = try request.http.fields(maxBytes: DeviceRoutes.maxBodyBytes)
            let names = try Audience.names(
                "interests", in: fields, count: 0...InstanceStore.maxInterestsOfDevice, as: Audience.interest)
            return changing { try $1.setInterests(Set(names), of: $0) }
        case ("POST", 1, let text):
            let name = try Audience.interest(text)
            return changing { try $1.addInterest(name, to: $0) }
        case ("DELETE", 1, let text):
            let name = try Audience.interest(text)
            return changing { try $1.interests.remove(name, from: $0) }
        default:
            throw request.noRoute
        }
    }
}
