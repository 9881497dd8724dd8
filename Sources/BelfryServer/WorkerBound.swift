import BelfryCore

/// Lets another thread hold something of a worker's, and hand it back to that worker to use.
struct WorkerBound<Value>: @unchecked Sendable {
    private let value: Value
    private let owner: Mailbox<Worker.Command>

    init(_ value: Value, to context: WorkerContext) {
        (self.value, owner) = (value, context.node.workers[context.index].commands)
    }

    func perform(_ action: @escaping @Sendable (Value) -> Void) { owner.post(.run { action(value) }) }
}
