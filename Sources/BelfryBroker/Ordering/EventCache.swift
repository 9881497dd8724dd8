import BelfryCore
import BelfryPusherProtocol
import Synchronization

/// The last event of each cache channel, within one limit on memory. The oldest make room.
final class EventCache: Sendable {
    enum Lookup {
        case hit(Event)
        /// Subscribers that miss at about the same time are one reason to call the backend, not many.
        case miss(isFirst: Bool)
    }

    struct Entry {
        let appID: ByteString
        let event: Event
        let expiry: Instant

        /// With an allowance for the channel's name and the table.
        var byteCount: Int { event.byteCount + 512 }
    }

    private struct State {
        var entries = LinkedTable<ChannelID, Entry>()
        var byteCount = 0
        var maxBytes = 0
        /// Until when each channel's miss counts as reported.
        var misses = LinkedTable<ChannelID, Instant>()

        mutating func remove(_ channel: ChannelID) { byteCount -= entries.remove(channel)?.byteCount ?? 0 }

        mutating func makeRoom() {
            while byteCount > maxBytes, let oldest = entries.oldest { remove(oldest.key) }
        }
    }

    private static var missMemory: Duration { .seconds(3) }
    private static var maxMissCount: Int { 10_000 }

    private let state = Mutex(State())

    var byteCount: Int { state.withLock { $0.byteCount } }
    var oldestFirst: [(key: ChannelID, value: Entry)] { state.withLock { $0.entries.oldestFirst } }

    func setLimit(bytes: Int) {
        state.withLock { state in
            state.maxBytes = bytes
            state.makeRoom()
        }
    }

    func store(_ event: Event, on channel: ChannelID, of app: App, until expiry: Instant) {
        let entry = Entry(appID: app.settings.id, event: event.compacted, expiry: expiry)
        state.withLock { state in
            state.misses.remove(channel)
            state.remove(channel)
            guard entry.byteCount <= state.maxBytes else { return }
            state.entries.write(entry, for: channel)
            state.byteCount += entry.byteCount
            state.makeRoom()
        }
    }

    func lookUp(_ channel: ChannelID, at now: Instant) -> Lookup {
        state.withLock { state in
            if let entry = state.entries[channel], entry.expiry > now { return .hit(entry.event) }
            if let reportedUntil = state.misses[channel], reportedUntil > now { return .miss(isFirst: false) }
            state.misses.write(now + Self.missMemory, for: channel)
            if state.misses.count > Self.maxMissCount, let oldest = state.misses.oldest {
                state.misses.remove(oldest.key)
            }
            return .miss(isFirst: true)
        }
    }

    func peek(_ channel: ChannelID, at now: Instant) -> (event: Event, timeLeft: Duration)? {
        guard let entry = state.withLock({ $0.entries[channel] }), entry.expiry > now else { return nil }
        return (entry.event, entry.expiry - now)
    }

    func removeExpired(at now: Instant) {
        state.withLock { state in
            while let oldest = state.entries.oldest, oldest.value.expiry <= now { state.remove(oldest.key) }
        }
    }
}
