extension Scenario {
    static let reconnect = Scenario(
        name: "reconnect", summary: "All clients are cut off and return, while a bystander gets 200 events a second",
        load: Load(connections: 15_000, rate: 200)
    ) { generator, report throws(Failure) in
        let crowd = Crowd(generator, on: .privateForEach)
        let bystander = Crowd(generator, on: .onePublic, count: 1, loop: generator.expressLoop)
        try bystander.connect()
        try crowd.connect()
        let traffic = Traffic(to: bystander)
        try traffic.warmUp()

        generator.progress.begin("cutting off and returning")
        let comeback = Comeback(of: crowd)
        for client in crowd.clients { generator.schedule(client.cutOff) }
        let usage = try generator.measure { () throws(Failure) in try traffic.flow(during: comeback.waitForAll) }

        comeback.report(to: &report)
        report.add("bystander", bystander.checker.ledger.latency)
        report.addCost(per: "client", count: crowd.clients.count, usage)
        report.addBusyness(usage)
        try crowd.callRoll()
        try crowd.reportFaults(to: &report)
        try bystander.reportFaults(to: &report)
    }
}
