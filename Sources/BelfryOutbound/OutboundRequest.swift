import BelfryCore

/// A POST to another server.
package struct OutboundRequest {
    let url: String
    /// Names and values must not hold line endings.
    let headers: [String: String]
    let body: Bytes
    /// For the whole exchange, from resolving the name to the end of the answer.
    let timeout: Duration

    package init(url: String, headers: [String: String], body: Bytes, timeout: Duration) {
        (self.url, self.headers, self.body, self.timeout) = (url, headers, body, timeout)
    }
}

/// How a request ended. It is safe to log: nothing in it comes from the URL or the body of the answer.
enum Outcome: CustomStringConvertible {
    case answered(status: Int)
    case failed(reason: String)

    var isSuccess: Bool { if case .answered(200..<300) = self { true } else { false } }

    var description: String {
        switch self {
        case .answered(let status): "status \(status)"
        case .failed(let reason): reason
        }
    }
}

/// Why outgoing requests cannot start.
package struct OutboundError: Error, CustomStringConvertible {
    package let description: String

    package init(_ description: String) { self.description = description }
}
