import BelfryCore

/// A POST to another server.
package struct OutboundRequest {
    let url: String
    /// Names and values must not hold line endings.
    let headers: [String: String]
    let body: Bytes
    /// For the whole exchange, from resolving the name to the end of the answer.
    let timeout: Duration
    let connections: ConnectionGroup?

    package init(
        url: String, headers: [String: String], body: Bytes, timeout: Duration, over connections: ConnectionGroup? = nil
    ) {
        (self.url, self.headers, self.body, self.timeout, self.connections) = (url, headers, body, timeout, connections)
    }
}

/// How a request ended. Its description is safe to log: nothing in that comes from the URL or the body of the answer.
package enum Outcome: CustomStringConvertible {
    package struct Answer {
        package let status: Int
        /// Only the start of a long one.
        package let body: Bytes
        package let retryAfter: Duration?
    }

    case answered(Answer)
    case failed(reason: String)
    /// The host has no address that the request's `ConnectionGroup` may dial.
    case forbiddenAddress

    package var isSuccess: Bool {
        if case .answered(let answer) = self { (200..<300).contains(answer.status) } else { false }
    }

    package var description: String {
        switch self {
        case .answered(let answer): "status \(answer.status)"
        case .failed(let reason): reason
        case .forbiddenAddress: "the host has no public address"
        }
    }
}

/// Why outgoing requests cannot start.
package struct OutboundError: Error, CustomStringConvertible {
    package let description: String

    package init(_ description: String) { self.description = description }
}
