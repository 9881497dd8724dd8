import BelfryHTTP
import BelfryTestSupport
import Testing

struct URLTests {
    @Test(
        "An origin is in lowercase, and has no default port",
        arguments: [
            ("HTTPS://Push.Example:443/A?b#c", "push.example", "https://push.example"),
            ("http://a:80", "a", "http://a"), ("http://a:443", "a", "http://a:443"), ("https://a:/", "a", "https://a"),
            ("https://[2001:DB8::1]:8443?x", "2001:db8::1", "https://[2001:db8::1]:8443"),
        ])
    func parts(text: String, host: String, origin: String) throws {
        let url = try #require(HTTPURL(text.slice))
        #expect(url.text == text && url.host == host && url.origin == origin)
        #expect(url.isSecure == origin.hasPrefix("https"))
    }

    @Test(
        "An @ marks credentials only before the path",
        arguments: [("u:p@a/b", true), ("@a", true), ("a/@b", false), ("a?@b", false), ("a#@b", false)])
    func credentials(rest: String, hasCredentials: Bool) throws {
        let url = try #require(HTTPURL("https://\(rest)".slice))
        #expect(url.host == "a" && url.hasCredentials == hasCredentials)
    }

    @Test(
        "What parsers might read differently is refused",
        arguments: [
            "", "https", "https:/a", "https:///a", "file://a", "https://a@b@c", #"https://a\b"#, "https://%61",
            "https://é", "https://a/\r\n", "https://a b", "https://a:65536", "https://a:-1", "https://a:1:2",
            "https://[::1", "https://[]", "https://[::1]x", "https://::1",
        ])
    func refused(text: String) { #expect(HTTPURL(text.slice) == nil) }
}
