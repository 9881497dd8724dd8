import BelfryAdmin
import BelfryBroker
import BelfryCluster
import BelfryConfiguration
import BelfryCore
import BelfryEventLoop
import BelfryHTTP
import BelfryPush
import BelfrySystem
import BelfryTransport
import BelfryWebSocket

/// The apps and the limits, in the forms that workers use. A reload replaces it as a whole.
final class Policy: Sendable {
    let settings: ServerSettings
    let catalog: AppCatalog
    let apps: AppRegistry
    /// When the first previous secret must stop working.
    let expiryUnixSeconds: Int
    let instances: Instances
    let transport: TransportSettings
    let backlog: BacklogLimits
    let memory: MemoryLimits
    let proxies: TrustedProxies
    let addresses: AddressLimiter
    let registrations: AddressLimiter
    let pathPrefix: ByteSlice
    let prefixSegments: [ByteSlice]

    var clusterRules: Cluster.Rules { Cluster.Rules(apps: apps, memory: memory) }

    /// This reads the key files of the configured apps' push gateways.
    convenience init(settings: ServerSettings, catalog: AppCatalog, replacing earlier: Policy? = nil)
        throws(PushSetupError)
    {
        let instances = try Instances(
            apps: catalog.entries.compactMap(\.settings), loaded: catalog.storedInstances, replacing: earlier?.instances
        )
        self.init(settings: settings, catalog: catalog, instances: instances, replacing: earlier)
    }

    init(settings: ServerSettings, catalog: AppCatalog, instances: Instances, replacing earlier: Policy?) {
        let served = catalog.apps(atUnixSeconds: WallClock.unixSeconds)
        (self.settings, self.catalog, self.instances) = (settings, catalog, instances)
        apps = AppRegistry(served, replacing: earlier?.apps)
        expiryUnixSeconds = served.compactMap(\.previousSecretExpiryUnixSeconds).min() ?? .max
        transport = TransportSettings(
            maxHeaderBytes: settings.maxHeaderBytes, maxBodyBytes: settings.maxBodyBytes,
            maxMessageBytes: settings.maxMessageBytes, requestTimeout: settings.requestTimeout,
            keepAliveTimeout: settings.keepAliveTimeout,
            heartbeat: Heartbeat.Timeouts(activity: settings.activityTimeout, pong: settings.pongTimeout))
        backlog = BacklogLimits(
            perClientBytes: settings.maxBacklogBytes, perWorkerBytes: settings.maxTotalBacklogBytes / settings.workers)
        memory = MemoryLimits(
            cacheBytes: settings.maxCacheBytes, historyBytes: settings.maxHistoryBytes, backlog: backlog)
        proxies = TrustedProxies(settings.trustedProxies)
        addresses = AddressLimiter(
            "max_address_requests_per_second", settings.maxAddressRequestsPerSecond, proxies: proxies)
        registrations = AddressLimiter(
            "max_address_registrations_per_second", settings.maxAddressRegistrationsPerSecond, proxies: proxies)
        pathPrefix = ByteSlice(settings.pathPrefix.utf8)
        prefixSegments = pathPrefix.split(separator: UInt8(ascii: "/"))
    }
}
