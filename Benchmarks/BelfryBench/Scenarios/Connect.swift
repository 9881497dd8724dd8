extension Scenario {
    static let connect = Scenario(
        name: "connect", summary: "Clients connect and subscribe to a private channel each",
        load: Load(connections: 15_000)
    ) { generator, report throws(Failure) in
        let crowd = Crowd(generator, on: .privateForEach)
        let usage = try generator.measure(crowd.connect)

        report.add("connects", count: crowd.clients.count, during: usage)
        report.add("latency", crowd.connectTimes)
        report.addCost(per: "connect", count: crowd.clients.count, usage)
        report.addBusyness(usage)
        try crowd.callRoll()
        try crowd.reportFaults(to: &report)
    }
}
