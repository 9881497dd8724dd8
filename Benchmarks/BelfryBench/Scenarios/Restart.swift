extension Scenario {
    static let restart = Scenario(
        name: "restart", summary: "The server restarts under its clients, who return; needs --restart",
        load: Load(connections: 15_000)
    ) { generator, report throws(Failure) in
        let command = try RestartCommand(generator.options)
        let crowd = Crowd(generator, on: .privateForEach)
        try crowd.connect()

        generator.progress.begin("restarting the server")
        let comeback = Comeback(of: crowd)
        try command.launch()
        try comeback.waitForAll()

        comeback.report(to: &report)
        try crowd.callRoll()
        try crowd.reportFaults(to: &report)
    }
}
