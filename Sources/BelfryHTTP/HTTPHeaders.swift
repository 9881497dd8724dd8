import BelfryCore

/// The header lines of a message (RFC 9112 section 5). Names are looked up by their lowercase form.
package struct HTTPHeaders: Sendable {
    private struct Field {
        let name: Range<Int>
        let value: Range<Int>
    }

    private let lines: ByteSlice
    private var fields: [Field] = []

    init(parsing lines: ByteSlice) throws(HTTPError) {
        self.lines = lines
        fields.reserveCapacity(8)
        var rest = lines
        while case let line = rest.takeLine(), !line.isEmpty {
            guard let colon = line.find(UInt8(ascii: ":")), line[..<colon].isToken else {
                throw HTTPError(.badRequest, "A header line must start with a name and a colon.")
            }
            guard !line.hasControlCharacter else {
                throw HTTPError(.badRequest, "The header \(line[..<colon].quoted) has a control character.")
            }
            fields.append(Field(name: line.startIndex..<colon, value: line[(colon + 1)...].trimmed.indices))
        }
    }

    /// The first value of a header.
    package subscript(name: StaticString) -> ByteSlice? {
        fields.first { matches($0, name) }.map { lines[$0.value] }
    }

    /// The items of a comma-separated header, from every line that has its name.
    package func list(_ name: StaticString) -> [ByteSlice] {
        var items: [ByteSlice] = []
        for field in fields where matches(field, name) {
            var rest = lines[field.value]
            repeat { items.append(rest.take(until: UInt8(ascii: ",")).trimmed) } while !rest.isEmpty
        }
        return items
    }

    package func list(_ name: StaticString, contains item: StaticString) -> Bool {
        list(name).contains { $0.equalsIgnoringCase(item) }
    }

    private func matches(_ field: Field, _ name: StaticString) -> Bool {
        field.name.count == name.utf8CodeUnitCount && lines[field.name].equalsIgnoringCase(name)
    }
}

extension ByteSlice {
    /// Removes a line and returns it without its ending, which may be a bare line feed (RFC 9112 section 2.2).
    mutating func takeLine() -> ByteSlice {
        let line = take(until: .lineFeed)
        return line.last == .carriageReturn ? line.dropLast() : line
    }

    var isToken: Bool { !isEmpty && allSatisfy(\.isTokenCharacter) }

    var hasControlCharacter: Bool {
        let bytes = span
        var found: UInt8 = 0
        for index in bytes.indices { found |= bytes[index] < .space && bytes[index] != .tab ? 1 : 0 }
        return found != 0
    }
}

extension UInt8 {
    /// RFC 9110 section 5.6.2.
    var isTokenCharacter: Bool {
        switch self {
        case _ where isAlphanumeric: true
        case "-", "_", ".", "!", "#", "$", "%", "&", "'", "*", "+", "^", "`", "|", "~": true
        default: false
        }
    }
}
