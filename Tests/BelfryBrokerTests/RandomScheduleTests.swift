import BelfryTestSupport
import Testing

struct RandomScheduleTests {
    /// The model: a connection is owed each event published while it is subscribed, in the order of publishing.
    private struct Reader {
        let peer: Peer
        var channels: Set<String> = []
        var owed: [String] = []

        mutating func checkArrivals() throws {
            let events = peer.take().filter { $0 != "pong" && !$0.hasSuffix(" joined") }
            try #require(events == Array(owed.prefix(events.count)))
            owed.removeFirst(events.count)
        }
    }

    @Test(
        "Under any schedule each connection gets what it is owed, once and in order",
        arguments: 1...8 as ClosedRange<UInt64>)
    func schedule(seed: UInt64) throws {
        var generator = SeededGenerator(seed: seed)
        func pick(_ count: Int) -> Int { Int.random(in: 0..<count, using: &generator) }
        let broker = Broker()
        var readers = try (0..<8).map { Reader(peer: try broker.connect(worker: $0 % 3)) }
        for number in 0..<1500 {
            let (index, channel) = (pick(readers.count), "c\(pick(4))")
            let peer = readers[index].peer
            switch pick(40) {
            case 0..<6:
                peer.subscribe(channel)
                readers[index].channels.insert(channel)
            case 6..<8:
                peer.unsubscribe(channel)
                readers[index].channels.remove(channel)
                readers[index].owed.removeAll { $0.hasPrefix(channel) }
            case 8:
                peer.disconnect()
                readers[index] = Reader(peer: try broker.connect(worker: pick(3)))
            case 9..<13: peer.isBlocked.toggle()
            case 13: peer.ping()
            case 14..<22: broker.step(worker: pick(3))
            default:
                let excluded = pick(3) == 0 ? peer : nil
                try broker.trigger("\(number)", on: channel, bytes: pick(200), excluding: excluded, worker: pick(3))
                for index in readers.indices
                where readers[index].channels.contains(channel) && readers[index].peer !== excluded {
                    readers[index].owed.append("\(channel) \(number)")
                }
            }
            for index in readers.indices { try readers[index].checkArrivals() }
        }
        for reader in readers { reader.peer.isBlocked = false }
        broker.settle()
        for index in readers.indices { try readers[index].checkArrivals() }
        #expect(readers.flatMap(\.owed) == [])
        let subscribers = Dictionary(grouping: readers.flatMap(\.channels), by: \.self)
        #expect(broker.occupancy() == subscribers.mapValues { [$0.count, 0] })
    }
}
