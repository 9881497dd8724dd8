import BelfryCore
import BelfryStorage
import BelfryTestSupport
import Testing

/// The tables that belong to no push instance.
struct ServerTableTests {
    private let database: Database
    private var storage: Storage { database.storage }
    private var pooled: PooledJobTable { storage.pooledJobs }

    init() throws { database = try Database() }

    private func add(_ payload: String, to pool: String = "a", due: Int = 0) throws -> Int {
        try pooled.insert(payload.bytes, into: pool, due: due, now: 7)
    }

    private func claim(from pool: String = "a", limit: Int = 10, now: Int = 0) throws -> [String] {
        try pooled.claim(from: pool, limit: limit, now: now).map { "\($0.payload[...].text) \($0.attempts)" }
    }

    @Test("A transaction that throws leaves nothing behind, and the next one works")
    func rollback() throws {
        #expect(throws: StorageError.self) {
            try storage.transaction {
                _ = try add("lost")
                throw MissingRow()
            }
        }
        try storage.transaction { _ = try add("kept") }
        #expect(try claim() == ["kept 1"])
    }

    @Test("A lane is read in order, from a position, for as long as the reader wants")
    func lanes() throws {
        for (lane, position) in [("a", 3), ("a", 1), ("b", 1), ("a", 2), ("a", 4)] {
            try storage.jobs.insert(Job(position: position, createdUnixMilliseconds: 9, payload: [0, 255]), into: lane)
        }
        var read: [Job] = []
        try storage.jobs.read("a", after: 1) { job in
            read.append(job)
            return read.count < 2
        }
        #expect(read.map(\.position) == [2, 3])
        #expect(read.allSatisfy { $0.payload == [0, 255] && $0.createdUnixMilliseconds == 9 })

        for (count, bytes, positions) in [(2, 99, [2, 3]), (9, 3, [2, 3]), (9, 1, [2])] {
            #expect(try storage.jobs.head(of: "a", after: 1, count: count, bytes: bytes).map(\.position) == positions)
        }

        try storage.jobs.delete(from: "a", through: 2)
        let summaries = try storage.jobs.summaries().mapValues { [$0.count, $0.lastPosition, $0.payloadBytes] }
        #expect(summaries == ["a": [2, 4, 4], "b": [1, 1, 2]])
    }

    @Test("Announcements are a set for each app")
    func announcements() throws {
        let table = storage.announcements
        for (app, subject) in [("1", "x"), ("1", "x"), ("1", "y"), ("2", "y"), ("3", "x")] {
            try table.insert(subject.bytes, app: ByteString(app))
        }
        try table.delete("y".bytes, app: "1")
        try table.deleteAll(app: "3")
        #expect(try table.subjects() == ["1": ["x".bytes], "2": ["y".bytes]])
    }

    @Test("A claim takes the pool's jobs that have been due longest, and nobody gets them twice")
    func claiming() throws {
        for (name, due) in [("third", 20), ("first", 0), ("second", 0), ("early", 21)] { _ = try add(name, due: due) }
        _ = try add("other", to: "b")
        #expect(try claim(limit: 2, now: 20) == ["first 1", "second 1"])
        #expect(try claim(now: 20) == ["third 1"])
        #expect(try claim(now: 20) == [])
        #expect(try pooled.nextDue(in: "a") == 21)
        #expect(try pooled.nextDues().map { "\($0.pool) \($0.due)" } == ["a 21", "b 0"])
    }

    @Test("A claimed job is due again only once it is rescheduled or released")
    func returning() throws {
        let ids = try ["retried", "done", "abandoned"].map { try add($0) }
        _ = try add("other", to: "b")
        #expect(try pooled.claim(from: "a", limit: 3, now: 0).map(\.createdUnixMilliseconds) == [7, 7, 7])
        _ = try claim(from: "b")
        #expect(try pooled.nextDue(in: "a") == nil)

        try pooled.reschedule(ids[0], due: 50)
        try pooled.delete(ids[1])
        try pooled.releaseClaims(in: "a")
        #expect(try claim(now: 49) == ["abandoned 2"])
        #expect(try claim(now: 50) == ["retried 2"])
        #expect(try claim(from: "b", now: 50) == [])
    }

    @Test("A job can be withdrawn from its own pool until it is begun, and its id is never used again")
    func withdrawing() throws {
        let (begun, waiting) = (try add("begun"), try add("waiting", due: 5))
        _ = try claim()
        #expect(try pooled.withdraw(begun, from: "a") == nil)
        #expect(try pooled.withdraw(waiting, from: "b") == nil)
        #expect(try pooled.withdraw(waiting, from: "a") == "waiting".bytes)
        _ = try add("later")
        #expect(try pooled.withdraw(waiting, from: "a") == nil)
    }

    @Test("A pool can be emptied, claimed jobs included")
    func emptying() throws {
        for pool in ["a", "a", "b"] { _ = try add(pool, to: pool) }
        _ = try claim(limit: 1)
        try pooled.deleteAll(in: "a")
        try pooled.releaseClaims(in: "a")
        #expect(try claim() == [] && claim(from: "b") == ["b 1"])
    }

    @Test("Each lane keeps its latest failed jobs")
    func failedJobs() throws {
        let (jobs, limit) = (storage.jobs, JobTable.maxFailedJobsOfLane)
        try storage.transaction {
            for (time, lane) in (["b", "c"] + Array(repeating: "a", count: limit + 1)).enumerated() {
                try jobs.keepFailed(
                    Job(position: 1, createdUnixMilliseconds: time, payload: [7]), of: lane, reason: "why")
            }
        }
        let kept = try jobs.failed(in: "a")
        #expect(kept.map(\.createdUnixMilliseconds) == Array(3..<3 + limit))
        #expect(kept.allSatisfy { $0.reason == "why" && $0.payload == [7] })
        try jobs.deleteFailed(#require(kept.first).id)
        try jobs.deleteFailed(unlessInLane: { $0 != "c" })
        #expect(try ["a", "b", "c"].map { try jobs.failed(in: $0).count } == [limit - 1, 1, 0])
    }

    @Test("An app keeps its place when it is changed")
    func apps() throws {
        for (id, definition) in [("b", "old"), ("a", "kept"), ("c", "gone"), ("b", "new")] {
            try storage.apps.save(AppTable.Row(id: ByteString(id), definition: definition.bytes))
        }
        try storage.apps.delete(id: "c")
        #expect(try storage.apps.all().map { "\($0.id) \($0.definition[...].text)" } == ["b new", "a kept"])
        #expect(try storage.apps.revision() == 5)
    }
}
