import BelfrySystem

/// How far each lane has got and who sends for it, where nodes share the lanes. A lone process keeps that in memory.
package struct LaneTable {
    package struct State {
        package enum Holder { case nobody, thisNode, anotherNode }

        package var holder = Holder.nobody
        package var finishedThrough = 0
        package var lastPosition = 0
        package var payloadBytes = 0

        package init() {}
    }

    let connection: any SQLConnection
    let node: Int

    private var jobs: JobTable { JobTable(connection: connection) }

    private static let select = "SELECT name, holder, finished_through, last_position, payload_bytes FROM lanes"

    private func state(_ row: any SQLRow) -> State {
        var state = State()
        state.holder = row.integer(1) == 0 ? .nobody : row.integer(1) == node ? .thisNode : .anotherNode
        (state.finishedThrough, state.lastPosition, state.payloadBytes) = (
            row.integer(2), row.integer(3), row.integer(4)
        )
        return state
    }

    /// By name, for the lanes that have jobs.
    package func waiting() throws(StorageError) -> [String: State] {
        let rows = try connection.rows(Self.select + " WHERE finished_through < last_position") {
            ($0.text(0), state($0))
        }
        return Dictionary(rows) { first, _ in first }
    }

    /// Deletes finished jobs, and gives new ones the next positions. Call this inside a transaction.
    ///
    /// If the lane then has jobs and no holder, this node becomes that. An empty lane has none, so whichever node has
    /// the next job can send it at once.
    package func advance(_ name: String, finishingThrough position: Int, appending new: some Sequence<Job>)
        throws(StorageError) -> State
    {
        var lane = try connection.rows(Self.select + " WHERE name = ?", name, as: state).first ?? State()
        if case let position = min(position, lane.lastPosition), position > lane.finishedThrough {
            let sql = "DELETE FROM jobs WHERE lane = ? AND position > ? AND position <= ? RETURNING length(payload)"
            let sizes = try connection.rows(sql, name, lane.finishedThrough, position) { $0.integer(0) }
            lane.payloadBytes = position == lane.lastPosition ? 0 : lane.payloadBytes - sizes.reduce(0, +)
            lane.finishedThrough = position
        }
        for var job in new {
            (lane.lastPosition, lane.payloadBytes) = (lane.lastPosition + 1, lane.payloadBytes + job.payload.count)
            job.position = lane.lastPosition
            try jobs.insert(job, into: name)
        }
        try save(lane, as: name)
        if lane.finishedThrough == lane.lastPosition {
            try release(name)
            lane.holder = .nobody
        } else if lane.holder == .nobody {
            try connection.execute("UPDATE lanes SET holder = ? WHERE name = ?", node, name)
            lane.holder = .thisNode
        }
        return lane
    }

    package func release(_ name: String) throws(StorageError) {
        try connection.execute("UPDATE lanes SET holder = 0 WHERE name = ?", name)
    }

    /// Deletes their jobs, failed ones included. Positions go on rising, since a node may be sending one of those jobs.
    package func empty(withPrefix prefix: String) throws(StorageError) {
        for name in try connection.rows("SELECT name FROM lanes", as: { $0.text(0) }) where name.hasPrefix(prefix) {
            _ = try advance(name, finishingThrough: .max, appending: [])
            try jobs.deleteFailed(in: name)
        }
    }

    /// Notes that some node still has these lanes in its settings.
    package func keep(_ names: [String], now: Int) throws(StorageError) {
        for name in names { try connection.execute("UPDATE lanes SET wanted_ms = ? WHERE name = ?", now, name) }
    }

    /// With their jobs, failed ones included. Returns how many were waiting.
    package func delete(unwantedSince cutoff: Int) throws(StorageError) -> Int {
        let sql = "DELETE FROM lanes WHERE wanted_ms < ? RETURNING name, finished_through, last_position"
        let lanes = try connection.rows(sql, cutoff) {
            (name: $0.text(0), finished: $0.integer(1), last: $0.integer(2))
        }
        for lane in lanes {
            try jobs.delete(from: lane.name, through: lane.last)
            try jobs.deleteFailed(in: lane.name)
        }
        return lanes.reduce(0) { $0 + $1.last - $1.finished }
    }

    /// Gives a row to each lane that a lone process has left jobs in.
    func adoptJobs() throws(StorageError) {
        for name in try jobs.lanesWithFailures() { try save(State(), as: name) }
        for (name, summary) in try jobs.summaries() {
            var lane = State()
            (lane.lastPosition, lane.payloadBytes) = (summary.lastPosition, summary.payloadBytes)
            lane.finishedThrough = summary.lastPosition - summary.count
            try save(lane, as: name)
        }
    }

    /// All but the holder.
    private func save(_ lane: State, as name: String) throws(StorageError) {
        let sql = """
            INSERT INTO lanes (name, finished_through, last_position, payload_bytes, wanted_ms) VALUES (?, ?, ?, ?, ?)
            ON CONFLICT (name) DO UPDATE SET finished_through = excluded.finished_through,
                last_position = excluded.last_position, payload_bytes = excluded.payload_bytes, wanted_ms = excluded.wanted_ms
            """
        try connection.execute(
            sql, name, lane.finishedThrough, lane.lastPosition, lane.payloadBytes, WallClock.unixMilliseconds)
    }
}
