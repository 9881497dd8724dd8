import BelfryCore
import BelfryOutbound
import BelfryStorage

/// Starts publishes. It sends nothing itself, so no gateway's trouble can hold it up.
final class Starter: JobHandler {
    private let instance: Instance
    private unowned let outbox: Outbox

    let width = 64
    let pausedUntil = Instant.zero

    init(instance: Instance, outbox: Outbox) { (self.instance, self.outbox) = (instance, outbox) }

    func begin(_ jobs: [PooledJob]) throws(StorageError) -> [Int: Never] {
        var progress = Progress(store: try InstanceStore(instance, outbox: outbox))
        let starts = jobs.compactMap { PushJob(payload: $0.payload) }
        let publishes = try progress.publishes(of: starts)
        for publish in starts.compactMap({ publishes[$0.publish] }) {
            try progress.store.announceStart(of: publish.content)
            for platform in publish.content.platforms { try progress.queueFirstDevices(of: publish, on: platform) }
            progress.finishJob(of: publish)
        }
        try progress.save()
        return [:]
    }

    func send(_ attempt: Never, with client: HTTPClient, completion: @escaping (Never) -> Void) {}

    func settle(_ attempts: [(job: PooledJob, attempt: Never, ending: Never)]) -> [Int: Duration] { [:] }
}
