import BelfryCore
import CBelfryOpenSSL

extension Bytes {
    /// Random bytes that are fit for a secret.
    package static func random(count: Int) -> Bytes {
        var bytes = Bytes(repeating: 0, count: count)
        precondition(RAND_bytes(&bytes, Int32(count)) == 1, "OpenSSL has no source of randomness")
        return bytes
    }
}
