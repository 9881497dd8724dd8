import BelfryCore
import BelfrySystem
import Synchronization

/// The thread that does all outgoing HTTP and all work on the outbox, so that no worker waits for either.
package final class Courier: Sendable {
    /// How long working destinations are still served at shutdown. What remains is sent after the next start.
    private static var lingerTime: Duration { .seconds(1) }
    private static var reportInterval: Duration { .seconds(1) }

    private let doorbell: Doorbell
    private let stopped: Doorbell
    private let isStopping = Atomic(false)

    package init() throws(SystemError) { (doorbell, stopped) = (try Doorbell(), try Doorbell()) }

    /// Whatever can fail happens on the calling thread, which must not touch the outbox or the source afterwards.
    package func start(outbox: Outbox, source: any JobSource, caFile: String?) throws(OutboundError) {
        nonisolated(unsafe) let parts = (outbox: outbox, source: source, client: try HTTPClient(caFile: caFile))
        do {
            _ = try Thread(name: "belfry-outbound") { self.run(parts.outbox, parts.source, parts.client) }
        } catch {
            throw OutboundError("cannot start a thread: \(error)")
        }
    }

    /// Has the source asked for jobs soon.
    package func wake() { doorbell.ring() }

    /// Waits for the last commit, though not for ever on a disk that hangs.
    package func stop() {
        isStopping.store(true, ordering: .releasing)
        wake()
        stopped.wait(atMost: Self.lingerTime + .seconds(4))
    }

    private func run(_ outbox: Outbox, _ source: some JobSource, _ client: HTTPClient) {
        var nextReport = Instant.zero
        var end: Instant?
        while true {
            let now = Instant.now
            if end == nil, isStopping.load(ordering: .acquiring) { end = now + Self.lingerTime }
            let nextJob = source.produce(at: now)
            if let end, end <= now || outbox.lanes.allSatisfy(\.isSettled) { break }
            let nextWork = outbox.advance(with: client, source: source, at: now)
            if nextReport <= now {
                for lane in outbox.lanes { lane.reportRefusals() }
                nextReport = now + Self.reportInterval
            }
            client.poll(until: [nextJob, nextWork, end].reduce(nextReport) { min($0, $1 ?? $0) }, or: doorbell)
        }
        outbox.commit(with: source, at: .now)
        for lane in outbox.lanes { lane.reportRefusals() }
        stopped.ring()
    }
}
