import Testing

@testable import BelfryBench

struct ServerURLTests {
    @Test(
        "A URL gives a host, a port and a prefix",
        arguments: [
            ("ws://a.test", "a.test 80 "), ("wss://a.test/", "a.test 443 "), ("ws://[::1]", "::1 80 "),
            ("wss://[::1]:7/x/y/", "::1 7 /x/y"), ("ws://127.0.0.1:6001/x:1", "127.0.0.1 6001 /x:1"),
        ])
    func valid(text: String, expected: String) throws {
        let url = try ServerURL(text)
        #expect("\(url.host) \(url.port) \(url.prefix)" == expected)
    }

    @Test(
        "Anything else is refused",
        arguments: ["a.test", "http://a", "ws://", "ws://a:", "ws://a:65536", "ws://::1", "ws://u@a", "ws://a/b c"])
    func invalid(text: String) { #expect(throws: Failure.self) { try ServerURL(text) } }
}
