import BelfryCore

/// Where the jobs of one lane go.
package protocol Destination {
    /// Identifies the lane across restarts.
    var laneName: String { get }
    var appID: ByteString { get }
    /// Stands for the destination in the log, so it must hold no secret.
    var label: String { get }
    /// The scheme, host and port.
    var origin: String? { get }
    var batchLimit: BatchLimit { get }
    /// How long after its creation a job that fails is still tried again.
    var retryTime: Duration { get }

    /// Called anew for each attempt, so that timestamps and signatures are fresh.
    func request(carrying payloads: [Bytes]) -> OutboundRequest
}

/// The most that one request carries. A job that is larger by itself travels alone.
package struct BatchLimit {
    let jobs: Int
    let bytes: Int

    package init(jobs: Int, bytes: Int) { (self.jobs, self.bytes) = (jobs, bytes) }

    package static var single: BatchLimit { BatchLimit(jobs: 1, bytes: 0) }
}
