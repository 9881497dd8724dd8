import BelfryBroker
import Testing

@testable import BelfrySimulation

struct MixedFramingTests {
    private let framings: [Framing] = [.webSocket, .compressedWebSocket, .fallback]

    @Test("Each subscriber of a channel gets the same events in its own framing")
    func sameEvents() throws {
        let broker = Broker()
        let peers = try framings.map { try broker.connect(framing: $0, to: "a", "b") }
        try broker.trigger("large", on: "a", bytes: 10_000)
        try broker.trigger("small", on: "b")
        try broker.trigger("partial", on: "a", excluding: peers[1])
        broker.settle()
        let all = ["a large", "b small", "a partial"]
        #expect(peers.map { $0.take() } == [all, all.dropLast(), all])
        #expect(peers.map { $0.writtenByteCount < 10_000 } == [false, true, false])
    }

    @Test(
        "A framing's last subscriber leaves the others subscribed",
        arguments: [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]])
    func leaving(order: [Int]) throws {
        let broker = Broker()
        let peers = try framings.map { try broker.connect(framing: $0, to: "a") }
        for index in order {
            peers[index].unsubscribe("a")
            try broker.trigger("e", on: "a", worker: 1)
            broker.settle()
        }
        #expect(order.map { peers[$0].take().count } == [0, 1, 2])
        #expect(broker.occupancy().isEmpty)
    }
}
