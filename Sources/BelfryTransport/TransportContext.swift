import BelfryWebSocket

/// The limits and timeouts that all of a server's connections share.
package final class TransportSettings: Sendable {
    let maxHeaderBytes: Int
    let maxBodyBytes: Int
    let requestTimeout: Duration
    let keepAliveTimeout: Duration
    let webSocketRules: WebSocketDecoder.Rules
    let heartbeat: Heartbeat.Timeouts

    package init(
        maxHeaderBytes: Int, maxBodyBytes: Int, maxMessageBytes: Int, requestTimeout: Duration,
        keepAliveTimeout: Duration, heartbeat: Heartbeat.Timeouts
    ) {
        self.maxHeaderBytes = maxHeaderBytes
        self.maxBodyBytes = maxBodyBytes
        self.requestTimeout = requestTimeout
        self.keepAliveTimeout = keepAliveTimeout
        self.webSocketRules = WebSocketDecoder.Rules(expectsMasks: true, maxMessageBytes: maxMessageBytes)
        self.heartbeat = heartbeat
    }
}
