import BelfryCore
import BelfryPusherProtocol

extension Client {
    /// Passes an event to the channel's other subscribers.
    func publish(_ event: Event, on channel: ChannelName, at now: Instant) throws(Refusal) {
        guard app.settings.allowsClientEvents else {
            throw Refusal("Client events are off for this app. The setting client_events turns them on.")
        }
        guard
            channel.kind == .private || channel.kind == .presence
                || (app.settings.allowsPublicClientEvents && !channel.isInternal)
        else {
            throw Refusal("Client events need a private or presence channel that is not encrypted, unlike \(channel).")
        }
        guard let subscription = subscriptions[channel] else {
            throw Refusal("Subscribe to \(channel) before sending client events on it.")
        }
        try event.checkSize(maxBytes: app.settings.maxEventBytes)
        guard !hub.isShuttingDown else { throw Refusal("The server is restarting, and did not pass the event on.") }
        let rate = app.settings.maxClientEventsPerSecond
        guard clientEventRate.admit(perSecond: rate, at: now) else {
            let message = "The event was dropped: this connection is over max_client_events_per_second (\(rate))."
            return refuse(message, code: .clientEventRateExceeded)
        }

        var event = event.compacted
        event.userID = subscription.userID
        awaitedAnswers += 1
        hub.publish([Publication(event, on: channel, in: app, from: .client(id))]) { [self] result in
            if case .failure = result, isConnected {
                refuse("The event may not have been passed on: this node is out of touch with its cluster.", code: nil)
            }
            answerArrived()
        }
        waitIfThrottled()
    }
}
