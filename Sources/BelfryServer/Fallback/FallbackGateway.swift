import BelfryCore
import BelfryHTTP
import BelfryTransport

/// One request of an HTTP fallback, on its way to the worker that has the session.
struct FallbackRequest: Sendable {
    enum Action: Sendable {
        case receive(HTTPRequest, appKey: ByteSlice, address: IPAddress?)
        case send(HTTPRequest)
        /// The peer left a `receive` before its answer was complete.
        case hangUp
    }

    let session: ByteString
    let action: Action
    let exchange: Exchange
    /// Ended by the worker that has the session.
    let charge: InputCharge?
}

/// Answers a request from any worker. The connection is only ever touched on its own.
final class Exchange: Sendable {
    /// These carry no credentials, so any page may make them. `allowed_origins` is checked when a session opens.
    static let headers: [HTTPResponse.Header] = [
        .init("Access-Control-Allow-Origin", "*"), .init("Cache-Control", "no-store"),
    ]

    let isStreaming: Bool
    private let connection: ThreadBound<HTTPConnection>

    fileprivate init(connection: ThreadBound<HTTPConnection>, isStreaming: Bool) {
        (self.connection, self.isStreaming) = (connection, isStreaming)
    }

    func perform(_ action: @escaping @Sendable (HTTPConnection) -> Void) {
        connection.perform(action)
    }

    func respond(_ response: HTTPResponse) { perform { $0.respond(response.allowingAnyOrigin) } }
}

extension HTTPResponse {
    var allowingAnyOrigin: HTTPResponse {
        var response = self
        response.headers += Exchange.headers
        return response
    }
}

/// Takes in pusher-js's `xhr_streaming` and `xhr_polling` requests, which arrive on any worker.
struct FallbackGateway {
    private static let preflightHeaders: [HTTPResponse.Header] = [
        .init("Access-Control-Allow-Methods", "POST, OPTIONS"), .init("Access-Control-Allow-Headers", "Content-Type"),
    ]

    let context: WorkerContext

    /// The path is `app/KEY/NUMBER/SESSION/OPERATION`. The client makes up the number and the session.
    func handle(_ request: HTTPRequest, path: Path, on connection: HTTPConnection) {
        do {
            guard request.method != "OPTIONS" else {
                return connection.respond(HTTPResponse(.noContent, headers: Self.preflightHeaders).allowingAnyOrigin)
            }
            try request.requirePost()
            try forward(request, path: Array(path), on: connection)
        } catch {
            connection.respond(HTTPResponse(error).allowingAnyOrigin)
        }
    }

    private func forward(_ request: HTTPRequest, path: [ByteSlice], on connection: HTTPConnection) throws(HTTPError) {
        guard path[0] == "app", path[2].count + path[3].count <= 64 else { throw .noRoute(for: request) }
        let session = ByteString(ByteSlice(path[1...3].joined(separator: [UInt8(ascii: "/")])))
        let workers = context.node.workers
        let home = workers[Int(session.hashValue.magnitude % UInt(workers.count))].commands
        let exchange = Exchange(
            connection: context.bind(connection), isStreaming: path[4] == "xhr_streaming")
        let action: FallbackRequest.Action =
            switch path[4] {
            case "xhr", "xhr_streaming":
                .receive(
                    request, appKey: path[1], address: context.policy.addresses.address(of: request, on: connection))
            case "xhr_send": .send(request)
            default: throw .noRoute(for: request)
            }
        let charge = InputCharge(of: request, on: context.node)
        try charge.requireRoom()
        charge.begin()
        if case .receive = action {
            connection.onHangUp = {
                home.post(
                    .fallback(FallbackRequest(session: session, action: .hangUp, exchange: exchange, charge: nil)))
            }
        }
        home.post(.fallback(FallbackRequest(session: session, action: action, exchange: exchange, charge: charge)))
    }
}
