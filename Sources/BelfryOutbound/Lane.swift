import BelfryCore
import BelfryJSON
import BelfryLogging
import BelfryStorage
import BelfrySystem
import BelfryTelemetry

/// Delivers jobs to one destination, in order and at least once. It has one request under way at a time, and a job
/// that fails holds up those behind it.
package final class Lane {
    private enum State {
        case ready
        case sending
        case backingOff(until: Instant)
    }

    package internal(set) var destination: any Destination
    var maxBytes: Int
    private let log: Logger
    private let telemetry: Telemetry
    private var state = State.ready
    package private(set) var failuresInARow = 0
    package private(set) var lastFailure: String?
    private var hasJustGivenUp = false
    private var refusedJobs = 0
    var queue: any JobQueue

    init(destination: any Destination, queue: any JobQueue, maxBytes: Int, log: Logger, telemetry: Telemetry) {
        self.telemetry = telemetry
        (self.destination, self.queue, self.maxBytes, self.log) = (destination, queue, maxBytes, log)
    }

    /// A full lane drops the job. Expendable jobs may fill only three quarters of it, to leave room for the others.
    @discardableResult
    package func append(_ payload: Bytes, isExpendable: Bool) -> Bool {
        let limit = isExpendable ? maxBytes - maxBytes / 4 : maxBytes
        guard queue.count == 0 || queue.byteCount + payload.count <= limit else {
            refusedJobs += 1
            return false
        }
        queue.append(payload, unixMilliseconds: WallClock.unixMilliseconds)
        return true
    }

    package var waitingCount: Int { queue.count }

    /// Ends a pause after a failure.
    package func retryNow() {
        if retryDeadline != nil { state = .ready }
    }

    package var retryDeadline: Instant? { if case .backingOff(let deadline) = state { deadline } else { nil } }

    /// Whether there is nothing to do, or nothing that is likely to succeed soon.
    var isSettled: Bool { failuresInARow > 0 || !queue.hasJobsToSend(includingUnsaved: true) }

    func sendNext(with client: HTTPClient, includingUnsaved: Bool, at now: Instant) {
        if let retryDeadline, retryDeadline <= now { state = .ready }
        guard case .ready = state, queue.hasJobsToSend(includingUnsaved: includingUnsaved) else { return }
        do {
            let jobs = try queue.first(destination.batchLimit)
            guard !jobs.isEmpty else { return }
            state = .sending
            client.send(destination.request(carrying: jobs.map(\.payload))) { self.finishAttempt(of: jobs, $0) }
        } catch {
            log.error("cannot read the outbox", ["to": destination.label, "error": error])
            backOff()
        }
    }

    func reportRefusals() {
        guard refusedJobs > 0 else { return }
        log.error("dropped deliveries over max_outbox_bytes", ["to": destination.label, "count": refusedJobs])
        telemetry.count(.droppedWebhooks, app: destination.appID, by: refusedJobs)
        refusedJobs = 0
    }

    private func finishAttempt(of jobs: [Job], _ outcome: Outcome) {
        defer { queue.endAttempt() }
        telemetry.count(.webhooks, outcome.isSuccess ? "delivered" : "failed", app: destination.appID)
        telemetry.trace(
            Trace(
                .webhook, "\(destination.label): \(outcome)", app: destination.appID,
                data: jobs.first.map { JSONString(encoding: $0.payload[...]) }))
        lastFailure = outcome.isSuccess ? nil : outcome.description
        guard outcome.isSuccess else {
            log.warning("cannot deliver", ["to": destination.label, "reason": outcome, "waiting": queue.count])
            giveUpIfExpired(jobs)
            return backOff()
        }
        if failuresInARow > 0 { log.info("delivering again", ["to": destination.label]) }
        queue.finish(jobs)
        (state, failuresInARow, hasJustGivenUp) = (.ready, 0, false)
    }

    private func backOff() {
        let delay = Duration.milliseconds(500).backedOff(afterFailures: failuresInARow, upTo: .seconds(60))
        state = .backingOff(until: .now + delay)
        failuresInARow += 1
    }

    /// The destination may only dislike these jobs, so the next ones get a try however old they are. If they fail too
    /// it is down, and all that have expired go untried.
    private func giveUpIfExpired(_ attempted: [Job]) {
        let cutoff = WallClock.unixMilliseconds - destination.retryTime.milliseconds
        let countBefore = queue.count
        var jobs = attempted
        while case let expired = jobs.prefix(while: { $0.createdUnixMilliseconds <= cutoff }), !expired.isEmpty {
            queue.abandon(expired, reason: lastFailure ?? "")
            jobs = hasJustGivenUp ? (try? queue.first(BatchLimit(jobs: 1000, bytes: 1 << 20))) ?? [] : []
        }
        guard queue.count < countBefore else { return }
        log.error("gave up on deliveries", ["to": destination.label, "count": countBefore - queue.count])
        telemetry.count(.droppedWebhooks, app: destination.appID, by: countBefore - queue.count)
        hasJustGivenUp = true
    }
}
