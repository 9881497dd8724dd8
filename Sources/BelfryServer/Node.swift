import BelfryBroker
import BelfryConfiguration
import BelfryCore
import BelfryEventLoop
import BelfryHTTP
import BelfryLogging
import BelfrySystem
import BelfryTransport
import BelfryWebSocket

/// Everything that the workers of one process share.
final class Node: Sendable {
    /// How other threads reach a worker.
    struct WorkerHandle {
        let waker: Waker
        let commands: Mailbox<Worker.Command>
        let inbox: Inbox
        let openSockets = UsageCount()

        init() throws(SystemError) {
            let waker = try Waker()
            self.waker = waker
            commands = Mailbox(wakeReader: waker.wake)
            inbox = Inbox(wakeWorker: waker.wake)
        }
    }

    let settings: ServerSettings
    let transportSettings: TransportSettings
    let apps: AppRegistry
    let log: Logger
    let certificate: Certificate?
    let proxies: TrustedProxies
    let addresses: AddressLimiter
    let workers: [WorkerHandle]
    let directory: ChannelDirectory
    /// Past this many sockets new clients are turned away, so that descriptors remain for the HTTP API.
    let maxSocketsForClients: Int
    /// These hold no descriptor between requests, so they have a limit of the same size to themselves.
    let fallbackSessions = UsageCount()
    let publishingWorkers = UsageCount()
    /// What a shutdown waits for: each worker until it has told its streams, and then those streams.
    let undrained = UsageCount()

    init(
        settings: ServerSettings, apps: AppRegistry, certificate: Certificate?, observer: (any ActivityObserver)?,
        log: Logger
    ) throws(SystemError) {
        (self.settings, self.apps, self.certificate, self.log) = (settings, apps, certificate, log)
        proxies = TrustedProxies(settings.trustedProxies)
        addresses = AddressLimiter(perSecond: settings.maxAddressRequestsPerSecond, proxies: proxies)
        transportSettings = TransportSettings(
            maxHeaderBytes: settings.maxHeaderBytes, maxBodyBytes: settings.maxBodyBytes,
            maxMessageBytes: settings.maxMessageBytes, requestTimeout: settings.requestTimeout,
            keepAliveTimeout: settings.keepAliveTimeout,
            heartbeat: Heartbeat.Timeouts(activity: settings.activityTimeout, pong: settings.pongTimeout))
        let descriptorLimit = Process.raiseDescriptorLimit()
        maxSocketsForClients = descriptorLimit - min(descriptorLimit / 8, 512) - 16 - 3 * settings.workers
        workers = try (0..<settings.workers).map { _ throws(SystemError) in try WorkerHandle() }
        directory = ChannelDirectory(
            inboxes: workers.map(\.inbox), maxCacheBytes: settings.maxCacheBytes, observer: observer
        ) { .now }
    }

    var hasRoomForClient: Bool {
        max(workers.reduce(0) { $0 + $1.openSockets.count }, fallbackSessions.count) <= maxSocketsForClients
    }

    func tellAllWorkers(_ command: Worker.Command) {
        for worker in workers { worker.commands.post(command) }
    }
}
