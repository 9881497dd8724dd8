import BelfryCore
import BelfryPusherProtocol

extension Client {
    package var acceptsInput: Bool { !isBusy }

    /// A message that is refused costs the client nothing but an error event.
    package func receive(_ text: ByteSlice, at now: Instant) {
        do {
            switch try ClientMessage(parsing: text) {
            case .ping:
                // The pong then follows every event that was accepted before the ping was sent.
                hub.collect()
                send(ServerMessage.pong)
            case .pong: break
            case .subscribe(let request): subscribe(request)
            case .unsubscribe(let channel): unsubscribe(from: channel)
            case .clientEvent(let event, let channel): try publish(event, on: channel, at: now)
            }
        } catch {
            refuse(error)
        }
    }

    package func refuse(_ refusal: Refusal) { send(ServerMessage.error(refusal.description)) }

    func resumeInput() {
        isBusy = false
        transport.resumeReading()
    }
}
