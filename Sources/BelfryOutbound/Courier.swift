import BelfryCore
import BelfryLogging
import BelfryStorage
import BelfrySystem
import BelfryTelemetry
import Synchronization

/// The thread that does all outgoing HTTP and all work on the database, so that no worker waits for either.
package final class Courier: Sendable {
    package struct Options: Sendable {
        let database: Storage.Location
        let caFile: String?
        let maxOutboxBytes: Int

        package init(database: Storage.Location, caFile: String?, maxOutboxBytes: Int) {
            (self.database, self.caFile, self.maxOutboxBytes) = (database, caFile, maxOutboxBytes)
        }
    }

    /// How long working destinations are still served at shutdown. What remains is sent after the next start.
    private static var lingerTime: Duration { .seconds(1) }
    private static var reportInterval: Duration { .seconds(1) }
    private static var patience: Duration { .seconds(30) }
    private static var maxWaitingErrands: Int { 4096 }

    private let options: Options
    private let log: Logger
    private let telemetry: Telemetry
    private let doorbell: Doorbell
    private let stopped: Doorbell
    private let errands = Mutex<[Errand]>([])
    private let chores = Mutex<[@Sendable (Outbox) -> Void]>([])
    private let hasStarted = Atomic(false)
    private let isStopping = Atomic(false)
    private let latestAppRevision = Mutex<Int?>(nil)

    package init(options: Options, log: Logger, telemetry: Telemetry) throws(SystemError) {
        self.telemetry = telemetry
        (self.options, self.log, doorbell, stopped) = (options, log, try Doorbell(), try Doorbell())
    }

    package var isRunning: Bool { hasStarted.load(ordering: .relaxed) }

    /// That of the stored apps a moment ago, if other nodes can change them. This does not wait.
    package var appRevision: Int? { latestAppRevision.withLock { $0 } }

    /// Runs something on the courier's thread, outside any transaction, and waits for it. Calls must not overlap.
    /// The first call opens the database and starts the thread.
    package func perform<Value: Sendable>(_ chore: @escaping @Sendable (Outbox) throws -> Value) throws(OutboundError)
        -> Value
    {
        do {
            if !isRunning { try start() }
            let (done, results) = (try Doorbell(), Mailbox<Result<Value, any Error>> {})
            chores.withLock { chores in
                chores.append { outbox in
                    results.post(Result { try chore(outbox) })
                    done.ring()
                }
            }
            wake()
            done.wait(atMost: Self.patience)
            var result: [Result<Value, any Error>] = []
            results.collect(into: &result)
            guard let result = result.first else { throw OutboundError("the database does not answer") }
            return try result.get()
        } catch {
            throw OutboundError("\(error)")
        }
    }

    /// Does the work in a transaction, and completes once that is on disk. An error from the work fails every errand of
    /// that transaction. The completion runs on any thread.
    package func transact<Value>(
        _ work: @escaping @Sendable (Outbox) throws -> Value,
        completion: @escaping @Sendable (Result<Value, OutboundError>) -> Void
    ) where Value: Sendable {
        let errand = Errand(
            work: { outbox in
                let value = try work(outbox)
                return { completion(.success(value)) }
            }, fail: { completion(.failure($0)) })
        let count = errands.withLock { errands in
            if errands.count < Self.maxWaitingErrands { errands.append(errand) } else { return 0 }
            return errands.count
        }
        if count == 0 { errand.fail(OutboundError("too many requests are waiting for the database")) }
        if count == 1 { wake() }
    }

    /// Has the sources asked for jobs soon.
    package func wake() { doorbell.ring() }

    /// Waits for the last commit, though not for ever on a disk that hangs.
    package func stop() {
        guard isRunning else { return }
        isStopping.store(true, ordering: .releasing)
        wake()
        stopped.wait(atMost: Self.lingerTime + .seconds(4))
    }

    /// Whatever can fail happens on the calling thread, which then hands the outbox over.
    private func start() throws {
        let client = try HTTPClient(caFile: options.caFile)
        nonisolated(unsafe) let outbox = Outbox(
            maxBytes: options.maxOutboxBytes, storage: try Storage(at: options.database), client: client,
            log: log, telemetry: telemetry)
        try Thread(name: "belfry-outbound") { self.run(outbox) }.detach()
        hasStarted.store(true, ordering: .relaxed)
    }

    func takeErrands() -> [Errand] { errands.withLock { exchange(&$0, with: []) } }

    private func run(_ outbox: Outbox) {
        var nextReport = Instant.zero
        var end: Instant?
        while true {
            for chore in chores.withLock({ exchange(&$0, with: []) }) { chore(outbox) }
            let now = Instant.now
            if end == nil, isStopping.load(ordering: .acquiring) {
                end = now + Self.lingerTime
                outbox.beginStopping()
            }
            let nextWork = outbox.advance(with: takeErrands(), at: now)
            latestAppRevision.withLock { $0 = outbox.appRevision }
            if let end, end <= now || outbox.isSettled { break }
            if nextReport <= now {
                outbox.report()
                nextReport = now + Self.reportInterval
            }
            outbox.client.poll(until: [nextWork, end].reduce(nextReport) { min($0, $1 ?? $0) }, or: doorbell)
        }
        outbox.commit(with: [], at: .now)
        outbox.leave()
        outbox.storage.settle()
        outbox.report()
        stopped.ring()
    }
}
