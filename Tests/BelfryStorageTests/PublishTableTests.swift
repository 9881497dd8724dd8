import BelfryCore
import BelfryStorage
import BelfryTestSupport
import Testing

struct PublishTableTests {
    private let database: Database
    private let table: PublishTable
    private let accepted = Tally(platform: "apns", kind: .accepted)

    init() throws {
        database = try Database()
        table = try database.instance().publishes
    }

    private func add(_ id: ByteString, at time: Int = 0) throws -> Int {
        try table.insert(id: id, request: "{}".bytes, now: time)
    }

    @Test("A publish is found by its own instance alone")
    func finding() throws {
        let number = try add("a", at: 5)
        let record = try #require(try table.record(id: "a"))
        #expect(record.number == number && record.createdUnixMilliseconds == 5 && record.request == "{}".bytes)
        #expect(try table.records(numbers: [number]).map(\.id) == ["a"])

        let other = try database.instance("other").publishes
        #expect(try other.record(id: "a") == nil && other.records(numbers: [number]).isEmpty)
        #expect(try other.newest(limit: 9).isEmpty && other.openCount() == 0)
        #expect(try other.delete(createdBefore: 9, limit: 9) == 0)
    }

    @Test("The newest come first")
    func newest() throws {
        for (id, time) in [("a", 2), ("b", 1), ("c", 2)] { _ = try add(ByteString(id), at: time) }
        #expect(try table.newest(limit: 2).map(\.id) == ["c", "a"])
    }

    @Test("A publish ends once, with its last job")
    func ending() throws {
        let number = try add("a")
        #expect(try table.openCount() == 1)
        let endings = try [2, -2, -1, -1, 1].map { try table.adjustOpenJobs(by: [number: $0]) }
        #expect(endings == [[], [], [number], [], []])
        #expect(try table.openCount() == 0 && table.record(id: "a")?.openJobCount == 0)
        #expect(try table.record(id: "a")?.wasWithdrawn == false)
    }

    @Test("A withdrawn publish has ended")
    func withdrawing() throws {
        try table.markWithdrawn(add("a"))
        #expect(try table.record(id: "a")?.wasWithdrawn == true && table.openCount() == 0)
    }

    @Test("Tallies add up, and the largest comes first")
    func tallies() throws {
        let (number, failed) = (try add("a"), Tally(platform: "apns", kind: .failed, reason: "why"))
        for (count, tally) in [(2, failed), (1, accepted), (2, accepted)] {
            try table.add(count, to: tally, of: number)
        }
        try table.add(9, to: accepted, of: add("b"))
        let tallies = try table.tallies(of: number)
        #expect(tallies.map(\.tally) == [accepted, failed] && tallies.map(\.count) == [3, 2])
    }

    @Test("A subject is marked once for each kind")
    func marks() throws {
        let number = try add("a")
        let news = try [Tally.Kind.opened, .opened, .delivered].map { try table.markIfNew("ann", as: $0, in: number) }
        #expect(news == [true, false, true])
        try table.mark("bob", as: .delivered, in: number)
        #expect(try table.subjects(marked: .opened, in: number) == ["ann"])
    }

    @Test("Old publishes are deleted a few at a time, open or not, and late outcomes are ignored")
    func deleting() throws {
        let (open, ended) = (try add("open", at: 1), try add("ended", at: 2))
        _ = try add("recent", at: 3)
        _ = try table.adjustOpenJobs(by: [ended: -1])
        try table.add(1, to: accepted, of: open)
        try table.mark("ann", as: .opened, in: open)
        #expect(try (0..<3).map { _ in try table.delete(createdBefore: 3, limit: 1) } == [1, 1, 0])

        try table.add(1, to: accepted, of: open)
        #expect(try !table.markIfNew("bob", as: .opened, in: open) && table.adjustOpenJobs(by: [open: -1]) == [])
        #expect(try table.tallies(of: open).isEmpty && table.subjects(marked: .opened, in: open).isEmpty)
        #expect(try table.newest(limit: 9).map(\.id) == ["recent"] && table.openCount() == 1)
    }
}
