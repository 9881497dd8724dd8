import BelfryCore
import BelfryCrypto
import BelfryJSON
import BelfryTestSupport
import Testing

@testable import BelfryPush

struct JSONWebTokenTests {
    /// Signed by Python's hmac module, with the secret "secret".
    private let token = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhbm4ifQ.smZZ8MPaDgotxo1D98cFfXd3XE37CXy7QGMhGo6egaE"

    private func user(in token: String, secret: ByteString = "secret") -> String? {
        JSONWebToken.claims(of: token.slice, secret: secret)?["sub"]?.string?.decoded.text
    }

    private func encode(_ bytes: Bytes) -> String { Base64.encodeForURL(bytes[...])[...].text }

    @Test("A token has a header, claims and a signature, without padding")
    func signing() throws {
        let token = JSONWebToken.signed(with: PrivateKey(), keyID: "K") { $0.add("iss", "team") }
        let parts = try token.split(separator: ".").map { try base64(String($0)) }
        #expect(
            parts.prefix(2).map { $0[...].text } == [#"{"alg":"ES256","typ":"JWT","kid":"K"}"#, #"{"iss":"team"}"#])
        #expect(parts.dropFirst(2).map(\.count) == [64])
        #expect(!token.contains { "=+/".contains($0) })
    }

    @Test("Claims are read only under the right secret, and from an untouched token")
    func verifying() {
        #expect(user(in: token) == "ann")
        #expect(user(in: token, secret: "Secret") == nil)
        let parts = token.split(separator: ".")
        let forged = "\(parts[0]).\(encode(#"{"sub":"bob"}"#.bytes)).\(parts[2])"
        for damaged in [forged, "\(parts[0]).\(parts[1]).", token + ".", String(token.dropLast(4)), "..", ""] {
            #expect(user(in: damaged) == nil, "\(damaged)")
        }
    }

    @Test("Only HS256 is taken, even with a good signature", arguments: ["HS256", "none", "HS512", "ES256"])
    func algorithm(name: String) {
        let content = encode(#"{"alg":"\#(name)"}"#.bytes) + "." + encode(#"{"sub":"ann"}"#.bytes)
        let signature = SigningKey(secret: "secret".bytes).sign(content.slice)
        #expect(user(in: content + "." + encode(signature)) == (name == "HS256" ? "ann" : nil))
    }
}
