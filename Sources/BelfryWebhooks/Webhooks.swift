import BelfryBroker
import BelfryLogging
import BelfryOutbound
import BelfrySystem
import Synchronization

/// Tells each app's backend what its clients do. This is the side that other threads see.
package final class Webhooks: ActivityObserver {
    package struct Options: Sendable {
        let dataDirectory: String
        let caFile: String?
        let maxOutboxBytes: Int
        let timeout: Duration
        let retryTime: Duration
        let leaveDelay: Duration
        /// How long after a start the clients of the previous process have to come back.
        let graceTime: Duration

        package init(
            dataDirectory: String, caFile: String?, maxOutboxBytes: Int, timeout: Duration, retryTime: Duration,
            leaveDelay: Duration, graceTime: Duration
        ) {
            (self.dataDirectory, self.caFile, self.maxOutboxBytes) = (dataDirectory, caFile, maxOutboxBytes)
            (self.timeout, self.retryTime, self.leaveDelay, self.graceTime) = (
                timeout, retryTime, leaveDelay, graceTime
            )
        }
    }

    private let intake = Intake()
    private let courier: Courier
    private let options: Options
    private let log: Logger
    private let isRunning = Atomic(false)

    package init(options: Options, log: Logger) throws(SystemError) {
        (courier, self.options, self.log) = (try Courier(), options, log)
    }

    /// Opens the database and starts delivering, the first time that some app has a webhook.
    package func configure(apps: [AppSettings]) throws(OutboundError) {
        let apps = apps.filter { !$0.webhooks.isEmpty }
        guard !isRunning.load(ordering: .relaxed) else {
            intake.configure(apps: apps)
            return courier.wake()
        }
        guard !apps.isEmpty else { return }
        do {
            let source = try WebhookSource(apps: apps, options: options, intake: intake, log: log)
            try courier.start(outbox: source.outbox, source: source, caFile: options.caFile)
            isRunning.store(true, ordering: .relaxed)
        } catch {
            throw OutboundError("\(error)")
        }
    }

    package func observe(_ activity: Activity, in app: App) {
        if intake.add(activity, app: app.settings.id) { courier.wake() }
    }

    /// Call this before sending clients away. From then on, leaves are left for the next process to judge.
    package func beginShutdown() { intake.beginShutdown() }

    /// Blocks until all that was observed is delivered or saved.
    package func stop() {
        if isRunning.load(ordering: .relaxed) { courier.stop() }
    }
}
