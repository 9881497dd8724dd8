import BelfryPusherProtocol
import BelfryTestSupport
import Testing

struct OriginPolicyTests {
    private func allows(_ origin: String?, _ patterns: String...) -> Bool {
        refusalText { try OriginPolicy(allowing: patterns).check(origin?.slice) } == nil
    }

    @Test(
        "A pattern matches a whole origin, or its host with or without the port",
        arguments: [
            ("example.com", "HTTP://Example.com:8080", "https://example.com.other.test"),
            ("example.com", "https://example.com", "https://myexample.com"),
            ("*.example.com", "https://a.example.b.example.com", "https://example.com"),
            ("https://example.com", "https://example.com", "http://example.com"),
            ("https://example.com:8443", "https://example.com:8443", "https://example.com"),
            ("localhost:*", "http://localhost:3000", "http://localhost.test:3000"),
            ("[::1]", "http://[::1]:3000", "http://[::2]"), ("example.com", "app://example.com", "null"),
        ])
    func patterns(pattern: String, allowed: String, refused: String) {
        #expect(allows(allowed, "unrelated.test", pattern))
        #expect(!allows(refused, "unrelated.test", pattern))
    }

    @Test("Only browsers are judged, and only when there is a list")
    func exemptions() {
        #expect(allows(nil, "example.com"))
        #expect(allows("wss://belfry.test", "example.com"))
        #expect(allows("https://other.test"))
        #expect(!allows("", "example.com"))
    }
}
