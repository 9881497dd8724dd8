/// Work on the database that another thread waits for. All that have gathered share one transaction.
struct Errand: Sendable {
    /// Returns what to do once the transaction has committed.
    let work: @Sendable (Outbox) throws -> () -> Void
    let fail: @Sendable (OutboundError) -> Void
}
