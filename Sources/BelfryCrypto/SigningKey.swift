import BelfryCore
import CBelfryOpenSSL

/// An HMAC-SHA256 key (RFC 2104).
///
/// The two padded key blocks are hashed once and their states copied for each message. That is several times faster
/// than OpenSSL's `HMAC()`, and unlike a reused `EVP_MAC_CTX` it can be shared between threads.
package final class SigningKey: Sendable {
    private let inner: SHA256
    private let outer: SHA256

    package init(secret: Bytes) {
        var block = secret.count > SHA256.blockBytes ? SHA256().adding(secret[...]).digest : secret
        block += repeatElement(0, count: SHA256.blockBytes - block.count)
        inner = SHA256().adding(block.map { $0 ^ 0x36 }[...])
        outer = SHA256().adding(block.map { $0 ^ 0x5c }[...])
    }

    package func sign(_ message: ByteSlice) -> Bytes {
        outer.adding(inner.adding(message).digest[...]).digest
    }

    /// Takes the same time wherever the signature is wrong.
    package func verify(_ signature: Bytes, of message: ByteSlice) -> Bool {
        let expected = sign(message)
        return signature.count == expected.count && CRYPTO_memcmp(signature, expected, expected.count) == 0
    }

    package func verify(hex signature: ByteSlice, of message: ByteSlice) -> Bool {
        Bytes(hex: signature).map { verify($0, of: message) } ?? false
    }
}

private struct SHA256: Sendable {
    static var blockBytes: Int { 64 }

    private var context = SHA256_CTX()

    init() { SHA256_Init(&context) }

    func adding(_ bytes: ByteSlice) -> SHA256 {
        var copy = self
        bytes.withUnsafeBytes { _ = SHA256_Update(&copy.context, $0.baseAddress, $0.count) }
        return copy
    }

    var digest: Bytes {
        var context = context
        var digest = Bytes(repeating: 0, count: Int(SHA256_DIGEST_LENGTH))
        SHA256_Final(&digest, &context)
        return digest
    }
}
