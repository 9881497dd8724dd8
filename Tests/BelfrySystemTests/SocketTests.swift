import BelfryCore
import BelfrySystem
import Glibc
import Testing

struct SocketTests {
    @Test("A connection comes from the source address that was asked for")
    func connecting() throws {
        let listener = try Socket.listening(on: SocketAddress(host: IPAddress(bytes: [127, 0, 0, 1]), port: 0))
        defer { listener.close() }
        let source = IPAddress(bytes: [127, 0, 1, 7])
        let client = try Socket.connecting(to: #require(listener.localAddress), from: source)
        defer { client.close() }

        var request = pollfd(fd: listener.descriptor.rawValue, events: Int16(POLLIN), revents: 0)
        try #require(poll(&request, 1, 10_000) == 1)
        let accepted = try listener.accept()
        defer { accepted.close() }
        #expect(accepted.peerAddress?.host == source)
        #expect(accepted.peerAddress == client.localAddress)
    }
}
