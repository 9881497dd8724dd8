import BelfryCore
import BelfryEventLoop
import BelfryHTTP
import BelfryLogging
import BelfrySystem
import BelfryTLS
import BelfryTransport

/// Takes one worker's new sockets through whatever comes before HTTP: a PROXY header, and then TLS.
final class Doorway {
    private let context: WorkerContext
    private let service: any HTTPService
    private var warnings = RateLimiter()

    init(context: WorkerContext, service: any HTTPService) { (self.context, self.service) = (context, service) }

    func admit(_ socket: Socket) {
        let stream: TCPStream
        do { stream = try TCPStream(socket: socket, on: context.loop) } catch { return warn(error) }
        // The listener holds a connection back until it has sent something.
        defer { if stream.handler != nil { stream.read() } }
        var nothing = ByteSlice()
        guard expectsProxyHeader(from: socket) else { return serve(stream, peerAddress: nil, received: &nothing) }
        ProxyPreamble(stream: stream, context: context.transport) { [self] result, rest in
            guard case .success(let source) = result else {
                warn("proxy_protocol is on, but a connection did not begin with a PROXY header")
                return stream.close()
            }
            serve(stream, peerAddress: source, received: &rest)
        }
    }

    /// At most once a second, since whatever goes wrong here goes wrong for many.
    func warn(_ problem: some CustomStringConvertible) {
        if warnings.admit(perSecond: 1, at: context.loop.now) {
            context.node.log.warning("cannot take a connection", ["error": problem])
        }
    }

    private func expectsProxyHeader(from socket: Socket) -> Bool {
        guard context.policy.settings.expectsProxyProtocol else { return false }
        return context.policy.proxies.isEmpty
            || socket.peerAddress.map { context.policy.proxies.contains($0.host) } == true
    }

    private func serve(_ stream: TCPStream, peerAddress: IPAddress?, received: inout ByteSlice) {
        HTTPConnection(stream: stream, context: context.transport, service: service, peerAddress: peerAddress)
        // Another worker may have accepted it just before it stopped.
        if context.isHandingOver { stream.shutDown() }
        guard let certificate = context.node.certificate else { return }
        do {
            stream.startTLS(
                try TLSSession(accepting: certificate.current), received: received.take(upTo: received.count))
        } catch {
            warn(error)
            stream.close()
        }
    }
}
