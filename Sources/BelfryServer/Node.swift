import BelfryAdmin
import BelfryBroker
import BelfryCluster
import BelfryConfiguration
import BelfryCore
import BelfryEventLoop
import BelfryLogging
import BelfryPush
import BelfrySystem
import BelfryTelemetry
import Synchronization

/// Everything that the workers of one process share.
final class Node: Sendable {
    /// How other threads reach a worker.
    struct WorkerHandle {
        let waker: Waker
        let commands: Mailbox<Worker.Command>
        let inbox: Inbox
        let meter: WorkerMeter
        let openSockets = UsageCount()

        init(index: Int, telemetry: Telemetry) throws(SystemError) {
            meter = WorkerMeter(worker: index, telemetry: telemetry) { .now }
            let waker = try Waker()
            self.waker = waker
            commands = Mailbox(wakeReader: waker.wake)
            inbox = Inbox(wakeWorker: waker.wake)
        }
    }

    let log: Logger
    let telemetry: Telemetry
    let certificate: Certificate?
    let push: Push
    let extraRoutes: ExtraRoutes?
    let workers: [WorkerHandle]
    /// In a cluster, Redis takes its place.
    let directory: ChannelDirectory
    let cluster: Cluster?
    /// Past this many sockets new clients are turned away, so that descriptors remain for the HTTP API.
    let maxSocketsForClients: Int
    /// These hold no descriptor between requests, so they have a limit of the same size to themselves.
    let fallbackSessions = UsageCount()
    /// Those that have not finished the first step of a shutdown.
    let stayingWorkers = UsageCount()
    /// Each worker until the second step, and each trigger that has been accepted but not yet published.
    let publishers = UsageCount()
    /// What a shutdown waits for: each worker until it has told its streams, and then those streams.
    let undrained = UsageCount()

    /// For the admin port. Each worker has its own word of it.
    let isLeaving = Atomic(false)
    /// As of the last tick, since measuring reads files. Only soketi's routes ask.
    let memory = Mutex(MemoryUse.current)

    init(
        policy: Policy, port: Int, certificate: Certificate?, observer: any ActivityObserver, push: Push, log: Logger,
        telemetry: Telemetry, extraRoutes: ExtraRoutes?
    ) throws {
        (self.certificate, self.push, self.log) = (certificate, push, log)
        (self.telemetry, self.extraRoutes) = (telemetry, extraRoutes)
        let descriptorLimit = Process.raiseDescriptorLimit()
        maxSocketsForClients = descriptorLimit - min(descriptorLimit / 8, 512) - 16 - 3 * policy.settings.workers
        workers = try (0..<policy.settings.workers).map { index throws(SystemError) in
            try WorkerHandle(index: index, telemetry: telemetry)
        }
        directory = ChannelDirectory(
            inboxes: workers.map(\.inbox), limits: policy.memory, observer: observer
        ) { .now }
        let inboxes = workers.map(\.inbox)
        cluster = try Cluster.Options(policy.settings, port: port).map {
            try Cluster(options: $0, inboxes: inboxes, observer: observer, log: log)
        }
    }

    var gauges: Gauges {
        var gauges = Gauges()
        gauges.values = [
            .historyBytes: directory.historyBytes, .cacheBytes: directory.cacheBytes, .maxSockets: maxSocketsForClients,
        ]
        for worker in workers {
            gauges.values[.sockets, default: 0] += worker.openSockets.count
            gauges.values[.deliveryLag, default: 0] += worker.inbox.lagBytes
            gauges.values[.blockedReaders, default: 0] += worker.meter.blockedReaders.load(ordering: .relaxed)
            worker.meter.delays.add(to: &gauges.delays)
        }
        return gauges
    }

    var hasRoomForClient: Bool {
        max(workers.reduce(0) { $0 + $1.openSockets.count }, fallbackSessions.count) <= maxSocketsForClients
    }

    func finishPublishing() {
        if publishers.release() == 0 { tellAllWorkers(.closeConnections) }
    }

    func tellAllWorkers(_ command: Worker.Command) {
        for worker in workers { worker.commands.post(command) }
    }
}
