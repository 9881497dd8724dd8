import BelfryCore

/// Which sites' pages may connect. Only browsers are bound to tell the truth about that, so only they are judged.
package struct OriginPolicy: Sendable {
    private let patterns: [ByteSlice]

    /// Takes lowercase patterns, in which `*` stands for anything. None at all allows every site.
    package init(allowing patterns: [String]) { self.patterns = patterns.map { ByteSlice($0.utf8) } }

    package func check(_ origin: ByteSlice?) throws(Dismissal) {
        guard !patterns.isEmpty, let origin = origin?.map(\.lowercased)[...] else { return }
        // Some native SDKs send the server's own URL, whose scheme no page can have.
        if origin.hasPrefix("ws://") || origin.hasPrefix("wss://") { return }
        let authority = origin.drop { !$0.is("/") }.dropFirst(2)
        let portStart = authority.lastIndex { !$0.isDigit }.flatMap { authority[$0].is(":") ? $0 : nil }
        let forms = [origin, authority, authority[..<(portStart ?? authority.endIndex)]]
        guard patterns.contains(where: { pattern in forms.contains { Self.matches($0, pattern) } }) else {
            throw Dismissal(.unauthorized, "The origin \(origin.quoted) is not in this app's allowed_origins.")
        }
    }

    /// On a mismatch, only the latest star needs to take one more byte.
    private static func matches(_ text: ByteSlice, _ pattern: ByteSlice) -> Bool {
        var rest = (text: text, pattern: pattern)
        var afterStar: (text: ByteSlice, pattern: ByteSlice)?
        while !rest.text.isEmpty {
            if rest.pattern.first?.is("*") == true {
                rest.pattern.removeFirst()
                afterStar = rest
            } else if rest.pattern.first == rest.text.first {
                rest = (rest.text.dropFirst(), rest.pattern.dropFirst())
            } else if let star = afterStar {
                rest = (star.text.dropFirst(), star.pattern)
                afterStar = rest
            } else {
                return false
            }
        }
        return rest.pattern.allSatisfy { $0.is("*") }
    }
}
