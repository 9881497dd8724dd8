import BelfryCore
import BelfryStorage
import BelfryTestSupport
import Testing

struct DeviceTableTests {
    private let database: Database
    private let main: InstanceTable.Record
    private let other: InstanceTable.Record

    init() throws {
        database = try Database()
        (main, other) = (try database.instance(), try database.instance("other"))
    }

    private func subscribers(
        of name: ByteString, on gateway: GatewayName = .apns, in range: Range<Int> = 0..<Int.max, limit: Int = 100
    ) throws -> [Int] {
        try main.interests.recipients(with: [name], on: [gateway], in: range, limit: limit).map(\.number)
    }

    private func devices(of user: ByteString, from first: Int = 0, limit: Int = 9) throws -> [Int] {
        try main.devices.recipients(ofUsers: [user], on: [.apns], in: first..<Int.max, limit: limit).map(\.number)
    }

    @Test("An instance keeps its first VAPID key")
    func vapidKey() throws {
        #expect(try database.storage.instances.open("new") { [2] }.vapidKey == [2])
        #expect(try database.storage.instances.open("new") { [3] }.vapidKey == [2])
    }

    @Test("A device comes back as it was stored, by number, id or token")
    func roundTrip() throws {
        var new = Registration(gateway: .apnsSandbox, token: [0, 255])
        (new.isGatewayCertain, new.topic, new.language, new.metadata) = (false, "a.b", "pt-br", "{}".bytes)
        try main.devices.insert(new, id: "id", now: 42)
        let device = try #require(try main.devices.device(id: "id"))
        let stored = device.registration
        #expect(stored.gateway == .apnsSandbox && !stored.isGatewayCertain && stored.token == new.token)
        #expect(stored.topic == "a.b" && stored.language == "pt-br" && stored.metadata == new.metadata)
        #expect(device.registeredUnixMilliseconds == 42 && device.userID == nil)
        #expect(try main.devices.device(number: device.number)?.id == "id")
        #expect(try main.devices.devices(token: [0, 255]).map(\.id) == ["id"])
    }

    @Test("The longest token fits, however badly it compresses")
    func longToken() throws {
        let token = (0..<4096).map { _ in UInt8.random(in: 0...255) }
        try main.devices.insert(Registration(gateway: .fcm, token: token), id: "id", now: 0)
        #expect(try main.devices.devices(token: token).map(\.id) == ["id"])
    }

    @Test("Many devices, users and gateways are read at once")
    func batches() throws {
        let numbers = try [main.addDevice("a", user: "ann"), main.addDevice("b", on: .web, user: "bob")].map(\.number)
        #expect(try main.devices.devices(numbers: numbers + [99]).keys.sorted() == numbers)
        let found = try main.devices.recipients(
            ofUsers: ["ann", "bob", "cy"], on: [.apns, .web], in: 0..<99, limit: 1)
        #expect(found.map(\.number) == numbers && found.map(\.gateway) == [.apns, .web])
    }

    @Test("An instance is thinned out a few rows at a time")
    func thinning() throws {
        for name in ["a", "b", "c"] { try main.addDevice(name) }
        _ = try main.publishes.insert(id: "p", request: [], now: 0)
        try other.addDevice("d")
        #expect(try (0..<3).map { _ in try database.storage.instances.thinOut("main", limit: 2) } == [3, 1, 0])
        #expect(try other.devices.device(id: "d") != nil)
    }

    @Test("No instance reaches another's devices")
    func isolation() throws {
        let device = try other.addDevice("a", user: "ann")
        try other.interests.add("news", to: device)
        try main.devices.deleteAll(ofUser: "ann")
        #expect(try main.devices.device(id: "a") == nil && main.devices.device(number: device.number) == nil)
        #expect(try main.devices.devices(token: "a".bytes).isEmpty && main.devices.groups(limit: 9).isEmpty)
        #expect(try devices(of: "ann") == [])
        #expect(try subscribers(of: "news") == [] && main.interests.deviceCount(with: "news") == 0)
        #expect(try [main, other].map { try $0.devices.count() } == [0, 1])
    }

    @Test("A token has one device on each gateway of each instance")
    func uniqueTokens() throws {
        let registration = try main.addDevice("a").registration
        try other.devices.insert(registration, id: "c", now: 0)
        try main.devices.insert(Registration(gateway: .fcm, token: registration.token), id: "d", now: 0)
        #expect(try main.devices.count() == 2)
        #expect(throws: StorageError.self) { try main.devices.insert(registration, id: "b", now: 0) }
    }

    @Test("A device that changes its gateway takes its interests along")
    func moving() throws {
        let device = try main.addDevice("a")
        try main.interests.add("news", to: device)
        try main.devices.update(device, to: Registration(gateway: .apnsSandbox, token: [9]), now: 5)
        #expect(try subscribers(of: "news") == [] && subscribers(of: "news", on: .apnsSandbox) == [device.number])
        #expect(try main.devices.devices(token: [9]).map(\.registeredUnixMilliseconds) == [5])
    }

    @Test("A deleted device is counted out once, and leaves neither interests nor its number behind")
    func deleting() throws {
        let device = try main.addDevice("a")
        try main.interests.add("news", to: device)
        for _ in 0..<2 { try main.devices.delete(device) }
        #expect(try main.devices.count() == 0 && subscribers(of: "news") == [])
        #expect(try main.addDevice("a").number > device.number)
    }

    @Test("A user's devices are listed by gateway and deleted together, with the id compared as bytes")
    func users() throws {
        let numbers = try ["a", "b", "c"].map { try main.addDevice($0, user: "ann").number }
        try main.addDevice("d", on: .web, user: "ann")
        try main.addDevice("e", user: "ann\0")
        #expect(try devices(of: "ann") == numbers)
        #expect(try devices(of: "ann", from: numbers[1], limit: 1) == [numbers[1]])
        try main.devices.deleteAll(ofUser: "ann")
        #expect(try main.devices.count() == 1 && main.devices.device(id: "e")?.userID == "ann\0")
    }

    @Test("Devices are counted by gateway and language, the largest group first")
    func groups() throws {
        for (index, language) in ["de", "en", "en", "fr"].enumerated() {
            var registration = Registration(gateway: .fcm, token: [UInt8(index)])
            registration.language = language
            try main.devices.insert(registration, id: ByteString("\(index)"), now: 0)
        }
        let groups = try main.devices.groups(limit: 2).map { "\($0.gateway) \($0.language) \($0.count)" }
        #expect(groups == ["fcm en 2", "fcm de 1"])
    }

    @Test("A device's interests are a set, which is read in pages")
    func interestsOfDevice() throws {
        let (device, neighbour) = (try main.addDevice("a"), try main.addDevice("b"))
        for name: ByteString in ["c", "a", "B", "a", "d"] { try main.interests.add(name, to: device) }
        try main.interests.add("d", to: neighbour)
        try main.interests.remove("d", from: device)
        #expect(try main.interests.names(of: device) == ["B", "a", "c"])
        #expect(try main.interests.names(of: device, after: "B", limit: 1) == ["a"])
        #expect(try main.interests.names(of: neighbour) == ["d"])
    }

    @Test("An interest's devices are read in order, within a range")
    func devicesOfInterest() throws {
        let devices = try ["a", "b", "c", "d"].map { try main.addDevice($0) }
        for device in try devices.reversed() + [main.addDevice("e", on: .fcm)] {
            try main.interests.add("news", to: device)
        }
        let numbers = devices.map(\.number)
        let middle = try subscribers(of: "news", in: numbers[1]..<numbers[3])
        #expect(middle == [numbers[1], numbers[2]])
        #expect(try subscribers(of: "news", limit: 1) == [numbers[0]])
        #expect(try subscribers(of: "news") == numbers && main.interests.deviceCount(with: "news") == 5)
    }

    @Test("A deleted instance takes its devices, interests and publishes with it")
    func deletingInstance() throws {
        try main.interests.add("news", to: main.addDevice("a"))
        _ = try main.publishes.insert(id: "p", request: [], now: 0)
        try other.addDevice("b")
        try database.storage.instances.delete("main")
        #expect(try main.devices.device(id: "a") == nil && subscribers(of: "news") == [])
        #expect(try main.publishes.record(id: "p") == nil && other.devices.device(id: "b") != nil)
    }
}
