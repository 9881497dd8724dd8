import BelfryCore

/// An open database, for one thread at a time. Statements are literals, with a question mark for each value.
protocol SQLConnection: AnyObject {
    var dialect: Dialect { get }

    /// Reads rows for as long as `wantsMore` returns true. Returns how many rows a statement that writes has changed.
    func run(_ sql: String, _ values: [any SQLArgument], wantsMore: (any SQLRow) -> Bool) throws(StorageError) -> Int

    /// Runs a statement once for each list of values, in one round trip.
    func run(_ sql: String, forEach lists: [[any SQLArgument]], read: (any SQLRow) -> Void) throws(StorageError)

    /// In a transaction this need not wait for the answer, so its error may come from a later call or from the commit.
    func submit(_ sql: String, _ values: [any SQLArgument]) throws(StorageError)

    /// Runs any number of statements that take no values.
    func execute(script: String) throws(StorageError)

    /// Transactions take turns, among all who use the database. So what the body has read stays true until it ends.
    func transaction(_ body: () throws -> Void) throws(StorageError)
}

/// It is valid only during the call that it is passed to.
protocol SQLRow {
    func isNull(_ column: Int32) -> Bool
    func integer(_ column: Int32) -> Int
    func blob(_ column: Int32) -> Bytes
}

extension SQLRow {
    func text(_ column: Int32) -> String { blob(column)[...].text }
}

extension SQLConnection {
    func execute(_ sql: String, _ values: any SQLArgument...) throws(StorageError) { try submit(sql, values) }

    /// Executes a statement, and returns how many rows it changed.
    func changes(_ sql: String, _ values: any SQLArgument...) throws(StorageError) -> Int {
        try run(sql, values) { _ in true }
    }

    func query(_ sql: String, _ values: any SQLArgument..., wantsMore: (any SQLRow) -> Bool) throws(StorageError) {
        _ = try run(sql, values, wantsMore: wantsMore)
    }

    func rows<Value>(_ sql: String, _ values: any SQLArgument..., as read: (any SQLRow) -> Value) throws(StorageError)
        -> [Value]
    {
        var found: [Value] = []
        _ = try run(sql, values) { row in
            found.append(read(row))
            return true
        }
        return found
    }

    func rows<Value>(_ sql: String, forEach lists: [[any SQLArgument]], as read: (any SQLRow) -> Value)
        throws(StorageError) -> [Value]
    {
        var found: [Value] = []
        try run(sql, forEach: lists) { found.append(read($0)) }
        return found
    }

    /// For a statement that gives one number, or else no row or a null.
    func integer(_ sql: String, _ values: any SQLArgument...) throws(StorageError) -> Int? {
        var found: Int?
        _ = try run(sql, values) { row in
            found = row.isNull(0) ? nil : row.integer(0)
            return true
        }
        return found
    }
}
