import BelfryCore
import Testing

struct UTF8ValidatorTests {
    private func verdictsAtEverySplit(of bytes: Bytes) -> Set<Bool> {
        Set(
            (0...bytes.count).map { split in
                var validator = UTF8Validator()
                return validator.accepts(bytes[..<split]) && validator.accepts(bytes[split...])
                    && validator.isBetweenCharacters
            })
    }

    @Test("Well-formed text is accepted wherever it is split")
    func wellFormed() {
        let text = "a\0\u{7f}\u{80}\u{7ff}\u{800}\u{d7ff}\u{e000}\u{ffff}\u{10000}\u{10ffff}z"
        #expect(verdictsAtEverySplit(of: Bytes(text.utf8)) == [true])
        #expect(ByteSlice(text.utf8).scalarCount == text.unicodeScalars.count)
    }

    @Test(
        "Overlong forms, surrogates, stray and missing bytes are refused wherever they are split",
        arguments: [
            [0x80], [0xc0, 0xaf], [0xc2], [0xc2, 0x41, 0x80], [0xe0, 0x9f, 0xbf], [0xed, 0xa0, 0x80], [0xe2, 0x82],
            [0xf0, 0x8f, 0xbf, 0xbf], [0xf4, 0x90, 0x80, 0x80], [0xf5, 0x80, 0x80, 0x80], [0xff],
        ] as [Bytes])
    func illFormed(bytes: Bytes) {
        #expect(verdictsAtEverySplit(of: bytes) == [false])
        #expect(verdictsAtEverySplit(of: [0x61] + bytes + [0x7a]) == [false])
    }

    @Test("Text is refused at the first impossible byte, before its character ends")
    func failsFast() {
        var validator = UTF8Validator()
        #expect([0xf4, 0x90].map { (byte: UInt8) in validator.accepts(byte) } == [true, false])
    }

    @Test("Every start of a character is judged as the standard library judges it")
    func agreesWithStandardLibrary() {
        for pair in 0...UInt16.max {
            for continuations in 0...2 {
                let bytes = [UInt8(pair >> 8), UInt8(pair & 0xff)] + Bytes(repeating: 0x80, count: continuations)
                if bytes[...].isUTF8 != (String(validating: bytes, as: UTF8.self) != nil) { Issue.record("\(bytes)") }
            }
        }
    }
}
