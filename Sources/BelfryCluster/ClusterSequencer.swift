import BelfryBroker
import BelfryCore
import BelfryPusherProtocol

/// Passes one worker's calls to the cluster's thread, and their answers back.
final class ClusterSequencer: Sequencer {
    private let requests: Mailbox<Cluster.Request>
    private let worker: Int
    private let runOnWorker: @Sendable (@escaping @Sendable () -> Void) -> Void

    init(
        requests: Mailbox<Cluster.Request>, worker: Int,
        runOnWorker: @escaping @Sendable (@escaping @Sendable () -> Void) -> Void
    ) {
        (self.requests, self.worker, self.runOnWorker) = (requests, worker, runOnWorker)
    }

    var isShared: Bool { true }

    func publish(_ publications: [Publication], completion: @escaping Completion<[ChannelInfo]>) {
        ask(completion) { coordinator, answer in gather(publications, from: coordinator.publish, completion: answer) }
    }

    func join(_ channel: ChannelID, _ join: Join) {
        requests.post { [worker] coordinator in
            let name = SharedName(channel.name, in: join.app)
            coordinator.bucket(of: name).channels.join(name, id: channel, join, worker: worker)
        }
    }

    func leave(_ channel: ChannelID, _ leave: Leave) {
        requests.post { [worker] coordinator in
            let name = SharedName(channel.name, in: leave.app)
            coordinator.bucket(of: name).channels.leave(name, leave, worker: worker)
        }
    }

    func catchUp(completion: @escaping () -> Void) {
        let completion = ThreadBound(completion, runOnOwner: runOnWorker)
        requests.post { $0.barrier.wait { completion.perform { $0() } } }
    }

    func terminateUser(of identity: ChannelName, in app: App, completion: @escaping Completion<Void>) {
        ask(completion) { $0.terminate(SharedName(identity, in: app), completion: $1) }
    }

    func info(of channel: ChannelName, in app: App, completion: @escaping Completion<ChannelInfo>) {
        ask(completion) { $0.info(of: SharedName(channel, in: app), completion: $1) }
    }

    func members(of channel: ChannelName, in app: App, completion: @escaping Completion<[Member]>) {
        ask(completion) { $0.members(of: SharedName(channel, in: app), completion: $1) }
    }

    func occupiedChannels(of app: App, prefix: ByteSlice, completion: @escaping Completion<[ChannelName: ChannelInfo]>)
    {
        ask(completion) { $0.occupiedChannels(of: app, prefix: prefix, completion: $1) }
    }

    private func ask<Value: Sendable>(
        _ completion: @escaping Completion<Value>,
        _ question: @escaping @Sendable (Coordinator, @escaping Completion<Value>) -> Void
    ) {
        let completion = ThreadBound(completion, runOnOwner: runOnWorker)
        requests.post { question($0) { result in completion.perform { $0(result) } } }
    }
}

/// Makes a call for each item at once, and completes when all have, with their values in order.
func gather<Item, Value>(
    _ items: [Item], from call: (Item, @escaping Completion<Value>) -> Void, completion: @escaping Completion<[Value]>
) {
    guard !items.isEmpty else { return completion(.success([])) }
    var results = [Result<Value, Outage>?](repeating: nil, count: items.count)
    var awaited = items.count
    for (index, item) in items.enumerated() {
        call(item) { result in
            results[index] = result
            awaited -= 1
            guard awaited == 0 else { return }
            completion(
                Result { () throws(Outage) in
                    try results.compactMap { $0 }.map { result throws(Outage) in try result.get() }
                })
        }
    }
}
