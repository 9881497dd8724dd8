import BelfryTelemetry
import Testing

struct CountersTests {
    @Test("Closes add up over the workers, by reason, and touch no other counter")
    func closes() {
        let counters = Counters()
        for (worker, code) in [1002, 4201, 4201, 4999, nil].enumerated() {
            counters.addClose(code: code.map { UInt16($0) }, worker: worker * 15)
        }
        #expect(counters.closes.map { "\($0.reason) \($0.count)" } == ["1002 1", "4201 2", "other 1", "peer 1"])
        #expect(Counter.allCases.filter { counters[$0] != 0 } == [.disconnections])
        #expect(counters[.disconnections] == 5)
    }
}
