import BelfryCore

/// A URL that a client dials. `ws` and `http` mean the same, and so do `wss` and `https`.
package struct ServerURL: Equatable, Sendable {
    package let usesTLS: Bool
    /// The host and port as they were written, for the Host header.
    package let authority: String
    /// Without the brackets of an IPv6 address.
    package let host: String
    package let port: Int
    /// The path and query as they were written, or a slash.
    package let target: String

    /// The path as something to put before others: empty, or without a final slash.
    package var prefix: String { target.split(separator: "/").map { "/\($0)" }.joined() }

    package init?(_ text: String, allowsQuery: Bool = false) {
        usesTLS = ["wss://", "https://"].contains(where: text.hasPrefix)
        guard usesTLS || ["ws://", "http://"].contains(where: text.hasPrefix),
            text.utf8.allSatisfy({ (0x21..<0x7f).contains($0) && !$0.is("#") && (allowsQuery || !$0.is("?")) })
        else { return nil }
        let rest = text.drop { $0 != "/" }.dropFirst(2)
        authority = String(rest.prefix { $0 != "/" && $0 != "?" })
        let tail = rest.dropFirst(authority.count)
        target = (tail.hasPrefix("/") ? "" : "/") + tail

        let colon = authority.hasSuffix("]") ? nil : authority.lastIndex(of: ":")
        let name = authority[..<(colon ?? authority.endIndex)]
        let isBracketed = name.hasPrefix("[") && name.hasSuffix("]")
        host = String(isBracketed ? name.dropFirst().dropLast() : name)
        let portText = colon == nil ? (usesTLS ? "443" : "80") : authority.dropFirst(name.count + 1)
        guard !host.isEmpty, !host.contains("@"), host.contains(":") == isBracketed, let port = Int(portText),
            (1...65535).contains(port)
        else { return nil }
        self.port = port
    }
}
