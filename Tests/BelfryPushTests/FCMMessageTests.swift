import BelfryCore
import BelfryJSON
import BelfryTestSupport
import Testing

@testable import BelfryPush

struct FCMMessageTests {
    private func body(_ text: String, token: String = "t") throws -> JSONValue {
        try JSONValue(parsing: FCMMessage(json(text), stamp: stamp).body(for: token.bytes)[...])
    }

    @Test("The legacy form becomes a message of HTTP v1")
    func mapping() throws {
        let legacy = """
            {"notification": {"title": "Ride", "body": "Here", "icon": "car", "android_channel_id": "rides",
                              "body_loc_key": "B", "title_loc_key": "T", "body_loc_args": "[\\"a\\", 1]", "title_loc_args": ["b"]},
             "data": {"text": "x", "number": 1.0, "object": {"a": [true]}},
             "time_to_live": 60, "priority": "high", "collapse_key": "ride", "dry_run": true}
            """
        let expected = #"""
            {"message": {
                "token": "t",
                "notification": {"title": "Ride", "body": "Here"},
                "data": {"number": "1.0", "object": "{\"a\":[true]}",
                    "pusher": "{\"instanceId\":\"i\",\"publishId\":\"p\",\"hasDisplayableContent\":true,\"hasData\":true}",
                    "text": "x"},
                "android": {"collapse_key": "ride", "priority": "HIGH", "ttl": "60s", "notification": {
                    "icon": "car", "body_loc_key": "B", "title_loc_key": "T", "channel_id": "rides",
                    "body_loc_args": ["a", "1"], "title_loc_args": ["b"]}}},
             "validate_only": true}
            """#
        #expect(try body(legacy).raw.text == compact(expected))
    }

    @Test("A message without a notification gets none, since Android would show it")
    func dataOnly() throws {
        let message = try #require(try body("{}")["message"])
        #expect(message["notification"] == nil && message["android"]?["notification"] == nil)
        let ids = message["data"]?["pusher"]?.string?.decoded.text
        #expect(ids == #"{"instanceId":"i","publishId":"p","hasDisplayableContent":false,"hasData":false}"#)
    }

    @Test("A token stays text")
    func token() throws {
        let token = #"a","topic":"\"#
        #expect(try body("{}", token: token)["message"]?["token"]?.string?.decoded.text == token)
    }

    @Test("The limit counts keys and values")
    func size() throws {
        func data(_ count: Int) throws -> JSONValue {
            try body(#"{"data": {"k": "\#(String(repeating: "x", count: count))"}}"#)
        }
        let ids = try #require(try data(0)["message"]?["data"]?["pusher"]?.string?.decoded)
        let room = 4096 - "k".count - "pusher".count - ids.count
        _ = try data(room)
        #expect(try refusal { try data(room + 1) }.contains("4097 bytes"))
    }

    @Test(
        "A refusal names its cause",
        arguments: [
            (#"{"notification": {"title": 1}}"#, #""title""#), (#"{"priority": "urgent"}"#, #""priority""#),
            (#"{"notification": {"body_loc_args": "a"}}"#, "body_loc_args"), (#"{"data": {"from": 1}}"#, #""from""#),
            (#"{"data": {"google.x": 1}}"#, "google.x"), (#"{"data": {"pusher": 1}}"#, "reserved"),
            (#"{"time_to_live": 2419201}"#, "time_to_live"), (#"{"time_to_live": -1}"#, "time_to_live"),
            (#"{"dry_run": "yes"}"#, "dry_run"), (#"{"notification": {"color": "red"}}"#, "#rrggbb"),
        ])
    func refusals(payload: String, cause: String) throws {
        #expect(try refusal { try body(payload) }.contains(cause))
    }
}
