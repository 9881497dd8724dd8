import BelfryBroker
import BelfryConfiguration
import BelfryCore
import BelfryLogging
import BelfrySystem
import BelfryWebhooks

package struct StartupError: Error, CustomStringConvertible {
    package let description: String
}

/// A running Belfry: its listening sockets and its worker threads.
package final class Server {
    package static var tickInterval: Duration { .milliseconds(500) }

    package let addresses: [SocketAddress]
    private let node: Node
    private let webhooks: Webhooks?

    package init(settings: ServerSettings, apps: [AppSettings], log: Logger) throws(StartupError) {
        let certificate = try Self.loadCertificate(settings)
        if certificate?.current.isExpired == true { log.warning("the certificate has expired") }
        let listeners = try Listeners(host: settings.host, port: settings.port)
        addresses = listeners.addresses
        webhooks = try Self.startWebhooks(settings, apps: apps, log: log)
        do {
            node = try Node(
                settings: settings, apps: AppRegistry(apps), certificate: certificate, observer: webhooks, log: log)
            for index in 0..<settings.workers {
                try Worker.start(index: index, node: node, listeners: listeners.sockets)
            }
        } catch {
            throw StartupError(description: "cannot start \(settings.workers) workers: \(error)")
        }
    }

    private static func loadCertificate(_ settings: ServerSettings) throws(StartupError) -> Certificate? {
        guard let path = settings.tlsCertificatePath else {
            guard settings.tlsKeyPath == nil else {
                throw StartupError(description: "tls_key is set, but tls_cert is not")
            }
            return nil
        }
        do { return try Certificate(certificatePath: path, keyPath: settings.tlsKeyPath) } catch {
            throw StartupError(description: error.description)
        }
    }

    private static func startWebhooks(
        _ settings: ServerSettings, apps: [AppSettings], log: Logger
    ) throws(StartupError) -> Webhooks? {
        let options = Webhooks.Options(
            dataDirectory: settings.dataDirectory, caFile: settings.caFile, maxOutboxBytes: settings.maxOutboxBytes,
            timeout: settings.webhookTimeout, retryTime: settings.webhookRetryTime,
            leaveDelay: settings.webhookLeaveDelay, graceTime: settings.webhookGraceTime)
        do { return try Webhooks(apps: apps, options: options, log: log) } catch {
            throw StartupError(description: "\(error)")
        }
    }

    /// Does the chores that no worker may wait for. Call it every `tickInterval`.
    package func tick() {
        node.directory.tick()
        node.certificate?.reload(onlyIfChanged: true, log: node.log)
    }

    package func reload() { node.certificate?.reload(onlyIfChanged: false, log: node.log) }

    /// Stops taking work, delivers what was accepted, and asks every client to reconnect. It does not wait for that.
    package func beginShutdown() {
        webhooks?.beginShutdown()
        node.tellAllWorkers(.stopPublishing)
    }

    package var isDrained: Bool { node.fallbackSessions.count == 0 && node.undrained.count == 0 }

    /// The last step, drained or not. It blocks until what must outlive the process is on disk.
    package func finishShutdown() { webhooks?.stop() }
}
