/// Admits a steady number of things a second, in bursts of up to one second's worth.
///
/// This is the generic cell rate algorithm: its whole state is the moment at which the allowance is full again.
package struct RateLimiter: Sendable {
    private var fullAgain = Instant.zero

    package init() {}

    package mutating func admit(perSecond rate: Int, at now: Instant) -> Bool {
        let second = 1_000_000_000
        let next = max(fullAgain, now).nanoseconds + second / rate
        guard next - now.nanoseconds <= second else { return false }
        fullAgain = Instant(nanoseconds: next)
        return true
    }
}
