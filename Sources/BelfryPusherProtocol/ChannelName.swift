import BelfryCore
import BelfryJSON

/// A valid channel name. Its prefix decides who may subscribe.
package struct ChannelName: Hashable, Sendable, CustomStringConvertible, JSONKey {
    package enum Kind: Sendable {
        case `public`
        case `private`
        /// Private, with data that the backend has encrypted. The server holds no key.
        case encrypted
        case presence
    }

    private static var maxLength: Int { 200 }

    private let name: ByteString

    package init(_ text: ByteSlice) throws(Refusal) {
        guard (1...Self.maxLength).contains(text.count) else {
            throw Refusal("A channel name must have 1 to \(Self.maxLength) characters, not \(text.count).")
        }
        guard text.allSatisfy(Self.isAllowed) else {
            throw Refusal("The channel name \(text.quoted) may only have letters, digits and _ - = @ , . ;")
        }
        name = ByteString(text)
    }

    private static func isAllowed(_ byte: UInt8) -> Bool {
        switch byte {
        case "_", "-", "=", "@", ",", ".", ";": true
        default: byte.isAlphanumeric
        }
    }

    package var bytes: ByteSlice { name.slice }
    package var description: String { name.description }

    package var kind: Kind {
        if bytes.hasPrefix("private-") { return bytes.hasPrefix("private-encrypted-") ? .encrypted : .private }
        return bytes.hasPrefix("presence-") ? .presence : .public
    }

    package func write(to output: inout Bytes) { name.write(to: &output) }
}
