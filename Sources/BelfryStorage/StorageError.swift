/// Why the database cannot be opened, read or written. It never holds stored data.
package struct StorageError: Error, CustomStringConvertible {
    package let description: String

    init(_ description: String) { self.description = description }
}
