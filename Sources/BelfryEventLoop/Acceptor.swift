import BelfryCore
import BelfrySystem
import Glibc

/// Takes new connections from a listening socket, which several loops may share.
package final class Acceptor: EventSource {
    private static var maxAcceptsPerTurn: Int { 32 }

    private let loop: EventLoop
    private let listener: Socket
    private let onAccept: (Result<Socket, SystemError>) -> Void
    private var slot: Int32 = 0
    /// An `accept` that finds nothing still builds and destroys a socket. So the number tried in one turn follows demand,
    /// and epoll reports any that are left.
    private var expectedCount = 1
    private var turnsWithoutMiss = 0

    @discardableResult
    package init(listener: Socket, on loop: EventLoop, onAccept: @escaping (Result<Socket, SystemError>) -> Void) {
        (self.listener, self.loop, self.onAccept) = (listener, loop, onAccept)
        slot = loop.register(self)
        watch()
    }

    package func stop() {
        loop.poller.remove(listener.descriptor)
        loop.unregister(slot: slot)
    }

    func becameReady(_ readiness: Readiness) {
        for count in 0..<expectedCount {
            do {
                onAccept(.success(try listener.accept()))
            } catch {
                if [EMFILE, ENFILE, ENOBUFS, ENOMEM].contains(error.code) { rest(after: error) }
                (expectedCount, turnsWithoutMiss) = (max(1, count / 2), 0)
                return
            }
        }
        turnsWithoutMiss += 1
        if turnsWithoutMiss.isMultiple(of: 4) { expectedCount = min(2 * expectedCount, Self.maxAcceptsPerTurn) }
    }

    func deadlinePassed() { watch() }

    private func watch() {
        do { try loop.poller.add(listener.descriptor, for: [.readable, .exclusive], slot: slot) } catch {
            rest(after: error)
        }
    }

    /// The listener stays readable while nothing can be accepted, so watching it would spin.
    private func rest(after error: SystemError) {
        loop.poller.remove(listener.descriptor)
        loop.setDeadline(loop.now + .milliseconds(100), slot: slot)
        onAccept(.failure(error))
    }
}
