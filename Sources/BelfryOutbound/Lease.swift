import BelfryCore
import BelfryStorage
import BelfrySystem

/// Keeps this node's claims in a shared database alive, and frees those of dead nodes.
///
/// A node is dead when another has committed ten heartbeats without seeing one of its. That compares no clocks, and an
/// outage of the database, which stops all heartbeats alike, makes nobody look dead.
final class Lease {
    private static var interval: Duration { .milliseconds(500) }
    private static var maxMissedBeats: Int { 10 }
    /// Ends before any other node can have counted that far.
    private static var term: Duration { interval * (maxMissedBeats - 2) }

    private let table: NodeTable
    private var others: [Int: (beats: Int, missed: Int)] = [:]
    private var end = Instant.zero
    private(set) var nextBeat = Instant.zero
    /// The beat of the transaction under way. It counts once that has committed.
    private var unsaved: (start: Instant, others: [Int: (beats: Int, missed: Int)])?

    init(table: NodeTable) { self.table = table }

    /// While it is, nobody has taken over from this node.
    var isValid: Bool { .now < end }
    var isDue: Bool { nextBeat <= .now }

    /// Call this inside a transaction. Returns how many nodes it has found dead.
    func beat() throws(StorageError) -> Int {
        let start = Instant.now
        var seen: [Int: (beats: Int, missed: Int)] = [:]
        for (id, beats) in try table.beat() {
            seen[id] = (beats, others[id].map { $0.beats == beats ? $0.missed + 1 : 0 } ?? 0)
        }
        let dead = seen.filter { $0.value.missed >= Self.maxMissedBeats }.map(\.key)
        try table.remove(dead)
        unsaved = (start, seen)
        return dead.count
    }

    func markSaved() {
        guard let beat = unsaved.take() else { return }
        (others, end, nextBeat) = (beat.others, beat.start + Self.term, .now + Self.interval)
    }

    /// The others may have had the same trouble, so they get their full time again.
    func markFailed() { (others, unsaved) = ([:], nil) }
}
