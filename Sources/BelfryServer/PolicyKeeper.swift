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

/// Makes every change to the policy, one at a time, whether a reload, the admin API or another node asks for it.
final class PolicyKeeper: Sendable {
    /// A worker that takes longer gets the policy when it can.
    private static var patience: Duration { .seconds(5) }
    private static var maxTries: Int { 50 }

    /// Of the stored apps, in a database that other nodes may change.
    private struct Revisions {
        var served: Int?
        var reportedAsBad: Int?
    }

    /// Another node has changed the apps since they were read.
    private struct Overtaken: Error {}

    let node: Node
    let courier: Courier
    private let webhooks: Webhooks
    private let current: Mutex<Policy>
    /// Held through a whole change, which may wait for the disk. Readers need only `current`.
    private let changing = Mutex(Revisions())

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

    func tick() {
        followOtherNodes()
        endOverlaps()
    }

    private func followOtherNodes() {
        guard let latest = courier.appRevision else { return }
        _ = changing.withLockIfAvailable { revisions in
            guard latest != revisions.served else { return }
            do { try catchUp(&revisions) } catch {
                guard exchange(&revisions.reportedAsBad, with: latest) != latest else { return }
                node.log.error("cannot load the stored apps", ["error": "\(error)"])
            }
        }
    }

    private func catchUp(_ revisions: inout Revisions) throws {
        // The revision first: if the rows are newer still, that costs only another look.
        let (revision, rows) = try courier.perform { (try $0.storage.apps.revision(), try $0.storage.apps.all()) }
        if rows != policy.catalog.stored { try apply(policy.storing(rows)) }
        revisions.served = revision
    }

    /// For rotated secrets whose time has come.
    private func endOverlaps() {
        guard policy.expiryUnixSeconds <= WallClock.unixSeconds else { return }
        changing.withLock { _ in
            let old = policy
            publish(Policy(settings: old.settings, catalog: old.catalog, instances: old.instances, replacing: old))
        }
    }

    private func apply(_ new: Policy) throws(OutboundError) {
        do { try configureFeatures(for: new) } catch {
            // Some of it may have taken effect, or may yet, once a stalled database answers.
            try? node.push.configure(policy.instances)
            try? configureWebhooks(for: policy)
            throw error
        }
        publish(new)
    }

    private func configureWebhooks(for policy: Policy) throws(OutboundError) {
        try webhooks.configure(
            apps: (policy.apps.all.map(\.settings) + policy.catalog.withheld).sorted { $0.id < $1.id })
    }

    /// Webhooks come last, since what waited for a removed endpoint cannot be brought back.
    private func configureFeatures(for policy: Policy) throws(OutboundError) {
        try node.push.configure(policy.instances)
        try configureWebhooks(for: policy)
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
        node.setMemoryLimits(policy)
        node.cluster?.adopt(policy.clusterRules)
        let (behind, done) = (UsageCount(), try? Doorbell())
        for _ in node.workers { behind.acquire() }
        node.tellAllWorkers(.reload(policy) { if behind.release() == 0 { done?.ring() } })
        if done?.wait(atMost: Self.patience) == false {
            node.log.warning("a worker is stuck, and will apply the change when it resumes", ["count": behind.count])
        }
        // Last, so that an app that the admin API lists can be connected to.
        current.withLock { $0 = policy }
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

    func save(_ makeApp: (AppCatalog) throws -> AppDefinition) throws(HTTPError) -> ByteString {
        guard !settings.isClusterWithoutDatabase else {
            throw HTTPError(
                .conflict, "In a cluster, apps at run time need database_url, or only this node would know them.")
        }
        let id = try change { old, revision in
            let row = old.catalog.row(for: try makeApp(old.catalog))
            try old.catalog.checkBeforeStoring(row)
            let new = try old.storing(old.catalog.stored(with: row))
            try writeApps(ifStillAt: revision) { try $0.save(row) }
            try apply(new)
            return row.id
        }
        node.log.info("saved an app", ["app": id])
        for shared in SharedSecret.all(in: catalog.entries.compactMap(\.settings)) where shared.apps.contains(id) {
            node.log.warning("check the settings", ["problem": shared])
        }
        return id
    }

    func deleteApp(id: ByteString, check: (AppCatalog) throws -> Void) throws(HTTPError) {
        try change { old, revision in
            try check(old.catalog)
            let new = try old.storing(old.catalog.stored.filter { $0.id != id })
            try writeApps(ifStillAt: revision) { try $0.delete(id: id) }
            try apply(new)
            if new.catalog[id] == nil { try webhooks.erase(app: id) }
            // Only now has the instance stopped sending.
            for instance in old.catalog.instanceIDs.subtracting(new.catalog.instanceIDs) {
                while try !write({ try Push.erase(instance: instance, in: $0) }) {}
            }
        }
        node.log.info("deleted an app", ["app": id])
    }

    /// The body gets the policy with the latest apps, and their revision if other nodes may change them.
    private func change<Value: Sendable>(_ body: (Policy, Int?) throws -> Value) throws(HTTPError) -> Value {
        do {
            return try changing.withLock { revisions in
                for _ in 0..<Self.maxTries {
                    if settings.databaseURL != nil { try catchUp(&revisions) }
                    do { return try body(policy, revisions.served) } catch is Overtaken {}
                }
                throw HTTPError(.serviceUnavailable, "Other nodes keep changing the apps. Try again.")
            }
        } catch {
            throw error as? HTTPError ?? HTTPError(.serviceUnavailable, "\(error)")
        }
    }

    private func writeApps(ifStillAt revision: Int?, _ work: @escaping @Sendable (AppTable) throws -> Void) throws {
        let hasWritten = try write { storage in
            if let revision, try storage.apps.revision() != revision { return false }
            try work(storage.apps)
            return true
        }
        if !hasWritten { throw Overtaken() }
    }

    private func write(_ work: @escaping @Sendable (Storage) throws -> Bool) throws(OutboundError) -> Bool {
        try courier.perform { outbox in
            var result = false
            try outbox.storage.transaction { result = try work(outbox.storage) }
            return result
        }
    }
}

extension Policy {
    /// This can fail, so it comes before the database is changed.
    fileprivate func storing(_ rows: [AppTable.Row]) throws(PushSetupError) -> Policy {
        try Policy(
            settings: settings, catalog: AppCatalog(configured: catalog.configured, stored: rows), replacing: self)
    }
}
