import BelfryBroker
import BelfryCore
import BelfryPusherProtocol
import Synchronization

/// Carries activities from the workers to the courier's thread. It fills only while that thread is stuck, as on a disk
/// that hangs, and then drops what is new.
final class Intake: Sendable {
    struct Batch {
        var entries: [(app: ByteString, activity: Activity)] = []
        var droppedCount = 0
        /// Whether the server has begun to send its clients away.
        var isShuttingDown = false
        fileprivate var byteCount = 0
    }

    private static var maxBytes: Int { 128 << 20 }
    /// A lost arrival or leave misleads the backend for good, so all else gives way first.
    private static var maxExpendableBytes: Int { 32 << 20 }

    private let waiting = Mutex(Batch())

    /// Returns whether the reader needs waking.
    func add(_ activity: Activity, app: ByteString) -> Bool {
        let limit = activity.change == nil ? Self.maxExpendableBytes : Self.maxBytes
        var size = 256 + (activity.userID?.bytes.count ?? 0)
        if case .clientEvent(let event, _, _) = activity { size += event.byteCount }
        return waiting.withLock { batch in
            guard batch.byteCount < limit else {
                batch.droppedCount += 1
                return false
            }
            batch.entries.append((app, activity))
            batch.byteCount += size
            return batch.entries.count == 1
        }
    }

    func beginShutdown() { waiting.withLock { $0.isShuttingDown = true } }

    func take() -> Batch {
        waiting.withLock { batch in
            defer { batch = Batch(isShuttingDown: batch.isShuttingDown) }
            return batch
        }
    }
}
