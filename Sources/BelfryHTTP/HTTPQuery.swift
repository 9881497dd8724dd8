import BelfryCore

/// The decoded parameters of a query string, in order.
package struct HTTPQuery: Sendable {
    package struct Parameter: Sendable {
        package var name: ByteSlice
        package var value: ByteSlice
    }

    package private(set) var parameters: [Parameter] = []

    /// Only `&` and the first `=` separate: SDKs send `;`, `,` and `=` unescaped in values.
    package init(_ query: ByteSlice) {
        let isEncoded = query.find(UInt8(ascii: "%")) != nil || query.find(UInt8(ascii: "+")) != nil
        func decoded(_ text: ByteSlice) -> ByteSlice {
            isEncoded ? text.map { $0.is("+") ? .space : $0 }[...].percentDecoded : text
        }
        parameters.reserveCapacity(6)
        var rest = query
        while !rest.isEmpty {
            var pair = rest.take(until: UInt8(ascii: "&"))
            guard !pair.isEmpty else { continue }
            let name = pair.take(until: UInt8(ascii: "="))
            parameters.append(Parameter(name: decoded(name), value: decoded(pair)))
        }
    }

    package subscript(name: StaticString) -> ByteSlice? {
        parameters.first { $0.name.equalsIgnoringCase(name) }?.value
    }
}

extension ByteSlice {
    /// A percent sign without two hexadecimal digits stands for itself.
    package var percentDecoded: ByteSlice {
        guard find(UInt8(ascii: "%")) != nil else { return self }
        var output = Bytes(capacity: count)
        var rest = self
        while let byte = rest.popFirst() {
            if byte.is("%"), rest.count >= 2, let decoded = Bytes(hex: rest.prefix(2)) {
                output += decoded
                rest = rest.dropFirst(2)
            } else {
                output.append(byte)
            }
        }
        return output[...]
    }
}
