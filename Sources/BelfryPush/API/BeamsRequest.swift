import BelfryBroker
import BelfryCore
import BelfryHTTP
import BelfryJSON
import BelfryPusherProtocol

/// The part of a request that needs the database. It runs on the courier's thread.
typealias Work = @Sendable (InstanceStore) throws -> HTTPResponse

/// A request to one instance.
struct BeamsRequest {
    let http: HTTPRequest
    let app: App
    let instance: Instance
    /// The decoded segments that have not been matched yet.
    let path: [ByteSlice]

    var noRoute: BeamsError { BeamsError(.notFound, "There is no \(http.method.quoted) at \(http.path.quoted).") }
}

extension HTTPRequest {
    func fields(maxBytes: Int = 16 << 10) throws -> JSONValue {
        guard body.count <= maxBytes else {
            throw BeamsError(.badRequest, "The body has \(body.count) bytes. The limit is \(maxBytes).")
        }
        return try JSONValue(object: body[...], named: "the body")
    }
}
