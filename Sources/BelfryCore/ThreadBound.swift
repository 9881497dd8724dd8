/// Lets other threads hold something that belongs to one thread, and hand it back to that thread to use.
package struct ThreadBound<Value>: @unchecked Sendable {
    package typealias Action = @Sendable () -> Void

    private let value: Value
    private let runOnOwner: @Sendable (@escaping Action) -> Void

    package init(_ value: Value, runOnOwner: @escaping @Sendable (@escaping Action) -> Void) {
        (self.value, self.runOnOwner) = (value, runOnOwner)
    }

    package func perform(_ action: @escaping @Sendable (Value) -> Void) { runOnOwner { action(value) } }
}
