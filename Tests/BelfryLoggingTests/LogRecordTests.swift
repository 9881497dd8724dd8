import BelfryCore
import BelfryLogging
import Testing

struct LogRecordTests {
    private func line(_ format: LogFormat, _ fields: LogRecord.Fields) -> String {
        LogRecord(unixMilliseconds: 1_700_000_000_007, level: .info, message: "closed", fields: fields)
            .line(in: format)[...].text
    }

    @Test("A text line has the time in UTC, the level, the message and the fields")
    func text() {
        #expect(line(.text, ["app": "a1", "code": 4201]) == "2023-11-14T22:13:20.007Z INFO closed app=a1 code=4201\n")
    }

    @Test(
        "A value that could pass for another field or line is quoted",
        arguments: [("", ""), ("a b", "a b"), ("a=b", "a=b"), ("\"", #"\""#), ("a\n\u{1b}", #"a\n\u001b"#)])
    func quoting(value: String, escaped: String) {
        #expect(line(.text, ["reason": value]).hasSuffix(" closed reason=\"\(escaped)\"\n"))
    }

    @Test("A JSON line is one object, in which numbers stay numbers")
    func json() {
        #expect(
            line(.json, ["code": 4201, "reason": "a\nb"])
                == #"{"time":"2023-11-14T22:13:20.007Z","level":"info","message":"closed","code":4201,"reason":"a\nb"}"#
                + "\n")
    }

    @Test("Levels are ordered by severity")
    func levels() { #expect(LogLevel.allCases.reversed().sorted() == [.debug, .info, .warning, .error]) }
}
