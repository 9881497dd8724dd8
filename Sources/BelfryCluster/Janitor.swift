import BelfryBroker
import BelfryCore
import BelfryRedis

/// Removes connections that no longer exist from one bucket, and announces its leaves when they are due.
///
/// Any node may do either. Redis hands each piece of work to just one of them, so a backend hears of it once.
final class Janitor {
    /// For what a node that died has left undone.
    private static var patrolInterval: Duration { .seconds(15) }

    private unowned let bucket: Bucket
    private var nextVisit = Instant.zero

    init(bucket: Bucket) { self.bucket = bucket }

    private var coordinator: Coordinator { bucket.coordinator }

    func expectLeave(after delay: Duration) { nextVisit = min(nextVisit, coordinator.loop.now + delay) }

    /// Those from before the bucket closed. Their clients are expected back.
    func removeOwnConnections(completion: @escaping () -> Void) {
        clear(bucket.ownOperation("clear"), leaveDelay: coordinator.cluster.options.graceTime, completion: completion)
    }

    func removeConnections(of deadNode: ByteString) {
        clear(RedisCommand("clear").adding(deadNode.slice, []), leaveDelay: coordinator.cluster.options.leaveDelay) {}
    }

    /// A piece at a time, so that Redis can serve others in between.
    private func clear(_ start: RedisCommand, leaveDelay: Duration, completion: @escaping () -> Void) {
        var operation = start
        operation.add(leaveDelay.milliseconds)
        bucket.change(operation) { [self] reply, isCurrent in
            for channel in reply.list?.dropFirst() ?? [] {
                coordinator.noteCaused(count: channel[1].integer ?? 0, on: SharedName(text: channel[0].text ?? []))
            }
            guard isCurrent else { return }
            guard reply[0].integer == 1 else { return clear(start, leaveDelay: leaveDelay, completion: completion) }
            nextVisit = .zero
            completion()
        }
    }

    func tendIfDue(at now: Instant) {
        guard nextVisit <= now else { return }
        nextVisit = now + Self.patrolInterval * Double.random(in: 0.5...1)
        bucket.call({ _ in RedisCommand("tend") }) { [self] result in
            guard case .success(let reply) = result else { return }
            for place in reply[0].list ?? [] { announceLeave(from: Place(text: place.text ?? [])) }
            if let milliseconds = reply[1].integer { expectLeave(after: .milliseconds(Int32(clamping: milliseconds))) }
            coordinator.lease.suspect((reply[2].list ?? []).compactMap { $0.text.map { ByteString($0) } })
        }
    }

    private func announceLeave(from place: Place) {
        guard let (app, channel) = place.name.resolve(in: coordinator.rules.apps) else { return }
        coordinator.cluster.announcer.report(
            place.seat.map { SeatChange(freeing: $0).activity(on: channel) } ?? .channelVacated(channel), in: app)
    }
}
