import BelfryBroker
import BelfryConfiguration
import BelfryCore
import BelfryEventLoop
import BelfryLogging
import BelfryPush
import BelfryPusherProtocol
import BelfrySystem
import BelfryTransport

/// One thread, with its event loop, its connections and its part of the broker.
final class Worker {
    enum Command: Sendable {
        case adopt(Socket)
        case fallback(FallbackRequest)
        case run(@Sendable () -> Void)
        case useHub(@Sendable (Hub) -> Void)
        case reload(Policy, whenApplied: @Sendable () -> Void)

        /// The first step of a shutdown. Triggers are still accepted, while clients are sent away over this much time.
        case leave(spreadOver: Duration?)
        /// The second: refuse triggers and client events. Health checks are answered to the end.
        case stopPublishing
        /// The third, once no worker can publish any more: deliver what is left, and close.
        case closeConnections
    }

    /// How long requests that were accepted from an inherited socket have to finish.
    private static var handOverTime: Duration { .milliseconds(200) }

    private let context: WorkerContext
    private let listeners: Listeners
    private let doorway: Doorway
    private let fallbacks: FallbackSessions
    private var acceptors: [Acceptor] = []
    private var commands: [Command] = []

    private var node: Node { context.node }
    private var loop: EventLoop { context.loop }
    private var hub: Hub { context.hub }

    /// Whatever can fail happens on the calling thread, which then hands the loop over.
    static func start(index: Int, node: Node, policy: Policy, listeners: Listeners) throws(SystemError) {
        nonisolated(unsafe) let loop = try EventLoop(
            waker: node.workers[index].waker, usesIOUring: policy.settings.usesIOUring, drainingStreams: node.undrained)
        for count in [node.stayingWorkers, node.publishers, node.undrained] { count.acquire() }
        _ = try Thread(name: "belfry-\(index)") {
            Worker(context: WorkerContext(index: index, node: node, loop: loop, policy: policy), listeners: listeners)
                .run()
        }
    }

    private init(context: WorkerContext, listeners: Listeners) {
        (self.context, self.listeners) = (context, listeners)
        let entrance = ClientEntrance(context: context)
        doorway = Doorway(context: context, service: Router(context: context, entrance: entrance))
        fallbacks = FallbackSessions(context: context, entrance: entrance)
    }

    private func run() {
        let handle = node.workers[context.index]
        loop.onStreamClosed = { handle.openSockets.release() }
        hub.onDismissal = logDismissal
        hub.allClients = { self.clients }
        hub.onProbeAnswered = { [self] app, ticket in
            if let instance = context.policy.instances.instance(of: app) {
                node.push.cancel(ticket: ticket, in: instance)
            }
        }
        acceptors = listeners.sockets.map { Acceptor(listener: $0, on: loop, onAccept: accepted) }
        loop.run {
            handle.commands.collect(into: &commands)
            commands.forEach(obey)
            commands.removeAll(keepingCapacity: true)
            let hasMoreToDeliver = hub.deliver()
            let hasMoreToSettle = fallbacks.settle()
            return hasMoreToDeliver || hasMoreToSettle ? .now : hub.throttle.hasWaiters ? .inAMillisecond : .whenWoken
        }
    }

    private func obey(_ command: Command) {
        switch command {
        case .adopt(let socket):
            doorway.admit(socket)
        case .fallback(let request):
            fallbacks.handle(request)
        case .run(let action):
            action()
        case .useHub(let action):
            action(hub)
        case .reload(let policy, let whenApplied):
            context.policy = policy
            for client in clients { client.adopt(policy.apps.app(id: client.app.settings.id.slice)) }
            whenApplied()
        case .leave(let time):
            context.isLeaving = true
            sendAway(time == nil ? [] : farewells.shuffled()[...], by: loop.now + (time ?? .zero))
        case .stopPublishing:
            stopAcceptingIfInherited()
            hub.throttle.releaseWaiters(regardlessOfLag: true)
            hub.isShuttingDown = true
            node.finishPublishing()
        case .closeConnections:
            hub.seal()
            for stream in loop.streams { stream.shutDown() }
            for client in fallbacks.clients { client.shutDown() }
            // Their next requests would go to the next process, so there is no use in waiting for them.
            if listeners.areInherited { loop.schedule(after: Self.handOverTime, fallbacks.endAll) }
            node.undrained.release()
        }
    }

    private var clients: [Client] {
        loop.streams.compactMap { ($0.handler as? WebSocketConnection)?.delegate as? Client } + fallbacks.clients
    }

    // MARK: Leaving

    /// One for each client. A WebSocket is told through its stream, which then stays open for a slow reader.
    private var farewells: [() -> Void] {
        loop.streams.filter { $0.handler is WebSocketConnection }.map { $0.shutDown }
            + fallbacks.clients.map { $0.shutDown }
    }

    /// Evenly, so that the clients do not all ask the app's backend for authorization at once.
    private func sendAway(_ farewells: ArraySlice<() -> Void>, by deadline: Instant) {
        let timeLeft = max(deadline - loop.now, .nanoseconds(1))
        let pause = max(timeLeft / max(1, farewells.count), .milliseconds(50))
        let count = Int(min(1, pause / timeLeft) * Double(farewells.count) + 0.5)
        for farewell in farewells.prefix(count) { farewell() }
        guard farewells.count > count else { return handOver() }
        loop.schedule(after: pause) { self.sendAway(farewells.dropFirst(count), by: deadline) }
    }

    /// An inherited socket outlives the process. What arrives on it from now on waits there for the next one.
    private func handOver() {
        guard listeners.areInherited else { return _ = node.stayingWorkers.release() }
        stopAcceptingIfInherited()
        context.isHandingOver = true
        for stream in loop.streams where stream.handler is HTTPConnection { stream.shutDown() }
        loop.schedule(after: Self.handOverTime) { self.node.stayingWorkers.release() }
    }

    private func stopAcceptingIfInherited() {
        while listeners.areInherited, let acceptor = acceptors.popLast() { acceptor.stop() }
    }

    // MARK: New connections

    /// The kernel favours whichever worker is idle, so that one passes the connection to the one with the fewest.
    private func accepted(_ result: Result<Socket, SystemError>) {
        switch result {
        case .success(let socket):
            let workers = node.workers
            var chosen = context.index
            for other in workers.indices where workers[other].openSockets.count < workers[chosen].openSockets.count {
                chosen = other
            }
            workers[chosen].openSockets.acquire()
            if chosen == context.index { doorway.admit(socket) } else { workers[chosen].commands.post(.adopt(socket)) }
        case .failure(let error):
            doorway.warn(error)
        }
    }

    private func logDismissal(of client: Client, _ dismissal: Dismissal) {
        let fields: LogRecord.Fields = [
            "app": client.app.settings.id, "socket_id": client.id, "code": Int(dismissal.code.rawValue),
            "reason": dismissal.message,
        ]
        if dismissal.code == .overCapacity {
            node.log.warning("evicted a client", fields)
        } else {
            node.log.debug("dismissed a client", fields)
        }
    }
}
