import BelfryBroker
import BelfryConfiguration
import BelfryCore
import BelfryLogging
import BelfryOutbound
import BelfryPush
import BelfrySystem
import BelfryWebhooks

package struct StartupError: Error, CustomStringConvertible {
    package let description: String
}

/// A running Belfry: its listening sockets and its worker threads. Only the main thread uses it.
package final class Server {
    package static var tickInterval: Duration { .milliseconds(500) }
    /// Even in a hurry, the workers get this long to send their close frames.
    private static var minDrainTime: Duration { .milliseconds(250) }

    package let addresses: [SocketAddress]
    private let node: Node
    private let courier: Courier
    private let webhooks: Webhooks
    private let savedState: SavedState
    private var policy: Policy

    package init(settings: ServerSettings, apps: [AppSettings], log: Logger) throws(StartupError) {
        let certificate = try Certificate.load(settings, log: log)
        let listeners =
            if let inherited = try Listeners.inherited() { inherited } else {
                try Listeners(host: settings.host, port: settings.port)
            }
        addresses = listeners.addresses
        savedState = SavedState(folder: settings.dataDirectory, log: log)
        do {
            policy = try Policy(settings: settings, apps: apps)
            courier = try Courier(options: Courier.Options(settings), log: log)
            webhooks = Webhooks(options: Webhooks.Options(settings), courier: courier, log: log)
            node = try Node(
                policy: policy, certificate: certificate, observer: webhooks, push: Push(courier: courier, log: log),
                log: log)
            try webhooks.configure(apps: apps)
            try node.push.configure(policy.instances)
        } catch {
            throw StartupError(description: "\(error)")
        }
        try savedState.consume(into: node.directory, apps: policy.apps)
        do {
            for index in 0..<settings.workers {
                try Worker.start(index: index, node: node, policy: policy, listeners: listeners)
            }
        } catch {
            throw StartupError(description: "cannot start \(settings.workers) workers: \(error)")
        }
    }

    /// Does the chores that no worker may wait for. Call it every `tickInterval`.
    package func tick() {
        node.directory.tick()
        savedState.discardIfStale()
        node.certificate?.reload(onlyIfChanged: true, log: node.log)
    }

    /// Loads the certificate and the settings again. Whichever of them is bad is reported, and stays as it was.
    package func reload(from load: () throws -> Configuration) {
        let log = node.log
        node.certificate?.reload(onlyIfChanged: false, log: log)
        do {
            let configuration = try load()
            // An emptied file is far more often an accident than a wish to turn every client out.
            let keepsAnApp = configuration.apps.contains { self.policy.apps.app(id: $0.id.slice) != nil }
            guard keepsAnApp || configuration.generatedApp == nil else {
                return log.error("kept the old settings", ["error": "the new ones have no app"])
            }
            let (settings, ignored) = self.policy.settings.reloaded(from: configuration.server)
            let policy = try Policy(settings: settings, apps: configuration.apps, replacing: self.policy)
            try webhooks.configure(apps: configuration.apps)
            try node.push.configure(policy.instances)
            for name in ignored { log.warning("a changed setting needs a restart", ["setting": name]) }
            for warning in configuration.warnings { log.warning("check the settings", ["problem": warning]) }
            apply(policy)
        } catch {
            log.error("kept the old settings", ["error": "\(error)"])
        }
    }

    private func apply(_ policy: Policy) {
        self.policy = policy
        node.directory.setLimits(policy.memory)
        let behind = UsageCount()
        for _ in node.workers { behind.acquire() }
        node.tellAllWorkers(
            .reload(policy) { [log = node.log] in if behind.release() == 0 { log.info("reloaded the settings") } })
    }

    /// Delivers what was accepted, asks every client to reconnect, and saves what must outlive the process.
    ///
    /// `isHurried` waits for a moment, and says whether someone has lost patience.
    package func shutDown(isHurried: () -> Bool) {
        var deadline = Instant.now + policy.settings.drainTime
        func wait(atLeast time: Duration, until isDone: () -> Bool) {
            let earliestEnd = Instant.now + time
            while !isDone(), Instant.now < max(deadline, earliestEnd) {
                if isHurried() { deadline = .zero }
            }
        }
        webhooks.beginShutdown()
        // The last tenth is left for the final closes.
        node.tellAllWorkers(.leave(spreadOver: policy.settings.spreadsCloses ? policy.settings.drainTime * 0.9 : nil))
        wait(atLeast: Self.minDrainTime) { node.stayingWorkers.count == 0 }
        node.tellAllWorkers(.stopPublishing)
        wait(atLeast: .seconds(1)) { node.publishers.count == 0 }
        // Before the drain, so that a slow reader cannot delay it until the process is killed.
        if node.publishers.count == 0 { savedState.save(node.directory, apps: policy.apps) }
        wait(atLeast: Self.minDrainTime) { node.fallbackSessions.count == 0 && node.undrained.count == 0 }
        courier.stop()
    }
}

extension Courier.Options {
    fileprivate init(_ settings: ServerSettings) {
        self.init(
            dataDirectory: settings.dataDirectory, caFile: settings.caFile, maxOutboxBytes: settings.maxOutboxBytes)
    }
}

extension Webhooks.Options {
    fileprivate init(_ settings: ServerSettings) {
        self.init(
            timeout: settings.webhookTimeout, retryTime: settings.webhookRetryTime,
            leaveDelay: settings.webhookLeaveDelay, graceTime: settings.webhookGraceTime)
    }
}
