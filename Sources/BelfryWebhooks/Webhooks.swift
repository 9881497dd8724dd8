import BelfryBroker
import BelfryCore
import BelfryLogging
import BelfryOutbound
import BelfryStorage

/// Tells each app's backend what its clients do. This is the side that other threads see.
package final class Webhooks: ActivityObserver {
    package struct Options: Sendable {
        let timeout: Duration
        let retryTime: Duration
        let leaveDelay: Duration
        /// How long after a start the clients of the previous process have to come back.
        let graceTime: Duration
        /// Then a user may leave one node and return on another, and Redis decides who has really left.
        let isClustered: Bool

        package init(
            timeout: Duration, retryTime: Duration, leaveDelay: Duration, graceTime: Duration, isClustered: Bool
        ) {
            self.isClustered = isClustered
            (self.timeout, self.retryTime, self.leaveDelay, self.graceTime) = (
                timeout, retryTime, leaveDelay, graceTime
            )
        }
    }

    private let intake = Intake()
    private let courier: Courier
    private let options: Options
    private let log: Logger

    package init(options: Options, courier: Courier, log: Logger) {
        (self.courier, self.options, self.log) = (courier, options, log)
    }

    /// This needs no database until some app has a webhook.
    package func configure(apps: [AppSettings]) throws(OutboundError) {
        let apps = apps.filter { !$0.webhooks.isEmpty }
        guard !apps.isEmpty || courier.isRunning else { return }
        try courier.perform { [options, intake, log] outbox in
            try outbox.source { WebhookSource(outbox: outbox, options: options, intake: intake, log: log) }.configure(
                apps: apps)
        }
    }

    /// Deletes what waits for a deleted app's endpoints. In a shared database, a change of settings alone does not.
    package func erase(app id: ByteString) throws(OutboundError) {
        try courier.perform { outbox in
            try outbox.storage.transaction { try outbox.storage.lanes.empty(withPrefix: Endpoint.lanePrefix(of: id)) }
        }
    }

    package func observe(_ activity: Activity, in app: App) {
        if intake.add(activity, app: app.settings.id) { courier.wake() }
    }

    /// Call this before sending clients away. From then on, leaves are left for the next process to judge.
    package func beginShutdown() { intake.beginShutdown() }
}
