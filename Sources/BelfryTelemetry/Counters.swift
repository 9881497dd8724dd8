import Synchronization

/// What is counted for every message, and so must cost next to nothing.
package enum Counter: Int, CaseIterable, Sendable {
    case connections, disconnections, events
    case receivedMessages, receivedBytes, sentMessages, sentBytes
    case httpCalls, httpReceivedBytes, httpSentBytes

    /// These have soketi's names. Prometheus wants a counter's to end in "_total", so the others go untyped.
    package var metric: Metric {
        switch self {
        case .connections: Metric("new_connections_total", .counter, "Clients that connected.")
        case .disconnections: Metric("new_disconnections_total", .counter, "Clients that left.")
        case .events: Metric("events_total", .counter, "Events from backends and clients, once for each channel.")
        case .receivedMessages: Metric("ws_messages_received_total", .counter, "Messages from clients.")
        case .receivedBytes: Metric("socket_received_bytes", .untyped, "Bytes of the messages from clients.")
        case .sentMessages: Metric("ws_messages_sent_total", .counter, "Messages to clients.")
        case .sentBytes: Metric("socket_transmitted_bytes", .untyped, "Bytes of the frames to clients.")
        case .httpCalls: Metric("http_calls_received_total", .counter, "Correctly signed requests to the HTTP API.")
        case .httpReceivedBytes: Metric("http_received_bytes", .untyped, "Bytes of their bodies.")
        case .httpSentBytes: Metric("http_transmitted_bytes", .untyped, "Bytes of the bodies of their answers.")
        }
    }
}

/// One app's counters. Each worker has a row of its own, so that they do not fight over a cache line.
package final class Counters: Sendable {
    private static var rowCount: Int { 16 }
    private static var rowLength: Int { 16 }

    private let cells = InlineArray<256, Atomic<Int>> { _ in Atomic(0) }

    package init() {}

    package func add(_ amount: Int, to counter: Counter, worker: Int) {
        cells[(worker % Self.rowCount) * Self.rowLength + counter.rawValue].wrappingAdd(amount, ordering: .relaxed)
    }

    package subscript(counter: Counter) -> Int {
        (0..<Self.rowCount).reduce(0) { $0 &+ cells[$1 * Self.rowLength + counter.rawValue].load(ordering: .relaxed) }
    }

    package var connected: Int {
        // In this order, a client that comes and goes meanwhile cannot make it negative.
        let left = self[.disconnections]
        return self[.connections] - left
    }
}
