import BelfryCore
import BelfryJSON
import Testing

struct WritingTests {
    @Test("Members are separated properly around empty and nested containers")
    func structure() {
        let text = JSONWriter.object { json in
            json.addObject("a") { _ in }
            json.add("absent", ifPresent: Int?.none)
            json.add("b", Int?.none)
            json.addArray("c", [Int.min, 0])
            json.addObjects("d", [true, false]) { $0.add("e", $1) }
            json.add("f", RawJSON(Bytes("[ ]".utf8)))
        }
        #expect(
            text[...].text == #"{"a":{},"b":null,"c":[-9223372036854775808,0],"d":[{"e":true},{"e":false}],"f":[ ]}"#)
    }

    @Test("Only quotes, backslashes and control characters are escaped")
    func escapes() {
        #expect(JSONString("\"\\\n\u{1f}/é🚕").escaped.text == #"\"\\\n\u001f/é🚕"#)
    }
}
