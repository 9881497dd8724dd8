import BelfryCore
import BelfryCrypto
import Testing

struct DigestTests {
    @Test(
        "MD5 and SHA-1 give their known answers",
        arguments: [
            ("", "d41d8cd98f00b204e9800998ecf8427e", "da39a3ee5e6b4b0d3255bfef95601890afd80709"),
            ("abc", "900150983cd24fb0d6963f7d28e17f72", "a9993e364706816aba3e25717850c26c9cd0d89d"),
        ])
    func knownAnswers(message: String, md5: String, sha1: String) {
        #expect(Digest.md5(ByteSlice(message.utf8)).hexEncoded[...].text == md5)
        #expect(Digest.sha1(ByteSlice(message.utf8)).hexEncoded[...].text == sha1)
    }
}
