import BelfryBroker
import BelfryCore
import BelfryLogging
import BelfryOutbound
import BelfryStorage
import BelfrySystem

/// The side of webhooks that runs on the courier's thread: it hands each activity to its app's notifier.
final class WebhookSource: JobSource {
    private unowned let outbox: Outbox
    private let options: Webhooks.Options
    private let intake: Intake
    private let table: AnnouncementTable
    private let log: Logger
    private var notifiers: [ByteString: Notifier] = [:]

    init(outbox: Outbox, options: Webhooks.Options, intake: Intake, log: Logger) {
        (self.outbox, self.options, self.intake, table, self.log) = (
            outbox, options, intake, outbox.storage.announcements, log
        )
    }

    func configure(apps: [AppSettings]) throws(StorageError) {
        let endpoints = apps.map { app in app.webhooks.indices.map { Endpoint(app: app, index: $0, options: options) } }
        var stored = try table.subjects()
        try outbox.setDestinations(endpoints.flatMap { $0 })

        let existing = notifiers
        var lanes = outbox.lanes[...]
        notifiers = [:]
        for (app, endpoints) in zip(apps, endpoints) {
            let inherited = Set((stored.removeValue(forKey: app.id) ?? []).compactMap(Subject.init(stored:)))
            let ledger = Ledger(
                leaveDelay: options.leaveDelay, inherited: inherited, graceEnd: .now + options.graceTime)
            let notifier = existing[app.id] ?? Notifier(appID: app.id, ledger: options.isClustered ? nil : ledger)
            (notifier.routes, notifiers[app.id]) = (Array(zip(endpoints, lanes)), notifier)
            lanes = lanes.dropFirst(endpoints.count)
        }
        // These apps have no endpoint left to tell. On a full disk their rows can wait for another start.
        for app in stored.keys { try? table.deleteAll(app: app) }
    }

    func produce(at now: Instant) -> Instant? {
        let batch = intake.take()
        for (app, activity) in batch.entries { notifiers[app]?.handle(activity, at: now) }
        if batch.droppedCount > 0 { log.error("webhooks fell behind", ["dropped_events": batch.droppedCount]) }
        // Those who are sent away will mostly come back, and only the next process can tell which.
        guard !batch.isShuttingDown else { return nil }
        return notifiers.values.compactMap { $0.announceDueLeaves(at: now) }.min()
    }

    var needsSaving: Bool { notifiers.values.contains(where: \.needsSaving) }

    func save() throws(StorageError) {
        for notifier in notifiers.values { try notifier.save(to: table) }
    }

    func markSaved() {
        for notifier in notifiers.values { notifier.markSaved() }
    }
}
