import BelfryCore
import Testing

struct RateLimiterTests {
    @Test("A burst is one second's worth, however long the pause before it", arguments: [1, 3, 10, 1000])
    func burst(rate: Int) {
        var limiter = RateLimiter()
        for second in [0, 1, 3600] {
            #expect((0..<2 * rate).count { _ in limiter.admit(perSecond: rate, at: .zero + .seconds(second)) } == rate)
        }
    }

    @Test("A sender at exactly the rate is never refused")
    func steady() {
        var limiter = RateLimiter()
        #expect((0..<1000).count { limiter.admit(perSecond: 10, at: .zero + .milliseconds(100 * $0)) } == 1000)
    }

    @Test("Refusals cost nothing, so a sender that is too fast still gets the rate")
    func tooFast() {
        var limiter = RateLimiter()
        #expect((0...10_000).count { limiter.admit(perSecond: 10, at: .zero + .milliseconds($0)) } == 10 + 100)
    }
}
