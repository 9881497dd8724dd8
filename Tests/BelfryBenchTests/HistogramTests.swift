import Testing

@testable import BelfryBench

struct HistogramTests {
    @Test("A percentile is never too low, and at most 2% too high", arguments: [1, 1000, 1_000_000_000])
    func percentiles(unit: Int) {
        var histogram = Histogram()
        for step in 1...1000 { histogram.record(nanoseconds: step * unit) }
        for percent in [1, 50, 99, 100] {
            #expect((1...1.02).contains(histogram.percentile(percent) / .nanoseconds(10 * percent * unit)))
        }
        #expect(histogram.longest == .nanoseconds(1000 * unit))
    }
}
