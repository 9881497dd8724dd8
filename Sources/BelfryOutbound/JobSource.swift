import BelfryCore
import BelfryStorage

/// Something that has work for the outbox's commits. It runs on the courier's thread.
package protocol JobSource: AnyObject {
    /// Does what is due, and returns when more will be.
    func produce(at now: Instant) -> Instant?

    /// A source's own state is saved in the same transaction as the jobs that follow from it.
    var needsSaving: Bool { get }
    /// After a failed commit, this is called again without a `markSaved` in between.
    func save() throws(StorageError)
    func markSaved()
}
