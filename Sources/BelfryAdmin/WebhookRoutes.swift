import BelfryCore
import BelfryHTTP
import BelfryJSON
import BelfryOutbound
import BelfryPusherProtocol
import BelfryStorage
import BelfrySystem

/// How each webhook endpoint is doing, and the events that Belfry gave up on.
struct WebhookRoutes: Sendable {
    let courier: Courier
    let respond: Respond

    func list() {
        guard courier.isRunning else {
            return respond(.success(HTTPResponse(fields: { $0.addArray("endpoints", [Int]()) })))
        }
        transact { outbox in
            let lanes = try outbox.lanes.map { ($0, try outbox.storage.jobs.failed(in: $0.destination.laneName)) }
            return HTTPResponse(fields: {
                $0.addObjects("endpoints", lanes) { Self.describe($1.0, failed: $1.1, to: &$0) }
            })
        }
    }

    private static func describe(_ lane: Lane, failed: [FailedJob], to json: inout JSONWriter) {
        json.add("id", lane.destination.laneName)
        json.add("app", lane.destination.appID)
        json.add("label", lane.destination.label)
        json.add("origin", lane.destination.origin)
        json.add("waiting", lane.waitingCount)
        json.add("failures_in_a_row", lane.failuresInARow)
        json.add("last_failure", lane.lastFailure)
        json.add("next_try_in_ms", lane.retryDeadline.map { max(0, ($0 - .now).milliseconds) })
        json.addObjects("failed", failed.reversed()) { json, job in
            json.add("id", job.id)
            json.add("created_ms", job.createdUnixMilliseconds)
            json.add("reason", job.reason)
            json.add("event", RawJSON(job.payload))
        }
    }

    /// Has an endpoint tried at once, and queues the failed events with the given ids again.
    func retry(_ fields: JSONValue) throws(Refusal) {
        let name = try fields.requiredString("endpoint").decoded
        let ids = Set(try fields.optional("failed", .array)?.elements.compactMap(\.integer) ?? [])
        let missing = HTTPError(.notFound, "No webhook endpoint has the id \(name.quoted).")
        guard courier.isRunning else { return respond(.failure(missing)) }
        transact { outbox in
            guard let lane = outbox.lanes.first(where: { $0.destination.laneName == name.text }) else {
                return HTTPResponse(missing)
            }
            var count = 0
            for job in try outbox.storage.jobs.failed(in: name.text)
            where ids.contains(job.id) && lane.append(job.payload, isExpendable: false) {
                try outbox.storage.jobs.deleteFailed(job.id)
                count += 1
            }
            lane.retryNow()
            return HTTPResponse(fields: { $0.add("queued", count) })
        }
    }

    private func transact(_ work: @escaping @Sendable (Outbox) throws -> HTTPResponse) {
        courier.transact(work) {
            respond($0.mapError { HTTPError(.serviceUnavailable, "The database failed: \($0).") })
        }
    }
}
