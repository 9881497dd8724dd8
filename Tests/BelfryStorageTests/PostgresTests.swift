import BelfryCore
import BelfryTestSupport
import Foundation
import Testing

@testable import BelfryStorage

@Suite(.timeLimit(.minutes(2)))
struct PostgresTests {
    private let url: String

    init() throws { url = try Postgres.newDatabase() }

    private func open() throws -> Storage { try Storage(at: .postgres(url: url)) }

    private func refusal(of url: String) throws -> String {
        try #require(throws: StorageError.self) { try Storage(at: .postgres(url: url)) }.description
    }

    /// Runs the body on four threads at once.
    private func together(_ body: @escaping @Sendable () throws -> Void) {
        let (errors, group) = (Shared<[String]>([]), DispatchGroup())
        for _ in 0..<4 {
            group.enter()
            Thread.detachNewThread {
                do { try body() } catch { errors.update { $0.append("\(error)") } }
                group.leave()
            }
        }
        group.wait()
        #expect(errors.value == [])
    }

    @Test("Nodes that start together migrate once, and what a transaction has read stays true until it ends")
    func takingTurns() throws {
        together { [url] in
            let storage = try Storage(at: .postgres(url: url))
            for _ in 0..<20 {
                try storage.transaction {
                    let instance = try storage.instances.open("main") { [1] }
                    try instance.addDevice("device \(instance.devices.count())")
                }
            }
        }
        #expect(try open().instances.open("main") { [1] }.devices.count() == 80)
    }

    @Test("A database from a newer Belfry is refused, and left as it is")
    func newerVersion() throws {
        let connection = try PostgresConnection(url: url)
        try connection.execute(script: Dialect.postgres.script(settingSchemaVersion: 1000))
        #expect(try refusal(of: url).contains("a newer Belfry wrote it"))
        #expect(try connection.integer("SELECT count(*) FROM pg_tables WHERE schemaname = current_schema()") == 1)
    }

    @Test("Another program's table stops the migration, which leaves nothing behind")
    func foreignTable() throws {
        let connection = try PostgresConnection(url: url)
        try connection.execute("CREATE TABLE devices (x integer)")
        #expect(try refusal(of: url).contains(#""devices" already exists"#))
        #expect(try connection.integer("SELECT count(*) FROM pg_tables WHERE schemaname = current_schema()") == 1)
    }

    @Test(
        "A refusal names the cause, and never the password",
        arguments: [
            ("hunter2", "password authentication failed"), ("hunter2%zz", "percent-encode"),
            ("x@hunter2", "percent-encode"), ("hunter2/x", "percent-encode"),
        ])
    func passwords(password: String, cause: String) throws {
        let reason = try refusal(of: url.replacing(/belfry:\w+@/, with: "belfry:\(password)@"))
        #expect(reason.contains(cause) && !reason.contains("hunter2"))
    }

    @Test("An error that nobody waited for fails its transaction, without quoting stored data")
    func lateError() async throws {
        let storage = try open()
        let instance = try storage.instances.open("main") { [1] }
        let error = try #require(throws: StorageError.self) {
            try storage.transaction {
                for id: ByteString in ["a", "b"] {
                    try instance.devices.insert(Registration(gateway: .fcm, token: [1]), id: id, now: 0)
                }
            }
        }
        #expect(error.description == #"duplicate key value violates unique constraint "devices_once""#)
        try await eventually { (try? instance.devices.count()) == 0 }
    }

    @Test("A server that hangs is given up on, and the next call connects again")
    func hangingServer() async throws {
        let connection = try PostgresConnection(url: url, patience: .seconds(2))
        let backend = pid_t(try #require(try connection.integer("SELECT pg_backend_pid()")))
        kill(backend, SIGSTOP)
        defer { kill(backend, SIGCONT) }
        let error = try #require(throws: StorageError.self) { try connection.integer("SELECT 1") }
        #expect(error.description == "PostgreSQL does not answer")
        try await eventually { (try? connection.integer("SELECT -1")) == -1 }
    }

    @Test("A node that freezes in its turn loses it, and nothing that it wrote counts")
    func frozenNode() throws {
        let (other, frozen) = (try open(), try PostgresConnection(url: url, patience: .seconds(2)))
        var hasOtherWritten = false
        #expect(throws: StorageError.self) {
            try frozen.transaction {
                try AppTable(connection: frozen).save(AppTable.Row(id: "frozen", definition: []))
                _ = try frozen.integer("SELECT 1")
                try other.transaction { try other.apps.save(AppTable.Row(id: "other", definition: [])) }
                hasOtherWritten = true
            }
        }
        #expect(try hasOtherWritten && other.apps.all().map(\.id) == ["other"])
    }

    @Test("A node's claims are freed when it is removed, and no other's")
    func claims() throws {
        let (first, second) = (try open(), try open())
        for storage in [first, second] {
            _ = try storage.nodes.beat()
            try storage.pooledJobs.add([], to: "a", due: 0, now: 0)
            #expect(try storage.pooledJobs.claim(from: "a", limit: 9, now: 0).count == 1)
        }
        try second.nodes.remove([])
        #expect(try second.pooledJobs.nextDues().isEmpty && first.pooledJobs.poolsWithClaims() == ["a"])
        try second.nodes.remove(Array(second.nodes.beat().keys))
        #expect(try first.pooledJobs.claims(in: "a").isEmpty && second.pooledJobs.claims(in: "a").count == 1)
        #expect(try second.pooledJobs.claim(from: "a", limit: 9, now: 0).map(\.attempts) == [2])
    }

    @Test("A lane has one holder, from its first job until it is empty or the holder leaves")
    func lanes() throws {
        let (first, second) = (try open(), try open())
        let job = Job(position: 0, createdUnixMilliseconds: 0, payload: [1, 2])
        #expect(try first.lanes.advance("a", finishingThrough: 0, appending: [job, job]).holder == .thisNode)
        let state = try second.lanes.advance("a", finishingThrough: 1, appending: [job])
        #expect(state.holder == .anotherNode && state.lastPosition == 3 && state.payloadBytes == 4)
        try first.nodes.leave()
        #expect(try second.lanes.advance("a", finishingThrough: 0, appending: []).holder == .thisNode)
        #expect(try second.jobs.head(of: "a", after: 0, count: 9, bytes: 99).map(\.position) == [2, 3])
        #expect(try second.lanes.advance("a", finishingThrough: 3, appending: []).holder == .nobody)
        #expect(try first.lanes.waiting().isEmpty)
    }

    @Test("A lane is deleted, with its failed jobs, only when no node has wanted it")
    func unwantedLanes() throws {
        let (storage, job) = (try open(), Job(position: 0, createdUnixMilliseconds: 0, payload: []))
        for name in ["old", "kept"] {
            _ = try storage.lanes.advance(name, finishingThrough: 0, appending: [job])
            try storage.jobs.keepFailed(job, of: name, reason: "why")
        }
        try storage.lanes.keep(["kept"], now: .max)
        #expect(try storage.lanes.delete(unwantedSince: .max) == 1)
        #expect(try Array(storage.jobs.summaries().keys) == ["kept"] && storage.jobs.lanesWithFailures() == ["kept"])
    }

    @Test("An import frees claims, and uses no number again")
    func importing() throws {
        let folder = try TemporaryFolder()
        let goneNumber = try {
            let source = try Storage(at: .folder(folder.path))
            let instance = try source.instances.open("main") { [7] }
            try instance.interests.add("news", to: instance.addDevice("kept"))
            try instance.addDevice("owned", user: "ann")
            let gone = try instance.addDevice("gone")
            try instance.devices.delete(gone)
            try source.pooledJobs.add([], to: "a", due: 0, now: 0)
            _ = try source.pooledJobs.claim(from: "a", limit: 1, now: 0)
            try source.jobs.insert(Job(position: 5, createdUnixMilliseconds: 0, payload: [1]), into: "lane")
            return gone.number
        }()
        #expect(try FolderImport.copy(folder: folder.path, adding: nil, to: url) == 6)

        let target = try open()
        let instance = try target.instances.open("main") { [1] }
        #expect(try instance.vapidKey == [7] && instance.interests.deviceCount(with: "news") == 1)
        #expect(try ["kept", "owned"].map { try instance.devices.device(id: $0)?.userID } == [nil, "ann"])
        #expect(try instance.addDevice("new").number > goneNumber)
        #expect(try target.pooledJobs.claim(from: "a", limit: 9, now: 0).map(\.attempts) == [2])
        #expect(try target.lanes.waiting().mapValues { [$0.finishedThrough, $0.lastPosition] } == ["lane": [4, 5]])
    }

    @Test("An import that fails at a late table leaves the earlier ones empty")
    func failedImport() throws {
        let (folder, target) = (try TemporaryFolder(), try open())
        try Storage(at: .folder(folder.path)).announcements.insert([1], app: "1")
        try target.apps.save(AppTable.Row(id: "taken", definition: []))
        let error = try #require(throws: StorageError.self) {
            try FolderImport.copy(folder: folder.path, adding: nil, to: url)
        }
        #expect(try error.description.contains("not empty") && target.announcements.subjects().isEmpty)
    }
}
