import BelfryCore
import BelfryEventLoop
import BelfryHTTP
import BelfryWebSocket

package protocol HTTPService: AnyObject {
    /// Answers each request exactly once, now or later: with `respond`, with `upgrade`, or by throwing.
    func handle(_ request: HTTPRequest, on connection: HTTPConnection) throws(HTTPError)
}

/// The server's side of an HTTP/1 connection. It takes up a request only when the one before has been answered, which
/// keeps pipelined replies in order.
package final class HTTPConnection: StreamHandler {
    private enum State {
        case reading
        case answering(HTTPResponse.Persistence, isHead: Bool)
        case over
    }

    package let stream: TCPStream
    private let settings: TransportSettings
    private let service: any HTTPService
    private var parser: HTTPRequestParser
    private var state = State.reading
    /// False only between requests, when the longer keep-alive timeout applies.
    private var isTimingRequest = true
    private var closesAfterAnswer = false

    @discardableResult
    package init(stream: TCPStream, settings: TransportSettings, service: any HTTPService) {
        (self.stream, self.settings, self.service) = (stream, settings, service)
        parser = HTTPRequestParser(maxHeaderBytes: settings.maxHeaderBytes, maxBodyBytes: settings.maxBodyBytes)
        stream.handler = self
        stream.setDeadline(stream.loop.now + settings.requestTimeout)
    }

    package func respond(_ response: HTTPResponse) {
        guard case .answering(var persistence, let isHead) = state else { return }
        if closesAfterAnswer { persistence = .close }
        stream.write(response.serialized(persistence: persistence, omittingBody: isHead)[...])
        guard persistence != .close else { return stream.finish() }
        (state, isTimingRequest) = (.reading, false)
        stream.setDeadline(stream.loop.now + settings.keepAliveTimeout)
        stream.resumeReading()
    }

    /// Hands the stream over to a WebSocket.
    package func upgrade(with handshake: WebSocketHandshake) -> WebSocketConnection {
        state = .over
        stream.write(handshake.response.serialized()[...])
        return WebSocketConnection(stream: stream, settings: settings)
    }

    private func fail(_ error: HTTPError) {
        state = .answering(.close, isHead: false)
        respond(HTTPResponse(error))
    }

    private func serve(_ request: HTTPRequest) {
        state = .answering(request.persistence, isHead: request.method == "HEAD")
        do { try service.handle(request, on: self) } catch { respond(HTTPResponse(error)) }
    }

    // MARK: StreamHandler

    package func received(_ input: inout ByteSlice) {
        while case .reading = state, !input.isEmpty, !stream.isOutputFull {
            do {
                switch try parser.next(from: &input) {
                case .request(let request): serve(request)
                case .expectsContinue: stream.write(HTTPResponse(.continue).serialized()[...])
                case nil: break
                }
            } catch {
                fail(error)
            }
        }
        if case .reading = state, parser.isMidRequest, !isTimingRequest {
            isTimingRequest = true
            stream.setDeadline(stream.loop.now + settings.requestTimeout)
        }
    }

    package func deadlinePassed() {
        guard case .reading = state else { return }
        guard parser.isMidRequest else { return stream.close() }
        let limit = settings.requestTimeout.secondsText
        fail(HTTPError(.requestTimeout, "The request was not complete within request_timeout (\(limit) s)."))
    }

    package func inputEnded() { shutDown() }

    package func shutDown() {
        if case .answering = state {
            closesAfterAnswer = true
        } else if stream.unsentByteCount > 0 {
            stream.finish()
        } else {
            stream.close()
        }
    }

    package func writabilityChanged() {}

    package func detached() { state = .over }
}
