import BelfryClient
import BelfryConfiguration
import BelfryCore
import BelfrySystem

extension Command {
    static let trigger = Command(
        name: "trigger", synopsis: "CHANNEL EVENT [DATA|-]", summary: "Publish an event", flags: AppAccess.flags,
        notes: """
            DATA is any text, and {} if it is left out. With -, it is the standard input, less one final line break.
            Put -- before DATA that starts with a dash.

            \(AppAccess.notes)
            """
    ) { invocation in
        let backend = try BackendClient(AppAccess(invocation))
        let (channel, event) = (invocation.operands[0], invocation.operands[1])
        let given = invocation.operands.dropFirst(2).first ?? "{}"
        let data = given == "-" ? try readStandardInput() : given
        try awaiting { try await backend.trigger(event, data: data, on: channel) }
    }
}

private func readStandardInput() throws(Failure) -> String {
    var bytes: ByteSlice
    do { bytes = try Descriptor.standardInput.readToEnd(maxBytes: 16 << 20)[...] } catch {
        throw Failure("cannot read the standard input: \(error)")
    }
    guard bytes.isUTF8 else { throw Failure("the standard input is not UTF-8 text") }
    if bytes.last == .lineFeed { bytes.removeLast() }
    return bytes.text
}
