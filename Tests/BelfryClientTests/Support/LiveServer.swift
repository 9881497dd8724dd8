import BelfryClient
import Foundation
import Testing

/// The `belfry` that was built with these tests, serving one app from a folder of its own.
final class LiveServer {
    let folder = FileManager.default.temporaryDirectory.appending(path: "belfry-test-\(UUID())")
    private(set) var port = 0
    private var process = Process()
    private let usesTLS: Bool

    var url: String { "ws\(usesTLS ? "s" : "")://127.0.0.1:\(port)" }
    var caFile: String { folder.appending(path: "ca.pem").path }

    /// With TLS, its certificate is for 127.0.0.1, from a private authority.
    init(usesTLS: Bool = false) async throws {
        self.usesTLS = usesTLS
        try FileManager.default.createDirectory(at: folder, withIntermediateDirectories: true)
        if usesTLS {
            let create =
                "openssl req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes 2>/dev/null"
            _ = try await launch(
                URL(filePath: "/bin/sh"), "-ec",
                """
                \(create) -subj /CN=Root -keyout ca.key -out ca.pem -addext basicConstraints=critical,CA:TRUE
                \(create) -subj /CN=Leaf -keyout tls.key -out tls.pem -CA ca.pem -CAkey ca.key \
                -addext subjectAltName=IP:127.0.0.1
                echo done
                """)
        }
        try await start()
    }

    deinit {
        if process.isRunning { kill(process.processIdentifier, SIGKILL) }
        try? FileManager.default.removeItem(at: folder)
    }

    /// On the same port.
    func restart(with signal: Int32) async throws {
        kill(process.processIdentifier, signal)
        try await eventually { !process.isRunning }
        try await start()
    }

    func backend(secret: String = "secret") throws -> BackendClient {
        try BackendClient(url: url, appID: "1", key: "key", secret: secret, caFile: usesTLS ? caFile : nil)
    }

    func client(
        url: String? = nil, key: String = "key", authorizer: Authorizer? = .secret("secret", user: Member(id: "ann")),
        _ configure: (inout RealtimeClient.Options) -> Void = { _ in }
    ) throws -> RealtimeClient {
        var options = RealtimeClient.Options()
        (options.initialReconnectDelay, options.maxReconnectDelay) = (.milliseconds(1), .milliseconds(10))
        configure(&options)
        return try RealtimeClient(url: url ?? self.url, key: key, authorizer: authorizer, options: options)
    }

    private func start() async throws {
        let tls = usesTLS ? #""tls_cert": "tls.pem", "tls_key": "tls.key","# : ""
        let app = #"{"id": "1", "key": "key", "secret": "secret", "client_events": true, "history_events": 10000}"#
        try #"{\#(tls) "port": \#(port), "workers": 1, "log_level": "error", "apps": [\#(app)]}"#
            .write(to: folder.appending(path: "belfry.json"), atomically: false, encoding: .utf8)
        let banner = try await launch(Bundle.main.bundleURL.appending(path: "belfry"), "--config", "belfry.json")
        port = try #require(banner.firstMatch(of: /127.0.0.1:(\d+)/).flatMap { Int($0.1) })
    }

    /// Returns the first line that it prints.
    private func launch(_ program: URL, _ arguments: String...) async throws -> String {
        let output = folder.appending(path: "output")
        try Data().write(to: output)
        process = Process()
        (process.executableURL, process.arguments, process.currentDirectoryURL) = (program, arguments, folder)
        process.environment = ProcessInfo.processInfo.environment.filter { !$0.key.hasPrefix("BELFRY_") }
        process.standardOutput = try FileHandle(forWritingTo: output)
        try process.run()
        try await eventually { try String(contentsOf: output, encoding: .utf8).contains("\n") }
        return try String(contentsOf: output, encoding: .utf8)
    }
}

/// Polls for something that is not announced. The suite's time limit turns a hang into a failure.
func eventually(_ condition: () async throws -> Bool) async throws {
    while try await !condition() { try await Task.sleep(for: .milliseconds(5)) }
}

extension Updates {
    /// Reads up to and including the first update that matches.
    @discardableResult
    func read(through isLast: (Update) -> Bool) async throws -> [Update] {
        var updates: [Update] = []
        for try await update in self {
            updates.append(update)
            if isLast(update) { return updates }
        }
        throw BelfryError.cancelled
    }

    func nextEvent() async throws -> ChannelEvent? { try await read { $0.event != nil }.last?.event }
}

extension Update {
    var event: ChannelEvent? { if case .event(let event) = self { event } else { nil } }
    var reconnectCause: BelfryError? { if case .state(.reconnecting(_, let cause)) = self { cause } else { nil } }
}
