import BelfryCore

struct ServerURL: Equatable {
    let usesTLS: Bool
    /// The host and port as they were written, for the Host header.
    let authority: String
    /// Without the brackets of an IPv6 address.
    let host: String
    let port: Int
    /// Empty, or a path without a final slash.
    let prefix: String

    init(_ text: String) throws(Failure) {
        let failure = Failure("--url must look like ws://HOST[:PORT][/PREFIX] or wss://HOST[:PORT][/PREFIX]")
        usesTLS = text.hasPrefix("wss://")
        guard usesTLS || text.hasPrefix("ws://"), text.utf8.allSatisfy({ $0 > .space }),
            !text.contains(where: "?#@".contains)
        else { throw failure }
        let rest = text.drop { $0 != "/" }.dropFirst(2)
        authority = String(rest.prefix { $0 != "/" })
        prefix = rest.dropFirst(authority.count).split(separator: "/").map { "/\($0)" }.joined()

        let colon = authority.hasSuffix("]") ? nil : authority.lastIndex(of: ":")
        let name = authority[..<(colon ?? authority.endIndex)]
        let isBracketed = name.hasPrefix("[") && name.hasSuffix("]")
        host = String(isBracketed ? name.dropFirst().dropLast() : name)
        let portText = colon == nil ? (usesTLS ? "443" : "80") : authority.dropFirst(name.count + 1)
        guard !host.isEmpty, host.contains(":") == isBracketed, let port = Int(portText), (1...65535).contains(port)
        else { throw failure }
        self.port = port
    }
}
