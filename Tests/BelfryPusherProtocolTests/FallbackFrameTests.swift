import BelfryCore
import BelfryPusherProtocol
import BelfryTestSupport
import Testing

struct FallbackFrameTests {
    @Test("A frame is one line, whatever it holds")
    func lines() {
        var output = FallbackFrame.open
        FallbackFrame.append(message: "{\"a\":\n\"\\n\"}".slice, to: &output)
        output += FallbackFrame.close(code: 4009, reason: "\"No\"\n")
        #expect(
            output[...].text == ["o", #"m"{\"a\":\n\"\\n\"}""#, #"c[4009,"\"No\"\n"]"#, ""].joined(separator: "\n"))
    }

    @Test(
        "A response ends with the frame that takes it past the limit in UTF-16 units", arguments: ["a", "é", "€", "🔔"])
    func length(character: String) {
        let line = "m\"\(character)\"\n"
        for (room, taken) in [(line.utf16.count - 1, 1), (line.utf16.count, 2)] {
            var frames = String(repeating: line, count: 3).slice
            var units = FallbackFrame.maxResponseUnits - room
            #expect(
                FallbackFrame.take(from: &frames, responseUnits: &units).text == String(repeating: line, count: taken))
            #expect(FallbackFrame.take(from: &frames, responseUnits: &units).isEmpty)
            #expect(frames.text == String(repeating: line, count: 3 - taken))
        }
    }

    @Test("A send is an array of strings, and nothing else")
    func sends() throws {
        #expect(try FallbackFrame.messages(in: #"["{\"a\":1}", ""]"#.slice).map(\.text) == [#"{"a":1}"#, ""])
        #expect(try FallbackFrame.messages(in: "[]".slice).isEmpty)
        for body in ["", "{}", #""a""#, #"["a",1]"#, #"["a""#] {
            #expect(throws: Refusal.self) { try FallbackFrame.messages(in: body.slice) }
        }
    }
}
