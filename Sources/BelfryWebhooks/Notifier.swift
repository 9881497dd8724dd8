import BelfryBroker
import BelfryCore
import BelfryOutbound
import BelfryStorage

/// Tells one app's endpoints what happens in it.
final class Notifier {
    private let appID: ByteString
    var routes: [(endpoint: Endpoint, lane: Lane)] = []
    /// Nil when arrivals and leaves come already judged.
    private var ledger: Ledger?
    /// Where the ledger differs from the disk: whether each such subject is present now.
    private var unsaved: [Subject: Bool] = [:]

    init(appID: ByteString, ledger: Ledger?) { (self.appID, self.ledger) = (appID, ledger) }

    func handle(_ activity: Activity, at now: Instant) {
        guard let change = activity.change else { return send(activity, isExpendable: true) }
        guard ledger != nil else { return send(activity, isExpendable: false) }
        let subject = change.subject
        guard change.isPresent else { return ledger?.leave(subject, at: now) ?? () }
        let isWanted = routes.contains { $0.endpoint.wants(subject.arrival) || $0.endpoint.wants(subject.leave) }
        if isWanted, ledger?.arrive(subject) == true { announce(change) }
    }

    /// Returns when the next one is due.
    func announceDueLeaves(at now: Instant) -> Instant? {
        for subject in ledger?.takeDueLeaves(at: now) ?? [] { announce(Change(subject: subject, isPresent: false)) }
        return ledger?.nextDeadline
    }

    var needsSaving: Bool { !unsaved.isEmpty }

    func save(to table: AnnouncementTable) throws(StorageError) {
        for (subject, isPresent) in unsaved {
            if isPresent {
                try table.insert(subject.stored, app: appID)
            } else {
                try table.delete(subject.stored, app: appID)
            }
        }
    }

    func markSaved() { unsaved = [:] }

    private func announce(_ change: Change) {
        // Changes alternate, so a second undoes the first. That keeps this small however long the disk is full.
        if unsaved.removeValue(forKey: change.subject) == nil { unsaved[change.subject] = change.isPresent }
        send(change.activity, isExpendable: false)
    }

    private func send(_ activity: Activity, isExpendable: Bool) {
        lazy var payload = activity.json
        for (endpoint, lane) in routes where endpoint.wants(activity) {
            lane.append(payload, isExpendable: isExpendable)
        }
    }
}
