import BelfryCore
import BelfryJSON

/// A JSON object as an editor or a shell saved it, which can say on what line each of its values is.
struct HandWrittenFile {
    let root: JSONValue
    private let lines: Lines

    init(path: String, contents: Bytes) throws(ConfigurationError) {
        guard let text = Self.utf8(from: contents[...]) else {
            throw ConfigurationError("the file is not text in UTF-8 or UTF-16; save it as UTF-8", at: path)
        }
        lines = Lines(path: path, text: text)
        do {
            root = try JSONValue(parsing: text[...], dialect: .handWritten)
        } catch {
            throw ConfigurationError(Self.explain(error, in: text), at: lines.place(of: error.offset))
        }
        guard root.kind == .object else {
            throw ConfigurationError("the settings must be an object, in { and }", at: place(of: root))
        }
    }

    /// Any JSON value in a variable, whose name then stands in for the path.
    init?(variable: String, text: String) {
        let text = Bytes(text.utf8)
        guard let root = try? JSONValue(parsing: text[...], dialect: .handWritten) else { return nil }
        (self.root, lines) = (root, Lines(path: variable, text: text))
    }

    func place(of value: JSONValue) -> String { lines.place(of: value.offset) }

    /// An object's members, each under the name and at the place of its key.
    func members(of object: JSONValue) throws(ConfigurationError) -> [(input: SettingInput, value: JSONValue)] {
        var keys: [String: JSONValue] = [:]
        var members: [(SettingInput, JSONValue)] = []
        for (key, value) in object.members {
            if let first = keys.updateValue(key, forKey: key.text) {
                let message = "\(key.text.quoted) is given twice, first on line \(lines.number(of: first.offset))"
                throw ConfigurationError(message, at: place(of: key))
            }
            members.append((SettingInput(name: key.text, value: .json(value, in: self), place: place(of: key)), value))
        }
        return members
    }

    /// Drops a byte order mark, and converts UTF-16, which is what `>` writes in Windows PowerShell.
    private static func utf8(from contents: ByteSlice) -> Bytes? {
        var text = Bytes(contents.trimmingPrefix([0xef, 0xbb, 0xbf]))
        if contents.starts(with: [0xff, 0xfe]) || contents.starts(with: [0xfe, 0xff]) {
            let (high, low) = contents.first == 0xff ? (1, 0) : (0, 1)
            let units = stride(from: 2, to: text.count - 1, by: 2).map {
                UInt16(text[$0 + high]) << 8 | UInt16(text[$0 + low])
            }
            guard text.count.isMultiple(of: 2), let decoded = String(validating: units, as: UTF16.self) else {
                return nil
            }
            text = Bytes(decoded.utf8)
        }
        return text.contains(0) ? nil : text
    }

    /// Names the likely cause. It quotes nothing from the file, where any word may be a secret.
    private static func explain(_ error: JSONError, in text: Bytes) -> String {
        func isInLine(_ byte: UInt8) -> Bool { byte != .lineFeed && byte != .carriageReturn }
        let (before, after) = (text[..<error.offset], text[error.offset...].prefix(while: isInLine))
        let line = text[error.offset - before.reversed().prefix(while: isInLine).count..<after.endIndex]
        let next = after.text.unicodeScalars.first
        if error.cause == .badUTF8 || !line.isUTF8 {
            return "this line is not UTF-8, perhaps Latin-1; save the file as UTF-8"
        }
        // A curly closing quote is only noticed where its string meets the next quote or the end of the line.
        let isLate = error.cause == .controlCharacter || error.cause == .unfinishedString || before.last == .quote
        let searched = (isLate ? line.text : String(after.text.prefix(1))).unicodeScalars
        if searched.contains(where: { (0x2018...0x201f).contains($0.value) }) {
            return "this line has curly quotes, as a word processor writes; use straight double quotes (\")"
        }
        switch (error.cause, next) {
        case (.expected, nil):
            // Only white space and comments can stand before a whole value.
            let start = (try? JSONValue(parsing: text[...] + "\n{}".utf8, dialect: .handWritten))?.offset
            return start == text.count + 1
                ? "the file is empty, but must hold a JSON object" : "the file ends too early; is a } or ] missing?"
        case (.expected, "'"): return "single quotes are not JSON; use double quotes (\")"
        case (.expected, let scalar?) where !scalar.isASCII && !scalar.properties.isAlphabetic:
            return "\(error.cause), not the character \(scalar.escaped(asASCII: true)), which may be invisible"
        case (.expected, let scalar?) where scalar.properties.isAlphabetic && error.cause == .expected("a value"):
            return "expected a value; text needs double quotes, and true, false and null are in lowercase"
        case (.expected, _) where before.last?.isDigit == true && after.first?.isAlphanumeric == true:
            return "this is not a plain number; text needs double quotes, and numbers take no unit or leading zero"
        case (.badEscape, _): return "\(error.cause); write a backslash as \\\\"
        default: return error.cause.description
        }
    }
}

/// Turns offsets into line numbers. A line ends in LF, CRLF or CR.
private struct Lines {
    private let path: String
    private let ends: [Int]

    init(path: String, text: Bytes) {
        self.path = path
        ends = text.indices.filter {
            text[$0] == .carriageReturn || (text[$0] == .lineFeed && ($0 == 0 || text[$0 - 1] != .carriageReturn))
        }
    }

    func number(of offset: Int) -> Int {
        var (low, high) = (0, ends.count)
        while low < high {
            let middle = (low + high) / 2
            if ends[middle] < offset { low = middle + 1 } else { high = middle }
        }
        return low + 1
    }

    func place(of offset: Int) -> String { "\(path):\(number(of: offset))" }
}
