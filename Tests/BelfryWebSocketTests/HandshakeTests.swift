import BelfryCore
import BelfryHTTP
import BelfryTestSupport
import BelfryWebSocket
import Testing

struct HandshakeTests {
    /// The request of RFC 6455 section 1.2, with one line replaced.
    private func request(line index: Int = 0, _ replacement: String? = nil) throws -> HTTPRequest {
        var lines = [
            "GET /chat HTTP/1.1", "Upgrade: websocket", "Connection: Upgrade",
            "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==", "Sec-WebSocket-Protocol: chat, superchat",
            "Sec-WebSocket-Version: 13", "Host: server.example.com", "\r\n",
        ]
        lines[index] = replacement ?? lines[index]
        var parser = HTTPRequestParser(maxHeaderBytes: 1024, maxBodyBytes: 0)
        var input = lines.joined(separator: "\r\n").slice
        let event = try parser.next(from: &input)
        let request: HTTPRequest? = if case .request(let request) = event { request } else { nil }
        return try #require(request)
    }

    @Test("The RFC's request gets the RFC's response")
    func example() throws {
        let response = try WebSocketHandshake(accepting: request(), subprotocols: ["superchat", "chat"]).response
        let expected = [
            "HTTP/1.1 101 Switching Protocols", "Upgrade: websocket", "Connection: Upgrade",
            "Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=", "Sec-WebSocket-Protocol: chat", "\r\n",
        ]
        #expect(response.serialized()[...].text == expected.joined(separator: "\r\n"))
    }

    @Test("No subprotocol is named when none is shared")
    func noSubprotocol() throws {
        let response = try WebSocketHandshake(accepting: request(), subprotocols: ["other"]).response
        #expect(response.headers.map(\.name) == ["Upgrade", "Connection", "Sec-WebSocket-Accept"])
    }

    @Test("An upgrade is recognized in any case, and among other options")
    func recognition() throws {
        #expect(WebSocketHandshake.isRequested(by: try request(line: 1, "upgrade: WebSocket")))
        #expect(!WebSocketHandshake.isRequested(by: try request(line: 1, "Upgrade: h2c")))
        let handshake = try WebSocketHandshake(accepting: request(line: 2, "Connection: keep-alive, upgrade"))
        #expect(handshake.response.status == .switchingProtocols)
    }

    @Test(
        "A faulty handshake is refused",
        arguments: [
            (0, "POST /chat HTTP/1.1", 400), (0, "GET /chat HTTP/1.0", 400), (2, "Connection: close", 400),
            (3, "Sec-WebSocket-Key: c2hvcnQ=", 400), (3, "No: key", 400), (5, "Sec-WebSocket-Version: 8", 426),
        ])
    func refused(line: Int, replacement: String, status: Int) throws {
        let request = try request(line: line, replacement)
        let error = #expect(throws: HTTPError.self) { try WebSocketHandshake(accepting: request) }
        #expect(error?.status.rawValue == status)
    }

    @Test(
        "The first valid offer of compression is accepted, always without context",
        arguments: [
            ("permessage-deflate", Compression.bothWays, ""),
            ("permessage-deflate; client_max_window_bits; server_no_context_takeover", .bothWays, ""),
            ("permessage-deflate; server_max_window_bits=15", .bothWays, "; server_max_window_bits=15"),
            (#"permessage-deflate;server_max_window_bits="10""#, .fromClientOnly, "; server_max_window_bits=10"),
            ("other, permessage-deflate; server_max_window_bits=7, permessage-deflate", .bothWays, ""),
        ])
    func compression(offer: String, agreed: Compression, extra: String) throws {
        let request = try request(line: 4, "Sec-WebSocket-Extensions: \(offer)")
        let handshake = try WebSocketHandshake(accepting: request, allowsCompression: true)
        let reply = "permessage-deflate; server_no_context_takeover; client_no_context_takeover\(extra)"
        #expect(handshake.compression == agreed)
        #expect(handshake.response.headers.last == .init("Sec-WebSocket-Extensions", reply))
        #expect(try WebSocketHandshake(accepting: request, allowsCompression: false).compression == .off)
    }

    @Test(
        "A faulty offer of compression is declined",
        arguments: [
            "unknown", "server_max_window_bits", "client_max_window_bits=16", "server_no_context_takeover=1",
            "client_max_window_bits; client_max_window_bits",
        ])
    func declined(parameters: String) throws {
        let request = try request(line: 4, "Sec-WebSocket-Extensions: permessage-deflate; \(parameters)")
        let handshake = try WebSocketHandshake(accepting: request, allowsCompression: true)
        #expect(handshake.compression == .off)
        #expect(handshake.response.headers.last?.name == "Sec-WebSocket-Accept")
    }

    @Test(
        "Only the Safari versions that keep context regardless go without compression",
        arguments: [("14.1", Compression.bothWays), ("15.0", .off), ("15.3.1", .off), ("15.4", .bothWays)])
    func safari(version: String, agreed: Compression) throws {
        let lines = "Sec-WebSocket-Extensions: permessage-deflate\r\nUser-Agent: Mozilla/5.0 Version/\(version) Safari"
        let handshake = try WebSocketHandshake(accepting: request(line: 4, lines), allowsCompression: true)
        #expect(handshake.compression == agreed)
    }
}
