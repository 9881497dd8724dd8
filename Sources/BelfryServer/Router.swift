import BelfryBroker
import BelfryCore
import BelfryHTTP
import BelfryLogging
import BelfryTransport
import BelfryWebSocket

/// Sends each of one worker's requests to the part that answers it.
final class Router: HTTPService {
    private let node: Node
    private let hub: Hub
    private let entrance: ClientEntrance
    private let api: ChannelsAPI

    init(node: Node, hub: Hub) {
        (self.node, self.hub) = (node, hub)
        entrance = ClientEntrance(node: node, hub: hub)
        api = ChannelsAPI(apps: node.apps, hub: hub)
    }

    func handle(_ request: HTTPRequest, on connection: HTTPConnection) throws(HTTPError) {
        do {
            try route(request, path: request.segments[...], on: connection)
        } catch {
            node.log.debug(
                "refused a request",
                ["path": request.path.prefix(256).text, "status": error.status.rawValue, "reason": error])
            throw error
        }
    }

    private func route(_ request: HTTPRequest, path: Path, on connection: HTTPConnection) throws(HTTPError) {
        if WebSocketHandshake.isRequested(by: request) {
            return try entrance.admit(request, path: path, on: connection)
        }
        switch (path.first ?? [], path.count) {
        case ("apps", 3...):
            try api.handle(request, appID: path[path.startIndex + 1], path: path.dropFirst(2), on: connection)
        case ("app", 2):
            throw HTTPError(
                .upgradeRequired, "This address is for WebSockets. A proxy may have dropped the Upgrade header.",
                headers: [.init("Upgrade", "websocket")])
        case ("up", 1):
            try request.requireGet()
            connection.respond(HTTPResponse(.ok, text: "OK"))
        case ("ready", 1):
            try request.requireGet()
            guard !hub.isShuttingDown else { throw .shuttingDown }
            connection.respond(HTTPResponse(.ok, text: "OK"))
        default:
            throw .noRoute(for: request)
        }
    }
}

/// The decoded segments of a path that have not been matched yet.
typealias Path = ArraySlice<ByteSlice>

extension HTTPError {
    static let shuttingDown = HTTPError(
        .serviceUnavailable, "The server is shutting down.", headers: [.init("Retry-After", "1")])

    static func noRoute(for request: HTTPRequest) -> HTTPError {
        HTTPError(.notFound, "There is nothing at \(request.path.quoted).")
    }
}

extension HTTPRequest {
    func requireGet() throws(HTTPError) {
        guard method == "GET" || method == "HEAD" else { throw wrongMethod(allowed: "GET, HEAD") }
    }

    func requirePost() throws(HTTPError) {
        guard method == "POST" else { throw wrongMethod(allowed: "POST") }
    }

    private func wrongMethod(allowed: String) -> HTTPError {
        HTTPError(
            .methodNotAllowed, "\(path.quoted) takes \(allowed), not \(method.quoted).",
            headers: [.init("Allow", allowed)])
    }
}
