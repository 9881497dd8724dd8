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
        for gone in instances where !wanted.contains(where: { $0.id == gone.id }) {
            outbox.removePools(withPrefix: InstanceStore.PoolName.prefix(of: gone.id))
        }
        for instance in wanted where !instances.contains(where: { $0 === instance }) { try setUpPools(of: instance) }
        instances = wanted
    }

    /// In the order in which they feed each other, so that one commit takes a publish all the way to its first sends.
    private func setUpPools(of instance: Instance) throws(StorageError) {
        func set(_ pool: InstanceStore.PoolName, _ handler: some JobHandler) {
            outbox.setHandler(handler, ofPool: pool.text(in: instance.id))
        }
        let gateways = try gateways(of: instance)
        set(.starts, Starter(instance: instance, outbox: outbox))
        for name in GatewayName.allCases {
            let sender = Sender(name: name, gateway: gateways[name], instance: instance, outbox: outbox, log: log)
            for urgency in InstanceStore.Urgency.allCases { set(.pushes(name, urgency), sender) }
        }
        set(.callbacks, CallbackSender(instance: instance, log: log))
    }

    private func gateways(of instance: Instance) throws(StorageError) -> [GatewayName: any Gateway] {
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
        gateways[.web] = try InstanceStore(instance, outbox: outbox).vapidKey.map {
            WebPushGateway(settings: instance.settings.web, key: $0)
        }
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
