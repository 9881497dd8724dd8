import BelfryCore
import BelfryLogging
import BelfryOutbound
import BelfryStorage
import BelfrySystem
import BelfryTelemetry

/// Gives each instance its pools, and deletes publishes that have been kept long enough.
final class PushSource: JobSource {
    private static var sweepInterval: Duration { .seconds(60) }
    private static var reportInterval: Duration { .seconds(5) }
    private static var maxDeletionsAtOnce: Int { 500 }

    private unowned let outbox: Outbox
    private let log: Logger
    private var instances: [Instance] = []
    private var nextReport = Instant.zero
    private var nextSweep = Instant.zero
    /// What `nextSweep` becomes once the sweep under way has committed.
    private var sweepAfter: Instant?

    init(outbox: Outbox, log: Logger) { (self.outbox, self.log) = (outbox, log) }

    func configure(_ wanted: [Instance]) throws(StorageError) {
        let known = Set(instances.map(ObjectIdentifier.init))
        let stores = try open(wanted.filter { !known.contains(ObjectIdentifier($0)) })
        for id in Set(instances.map(\.id)).subtracting(wanted.map(\.id)) {
            outbox.removePools(withPrefix: InstanceStore.PoolName.prefix(of: id))
        }
        stores.forEach(setUpPools)
        instances = wanted
    }

    /// New instances are created with one commit, before anything else changes.
    private func open(_ instances: [Instance]) throws(StorageError) -> [InstanceStore] {
        guard !instances.isEmpty else { return [] }
        var stores: [InstanceStore] = []
        try outbox.storage.transaction { stores = try instances.map { try InstanceStore($0, outbox: outbox) } }
        return stores
    }

    /// In the order in which they feed each other, so that one commit takes a publish all the way to its first sends.
    private func setUpPools(of store: InstanceStore) {
        let (instance, gateways) = (store.instance, gateways(of: store))
        func set(_ pool: InstanceStore.PoolName, _ handler: some JobHandler) {
            outbox.setHandler(handler, ofPool: pool.text(in: instance.id))
        }
        set(.starts, Starter(instance: instance, outbox: outbox))
        for name in GatewayName.allCases {
            let sender = Sender(name: name, gateway: gateways[name], instance: instance, outbox: outbox, log: log)
            for urgency in InstanceStore.Urgency.allCases { set(.pushes(name, urgency), sender) }
        }
        set(.callbacks, CallbackSender(instance: instance, log: log))
    }

    private func gateways(of store: InstanceStore) -> [GatewayName: any Gateway] {
        let instance = store.instance
        var gateways: [GatewayName: any Gateway] = [:]
        if let settings = instance.settings.apns, let key = instance.apnsKey {
            let token = ProviderToken(settings: settings, key: key)
            for name in Platform.apns.gateways {
                gateways[name] = APNsGateway(settings: settings, isSandbox: name == .apnsSandbox, token: token)
            }
        }
        gateways[.fcm] = instance.serviceAccount.map {
            FCMGateway(account: $0, endpoint: instance.settings.fcm?.endpoint)
        }
        gateways[.web] = store.vapidKey.map { WebPushGateway(settings: instance.settings.web, key: $0) }
        return gateways
    }

    func produce(at now: Instant) -> Instant? {
        if nextReport <= now {
            for instance in instances { try? report(on: InstanceStore(instance, outbox: outbox)) }
            nextReport = now + Self.reportInterval
        }
        return nextSweep > now ? min(nextSweep, nextReport) : nextReport
    }

    private func report(on store: InstanceStore) throws(StorageError) {
        outbox.telemetry.set(.openPublishes, app: store.instance.appID, to: try store.publishes.openCount())
        outbox.telemetry.set(.devices, app: store.instance.appID, to: try store.devices.count())
    }

    var needsSaving: Bool { nextSweep <= .now }

    func save() throws(StorageError) {
        guard needsSaving else { return }
        var hasMore = false
        for instance in instances {
            let cutoff = WallClock.unixMilliseconds - instance.settings.retentionDays * 86_400_000
            let count = try InstanceStore(instance, outbox: outbox).publishes.delete(
                createdBefore: cutoff, limit: Self.maxDeletionsAtOnce)
            if count == Self.maxDeletionsAtOnce { hasMore = true }
        }
        sweepAfter = hasMore ? .now : .now + Self.sweepInterval
    }

    func markSaved() { nextSweep = sweepAfter.take() ?? nextSweep }
}
