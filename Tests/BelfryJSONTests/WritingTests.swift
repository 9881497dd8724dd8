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

    @Test(
        "A parsed value is written in its shortest form, with its numbers as they were",
        arguments: [
            (" { \"a\" : [ 1 , { } , [ ] ] ,\n\"b\" : null } ", #"{"a":[1,{},[]],"b":null}"#),
            (#"{"\u0061\"": "\/\u00e9\ud83d\ude95\u000a a"}"#, #"{"a\"":"/é🚕\n a"}"#),
            ("[1.50, -0, 1E+400, 12345678901234567890, true]", "[1.50,-0,1E+400,12345678901234567890,true]"),
        ])
    func compact(text: String, expected: String) throws {
        #expect(try JSONValue(parsing: ByteSlice(text.utf8)).compactText[...].text == expected)
    }

    @Test("A member is left out of a copy however its name is escaped, and however often it occurs")
    func copying() throws {
        let object = try JSONValue(parsing: ByteSlice(#"{"a": 1, "\u0061": 2, "b": {"a": 3}}"#.utf8))
        let copy = JSONWriter.object { json in
            json.addMembers(of: object, except: ["a"])
            json.addMembers(of: nil)
        }
        #expect(copy[...].text == #"{"b":{"a":3}}"#)
    }
}
