import BelfryBroker
import BelfryCluster
import BelfryCore
import BelfryEventLoop
import BelfryHTTP
import BelfryLogging
import BelfryPusherProtocol
import BelfrySystem
import BelfryTransport
import BelfryWebSocket

/// Turns a request to connect into a client of an app, on any transport.
final class ClientEntrance {
    private let context: WorkerContext
    private var generator = BufferedRandomGenerator()

    init(context: WorkerContext) { self.context = context }

    /// A client is turned away only after the upgrade, since nothing but a close code stops an SDK from retrying.
    func admitWebSocket(_ request: HTTPRequest, path: Path, on connection: HTTPConnection) throws(HTTPError) {
        let handshake = try WebSocketHandshake(
            accepting: request, subprotocols: ProtocolVersion.subprotocols,
            allowsCompression: context.policy.settings.compresses)
        let webSocket = connection.upgrade(with: handshake)
        let isAppPath = path.count == 2 && path.first.map { $0 == "app" } == true
        webSocket.delegate = admit(request, key: isAppPath ? path.last : nil, transport: webSocket)
        if webSocket.delegate != nil, context.lobby.remove(connection.stream) {
            context.node.webSocketClients.acquire()
        }
    }

    /// Greets the client, or else tells it why not and closes the transport.
    func admit(_ request: HTTPRequest, key: ByteSlice?, transport: any ClientTransport) -> Client? {
        do {
            let client = try makeClient(request, key: key, transport: transport)
            client.start()
            if client.app.settings.requiresAuthorizedConnections || client.app.settings.requiresSignIn {
                context.loop.schedule(after: client.app.settings.authorizationTimeout, client.dismissUnlessAuthorized)
            }
            return client
        } catch {
            context.node.log.debug("refused a client", ["code": Int(error.code.rawValue), "reason": error.message])
            context.node.telemetry.refused(
                "connection", app: key.flatMap(context.policy.apps.app(key:))?.settings.id,
                "\(error.code.rawValue): \(error.message)")
            context.hub.turnAway(transport, error)
            return nil
        }
    }

    private func makeClient(_ request: HTTPRequest, key: ByteSlice?, transport: any ClientTransport) throws(Dismissal)
        -> Client
    {
        guard let key else { throw Dismissal(.pathNotFound, "Connect to /app/KEY, not \(request.path.quoted).") }
        guard let app = context.policy.apps.app(key: key) else {
            throw Dismissal(.unknownApp, "No app has the key \(key.quoted).")
        }
        try ProtocolVersion.check(in: HTTPQuery(request.query))
        try app.origins.check(request.headers["origin"])
        // Not 4200, or the client would be back at once, again and again.
        guard !context.isLeaving else { throw Dismissal(.overCapacity, "The server is shutting down.") }
        guard context.node.cluster?.problem == nil else {
            throw Dismissal(.overCapacity, "This node is out of touch with its cluster.")
        }
        guard context.node.hasRoomForClient else {
            throw Dismissal(.overCapacity, "The server has all the clients that its descriptor limit allows.")
        }
        return try Client(id: SocketID(randomBits: generator.next()), app: app, hub: context.hub, transport: transport)
    }
}
