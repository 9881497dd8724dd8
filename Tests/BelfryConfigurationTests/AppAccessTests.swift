import BelfryBroker
import BelfryConfiguration
import BelfryCore
import Testing

struct AppAccessTests {
    @Test(
        "The server's address follows from its settings",
        arguments: [
            ([:], "http://127.0.0.1:6001"), (["BELFRY_HOST": "0.0.0.0"], "http://127.0.0.1:6001"),
            (["BELFRY_HOST": "[::]"], "http://127.0.0.1:6001"), (["BELFRY_HOST": "::1"], "http://[::1]:6001"),
            (["BELFRY_PORT": "7", "BELFRY_TLS_CERT": "a", "BELFRY_PATH_PREFIX": "x/"], "https://127.0.0.1:7/x"),
        ])
    func address(variables: [String: String], url: String) throws {
        #expect(try AppAccess(Invocation(["push"], environment: Sandbox.credentials + variables)).url == url)
    }

    @Test("Among several apps, the flag beats the variables")
    func choice() throws {
        let sandbox = try Sandbox()
        try sandbox.write(#"{"apps": [{"id": "2", "key": "k", "secret": "s"}]}"#.utf8, to: "belfry.json")
        let environment = Sandbox.credentials + ["BELFRY_CONFIG": sandbox.folder + "belfry.json"]
        #expect(try AppAccess(Invocation(["push"], environment: environment)).app.get().id == "1")
        #expect(try AppAccess(Invocation(["push", "--app", "2"], environment: environment)).app.get().id == "2")
    }
}
