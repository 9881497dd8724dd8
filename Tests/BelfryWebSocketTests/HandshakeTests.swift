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
}
