import BelfryCore
import BelfryStorage
import BelfrySystem

/// A publish that is being sent.
struct OpenPublish {
    let number: Int
    let createdUnixMilliseconds: Int
    let content: Publish

    var age: Duration { .milliseconds(WallClock.unixMilliseconds - createdUnixMilliseconds) }

    /// Up to what age the publisher thinks the message worth delivering, if they said.
    func lifetime(on platform: Platform) -> Duration? {
        switch platform {
        case .apns: content.apns?.expiryUnixSeconds.map { .seconds($0) - .milliseconds(createdUnixMilliseconds) }
        case .fcm: content.fcm?.lifetimeSeconds.map { .seconds($0) }
        case .web: content.web.map { .seconds($0.lifetimeSeconds) }
        }
    }
}

/// How a batch of jobs moves publishes along. It is written once for the batch, by `save`.
struct Progress {
    /// An audience of up to this many on a platform is sent promptly. One user can have as many devices.
    private static var promptDeviceCount: Int { 100 }
    private static var pageDeviceCount: Int { 1000 }

    let store: InstanceStore
    private var changes: [Int: (publish: OpenPublish, openJobs: Int, tallies: [Tally: Int])] = [:]

    init(store: InstanceStore) { self.store = store }

    /// By number, for those that have not been deleted.
    func publishes(of jobs: some Sequence<PushJob>) throws(StorageError) -> [Int: OpenPublish] {
        try store.publishes.records(numbers: Set(jobs.map(\.publish))).reduce(into: [:]) { found, record in
            found[record.number] = (try? Publish(id: record.id, request: record.request, in: store.instance)).map {
                OpenPublish(number: record.number, createdUnixMilliseconds: record.createdUnixMilliseconds, content: $0)
            }
        }
    }

    mutating func queueFirstDevices(of publish: OpenPublish, on platform: Platform) throws(StorageError) {
        let devices = try publish.content.audience.devices(
            on: platform, from: 0, limit: Self.promptDeviceCount + 1, in: store)
        guard devices.count <= Self.promptDeviceCount else {
            return try queue(.page(from: 0), of: publish, in: .pushes(platform.mainGateway, .bulk))
        }
        for each in devices { try queue(.push(device: each.number), of: publish, in: .pushes(each.gateway, .prompt)) }
    }

    mutating func queuePage(from first: Int, of publish: OpenPublish, on platform: Platform) throws(StorageError) {
        let devices = try publish.content.audience.devices(
            on: platform, from: first, limit: Self.pageDeviceCount, in: store)
        for each in devices { try queue(.push(device: each.number), of: publish, in: .pushes(each.gateway, .bulk)) }
        guard devices.count == Self.pageDeviceCount, let last = devices.last else { return }
        try queue(.page(from: last.number + 1), of: publish, in: .pushes(platform.mainGateway, .bulk))
    }

    /// Hands a push to another gateway, in place of the job that it had.
    mutating func movePush(of publish: OpenPublish, to device: Device, onto gateway: GatewayName) throws(StorageError) {
        try queue(.push(device: device.number), of: publish, in: .pushes(gateway, .prompt))
        finishJob(of: publish)
    }

    private mutating func queue(_ step: PushJob.Step, of publish: OpenPublish, in pool: InstanceStore.PoolName)
        throws(StorageError)
    {
        try store.schedule(PushJob(publish: publish.number, step: step).payload, in: pool)
        changes[publish.number, default: (publish, 0, [:])].openJobs += 1
    }

    mutating func finishJob(of publish: OpenPublish) {
        changes[publish.number, default: (publish, 0, [:])].openJobs -= 1
    }

    /// Without a failure, the gateway has accepted it.
    mutating func finishPush(of publish: OpenPublish, to device: Device, failure: String?) throws(StorageError) {
        let tally = Tally(
            platform: device.registration.gateway.platform.rawValue, kind: failure == nil ? .accepted : .failed,
            reason: failure ?? "")
        changes[publish.number, default: (publish, 0, [:])].tallies[tally, default: 0] += 1
        finishJob(of: publish)
        guard case .users = publish.content.audience, let user = device.userID,
            store.instance.hasWebhook(for: .publishToUsersAttempt)
        else { return }
        try store.publishes.mark(user, as: tally.kind, in: publish.number)
    }

    func save() throws(StorageError) {
        for (number, change) in changes {
            for (tally, count) in change.tallies { try store.publishes.add(count, to: tally, of: number) }
        }
        for number in try store.publishes.adjustOpenJobs(by: changes.mapValues(\.openJobs)) {
            if let publish = changes[number]?.publish { try store.announceEnd(of: publish) }
        }
    }
}
