import BelfryCore
import BelfryJSON
import Testing

struct MergingTests {
    @Test(
        "A patch merges objects, removes with null, and replaces all else",
        arguments: [
            (#"{"a":1,"b":2}"#, #"{"c":3,"a":4}"#, #"{"a":4,"b":2,"c":3}"#),
            (#"{"a":1,"b":2}"#, #"{"a":null,"c":null}"#, #"{"b":2}"#),
            (#"{"a":{"b":1,"c":2}}"#, #"{"a":{"b":null,"d":3}}"#, #"{"a":{"c":2,"d":3}}"#),
            (#"{"a":[1,{"b":2}]}"#, #"{"a":[{"c":null}]}"#, #"{"a":[{"c":null}]}"#),
            (#"{"a":1}"#, #"{"a":{"b":{"c":null}}}"#, #"{"a":{"b":{}}}"#),
            (#"{"a":null}"#, #"{}"#, #"{"a":null}"#),
            (#"[1]"#, #"{"a":1}"#, #"{"a":1}"#),
            (#"{"a":1}"#, #""text""#, #""text""#),
            (#"{"\u0061":1}"#, #"{"a":2,"a":3}"#, #"{"a":3}"#),
        ])
    func merge(target: String, patch: String, result: String) throws {
        let values = try [patch, target].map { try JSONValue(parsing: ByteSlice($0.utf8)) }
        #expect(JSONValue.merge(values[0], into: values[1])[...].text == result)
    }
}
