extension UInt8 {
    package static var tab: UInt8 { 0x09 }
    package static var lineFeed: UInt8 { 0x0a }
    package static var carriageReturn: UInt8 { 0x0d }
    package static var space: UInt8 { 0x20 }
    package static var quote: UInt8 { 0x22 }
    package static var backslash: UInt8 { 0x5c }

    package var isDigit: Bool { self &- UInt8(ascii: "0") < 10 }
    package var isUppercase: Bool { self &- UInt8(ascii: "A") < 26 }
    package var isAlphanumeric: Bool { isDigit || (self | 0x20) &- UInt8(ascii: "a") < 26 }
    package var isBlank: Bool { self == .space || self == .tab }
    package var lowercased: UInt8 { isUppercase ? self | 0x20 : self }

    package var hexValue: UInt8? {
        if isDigit { return self &- UInt8(ascii: "0") }
        let letter = (self | 0x20) &- UInt8(ascii: "a")
        return letter < 6 ? letter &+ 10 : nil
    }

    /// Lets a byte be compared with, or switched over, ASCII characters.
    package static func ~= (character: Unicode.Scalar, byte: UInt8) -> Bool { character.value == UInt32(byte) }

    package func `is`(_ character: Unicode.Scalar) -> Bool { character ~= self }
}
