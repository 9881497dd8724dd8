import BelfryBroker
import BelfryConfiguration
import BelfryCore
import BelfryEventLoop
import BelfryHTTP
import BelfryLogging
import BelfryPusherProtocol
import BelfryTransport
import BelfryWebSocket

/// Turns an upgrade request into a client of an app.
struct ClientEntrance {
    let node: Node
    let hub: Hub

    /// A client is turned away only after the upgrade, since nothing but a close code stops an SDK from retrying.
    func admit(_ request: HTTPRequest, path: Path, on connection: HTTPConnection) throws(HTTPError) {
        let handshake = try WebSocketHandshake(accepting: request, subprotocols: ProtocolVersion.subprotocols)
        let webSocket = connection.upgrade(with: handshake)
        do {
            let client = try makeClient(request, path: path, transport: webSocket)
            webSocket.delegate = client
            client.greet(activityTimeout: node.settings.activityTimeout)
        } catch {
            node.log.debug("refused a client", ["code": Int(error.code.rawValue), "reason": error.message])
            webSocket.send(.text(ServerMessage.error(error.message, code: error.code)))
            webSocket.close(code: error.code.rawValue, reason: error.message)
        }
    }

    private func makeClient(_ request: HTTPRequest, path: Path, transport: any ClientTransport) throws(Dismissal)
        -> Client
    {
        guard path.count == 2, let first = path.first, first == "app", let key = path.last else {
            throw Dismissal(.pathNotFound, "Connect to /app/KEY, not \(request.path.quoted).")
        }
        guard let app = node.apps.app(key: key) else {
            throw Dismissal(.unknownApp, "No app has the key \(key.quoted).")
        }
        try ProtocolVersion.check(in: HTTPQuery(request.query))
        // Not 4200, or the client would be back at once, again and again.
        guard !hub.isShuttingDown else { throw Dismissal(.overCapacity, "The server is shutting down.") }
        guard node.hasRoomForClient else {
            throw Dismissal(.overCapacity, "The server is at its limit of open descriptors.")
        }
        var generator = SystemRandomNumberGenerator()
        return try Client(id: SocketID(using: &generator), app: app, hub: hub, transport: transport)
    }
}
