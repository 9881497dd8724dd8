import Testing

struct BackpressureTests {
    private let evicted = ["error 4100", "close 4100"]
    private let broker = Broker(perClientBytes: 8000, perWorkerBytes: 10_000)

    private func blockedPeer(on channel: String) throws -> Peer {
        let peer = try broker.connect(to: channel)
        peer.isBlocked = true
        return peer
    }

    private func deliver(kilobytes: Int, on channel: String) throws {
        for number in 0..<kilobytes {
            try broker.trigger("\(number)", on: channel, bytes: 950)
            broker.settle()
        }
    }

    @Test("A blocked reader within its limit catches up in order")
    func catchesUp() throws {
        let peer = try blockedPeer(on: "a")
        try deliver(kilobytes: 7, on: "a")
        #expect(peer.take() == [])
        peer.isBlocked = false
        broker.settle()
        #expect(peer.take() == (0..<7).map { "a \($0)" })
    }

    @Test("A blocked reader over its limit is evicted, and its neighbour loses nothing")
    func perClient() throws {
        let (slow, healthy) = (try blockedPeer(on: "a"), try broker.connect(to: "a"))
        try deliver(kilobytes: 11, on: "a")
        #expect(slow.take() == evicted)
        #expect(healthy.take() == (0..<11).map { "a \($0)" })
        #expect(broker.occupancy() == ["a": [1, 0]])
    }

    @Test("Over the worker's limit, the reader that is furthest behind goes")
    func total() throws {
        let (far, near) = (try blockedPeer(on: "a"), try blockedPeer(on: "b"))
        try deliver(kilobytes: 7, on: "a")
        try deliver(kilobytes: 6, on: "b")
        near.isBlocked = false
        broker.settle()
        #expect(far.take() == evicted)
        #expect(near.take().count == 6)
    }

    @Test("Blocked readers of one channel count once against the worker's limit")
    func sharedLog() throws {
        let peers = try (0..<10).map { _ in try blockedPeer(on: "a") }
        try deliver(kilobytes: 7, on: "a")
        #expect(peers.allSatisfy { $0.take().isEmpty })
    }

    @Test("Publishers wait in order while another worker lags, and nobody is evicted")
    func throttle() throws {
        let peer = try broker.connect(worker: 1, to: "a")
        var answered: [Int] = []
        for number in 0..<20 { try broker.trigger("\(number)", on: "a", bytes: 950) { answered.append(number) } }
        broker.step(worker: 0)
        #expect(answered == [0, 1])
        broker.settle()
        #expect(answered == Array(0..<20))
        #expect(peer.take() == (0..<20).map { "a \($0)" })
    }

    @Test("A blocked reader does not slow publishers")
    func blockedIsNotLag() throws {
        let peer = try blockedPeer(on: "a")
        try deliver(kilobytes: 5, on: "a")
        var isAnswered = false
        try broker.trigger("e", on: "a") { isAnswered = true }
        #expect(isAnswered && peer.take().isEmpty)
    }

    @Test("A client is not read while its event waits for the throttle")
    func throttledClient() throws {
        let (sender, listener) = (try broker.connect(to: "private-a"), try broker.connect(worker: 1, to: "private-a"))
        try broker.trigger("large", on: "private-a", bytes: 3000)
        sender.emit("client-e", on: "private-a")
        #expect(!sender.acceptsInput)
        broker.settle()
        #expect(sender.acceptsInput)
        #expect(listener.take() == ["private-a large", "private-a client-e"])
    }
}
