import Glibc

package typealias Bytes = [UInt8]
package typealias ByteSlice = ArraySlice<UInt8>

extension Bytes {
    package init(capacity: Int) {
        self.init()
        reserveCapacity(capacity)
    }

    package mutating func append(_ literal: StaticString) {
        literal.withUTF8Buffer { append(contentsOf: $0) }
    }

    package mutating func append(text: String) {
        var text = text
        text.withUTF8 { append(contentsOf: $0) }
    }

    package mutating func append(decimal number: Int) {
        if number < 0 { append("-") }
        let start = count
        var rest = number.magnitude
        repeat {
            append(UInt8(ascii: "0") + UInt8(rest % 10))
            rest /= 10
        } while rest > 0
        self[start...].reverse()
    }
}

extension ByteSlice {
    package static func == (bytes: ByteSlice, literal: StaticString) -> Bool {
        bytes.count == literal.utf8CodeUnitCount && bytes.hasPrefix(literal)
    }

    package static func != (bytes: ByteSlice, literal: StaticString) -> Bool { !(bytes == literal) }

    package static func ~= (literal: StaticString, bytes: ByteSlice) -> Bool { bytes == literal }

    package func hasPrefix(_ literal: StaticString) -> Bool {
        literal.withUTF8Buffer { prefix in withUnsafeBufferPointer { $0.hasPrefix(prefix) } }
    }

    /// The same as `==`, at the speed of `memcmp`.
    package func equals(_ other: ByteSlice) -> Bool {
        count == other.count && withUnsafeBufferPointer { mine in other.withUnsafeBufferPointer(mine.hasPrefix) }
    }

    /// Compares ASCII letters without regard to case. The literal must be in lowercase.
    package func equalsIgnoringCase(_ literal: StaticString) -> Bool {
        count == literal.utf8CodeUnitCount && literal.withUTF8Buffer { elementsEqual($0) { $0.lowercased == $1 } }
    }

    /// The same as `firstIndex(of:)`, at the speed of `memchr`.
    package func find(_ byte: UInt8) -> Int? {
        withUnsafeBytes { buffer in
            guard let base = buffer.baseAddress, let found = memchr(base, Int32(byte), buffer.count) else { return nil }
            return startIndex + base.distance(to: found)
        }
    }

    /// Removes and returns up to `maxCount` leading bytes.
    package mutating func take(upTo maxCount: Int) -> ByteSlice {
        let split = startIndex + Swift.min(maxCount, count)
        defer { self = self[split...] }
        return self[..<split]
    }

    /// Removes and returns everything before the separator, and drops the separator. Without one, takes it all.
    package mutating func take(until separator: UInt8) -> ByteSlice {
        guard let split = find(separator) else { return take(upTo: count) }
        defer { self = self[(split + 1)...] }
        return self[..<split]
    }

    /// Without leading and trailing spaces and tabs.
    package var trimmed: ByteSlice {
        var start = startIndex
        var end = endIndex
        while start < end, self[start].isBlank { start += 1 }
        while start < end, self[end - 1].isBlank { end -= 1 }
        return self[start..<end]
    }

    /// The value of one to eighteen decimal digits, which cannot overflow.
    package var decimalValue: Int? {
        guard (1...18).contains(count) else { return nil }
        var value = 0
        for byte in self {
            guard byte.isDigit else { return nil }
            value = value * 10 + Int(byte - UInt8(ascii: "0"))
        }
        return value
    }

    /// The bytes as text, with anything that is not UTF-8 replaced.
    package var text: String { String(decoding: self, as: UTF8.self) }

    /// A peer's text, cut to a length that suits an error message, and in quotes.
    package var quoted: String { "\"\(prefix(220).text)\(count > 220 ? "..." : "")\"" }
}

extension UnsafeBufferPointer<UInt8> {
    func hasPrefix(_ prefix: Self) -> Bool {
        guard let mine = baseAddress, let theirs = prefix.baseAddress else { return prefix.isEmpty }
        return count >= prefix.count && memcmp(mine, theirs, prefix.count) == 0
    }
}
