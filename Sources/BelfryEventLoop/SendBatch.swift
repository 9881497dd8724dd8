import BelfryCore
import BelfrySystem

/// The writes of one turn, at most one for each stream. They are sent together when the turn ends.
///
/// A write shares its bytes with whoever made it, so a frame for a thousand subscribers exists once.
final class SendBatch {
    struct Send {
        let stream: TCPStream
        var bytes: ByteSlice
    }

    private var ring: SendRing?
    var sends: [Send] = []

    init(ring: SendRing?) { self.ring = ring }

    func submit() {
        var next = 0
        // For a single write, a ring would only add work.
        while let ring, sends.count - next > 1 {
            let first = next
            while next < sends.count, ring.hasRoom {
                if !sends[next].bytes.isEmpty {
                    ring.prepare(sends[next].bytes, to: sends[next].stream.socket, tag: next)
                }
                next += 1
            }
            var completed = first
            let isHealthy = ring.submit { tag, result in
                sends[tag].stream.sent(sends[tag].bytes, result: result)
                completed = max(completed, tag + 1)
            }
            if !isHealthy { (self.ring, next) = (nil, completed) }
        }
        for send in sends[next...] where !send.bytes.isEmpty {
            send.stream.sent(
                send.bytes, result: Result { () throws(SystemError) in try send.stream.socket.send(send.bytes) })
        }
        sends.removeAll(keepingCapacity: true)
    }
}
