import BelfryCore
import BelfryEventLoop
import BelfryHTTP
import BelfryTransport
import Synchronization

/// Limits how often one client address may ask for something, across all workers.
final class AddressLimiter: Sendable {
    /// Beyond this many, the address that has been quiet longest is forgotten.
    private static var maxAddressCount: Int { 65_536 }

    private let setting: StaticString
    private let rate: Int?
    private let proxies: TrustedProxies
    private let limiters = Mutex(LinkedTable<IPAddress, RateLimiter>())

    init(_ setting: StaticString, _ rate: Int?, proxies: TrustedProxies) {
        (self.setting, self.rate, self.proxies) = (setting, rate, proxies)
    }

    /// Nil when there is no limit, which spares finding out.
    func address(of request: HTTPRequest, on connection: HTTPConnection) -> IPAddress? {
        guard rate != nil, let peer = connection.peerAddress else { return nil }
        return proxies.client(behind: peer, headers: request.headers)
    }

    func admit(_ request: HTTPRequest, on connection: HTTPConnection) throws(HTTPError) {
        if rate != nil { try admit(address(of: request, on: connection), at: connection.stream.loop.now) }
    }

    func admit(_ address: IPAddress?, at now: Instant) throws(HTTPError) {
        guard let rate, let address else { return }
        let isAdmitted = limiters.withLock { limiters in
            var limiter = limiters[address.household] ?? RateLimiter()
            defer { limiters.write(limiter, for: address.household) }
            if limiters.count >= Self.maxAddressCount, let oldest = limiters.oldest { limiters.remove(oldest.key) }
            return limiter.admit(perSecond: rate, at: now)
        }
        guard isAdmitted else {
            throw .tooManyRequests("\(address) is over \(setting) (\(rate)).")
        }
    }
}
