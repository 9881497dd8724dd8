import BelfryCore
import BelfrySystem

/// Says on standard error what the run is doing: on a terminal in one changing line, and elsewhere a line a phase.
struct Progress {
    private static let isTerminal = Descriptor.standardError.isTerminal
    private var nextUpdate = Instant.zero
    private(set) var phase = ""

    mutating func begin(_ phase: String) {
        self.phase = phase
        if Self.isTerminal { Self.show(phase) } else { Self.note(phase) }
    }

    mutating func update(at now: Instant, detail: @autoclosure () -> String) {
        guard Self.isTerminal, now > nextUpdate else { return }
        nextUpdate = now + .milliseconds(250)
        Self.show("\(phase): \(detail())")
    }

    /// A line that stays.
    static func note(_ line: String) {
        clear()
        Descriptor.standardError.writeLine(line)
    }

    static func clear() {
        if isTerminal { show("") }
    }

    private static func show(_ line: String) { try? Descriptor.standardError.writeAll(Bytes("\r\u{1b}[K\(line)".utf8)) }
}
