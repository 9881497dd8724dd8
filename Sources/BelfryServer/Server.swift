import BelfryBroker
import BelfryConfiguration
import BelfryCore
import BelfryLogging
import BelfrySystem

package struct StartupError: Error, CustomStringConvertible {
    package let description: String
}

/// A running Belfry: its listening sockets and its worker threads.
package final class Server {
    package let addresses: [SocketAddress]
    private let node: Node

    package init(settings: ServerSettings, apps: [AppSettings], log: Logger) throws(StartupError) {
        let listeners = try Listeners(host: settings.host, port: settings.port)
        addresses = listeners.addresses
        do {
            node = try Node(settings: settings, apps: AppRegistry(apps), log: log)
            for index in 0..<settings.workers {
                try Worker.start(index: index, node: node, listeners: listeners.sockets)
            }
        } catch {
            throw StartupError(description: "cannot start \(settings.workers) workers: \(error)")
        }
    }

    /// Stops taking work, delivers what was accepted, and asks every client to reconnect. It does not wait for that.
    package func beginShutdown() { node.tellAllWorkers(.stopPublishing) }

    package var isDrained: Bool { node.undrainedWorkers.count == 0 }
}
