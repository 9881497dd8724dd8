import BelfryCore

/// A view of one value in a validated text. Nothing is decoded until it is asked for.
package struct JSONValue: Sendable {
    package enum Kind: UInt8, Sendable { case null, boolean, number, string, array, object }

    package enum Dialect: Sendable {
        case strict
        /// Allows comments and trailing commas.
        case handWritten
    }

    package static var maxDepth: Int { 64 }

    private final class Document: Sendable {
        let text: ByteSlice
        let tokens: [JSONToken]

        init(text: ByteSlice, tokens: [JSONToken]) { (self.text, self.tokens) = (text, tokens) }
    }

    private let document: Document
    private let index: Int

    private init(document: Document, index: Int) { (self.document, self.index) = (document, index) }

    package init(parsing text: ByteSlice, dialect: Dialect = .strict) throws(JSONError) {
        self.init(document: Document(text: text, tokens: try JSONScanner.scan(text.span, dialect: dialect)), index: 0)
    }

    private var token: JSONToken { document.tokens[index] }

    /// The index of the first token after this value and its contents.
    private var endIndex: Int { index + 1 + (kind == .array || kind == .object ? Int(token.size) : 0) }

    package var kind: Kind { token.kind }

    /// Counted in bytes from the start of the text.
    package var offset: Int { Int(token.start) }

    /// The value exactly as it was written.
    package var raw: ByteSlice {
        let base = document.text.startIndex
        return document.text[base + Int(token.start)..<base + Int(token.end)]
    }

    package var string: JSONString? {
        guard kind == .string else { return nil }
        let base = document.text.startIndex
        let escaped = document.text[base + Int(token.start) + 1..<base + Int(token.end) - 1]
        return JSONString(escaped: escaped, decodedByteCount: Int(token.size))
    }

    package var boolean: Bool? { kind == .boolean ? raw == "true" : nil }

    package var integer: Int? { kind == .number ? Int(raw.text) : nil }

    /// An array's elements. Any other value has none.
    package var elements: some Sequence<JSONValue> { Contents(of: self, if: .array) }

    /// An object's members, in order. Any other value has none.
    package var members: some Sequence<(key: JSONValue, value: JSONValue)> {
        sequence(state: Contents(of: self, if: .object)) { contents in
            guard let key = contents.next(), let value = contents.next() else { return nil }
            return (key, value)
        }
    }

    /// A member's value, unless it is absent or null. Of repeated keys the last counts, as in JavaScript.
    package subscript(name: StaticString) -> JSONValue? {
        var contents = Contents(of: self, if: .object)
        var found: JSONValue?
        while let key = contents.next(), let value = contents.next() {
            if key.token.size == name.utf8CodeUnitCount, let key = key.string, key.decoded == name { found = value }
        }
        return found?.kind == .null ? nil : found
    }

    private struct Contents: Sequence, IteratorProtocol {
        let document: Document
        var position: Int
        let end: Int

        init(of container: JSONValue, if kind: Kind) {
            document = container.document
            position = container.index + 1
            end = container.kind == kind ? container.endIndex : position
        }

        mutating func next() -> JSONValue? {
            guard position < end else { return nil }
            let value = JSONValue(document: document, index: position)
            position = value.endIndex
            return value
        }
    }
}
