import BelfryAdmin
import BelfryBroker
import BelfryCluster
import BelfryConfiguration
import BelfryCore
import BelfryHTTP
import BelfryLogging
import BelfryOutbound
import BelfryPush
import BelfryStorage
import BelfrySystem
import BelfryTelemetry
import BelfryWebhooks
import Synchronization

/// Makes every change to the policy, one at a time, whether a reload or the admin API asks for it.
final class PolicyKeeper: Sendable {
    /// A worker that takes longer gets the policy when it can.
    private static var patience: Duration { .seconds(5) }

    let node: Node
    let courier: Courier
    private let webhooks: Webhooks
    private let current: Mutex<Policy>
    /// Held through a whole change, which may wait for the disk. Readers need only `current`.
    private let changing = Mutex(())

    init(policy: Policy, node: Node, courier: Courier, webhooks: Webhooks) throws(OutboundError) {
        (self.node, self.courier, self.webhooks) = (node, courier, webhooks)
        current = Mutex(policy)
        try configureFeatures(for: policy)
    }

    var policy: Policy { current.withLock { $0 } }

    func reload(settings: ServerSettings, apps: [AppSettings]) throws {
        try changing.withLock { _ in
            try apply(
                Policy(
                    settings: settings, catalog: AppCatalog(configured: apps, stored: policy.catalog.stored),
                    replacing: policy))
        }
    }

    /// Ends the overlaps of rotated secrets whose time has come.
    func tick() {
        guard policy.expiryUnixSeconds <= WallClock.unixSeconds else { return }
        changing.withLock { _ in
            let old = policy
            publish(Policy(settings: old.settings, catalog: old.catalog, instances: old.instances, replacing: old))
        }
    }

    private func apply(_ policy: Policy) throws(OutboundError) {
        try configureFeatures(for: policy)
        publish(policy)
    }

    private func configureFeatures(for policy: Policy) throws(OutboundError) {
        try webhooks.configure(apps: policy.apps.all.map(\.settings).sorted { $0.id < $1.id })
        try node.push.configure(policy.instances)
        for entry in policy.catalog.entries {
            if let problem = entry.problem {
                node.log.error("a stored app has a problem", ["app": entry.id, "problem": problem])
            }
        }
    }

    /// Waits until every worker has it.
    private func publish(_ policy: Policy) {
        // A new app must not inherit the counts of a deleted one with its id.
        telemetry.keepSeries(where: apps.has)
        current.withLock { $0 = policy }
        node.directory.setLimits(policy.memory)
        node.cluster?.adopt(policy.clusterRules)
        let (behind, done) = (UsageCount(), try? Doorbell())
        for _ in node.workers { behind.acquire() }
        node.tellAllWorkers(.reload(policy) { if behind.release() == 0 { done?.ring() } })
        done?.wait(atMost: Self.patience)
    }
}

extension PolicyKeeper: AdminHost {
    var telemetry: Telemetry { node.telemetry }
    var push: Push { node.push }
    var settings: ServerSettings { policy.settings }
    var catalog: AppCatalog { policy.catalog }
    var apps: AppRegistry { policy.apps }
    var instances: Instances { policy.instances }
    var cluster: Cluster? { node.cluster }
    var gauges: Gauges { node.gauges }
    var isLeaving: Bool { node.isLeaving.load(ordering: .relaxed) }

    func useHub(_ action: @escaping @Sendable (Hub) -> Void) { node.workers[0].commands.post(.useHub(action)) }

    func save(_ app: AppDefinition) throws(HTTPError) {
        let row = (id: app.settings.id, definition: app.json)
        try change { old in
            try old.catalog.checkBeforeStoring(row)
            let new = try old.storing(old.catalog.stored(with: row))
            try write { try $0.apps.save(row) }
            try apply(new)
        }
        node.log.info("saved an app", ["app": row.id])
    }

    func deleteApp(id: ByteString) throws(HTTPError) {
        try change { old in
            let new = try old.storing(old.catalog.stored.filter { $0.id != id })
            try write { try $0.apps.delete(id: id) }
            try apply(new)
            // Only now has the instance stopped sending.
            for instance in old.catalog.instanceIDs.subtracting(new.catalog.instanceIDs) {
                try write { try Push.erase(instance: instance, in: $0) }
            }
        }
        node.log.info("deleted an app", ["app": id])
    }

    private func change(_ body: (Policy) throws -> Void) throws(HTTPError) {
        do { try changing.withLock { _ in try body(policy) } } catch {
            throw error as? HTTPError ?? HTTPError(.serviceUnavailable, "\(error)")
        }
    }

    private func write(_ work: @escaping @Sendable (Storage) throws -> Void) throws(OutboundError) {
        try courier.perform { outbox in try outbox.storage.transaction { try work(outbox.storage) } }
    }
}

extension Policy {
    /// This can fail, so it comes before the database is changed.
    fileprivate func storing(_ rows: [AppTable.Row]) throws(PushSetupError) -> Policy {
        try Policy(
            settings: settings, catalog: AppCatalog(configured: catalog.configured, stored: rows), replacing: self)
    }
}
