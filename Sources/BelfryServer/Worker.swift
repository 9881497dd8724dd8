import BelfryBroker
import BelfryConfiguration
import BelfryCore
import BelfryEventLoop
import BelfryLogging
import BelfryPusherProtocol
import BelfrySystem
import BelfryTransport

/// One thread, with its event loop, its connections and its part of the broker.
final class Worker {
    enum Command: Sendable {
        case adopt(Socket)
        case fallback(FallbackRequest)
        case run(@Sendable () -> Void)
        /// The first step of a shutdown: refuse triggers and new clients. Health checks are answered to the end.
        case stopPublishing
        /// The second, once no worker can publish any more: deliver what is left, and close.
        case closeConnections
    }

    private let index: Int
    private let node: Node
    private let loop: EventLoop
    private let hub: Hub
    private let doorway: Doorway
    private let fallbacks: FallbackSessions
    private var commands: [Command] = []

    private var handle: Node.WorkerHandle { node.workers[index] }

    /// Whatever can fail happens on the calling thread, which then hands the loop over.
    static func start(index: Int, node: Node, listeners: [Socket]) throws(SystemError) {
        nonisolated(unsafe) let loop = try EventLoop(
            waker: node.workers[index].waker, usesIOUring: node.settings.usesIOUring, drainingStreams: node.undrained)
        node.publishingWorkers.acquire()
        node.undrained.acquire()
        _ = try Thread(name: "belfry-\(index)") {
            Worker(index: index, node: node, loop: loop).run(listeners: listeners)
        }
    }

    private init(index: Int, node: Node, loop: EventLoop) {
        (self.index, self.node, self.loop) = (index, node, loop)
        let limits = BacklogLimits(
            perClientBytes: node.settings.maxBacklogBytes,
            perWorkerBytes: node.settings.maxTotalBacklogBytes / node.workers.count)
        hub = Hub(
            inbox: node.workers[index].inbox, sequencer: LocalSequencer(directory: node.directory, worker: index),
            throttle: Throttle(inboxes: node.workers.map(\.inbox), limits: limits), limits: limits)
        let entrance = ClientEntrance(node: node, loop: loop, hub: hub)
        doorway = Doorway(node: node, loop: loop, service: Router(entrance: entrance, worker: index))
        fallbacks = FallbackSessions(entrance: entrance)
    }

    private func run(listeners: [Socket]) {
        loop.onStreamClosed = { [openSockets = handle.openSockets] in openSockets.release() }
        hub.onDismissal = logDismissal
        for listener in listeners { Acceptor(listener: listener, on: loop, onAccept: accepted) }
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
        case .stopPublishing:
            hub.throttle.releaseWaiters(regardlessOfLag: true)
            hub.isShuttingDown = true
            if node.publishingWorkers.release() == 0 { node.tellAllWorkers(.closeConnections) }
        case .closeConnections:
            hub.seal()
            for stream in loop.streams { stream.shutDown() }
            fallbacks.shutDown()
            node.undrained.release()
        }
    }

    // MARK: New connections

    /// The kernel favours whichever worker is idle, so that one passes the connection to the one with the fewest.
    private func accepted(_ result: Result<Socket, SystemError>) {
        switch result {
        case .success(let socket):
            var chosen = index
            for other in node.workers.indices
            where node.workers[other].openSockets.count < node.workers[chosen].openSockets.count { chosen = other }
            node.workers[chosen].openSockets.acquire()
            if chosen == index { doorway.admit(socket) } else { node.workers[chosen].commands.post(.adopt(socket)) }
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
