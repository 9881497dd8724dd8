import BelfryCore

/// An http or https URL in a form so plain that every parser finds the same host in it.
package struct HTTPURL: Equatable, Sendable {
    package let text: String
    package let isSecure: Bool
    package let hasCredentials: Bool
    /// In lowercase, and without the brackets of an IPv6 address.
    package let host: String
    /// The scheme, the host and any port that is not the default (RFC 6454 section 6.2).
    package let origin: String

    package init?(_ url: ByteSlice) {
        var rest = url
        let scheme = rest.take(until: UInt8(ascii: ":"))
        isSecure = scheme.equalsIgnoringCase("https")
        guard isSecure || scheme.equalsIgnoringCase("http"), rest.hasPrefix("//"),
            url.allSatisfy({ $0 > 0x20 && $0 < 0x7f })
        else { return nil }
        let authority = rest.dropFirst(2).prefix { !"/?#".utf8.contains($0) }
        let parts = authority.split(separator: UInt8(ascii: "@"), omittingEmptySubsequences: false)
        guard parts.count <= 2, let (name, port) = parts.last.flatMap(Self.hostAndPort) else { return nil }
        (text, hasCredentials, host) = (url.text, parts.count == 2, name.text.lowercased())
        let suffix = port.flatMap { $0 == (scheme.count == 5 ? 443 : 80) ? nil : ":\($0)" } ?? ""
        origin = "\(scheme.text.lowercased())://\(host.contains(":") ? "[\(host)]" : host)\(suffix)"
    }

    private static func hostAndPort(_ text: ByteSlice) -> (ByteSlice, UInt16?)? {
        var rest = text
        let isIPv6 = text.hasPrefix("[")
        let host = isIPv6 ? rest.take(until: UInt8(ascii: "]")).dropFirst() : rest.prefix { !$0.is(":") }
        if !isIPv6 { rest = rest.dropFirst(host.count) }
        let marks = (isIPv6 ? ":.%" : "-._").utf8
        guard !host.isEmpty, host.allSatisfy({ $0.isAlphanumeric || marks.contains($0) }),
            !isIPv6 || host.endIndex < text.endIndex
        else { return nil }
        if rest.isEmpty || rest == ":" { return (host, nil) }
        guard rest.hasPrefix(":"), let port = rest.dropFirst().decimalValue.flatMap(UInt16.init(exactly:)) else {
            return nil
        }
        return (host, port)
    }
}
