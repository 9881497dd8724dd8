import BelfryCore
import BelfryCrypto

/// What an app's signatures are checked against.
package struct Credentials: Sendable {
    let key: ByteString
    let secret: SigningKey
    /// Still accepted, while backends change over to the new one.
    let previousSecret: SigningKey?

    package init(key: ByteString, secret: ByteString, previousSecret: ByteString? = nil) {
        (self.key, self.secret) = (key, SigningKey(secret: secret.bytes))
        self.previousSecret = previousSecret.map { SigningKey(secret: $0.bytes) }
    }

    func accepts(_ signature: ByteSlice, of message: ByteSlice) -> Bool {
        secret.verify(hex: signature, of: message) || previousSecret?.verify(hex: signature, of: message) == true
    }

    /// Checks that the app's backend allowed this connection onto a private or presence channel.
    package func authorize(_ request: SubscribeRequest, to channel: ChannelName, for id: SocketID) throws(Refusal) {
        var signed = Bytes(capacity: 128)
        id.write(to: &signed)
        signed.append(subscriptionTo: channel, channelData: request.channelData)
        try verify(auth: request.auth, of: signed[...])
    }

    /// Checks that the app's backend vouches for this connection's user.
    package func authenticate(_ request: SignInRequest, for id: SocketID) throws(Refusal) {
        var signed = Bytes()
        id.write(to: &signed)
        signed.append(signInWith: request.userData.decoded)
        try verify(auth: request.auth, of: signed[...])
    }

    /// An `auth` is the app's key, a colon, and a signature.
    private func verify(auth: ByteSlice?, of signed: ByteSlice) throws(Refusal) {
        guard var signature = auth, signature.find(UInt8(ascii: ":")) != nil else {
            throw Refusal("An auth of the form KEY:SIGNATURE is required. The app's backend provides it.")
        }
        guard signature.take(until: UInt8(ascii: ":")).equals(key.slice) else {
            throw Refusal("The auth does not start with the key of the app that this connection is for.")
        }
        guard accepts(signature, of: signed) else {
            throw Refusal("Invalid signature. Expected the HMAC-SHA256 of \(signed.quoted), in hexadecimal.")
        }
    }
}
