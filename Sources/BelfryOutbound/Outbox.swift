import BelfryCore
import BelfryLogging
import BelfryStorage

/// Turns what happens elsewhere into jobs. It runs on the courier's thread.
package protocol JobSource: AnyObject {
    /// Appends what is due to its lanes, and returns when more will be.
    func produce(at now: Instant) -> Instant?

    /// A source's own state is saved in the same transaction as the jobs that follow from it.
    var needsSaving: Bool { get }
    func save() throws(StorageError)
    func markSaved()
}

/// The durable queue: a lane for each destination, all saved by one commit.
///
/// A job is on disk before it is sent, so that a crash cannot make Belfry forget what it has said. Only while the disk
/// fails are jobs sent from memory.
package final class Outbox {
    /// The first job after a quiet spell is saved at once. Those that follow share a commit, and its `fsync`.
    private static var commitInterval: Duration { .milliseconds(10) }
    private static var intervalAfterFailure: Duration { .seconds(1) }

    /// In the order of the destinations.
    package private(set) var lanes: [Lane] = []
    private let maxBytes: Int
    private let storage: Storage
    private let log: Logger
    private var nextCommit = Instant.zero
    private var isDiskFailing = false

    package init(maxBytes: Int, storage: Storage, log: Logger) {
        (self.maxBytes, self.storage, self.log) = (maxBytes, storage, log)
    }

    /// Each destination gets an equal share of `maxBytes`, so that a dead one cannot crowd out the rest. Jobs for any
    /// other destination are deleted.
    package func setDestinations(_ destinations: [any Destination]) throws(StorageError) {
        var unclaimed = try storage.jobs.summaries()
        let existing = Dictionary(lanes.map { ($0.destination.laneName, $0) }) { first, _ in first }
        lanes = destinations.map { destination in
            let (name, share) = (destination.laneName, maxBytes / destinations.count)
            let queue = JobQueue(lane: name, table: storage.jobs, saved: unclaimed.removeValue(forKey: name))
            let lane = existing[name] ?? Lane(destination: destination, queue: queue, maxBytes: share, log: log)
            (lane.destination, lane.maxBytes) = (destination, share)
            return lane
        }
        for (name, summary) in unclaimed {
            log.warning("dropped deliveries to an endpoint that is no longer configured", ["count": summary.count])
            // On a full disk they can wait for another start.
            try? storage.jobs.delete(from: name, through: summary.lastPosition)
        }
    }

    /// Saves and sends what is due, and returns when more will be.
    func advance(with client: HTTPClient, source: some JobSource, at now: Instant) -> Instant? {
        if nextCommit <= now { commit(with: source, at: now) }
        for lane in lanes { lane.sendNext(with: client, includingUnsaved: isDiskFailing, at: now) }
        let nextRetry = lanes.lazy.compactMap(\.retryDeadline).min()
        return needsSaving(source) ? min(nextCommit, nextRetry ?? nextCommit) : nextRetry
    }

    func commit(with source: some JobSource, at now: Instant) {
        guard needsSaving(source) else { return }
        do {
            try storage.transaction { () throws(StorageError) in
                for lane in lanes { try lane.queue.save() }
                try source.save()
            }
            for lane in lanes { lane.queue.markSaved() }
            source.markSaved()
            if isDiskFailing { log.info("saving the outbox again") }
            (isDiskFailing, nextCommit) = (false, now + Self.commitInterval)
        } catch {
            if !isDiskFailing { log.error("cannot save the outbox, so it is kept in memory", ["error": error]) }
            (isDiskFailing, nextCommit) = (true, .now + Self.intervalAfterFailure)
        }
    }

    private func needsSaving(_ source: some JobSource) -> Bool {
        source.needsSaving || lanes.contains { $0.queue.needsSaving }
    }
}
