import BelfryCore
import BelfryRedis

/// Lets callers wait until this node has caught up with Redis. Those who ask at about the same time share the round trips.
final class Barrier {
    private unowned let coordinator: Coordinator
    private var waiting: [() -> Void] = []
    private var isUnderWay = false

    init(coordinator: Coordinator) { self.coordinator = coordinator }

    func wait(completion: @escaping () -> Void) {
        waiting.append(completion)
        if !isUnderWay { start() }
    }

    /// First this node's own calls take effect. Then what was published arrives, and last the replies to any joins behind
    /// which it is held.
    private func start() {
        let served = exchange(&waiting, with: [])
        isUnderWay = true
        roundTrips(over: [\.calls, \.subscriptions, \.calls]) { [self] in
            for completion in served { completion() }
            isUnderWay = false
            if !waiting.isEmpty { start() }
        }
    }

    private func roundTrips(
        over connections: ArraySlice<KeyPath<Link, RedisConnection>>, completion: @escaping () -> Void
    ) {
        guard let connection = connections.first else { return completion() }
        gather(coordinator.links.values.filter(\.isReady)) { link, done in
            link[keyPath: connection].roundTrip { done(.success(())) }
        } completion: { _ in
            self.roundTrips(over: connections.dropFirst(), completion: completion)
        }
    }
}
