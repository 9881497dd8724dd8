import BelfryCore

package struct HTTPRequest: Sendable {
    package let method: ByteSlice
    /// As it was sent, still percent-encoded.
    package let path: ByteSlice
    /// Everything after the question mark, still percent-encoded.
    package let query: ByteSlice
    package let isHTTP10: Bool
    package let headers: HTTPHeaders
    package internal(set) var body = Bytes()

    /// RFC 9112 section 3.
    init(head: Bytes) throws(HTTPError) {
        var rest = head[...]
        var line = rest.takeLine()
        method = line.take(until: .space)
        var target = line.take(until: .space)
        guard method.isToken, !target.isEmpty, !target.hasControlCharacter, line.hasPrefix("HTTP/") else {
            throw HTTPError(.badRequest, "The request line must be a method, a path and an HTTP version.")
        }
        guard line == "HTTP/1.1" || line == "HTTP/1.0" else {
            throw HTTPError(.versionNotSupported, "Belfry speaks HTTP/1.1 and HTTP/1.0, not \(line.quoted).")
        }
        isHTTP10 = line == "HTTP/1.0"
        path = Self.removingOrigin(from: target.take(until: UInt8(ascii: "?")))
        query = target
        headers = try HTTPHeaders(parsing: rest)
    }

    /// A request that passed through a forward proxy may name its scheme and host.
    private static func removingOrigin(from path: ByteSlice) -> ByteSlice {
        guard path.hasPrefix("http://") || path.hasPrefix("https://") else { return path }
        return path.dropFirst("https://".utf8.count).drop { !$0.is("/") }
    }

    package var persistence: HTTPResponse.Persistence {
        if isHTTP10 { return headers.list("connection", contains: "keep-alive") ? .keepAlive : .close }
        return headers.list("connection", contains: "close") ? .close : .implied
    }

    /// The decoded parts of the path between its slashes.
    package var segments: [ByteSlice] {
        var segments: [ByteSlice] = []
        segments.reserveCapacity(6)
        var rest = path
        while !rest.isEmpty {
            let segment = rest.take(until: UInt8(ascii: "/"))
            if !segment.isEmpty { segments.append(segment.percentDecoded) }
        }
        return segments
    }
}
