import BelfryCore
import BelfryStorage

/// Gives the jobs of a pool their meaning. `begin` and `settle` run in a transaction that may still fail, so they must
/// change nothing but the database.
package protocol JobHandler: AnyObject {
    associatedtype Attempt
    associatedtype Ending

    /// How many jobs may be under way at once.
    var width: Int { get }
    var pausedUntil: Instant { get }

    /// Returns what to send, by job id. The other jobs are done.
    func begin(_ jobs: [PooledJob]) throws(StorageError) -> [Int: Attempt]
    func send(_ attempt: Attempt, with client: HTTPClient, completion: @escaping (Ending) -> Void)
    /// Returns how long to wait before another attempt, by job id. The other jobs are done.
    func settle(_ attempts: [(job: PooledJob, attempt: Attempt, ending: Ending)]) throws(StorageError) -> [Int:
        Duration]
}
