import BelfryCore

/// Collects the start line and the headers of a message, up to the empty line that ends them.
struct HeadReader {
    private var head = Bytes()

    var hasBegun: Bool { !head.isEmpty }

    mutating func read(from input: inout ByteSlice, maxBytes: Int) throws(HTTPError) -> Bytes? {
        if !hasBegun {
            // Some clients follow a body with a spare line break (RFC 9112 section 2.2).
            input = input.drop { $0 == .carriageReturn || $0 == .lineFeed }
            guard let first = input.first else { return nil }
            guard first.isTokenCharacter else {
                throw HTTPError(.badRequest, first == 0x16 ? "This port does not speak TLS." : "This is not HTTP.")
            }
        }
        let end = endOfHead(in: input)
        let piece = input.take(upTo: end ?? input.count)
        guard head.count + piece.count <= maxBytes else {
            throw HTTPError(.headersTooLarge, "The request line and headers exceed max_header_bytes (\(maxBytes)).")
        }
        head += piece
        guard end != nil else { return nil }
        defer { head = [] }
        return head
    }

    /// How many bytes of the input complete the head.
    private func endOfHead(in input: ByteSlice) -> Int? {
        func byte(at index: Int) -> UInt8? {
            index >= input.startIndex ? input[index] : head.dropLast(input.startIndex - index - 1).last
        }
        var searchStart = input.startIndex
        while let lineFeed = input[searchStart...].find(.lineFeed) {
            let lineEnd = byte(at: lineFeed - 1) == .carriageReturn ? lineFeed - 1 : lineFeed
            if byte(at: lineEnd - 1) == .lineFeed { return lineFeed + 1 - input.startIndex }
            searchStart = lineFeed + 1
        }
        return nil
    }
}
