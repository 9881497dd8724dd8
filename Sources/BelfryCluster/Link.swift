import BelfryConfiguration
import BelfryCore
import BelfryRedis
import BelfrySystem
import CBelfryAssets

/// The two connections to one master: one for calls, and one that subscribes. They stand and fall together.
final class Link {
    private static let script = ByteSlice(String(cString: belfry_cluster_script).utf8)

    private static var examinationInterval: Duration { .seconds(5) }

    let address: RedisURL.Address
    let calls: RedisConnection
    let subscriptions: RedisConnection
    /// Names this run of the server's process, and changes when it is promoted.
    private(set) var serverID = ByteSlice()
    private var scriptHash: ByteSlice?
    private let usableFrom: Instant
    private unowned let scout: Scout
    private var nextExamination = Instant.now + Link.examinationInterval

    init(to address: RedisURL.Address, usableFrom: Instant, in coordinator: Coordinator) throws(RedisDialer.Failure) {
        let url = coordinator.cluster.options.url
        (self.address, self.usableFrom, scout) = (address, usableFrom, coordinator.scout)
        calls = try coordinator.dialer.connect(to: address, login: url.login)
        do { subscriptions = try coordinator.dialer.connect(to: address, login: url.login) } catch {
            calls.close(because: error.description)
            throw error
        }
        for connection in [calls, subscriptions] {
            connection.onClose = { [self] reason in
                close(because: reason)
                coordinator.lost(self, because: reason)
            }
        }
        subscriptions.roundTrip { [self] in
            subscriptions.onPush = { [self] in coordinator.received($0, on: self) }
            prepare(database: url.database, whenReady: coordinator.advanceSoon)
        }
    }

    var isReady: Bool { scriptHash != nil && usableFrom <= .now }

    private func prepare(database: Int, whenReady: @escaping () -> Void) {
        func require(_ command: RedisCommand, then use: @escaping (ByteSlice) -> Void = { _ in }) {
            calls.send(command) { [calls] reply in
                if let failure = reply.failure { calls.close(because: failure) } else { use(reply.text ?? []) }
            }
        }
        if database != 0 { require(RedisCommand("SELECT").adding(ByteSlice(String(database).utf8))) }
        require(RedisCommand("INFO"), then: examine)
        require(RedisCommand("SCRIPT").adding(ByteSlice("LOAD".utf8), Self.script)) { [self] hash in
            scriptHash = hash
            whenReady()
        }
    }

    /// Redis forgets a promotion after a while, and then all nodes must come to agree on its id again.
    func examineIfDue(at now: Instant) {
        guard isReady, nextExamination <= now else { return }
        nextExamination = now + Self.examinationInterval
        calls.send(RedisCommand("INFO")) { [self] in $0.text.map(examine) }
    }

    private func examine(info: ByteSlice) {
        let lines = info.split { $0 == .carriageReturn || $0 == .lineFeed }
        func field(_ name: StaticString) -> ByteSlice {
            lines.first { $0.hasPrefix(name) }?.dropFirst(name.utf8CodeUnitCount) ?? []
        }
        serverID = field("run_id:").prefix(8) + field("master_replid2:").prefix(8)
        if field("redis_version:").prefix(while: \.isDigit).decimalValue ?? 0 < 7 {
            calls.close(because: "sharded pub/sub needs Redis 7 or Valkey, not \(field("redis_version:").quoted)")
        } else if field("role:") != "master" || serverID.isEmpty {
            calls.close(because: "it is not a master")
        } else if field("cluster_enabled:") == "1", scout.takesRedisForOneServer {
            calls.close(because: "it is in a Redis Cluster, but refuses CLUSTER SLOTS; the user needs +cluster|slots")
        }
    }

    /// Runs one of the script's operations.
    func run(_ operation: RedisCommand, in bucket: Bucket, completion: @escaping (Reply) -> Void) {
        var command = RedisCommand("EVALSHA")
        command.add(scriptHash ?? [])
        command.add(1)
        command.add(bucket.base)
        command.add(contentsOf: operation)
        calls.send(command) { [calls] reply in
            completion(reply)
            if let failure = reply.failure, failure.hasPrefix("NOSCRIPT") || failure.hasPrefix("READONLY") {
                calls.close(because: failure)
            }
        }
    }

    /// Tells nobody but those who wait for an answer.
    func close(because reason: String) {
        scriptHash = nil
        for connection in [calls, subscriptions] { connection.onClose = { _ in } }
        for connection in [calls, subscriptions] { connection.close(because: reason) }
    }
}

extension Reply {
    /// Redis Cluster has not run the command, because its slot has moved or is moving.
    var isRedirection: Bool {
        failure.map { text in ["MOVED ", "ASK ", "TRYAGAIN "].contains(where: text.hasPrefix) } == true
    }
}
