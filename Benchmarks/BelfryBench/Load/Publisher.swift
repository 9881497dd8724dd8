import BelfryCore
import BelfryEventLoop
import BelfryHTTP

/// One backend's HTTP connection, with one trigger in flight at most. It dials again if the server hangs up.
final class Publisher: StreamHandler {
    let index: Int
    private let generator: Generator
    private let onAnswered: (Publisher) -> Void
    private var link: Target.Link?
    private var parser = HTTPResponseParser()
    private var isAwaitingAnswer = false

    init(index: Int, generator: Generator, onAnswered: @escaping (Publisher) -> Void) {
        (self.index, self.generator, self.onAnswered) = (index, generator, onAnswered)
    }

    func trigger(body: ByteSlice) {
        if link == nil {
            do { link = try generator.target.dial(for: self, on: generator.expressLoop) } catch {
                return generator.fail(error.description)
            }
        }
        isAwaitingAnswer = true
        link?.stream.write(generator.target.triggerRequest(body: body)[...])
    }

    private func read(_ next: () throws(HTTPResponseError) -> ReceivedResponse?) {
        do {
            if let response = try next() { handle(response) }
        } catch {
            generator.fail("cannot read the answer to a trigger: \(error)")
        }
    }

    private func handle(_ response: ReceivedResponse) {
        guard isAwaitingAnswer, (200..<300).contains(response.status) else {
            let reason = response.body.prefix { $0 != .lineFeed }.prefix(500).text
            return generator.fail("a trigger was answered with \(response.status): \(reason)")
        }
        isAwaitingAnswer = false
        if !response.keepsConnection { link?.stream.close() }
        onAnswered(self)
    }

    // MARK: StreamHandler

    func received(_ input: inout ByteSlice) { read { () throws(HTTPResponseError) in try parser.next(from: &input) } }

    func inputEnded() {
        read { () throws(HTTPResponseError) in try parser.finish() }
        link?.stream.close()
    }

    func detached() {
        let cause = link.take()?.tls?.failure?.description ?? "the connection was refused or closed"
        if isAwaitingAnswer { generator.fail("a trigger got no answer: \(cause)") }
    }

    func writabilityChanged() {}
    func deadlinePassed() {}
    func shutDown() {}
}
