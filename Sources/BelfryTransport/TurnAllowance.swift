/// How much of one client's input is acted on before the others have their turn.
package struct TurnAllowance {
    /// Even an empty message takes time to answer.
    private static var minMessageCost: Int { 128 }

    /// One read of compressed input can hold a thousand times its size, and one fallback request thousands of messages.
    private var bytes = 128 << 10

    package init() {}

    package var isSpent: Bool { bytes <= 0 }

    package mutating func spend(messageBytes: Int) { bytes -= max(messageBytes, Self.minMessageCost) }
}
