import BelfryConfiguration
import BelfryCore
import BelfryEventLoop
import BelfrySystem
import BelfryTLS

extension Scout {
    /// Logs in and asks once, for a command that only checks. It blocks for up to three seconds an address.
    package static func findMasters(at url: RedisURL, caFile: String?) throws -> Masters {
        let loop = try EventLoop(waker: Waker(), usesIOUring: false)
        let scout = Scout(
            url: url, dialer: RedisDialer(loop: loop, tls: url.usesTLS ? try TLSContext(alsoTrusting: caFile) : nil))
        var answers: [Result<Masters, RedisDialer.Failure>] = []
        var nextCheck = Instant.zero
        // Twice each, since a name may have an IPv6 and an IPv4 address.
        while answers.count < 2 * url.addresses.count {
            loop.turn(.inAMillisecond) {
                guard nextCheck <= loop.now else { return }
                nextCheck = loop.now + .milliseconds(100)
                scout.ask(givingUpAfter: 15) { answers.append($0) }
            }
            if case .success(let masters) = answers.last { return masters }
        }
        return try answers[answers.count - 1].get()
    }
}
