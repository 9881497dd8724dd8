import BelfryCore
import BelfryPusherProtocol

/// The recent events of one channel, numbered without gaps. It is guarded by the channel's lock.
final class History {
    struct Entry {
        let event: Event
        let excluded: SocketID?
        let time: Instant

        var byteCount: Int { event.byteCount + 192 }
    }

    /// What a client gets from joining with a `resume`.
    struct Resumption: Sendable {
        let token: ResumeToken
        /// Delivery begins after this offset.
        let offset: Int
        /// Nil when the client could not be recovered.
        let missed: [(offset: Int, event: Event)]?
    }

    /// While a channel is occupied, its subscriptions bound the number of histories. Afterwards only this charge does.
    private static var vacantBytes: Int { 768 }

    let run: UInt64
    private(set) var app: App
    private(set) var lastOffset: Int
    private(set) var entries = Queue<Entry>()
    private var entryBytes = 0
    var vacantSince: Instant?

    init(run: UInt64, app: App, lastOffset: Int = 0) { (self.run, self.app, self.lastOffset) = (run, app, lastOffset) }

    var byteCount: Int { entryBytes + (vacantSince == nil ? 0 : Self.vacantBytes) }

    /// The age of the first thing that would be given up for room.
    var oldestTime: Instant? { entries.first?.time ?? vacantSince }

    func append(_ entry: Entry, in app: App, maxBytes: Int) {
        self.app = app
        lastOffset += 1
        entries.append(entry)
        entryBytes += entry.byteCount
        dropEntries { _ in entries.count > app.settings.historyEvents || entryBytes > maxBytes }
    }

    /// Returns false when the history itself is over.
    func expire(at now: Instant) -> Bool {
        let lifetime = app.settings.historyLifetime
        dropEntries { $0.time + lifetime <= now }
        return vacantSince.map { now < $0 + lifetime } ?? true
    }

    /// Returns false when nothing is left of it.
    func forget(through cutoff: Instant) -> Bool {
        dropEntries { $0.time <= cutoff }
        return oldestTime.map { $0 > cutoff } ?? true
    }

    private func dropEntries(while shouldDrop: (Entry) -> Bool) {
        while let oldest = entries.first, shouldDrop(oldest) {
            entryBytes -= oldest.byteCount
            _ = entries.popFirst()
        }
        if entries.isEmpty { entries = Queue() }
    }

    /// A client is recovered only if this very run of offsets still has every event after the one it saw last.
    func resume(_ claim: Join.Claim?, socket: SocketID) -> Resumption {
        let beforeFirstKept = lastOffset - entries.count
        guard let claim, claim.token.run == run, claim.offset >= max(claim.token.floor, beforeFirstKept),
            claim.offset <= lastOffset
        else {
            return Resumption(
                token: ResumeToken(run: run, floor: lastOffset).adding(socket), offset: lastOffset, missed: nil)
        }
        let token = claim.token.adding(socket)
        let missed = (claim.offset..<lastOffset).compactMap { previous in
            let entry = entries[previous - beforeFirstKept]
            return entry.excluded.map(token.sockets.contains) == true ? nil : (previous + 1, entry.event)
        }
        return Resumption(token: token, offset: claim.offset, missed: missed)
    }
}
