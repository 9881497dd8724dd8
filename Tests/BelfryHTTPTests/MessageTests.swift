import BelfryCore
import BelfryHTTP
import BelfryTestSupport
import Testing

struct MessageTests {
    private func request(_ head: String) throws -> HTTPRequest {
        var parser = HTTPRequestParser(maxHeaderBytes: 1024, maxBodyBytes: 0)
        var input = (head + "\r\n\r\n").slice
        let event = try parser.next(from: &input)
        let request: HTTPRequest? = if case .request(let request) = event { request } else { nil }
        return try #require(request)
    }

    @Test("A header is found in any case, and its list spans lines")
    func headers() throws {
        let headers = try request("GET / HTTP/1.1\r\nACCEPT: a , b\r\nEmpty:\r\naccept: C").headers
        #expect(headers["accept"]?.text == "a , b" && headers["empty"]?.text == "" && headers["host"] == nil)
        #expect(headers.list("accept").map(\.text) == ["a", "b", "C"])
        #expect(headers.list("accept", contains: "c"))
    }

    @Test(
        "HTTP/1.1 keeps a connection and HTTP/1.0 closes it, unless told otherwise",
        arguments: [
            ("1.1", HTTPResponse.Persistence.implied), ("1.1\r\nConnection: TE, Close", .close), ("1.0", .close),
            ("1.0\r\nConnection: Keep-Alive", .keepAlive),
        ])
    func persistence(ending: String, expected: HTTPResponse.Persistence) throws {
        #expect(try request("GET / HTTP/" + ending).persistence == expected)
    }

    @Test("An escaped slash does not separate segments")
    func segments() throws { #expect(try request("GET //a%2Fb/c+d/ HTTP/1.1").segments.map(\.text) == ["a/b", "c+d"]) }

    @Test(
        "A query splits at ampersands and the first equals sign, and is decoded once",
        arguments: [
            ("", [nil, nil, nil]), ("a=b=c;d,e&&b", ["b=c;d,e", "", nil]),
            ("%61=%2c+%2B%26%2541", [", +&%41", nil, nil]),
            ("a=%&B=%4&c=%zz", ["%", "%4", "%zz"]),
        ])
    func query(text: String, expected: [String?]) {
        let query = HTTPQuery(text.slice)
        #expect([query["a"], query["b"], query["c"]].map { $0?.text } == expected)
    }

    @Test("A response states its length, even when its body is omitted")
    func response() {
        let response = HTTPResponse(json: "{}".bytes)
        let head = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 2\r\n"
        #expect(response.serialized()[...].text == head + "\r\n{}")
        #expect(response.serialized(persistence: .keepAlive)[...].text == head + "Connection: keep-alive\r\n\r\n{}")
        #expect(
            response.serialized(persistence: .close, extent: .headOnly)[...].text == head + "Connection: close\r\n\r\n"
        )
    }

    @Test("An interim response has no length")
    func interim() { #expect(HTTPResponse(.continue).serialized()[...].text == "HTTP/1.1 100 Continue\r\n\r\n") }

    @Test("An error is plain text that no browser may take for a page")
    func error() {
        let response = HTTPResponse(HTTPError(.methodNotAllowed, "<b>", headers: [.init("Allow", "GET")]))
        #expect(response.status == .methodNotAllowed && response.body[...].text == "<b>\n")
        #expect(response.contentType?.description == "text/plain; charset=utf-8")
        #expect(response.headers == [.init("Allow", "GET"), .init("X-Content-Type-Options", "nosniff")])
    }
}
