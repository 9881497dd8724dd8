extension Bytes {
    /// Appends two lowercase hexadecimal digits.
    package mutating func append(hex byte: UInt8) {
        func digit(_ value: UInt8) -> UInt8 { value + (value < 10 ? UInt8(ascii: "0") : UInt8(ascii: "a") - 10) }
        append(digit(byte >> 4))
        append(digit(byte & 0xf))
    }

    package var hexEncoded: Bytes {
        var digits = Bytes(capacity: count * 2)
        for byte in self { digits.append(hex: byte) }
        return digits
    }

    package init?(hex digits: ByteSlice) {
        guard digits.count.isMultiple(of: 2) else { return nil }
        self.init(repeating: 0, count: digits.count / 2)
        let digits = digits.span
        var output = mutableSpan
        for index in output.indices {
            guard let high = digits[2 * index].hexValue, let low = digits[2 * index + 1].hexValue else { return nil }
            output[index] = high << 4 | low
        }
    }
}
