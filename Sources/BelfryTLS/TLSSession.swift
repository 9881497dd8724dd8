import BelfryCore
import CBelfryOpenSSL

/// One connection's TLS, as a filter between bytes: it never sees the socket. When idle, it holds no buffer.
package final class TLSSession {
    package enum Status { case open, closedByPeer, failed }

    private static var maxRecordBytes: Int { 16 << 10 }
    private static let answerToPlainHTTP = Bytes(
        """
        HTTP/1.1 400 Bad Request\r
        Content-Type: text/plain\r
        Content-Length: 40\r
        Connection: close\r
        \r
        This port speaks TLS. Use https or wss.\n
        """.utf8)

    private let handle: OpaquePointer
    private let wire = Wire()
    private var hasFailed = false

    package init(accepting context: TLSContext) throws(TLSError) {
        guard let handle = SSL_new(context.handle) else { throw TLSError("cannot start a TLS session") }
        self.handle = handle
        guard let bio = wire.makeBIO() else { throw TLSError("cannot start a TLS session") }
        SSL_set_bio(handle, bio, bio)
        SSL_set_accept_state(handle)
    }

    deinit { SSL_free(handle) }

    /// Whether the handshake, or an alert, has something to send. `encrypt` returns it.
    package var hasOutput: Bool { !wire.output.isEmpty }

    /// Consumes all of the input.
    package func decrypt(_ ciphertext: ByteSlice) -> (plaintext: Bytes, status: Status) {
        wire.input = ciphertext
        defer { wire.input = [] }
        var result: Int32 = 0
        // The input may complete a record whose start came earlier.
        let plaintext = Bytes(unsafeUninitializedCapacity: ciphertext.count + Self.maxRecordBytes + 1) {
            buffer, count in
            repeat {
                result = SSL_read(handle, buffer.baseAddress?.advanced(by: count), Int32(buffer.count - count))
                count += max(0, Int(result))
            } while result > 0
        }
        switch SSL_get_error(handle, result) {
        case SSL_ERROR_WANT_READ: return (plaintext, .open)
        case SSL_ERROR_ZERO_RETURN: return (plaintext, .closedByPeer)
        default:
            if ERR_GET_REASON(ERR_peek_error()) == SSL_R_HTTP_REQUEST { wire.output = Self.answerToPlainHTTP }
            ERR_clear_error()
            hasFailed = true
            return ([], .failed)
        }
    }

    /// Returns all that is to be sent, or nil if the session cannot go on.
    package func encrypt(_ plaintext: ByteSlice, thenClosing: Bool) -> Bytes? {
        defer { wire.output = [] }
        guard !hasFailed else { return wire.output }
        if !plaintext.isEmpty {
            wire.output.reserveCapacity(wire.output.count + plaintext.count + plaintext.count / 256 + 128)
            var written = 0
            guard plaintext.withUnsafeBytes({ SSL_write_ex(handle, $0.baseAddress, $0.count, &written) }) == 1 else {
                ERR_clear_error()
                return nil
            }
        }
        if thenClosing, SSL_shutdown(handle) < 0 { ERR_clear_error() }
        return wire.output
    }
}

/// What OpenSSL takes for the network: the bytes of the current call, in and out.
private final class Wire {
    var input = ByteSlice()
    var output = Bytes()

    /// Written once, before its first use.
    private nonisolated(unsafe) static let method: OpaquePointer? = {
        let method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "belfry")
        BIO_meth_set_read(method) { bio, destination, capacity in
            let piece = Wire.of(bio).input.take(upTo: Int(capacity))
            BIO_clear_flags(bio, BIO_FLAGS_READ | BIO_FLAGS_SHOULD_RETRY)
            guard !piece.isEmpty else {
                BIO_set_flags(bio, BIO_FLAGS_READ | BIO_FLAGS_SHOULD_RETRY)
                return -1
            }
            piece.withUnsafeBytes(UnsafeMutableRawBufferPointer(start: destination, count: piece.count).copyMemory)
            return Int32(piece.count)
        }
        BIO_meth_set_write(method) { bio, source, count in
            Wire.of(bio).output += UnsafeRawBufferPointer(start: source, count: Int(count))
            return count
        }
        BIO_meth_set_ctrl(method) { _, command, _, _ in command == BIO_CTRL_FLUSH ? 1 : 0 }
        return method
    }()

    private static func of(_ bio: OpaquePointer?) -> Wire {
        Unmanaged.fromOpaque(BIO_get_data(bio)).takeUnretainedValue()
    }

    /// The wire must outlive it.
    func makeBIO() -> OpaquePointer? {
        guard let bio = BIO_new(Self.method) else { return nil }
        BIO_set_data(bio, Unmanaged.passUnretained(self).toOpaque())
        BIO_set_init(bio, 1)
        return bio
    }
}
