import BelfryCore
import BelfryJSON
import Foundation
import Testing

/// Foundation's parser shares no code with ours, so the two are unlikely to be wrong in the same way.
struct FoundationComparisonTests {
    @Test("Random documents have the values that Foundation finds", arguments: 1...4 as ClosedRange<UInt64>)
    func sameValues(seed: UInt64) throws {
        var documents = RandomDocuments(seed: seed)
        for _ in 0..<500 {
            let text = Bytes(documents.value().utf8)
            #expect(try Tree(JSONValue(parsing: text[...])) == Tree(foundation: text), "\(text[...].text)")
        }
    }

    /// Only this direction holds: Foundation also accepts some texts that are not JSON, such as trailing commas.
    @Test("A damaged document is accepted only if Foundation accepts it too", arguments: 1...4 as ClosedRange<UInt64>)
    func damaged(seed: UInt64) throws {
        var documents = RandomDocuments(seed: seed)
        var accepted = 0
        for _ in 0..<2000 {
            let text = documents.damaged()
            guard let value = try? JSONValue(parsing: text[...]), case let ours = Tree(value), ours.suitsFoundation
            else { continue }
            accepted += 1
            #expect(ours == (try? Tree(foundation: text)), "\(text[...].text)")
        }
        #expect((100..<1900).contains(accepted))
    }

    @Test("Foundation reads back every character that the writer writes")
    func writer() throws {
        let text = String(String.UnicodeScalarView((0..<0x300).compactMap { Unicode.Scalar(UInt32($0)) })) + "🚕"
        let written = JSONWriter.object { $0.add("text", text) }
        #expect(try Tree(foundation: written) == .object(["text": .string(Bytes(text.utf8))]))
    }
}

private enum Tree: Equatable, Decodable {
    case null
    case boolean(Bool)
    case number(Double)
    case string(Bytes)
    case array([Tree])
    case object([String: Tree])
    /// Valid JSON on which parsers may differ (RFC 8259 sections 4, 6 and 8.2).
    case unspecified

    init(_ value: JSONValue) {
        switch value.kind {
        case .null: self = .null
        case .boolean: self = .boolean(value.boolean == true)
        case .number:
            let number = Double(value.raw.text) ?? .nan
            // Foundation takes a zero with an exponent, such as 0e2, for an underflow.
            let isZero = !value.raw.contains { $0.isDigit && !$0.is("0") }
            self = number.isNormal || isZero ? .number(number) : .unspecified
        case .string:
            let decoded = value.string?.decoded ?? []
            #expect(decoded.count == value.string?.decodedByteCount)
            self = decoded.text.unicodeScalars.contains("\u{fffd}") ? .unspecified : .string(Bytes(decoded))
        case .array: self = .array(value.elements.map { Tree($0) })
        case .object:
            let members = value.members.map { ($0.key.string?.decoded.text ?? "", Tree($0.value)) }
            self = .object(Dictionary(members) { _, _ in .unspecified })
        }
    }

    init(foundation text: Bytes) throws { self = try JSONDecoder().decode(Tree.self, from: Data(text)) }

    init(from decoder: any Decoder) throws {
        let value = try decoder.singleValueContainer()
        if value.decodeNil() {
            self = .null
        } else if let boolean = try? value.decode(Bool.self) {
            self = .boolean(boolean)
        } else if let number = try? value.decode(Double.self) {
            self = .number(number)
        } else if let string = try? value.decode(String.self) {
            self = .string(Bytes(string.utf8))
        } else if let array = try? value.decode([Tree].self) {
            self = .array(array)
        } else {
            self = .object(try value.decode([String: Tree].self))
        }
    }

    var suitsFoundation: Bool {
        switch self {
        case .array(let elements): elements.allSatisfy(\.suitsFoundation)
        case .object(let members): members.values.allSatisfy(\.suitsFoundation)
        default: self != .unspecified
        }
    }
}

private struct RandomDocuments {
    private var state: UInt64

    init(seed: UInt64) { state = seed }

    mutating func value(depth: Int = 0) -> String {
        let text: String
        switch below(depth < 4 ? 6 : 4) {
        case 0: text = pick(["null", "true", "false", "0", "-0.0", "0.5"])
        case 1:
            text = [["", "-"], ["1", "7", "120"], ["", ".0", ".25"], ["", "e2", "E-3", "e+01"]].map { pick($0) }
                .joined()
        case 2, 3:
            let pieces = ["a", "long enough", "é", "€", "🚕", "/", #"\""#, #"\\"#, #"\n"#, #"\u00E9"#, #"\ud83d\ude95"#]
            text = "\"\((0..<below(8)).map { _ in pick(pieces) }.joined())\""
        case 4: text = "[\((0..<below(5)).map { _ in value(depth: depth + 1) }.joined(separator: ","))]"
        default: text = "{\((0..<below(5)).map { "\"k\($0)\":\(value(depth: depth + 1))" }.joined(separator: ","))}"
        }
        return pick(["", "", " ", "\r\n"]) + text + pick(["", "", "\t"])
    }

    /// A document with one byte removed, added or replaced.
    mutating func damaged() -> Bytes {
        var text = Bytes(value().utf8)
        let index = below(text.count)
        let byte = pick(Bytes(#"{}[]",:\/.-+eu019 "#.utf8) + [0x01, 0x80, 0xc3, 0xff])
        text.replaceSubrange(index..<index + below(2), with: pick([[], [byte], [byte]]))
        return text
    }

    private mutating func pick<Choice>(_ choices: [Choice]) -> Choice { choices[below(choices.count)] }

    /// A linear congruential generator, so that a seed means the same documents with every version of Swift.
    private mutating func below(_ limit: Int) -> Int {
        state = state &* 6_364_136_223_846_793_005 &+ 1_442_695_040_888_963_407
        return Int(state >> 33) % limit
    }
}
