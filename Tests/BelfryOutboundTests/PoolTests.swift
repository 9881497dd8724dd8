import BelfryCore
import BelfryLogging
import BelfryTelemetry
import BelfryTestSupport
import Testing

@testable import BelfryOutbound
@testable import BelfryStorage

/// Sends nothing. A test ends each attempt, and says when to retry it.
private final class Handler: JobHandler {
    var width = 10
    var pausedUntil = Instant.zero
    var onBegin: ([PooledJob]) throws(StorageError) -> Void = { _ in }
    private var sent: [String] = []
    private var completions: [String: (Duration?) -> Void] = [:]

    /// The payload and attempt number of each job that was sent since the last call.
    func take() -> [String] { exchange(&sent, with: []) }

    func end(_ attempt: String, retryAfter delay: Duration? = nil) throws {
        let completion = completions.removeValue(forKey: attempt)
        try #require(completion != nil)
        completion?(delay)
    }

    func begin(_ jobs: [PooledJob]) throws(StorageError) -> [Int: String] {
        try onBegin(jobs)
        return jobs.filter { $0.payload != "skip".bytes }.reduce(into: [:]) {
            $0[$1.id] = "\($1.payload[...].text) \($1.attempts)"
        }
    }

    func send(_ attempt: String, with client: HTTPClient, completion: @escaping (Duration?) -> Void) {
        sent.append(attempt)
        completions[attempt] = completion
    }

    func settle(_ attempts: [(job: PooledJob, attempt: String, ending: Duration?)]) -> [Int: Duration] {
        attempts.reduce(into: [:]) { $0[$1.job.id] = $1.ending }
    }
}

final class PoolTests {
    private let folder: TemporaryFolder
    private let log: Logger
    private let handler = Handler()
    private var outbox: Outbox

    init() throws {
        (folder, log) = (try TemporaryFolder(), try Logger(level: .error, format: .text))
        outbox = Outbox(
            maxBytes: 0, storage: try Storage(at: .folder(folder.path)), client: try HTTPClient(caFile: nil), log: log,
            telemetry: Telemetry { (.zero, 0) })
        outbox.setHandler(handler, ofPool: "pool")
    }

    deinit { log.close() }

    private func schedule(_ payloads: String..., in pool: String = "pool", after delay: Duration? = nil) throws {
        for payload in payloads { try outbox.schedule(payload.bytes, in: pool, after: delay) }
    }

    private func commit() -> [String] {
        outbox.commit(with: [], at: .now)
        return handler.take()
    }

    /// What the next process would send at once.
    private func restart() -> [String] {
        outbox = Outbox(
            maxBytes: 0, storage: outbox.storage, client: outbox.client, log: log, telemetry: outbox.telemetry)
        outbox.setHandler(handler, ofPool: "pool")
        return commit()
    }

    /// Makes the next commit fail after the pool has had its turn.
    private func failNextCommit() throws {
        let saboteur = Handler()
        saboteur.onBegin = { [unowned saboteur] _ throws(StorageError) in
            saboteur.onBegin = { _ in }
            throw StorageError("a fault that the test makes")
        }
        outbox.setHandler(saboteur, ofPool: "saboteur")
        try schedule("skip", in: "saboteur")
    }

    /// For how long the courier would sleep. Nil is until it is woken.
    private func sleep() -> Duration? {
        let now = Instant.now
        return outbox.advance(with: [], at: now).map { $0 - now }
    }

    @Test("No more jobs are under way than the handler's width, and one that hangs holds up no other")
    func width() throws {
        handler.width = 2
        try schedule("a", "b", "c", "d")
        #expect(commit() == ["a 1", "b 1"])
        #expect(commit() == [] && sleep() == nil)
        try handler.end("b 1")
        #expect(commit() == ["c 1"])
    }

    @Test("A job that the handler does not attempt is done")
    func skipping() throws {
        try schedule("skip", "a")
        #expect(commit() == ["a 1"])
        try outbox.storage.pooledJobs.releaseClaims(in: "pool")
        #expect(try outbox.storage.pooledJobs.claim(from: "pool", limit: 9, now: 0).map(\.payload) == ["a".bytes])
    }

    @Test("A retry waits for its delay, across a restart too, and counts its attempts")
    func retries() throws {
        try schedule("soon", "late")
        _ = commit()
        try handler.end("soon 1", retryAfter: .zero)
        try handler.end("late 1", retryAfter: .seconds(3600))
        #expect(commit() + commit() == ["soon 2"])
        try handler.end("soon 2")
        #expect(commit() == [] && restart() == [])
        #expect(try #require(sleep()) > .seconds(30))
    }

    @Test("When the wall clock is set back, waiting jobs are brought forward by as much, once")
    func clockSetBack() throws {
        try schedule("in an hour", after: .seconds(3600))
        try schedule("in two hours", after: .seconds(7200))
        #expect(commit() == [])
        outbox.clock.leadMilliseconds += 3_700_000
        #expect(commit() == ["in an hour 1"])
        #expect(commit() == [] && restart() == ["in an hour 2"])
    }

    @Test("The next process sends the jobs whose end was not saved")
    func crash() throws {
        try schedule("saved", "unsaved", "hanging")
        _ = commit()
        try handler.end("saved 1")
        _ = commit()
        try handler.end("unsaved 1")
        #expect(restart() == ["unsaved 2", "hanging 2"])
    }

    @Test("A failed commit sends nothing, and the next one makes up for it")
    func rollback() throws {
        try schedule("done", "retried")
        _ = commit()
        try handler.end("done 1")
        try handler.end("retried 1", retryAfter: .seconds(3600))
        try schedule("new")
        try failNextCommit()
        #expect(commit() == [])
        #expect(commit() == ["new 1"])
        #expect(restart() == ["new 2"])
    }

    @Test("Old claims are still released when the first commit fails")
    func rollbackAtStart() throws {
        _ = try outbox.storage.pooledJobs.insert("a".bytes, into: "pool", due: 0, now: 0)
        _ = try outbox.storage.pooledJobs.claim(from: "pool", limit: 1, now: 0)
        try failNextCommit()
        #expect(commit() == [])
        #expect(commit() == ["a 2"])
    }

    @Test("The courier sleeps while idle, while a pool is paused, and after a failed commit")
    func sleeping() throws {
        #expect(sleep() == nil)
        handler.pausedUntil = .now + .seconds(3600)
        try schedule("a")
        #expect(try #require(sleep()) > .seconds(3000))
        #expect(commit() == [])

        handler.pausedUntil = .zero
        try failNextCommit()
        let start = Instant.now
        outbox.commit(with: [], at: start)
        #expect(try #require(outbox.advance(with: [], at: start)) >= start + .seconds(1))
    }

    @Test("One commit takes a job on to a later pool, whichever was busy first", arguments: [false, true])
    func feeding(isLaterPoolBusy: Bool) throws {
        let later = Handler()
        outbox.setHandler(later, ofPool: "later")
        if isLaterPoolBusy { try schedule("waiting", in: "later", after: .seconds(3600)) }
        #expect(commit() == [])
        handler.onBegin = { [unowned outbox] jobs throws(StorageError) in
            for job in jobs { try outbox.schedule(job.payload, in: "later") }
        }
        try schedule("a")
        #expect(commit() == ["a 1"] && later.take() == ["a 1"])
    }

    @Test("A new handler takes over without sending anything again")
    func newHandler() throws {
        try schedule("a")
        _ = commit()
        let successor = Handler()
        outbox.setHandler(successor, ofPool: "pool")
        #expect(commit() == [] && successor.take() == [])
        try handler.end("a 1", retryAfter: .zero)
        #expect(commit() + commit() == [] && successor.take() == ["a 2"])
    }

    @Test("A removed pool's jobs wait for its return")
    func removal() throws {
        try schedule("a")
        outbox.removePools(withPrefix: "po")
        #expect(commit() == [] && sleep() == nil)
        outbox.setHandler(handler, ofPool: "pool")
        #expect(commit() == ["a 1"])
    }

    @Test("At shutdown a pool finishes what it has begun, and begins nothing")
    func stopping() throws {
        let idle = Handler()
        outbox.setHandler(idle, ofPool: "idle")
        try schedule("a")
        _ = commit()
        outbox.beginStopping()
        try schedule("b")
        try schedule("c", in: "idle")
        #expect(commit() == [] && idle.take() == [] && !outbox.isSettled)
        try handler.end("a 1")
        #expect(commit() == [] && outbox.isSettled)
        #expect(restart() == ["b 1"])
    }
}
