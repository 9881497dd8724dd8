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
        for job in jobs {
            guard let number = PushJob(payload: job.payload)?.publish,
                let publish = try progress.publish(number: number)
            else { continue }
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
