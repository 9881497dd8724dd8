import BelfryConfiguration
import BelfryCore
import BelfryEventLoop
import BelfrySystem
import BelfryTLS

/// A pipelined connection to one server. Commands may be sent before it is up.
package final class RedisConnection: StreamHandler {
    /// Set this on a connection that subscribes. It gets every message, confirmation and error that answers no `send`.
    package var onPush: ((Reply) -> Void)?
    /// Called once, after every command that was under way has been told.
    package var onClose: (_ reason: String) -> Void = { _ in }

    private let address: RedisURL.Address
    private let stream: TCPStream
    private let tls: TLSSession?
    private let reader = ReplyReader()
    private var completions = Queue<(Reply) -> Void>()
    private var closeReason: String?
    private var hasHeardServer = false
    private var silentChecks = 0

    fileprivate init(to address: RedisURL.Address, stream: TCPStream, tls: TLSSession?) {
        (self.address, self.stream, self.tls) = (address, stream, tls)
        stream.handler = self
        if let tls { stream.startTLS(tls) }
    }

    package func send(_ command: RedisCommand, completion: @escaping (Reply) -> Void) {
        if let closeReason { return completion(.lost(closeReason)) }
        completions.append(completion)
        stream.write(command.formatted[...])
    }

    /// For a command whose answer goes to `onPush`.
    package func post(_ command: RedisCommand) {
        if closeReason == nil { stream.write(command.formatted[...]) }
    }

    /// Completes once everything that the server had for this connection has been handled, or is lost.
    package func roundTrip(completion: @escaping () -> Void) { send(RedisCommand("PING")) { _ in completion() } }

    /// Call this regularly. Checks are counted, not seconds, so that a pause of this process is not the server's fault.
    package func checkLife(givingUpAfter maxChecks: Int) {
        silentChecks += 1
        if silentChecks > maxChecks { return close(because: "it does not answer") }
        if silentChecks == 2 { roundTrip {} }
    }

    package func close(because reason: String) {
        guard closeReason == nil else { return }
        let reason = "Redis at \(address): \(reason)"
        closeReason = reason
        stream.close()
        while let completion = completions.popFirst() { completion(.lost(reason)) }
        onPush = nil
        exchange(&onClose, with: { _ in })(reason)
    }

    // MARK: StreamHandler

    package func received(_ input: inout ByteSlice) {
        (silentChecks, hasHeardServer) = (0, true)
        reader.feed(input.take(upTo: input.count))
        do {
            while closeReason == nil, let reply = try reader.next() { handle(reply) }
        } catch {
            close(because: "its answer is not in Redis' protocol")
        }
    }

    /// Once a connection has subscribed, only its pings are answered in turn.
    private func handle(_ reply: Reply) {
        let isPong = (reply.text ?? reply[0].text)?.equalsIgnoringCase("pong") == true
        if let onPush, !isPong { onPush(reply) } else { completions.popFirst()?(reply) }
    }

    package func inputEnded() { detached() }

    package func detached() {
        close(
            because: tls?.failure.map { "TLS failed: \($0)" }
                ?? (hasHeardServer ? "the connection was lost" : "cannot connect"))
    }

    package func writabilityChanged() {}
    package func deadlinePassed() {}
    package func shutDown() {}
}

/// Opens connections, on a thread that may wait for DNS.
package final class RedisDialer {
    package struct Failure: Error, CustomStringConvertible {
        package let description: String
    }

    private let loop: EventLoop
    private let tls: TLSContext?
    /// How often each host has failed, so that its other addresses get their turn.
    private var failures: [String: Int] = [:]

    package init(loop: EventLoop, tls: TLSContext?) { (self.loop, self.tls) = (loop, tls) }

    /// A refused login closes the connection. Otherwise `whenLoggedIn` follows.
    package func connect(
        to address: RedisURL.Address, login: RedisURL.Login,
        whenLoggedIn: @escaping (RedisConnection) -> Void = { _ in }
    ) throws(Failure) -> RedisConnection {
        let connection: RedisConnection
        do {
            let candidates = try SocketAddress.resolve(host: address.host, port: address.port)
            guard !candidates.isEmpty else { throw Failure(description: "it has no address") }
            let session = try tls.map { try TLSSession(connectingTo: address.host, context: $0) }
            let socket = try Socket.connecting(to: candidates[failures[address.host, default: 0] % candidates.count])
            connection = RedisConnection(to: address, stream: try TCPStream(socket: socket, on: loop), tls: session)
        } catch {
            failures[address.host, default: 0] += 1
            throw Failure(description: "Redis at \(address): \(error)")
        }
        let greeting =
            login.password.map { RedisCommand("AUTH").adding(login.user ?? ByteSlice("default".utf8), $0) }
            ?? RedisCommand("PING")
        let failureCount = failures[address.host, default: 0]
        connection.send(greeting) { [unowned connection] reply in
            if case .lost = reply { self.failures[address.host] = failureCount + 1 }
            if let failure = reply.failure { connection.close(because: failure) } else { whenLoggedIn(connection) }
        }
        return connection
    }
}
