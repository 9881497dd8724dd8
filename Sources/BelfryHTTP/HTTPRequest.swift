import BelfryCore

package struct HTTPRequest: Sendable {
    private let methodRange: Range<Int>
    private let pathRange: Range<Int>
    private let queryRange: Range<Int>
    package let isHTTP10: Bool
    package let headers: HTTPHeaders
    package internal(set) var body = Bytes()

    /// RFC 9112 section 3.
    init(head: Bytes) throws(HTTPError) {
        let text = head.span
        var rest = text.indices
        var line = text.takeLine(from: &rest)
        methodRange = text.take(until: .space, from: &line)
        var target = text.take(until: .space, from: &line)
        let version = text.extracting(line)
        guard text.extracting(methodRange).isToken, !target.isEmpty, !text.extracting(target).hasControlCharacter,
            version.hasPrefix("HTTP/")
        else { throw HTTPError(.badRequest, "The request line must be a method, a path and an HTTP version.") }
        isHTTP10 = version.equals("HTTP/1.0")
        guard isHTTP10 || version.equals("HTTP/1.1") else {
            throw HTTPError(.versionNotSupported, "Belfry speaks HTTP/1.1 and HTTP/1.0, not \(head[line].quoted).")
        }
        pathRange = Self.removingOrigin(from: text.take(until: UInt8(ascii: "?"), from: &target), in: text)
        queryRange = target
        headers = try HTTPHeaders(parsing: rest, of: head)
    }

    /// A request that passed through a forward proxy may name its scheme and host.
    private static func removingOrigin(from path: Range<Int>, in text: Span<UInt8>) -> Range<Int> {
        guard text.extracting(path).hasPrefix("http://") || text.extracting(path).hasPrefix("https://") else {
            return path
        }
        return path.dropFirst("https://".utf8.count).drop { !text[$0].is("/") }
    }

    package var method: ByteSlice { headers.head[methodRange] }
    /// As it was sent, still percent-encoded.
    package var path: ByteSlice { headers.head[pathRange] }
    /// Everything after the question mark, still percent-encoded.
    package var query: ByteSlice { headers.head[queryRange] }

    package var persistence: HTTPResponse.Persistence {
        if isHTTP10 { return headers.list("connection", contains: "keep-alive") ? .keepAlive : .close }
        return headers.list("connection", contains: "close") ? .close : .implied
    }

    /// The decoded parts of the path between its slashes.
    package var segments: [ByteSlice] {
        var segments: [ByteSlice] = []
        segments.reserveCapacity(6)
        let text = headers.head.span
        var rest = pathRange
        while !rest.isEmpty {
            let segment = text.take(until: UInt8(ascii: "/"), from: &rest)
            if !segment.isEmpty { segments.append(headers.head[segment]) }
        }
        return text.find(UInt8(ascii: "%"), in: pathRange) == nil ? segments : segments.map(\.percentDecoded)
    }
}
