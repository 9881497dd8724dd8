import BelfryCore
import BelfryCrypto
import BelfryOutbound
import BelfryStorage
import BelfrySystem

/// One instance's part of the database.
struct InstanceStore {
    /// The pools of an instance.
    enum PoolName {
        case starts
        case pushes(GatewayName, Urgency)
        case callbacks

        static var all: [PoolName] {
            [.starts, .callbacks] + GatewayName.allCases.flatMap { name in Urgency.allCases.map { .pushes(name, $0) } }
        }

        static func prefix(of instance: String) -> String { "push/\(instance)/" }

        func text(in instance: String) -> String {
            switch self {
            case .starts: Self.prefix(of: instance) + "starts"
            case .pushes(let gateway, let urgency):
                Self.prefix(of: instance) + gateway.rawValue + "/" + urgency.rawValue
            case .callbacks: Self.prefix(of: instance) + "callbacks"
            }
        }
    }

    /// Each has a pool of its own, so that a broadcast cannot hold up a push to a few.
    enum Urgency: String, CaseIterable { case prompt, bulk }

    let instance: Instance
    private let outbox: Outbox
    private let record: InstanceTable.Record

    init(_ instance: Instance, outbox: Outbox) throws(StorageError) {
        (self.instance, self.outbox) = (instance, outbox)
        record = try outbox.storage.instances.open(instance.id) { PrivateKey().pem }
    }

    var devices: DeviceTable { record.devices }
    var interests: InterestTable { record.interests }
    var publishes: PublishTable { record.publishes }
    var vapidKey: PrivateKey? { PrivateKey(pem: record.vapidKey) }

    func schedule(_ payload: Bytes, in pool: PoolName, after delay: Duration? = nil) throws(StorageError) {
        try outbox.schedule(payload, in: pool.text(in: instance.id), after: delay)
    }

    func requireRoom(forPublishes count: Int) throws {
        let limit = instance.settings.maxOpenPublishes
        guard try publishes.openCount() + count <= limit else {
            throw BeamsError(.tooManyRequests, "max_open_publishes (\(limit)) publishes are still being sent.")
        }
    }

    /// A stranger's device that fails for ever would keep publishes open until none is accepted. It gets half the room.
    func hasRoomToSpare() throws(StorageError) -> Bool {
        try publishes.openCount() <= instance.settings.maxOpenPublishes / 2
    }

    func accept(_ publish: Publish) throws(StorageError) { try schedule(insert(publish).payload, in: .starts) }

    /// Accepts a publish that starts later. Returns the id of the job that starts it.
    func hold(_ publish: Publish, for delay: Duration) throws(StorageError) -> Int {
        try outbox.hold(insert(publish).payload, in: PoolName.starts.text(in: instance.id), for: delay)
    }

    private func insert(_ publish: Publish) throws(StorageError) -> PushJob {
        let number = try publishes.insert(id: publish.id, request: publish.request, now: WallClock.unixMilliseconds)
        return PushJob(publish: number, step: .start)
    }

    /// Takes back the job that would start a publish. Returns nil when it is too late for that.
    func withdrawStart(job id: Int) throws(StorageError) -> PushJob? {
        try outbox.storage.pooledJobs.withdraw(id, from: PoolName.starts.text(in: instance.id)).flatMap(
            PushJob.init(payload:))
    }
}
