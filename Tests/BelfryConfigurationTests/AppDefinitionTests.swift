import BelfryBroker
import BelfryConfiguration
import BelfryCore
import BelfryJSON
import Testing

struct AppDefinitionTests {
    private func json(_ text: String) throws -> JSONValue { try JSONValue(parsing: ByteSlice(text.utf8)) }

    @Test("Only the credentials that are missing are made up")
    func credentials() throws {
        let apps = try (0..<2).map { _ in try AppDefinition(new: json(#"{"key": "mine"}"#)).settings }
        #expect(apps.map(\.key) == ["mine", "mine"])
        #expect(apps[0].secret != apps[1].secret)
    }

    @Test("Push gets its credentials once")
    func push() throws {
        let first = try AppDefinition(new: json("{}")).changed(by: json(#"{"push": {}}"#))
        var push = try #require(first.settings.push)
        #expect(push.instanceID.count == 36 && push.secretKey.bytes.count == 64)
        push.maxDevices = 5
        #expect(try first.changed(by: json(#"{"push": {"max_devices": 5}}"#)).settings.push == push)
    }

    @Test("The id may be spelled anew, but not changed")
    func id() throws {
        let app = try AppDefinition(new: json(#"{"id": 7}"#))
        #expect(try app.changed(by: json(#"{"id": "7"}"#)).settings == app.settings)
        #expect(throws: ConfigurationError.self) { try app.changed(by: json(#"{"id": 8}"#)) }
    }

    @Test("A rotation keeps one earlier secret at most")
    func rotation() throws {
        let once = try AppDefinition(new: json("{}")).rotated(keepingOldUntil: 100)
        let twice = try once.rotated(keepingOldUntil: 200).settings
        #expect(twice.previousSecret == once.settings.secret && twice.previousSecretExpiryUnixSeconds == 200)
        let cut = try once.rotated(keepingOldUntil: nil).settings
        #expect(cut.previousSecret == nil && cut.previousSecretExpiryUnixSeconds == nil)
    }
}
