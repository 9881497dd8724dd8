import BelfryCore
import BelfryTestSupport
import BelfryWebSocket
import Testing

struct FramingTests {
    private struct Outcome: Equatable {
        var messages: [WebSocketMessage] = []
        var closeCode: UInt16?
    }

    private let hello = "Hello".bytes

    private func hex(_ digits: String) throws -> Bytes { try #require(Bytes(hex: digits.filter { $0 != " " }.slice)) }

    private func feed(_ pieces: [ByteSlice], masked: Bool = false, maxBytes: Int = 65536) -> Outcome {
        var decoder = WebSocketDecoder()
        var outcome = Outcome()
        let rules = WebSocketDecoder.Rules(expectsMasks: masked, maxMessageBytes: maxBytes)
        do {
            for var piece in pieces {
                while let message = try decoder.next(from: &piece, rules: rules) { outcome.messages.append(message) }
            }
        } catch {
            outcome.closeCode = error.closeCode
        }
        return outcome
    }

    private func decode(_ input: Bytes, masked: Bool = false, maxBytes: Int = 65536) -> [Outcome] {
        outcomesAtEverySplit(of: input) { feed($0, masked: masked, maxBytes: maxBytes) }
    }

    @Test("The examples of RFC 6455 section 5.7 are read and written")
    func examples() throws {
        let examples: [(String, WebSocketMessage, UInt32?)] = [
            ("8105 48656c6c6f", .text(hello), nil), ("8185 37fa213d 7f9f4d5158", .text(hello), 0x3d21_fa37),
            ("8905 48656c6c6f", .ping(hello), nil), ("8a85 37fa213d 7f9f4d5158", .pong(hello), 0x3d21_fa37),
        ]
        for (digits, message, mask) in examples {
            #expect(decode(try hex(digits), masked: mask != nil) == [Outcome(messages: [message])])
            #expect(try message.frame(mask: mask) == hex(digits))
        }
        #expect(decode(try hex("0103 48656c 8002 6c6f")) == [Outcome(messages: [.text(hello)])])
    }

    @Test(
        "A length takes its shortest form",
        arguments: [
            (0, "8200"), (125, "827d"), (126, "827e 007e"), (256, "827e 0100"), (65535, "827e ffff"),
            (65536, "827f 0000000000010000"),
        ])
    func lengths(count: Int, header: String) throws {
        let payload = Bytes(repeating: 0xff, count: count)
        let frame = WebSocketMessage.binary(payload).frame()
        #expect(try frame == hex(header) + payload)
        let outcomes = outcomesAtEverySplit(of: try hex(header)) { feed($0 + [payload[...]]) }
        #expect(outcomes == [Outcome(messages: [.binary(payload)])])
    }

    @Test("Masked messages follow one another, each with its own key")
    func masks() {
        let messages: [WebSocketMessage] = [
            .text("é€😀".bytes), .binary(Bytes(0...130)), .ping([]), .text([]), .close(code: 4200, reason: "é"),
            .close(code: nil, reason: ""),
        ]
        let input = messages.enumerated().flatMap { $1.frame(mask: 0x0102_0304 * UInt32($0)) }
        #expect(decode(input, masked: true) == [Outcome(messages: messages)])
    }

    @Test("Control frames and empty fragments may come in the middle of a character")
    func interleaving() throws {
        let expected = Outcome(messages: [.ping([0xff]), .pong([]), .text("€".bytes), .binary([0xff])])
        #expect(decode(try hex("0101e2 8901ff 0000 000182 8a00 8001ac 8201ff")) == [expected])
    }

    @Test(
        "A breach of the framing rules closes with 1002",
        arguments: [
            "c100", "a100", "9100", "8300", "8b00", "0900", "897e", "8000", "0100 8100", "8180 00000000",
            "827f 8000000000000000", "8801 03",
        ])
    func violation(digits: String) throws { #expect(decode(try hex(digits)) == [Outcome(closeCode: 1002)]) }

    @Test("A server refuses an unmasked frame, after the messages before it")
    func unmasked() throws {
        #expect(
            decode(try hex("8180 00000000 8100"), masked: true) == [Outcome(messages: [.text([])], closeCode: 1002)])
    }

    @Test(
        "Text that is not UTF-8 closes with 1007, without waiting for the rest",
        arguments: ["8101 c3", "8102 c080", "8103 eda080", "817d ff", "0101 f4 0001 90", "8803 03e8 ff"])
    func badText(digits: String) throws { #expect(decode(try hex(digits)) == [Outcome(closeCode: 1007)]) }

    @Test("The size limit covers all fragments, and is applied before the payload arrives")
    func sizeLimit() throws {
        #expect(decode(try hex("0202 0102 8001 03"), maxBytes: 3) == [Outcome(messages: [.binary([1, 2, 3])])])
        for digits in ["8204", "0202 0102 8002", "0201 01 807f 7fffffffffffffff"] {
            #expect(decode(try hex(digits), maxBytes: 3) == [Outcome(closeCode: 1009)])
        }
    }

    @Test("Only close codes that may be sent are accepted")
    func closeCodes() {
        for code: UInt16 in [1000, 1003, 1007, 1014, 3000, 4999] {
            let close = WebSocketMessage.close(code: code, reason: "")
            #expect(decode(close.frame()) == [Outcome(messages: [close])])
        }
        for code: UInt16 in [0, 999, 1004, 1005, 1006, 1015, 2999, 5000] {
            #expect(decode(WebSocketMessage.close(code: code, reason: "").frame()) == [Outcome(closeCode: 1002)])
        }
    }

    @Test("A long close reason is cut between characters")
    func longReason() {
        let frame = WebSocketMessage.close(code: 1000, reason: String(repeating: "é", count: 100)).frame()
        #expect(decode(frame) == [Outcome(messages: [.close(code: 1000, reason: String(repeating: "é", count: 61))])])
    }
}
