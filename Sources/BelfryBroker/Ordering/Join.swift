import BelfryCore
import BelfryPusherProtocol

/// A connection's authorized request to be on a channel.
package struct Join: Sendable {
    enum Role: Sendable {
        case subscriber
        case member(Member, room: Roster.Size)
        /// One of a user's own connections, on their identity channel. Its plain subscribers are their watchers.
        case user
    }

    /// A valid token, and how far its holder says that it got.
    struct Claim: Sendable {
        let token: ResumeToken
        let offset: Int
    }

    struct Resume: Sendable {
        let claim: Claim?
        /// Names the channel's run of offsets, if this join is the one that begins it.
        let freshRun: UInt64
    }

    /// What the channel was like at the join's place in its order.
    package struct Arrival: Sendable {
        var members: [Member]?
        var cached: Event?
        var isUserOnline = false
        var resumption: History.Resumption?
    }

    package enum Outcome: Sendable {
        case joined(Arrival)
        case full
    }

    /// Tells the worker which of its joins an outcome is for.
    let ticket: Int
    let app: App
    let socket: SocketID
    let role: Role
    let resume: Resume?
}

/// Follows each join, whatever its outcome.
package struct Leave: Sendable {
    let app: App
    let socket: SocketID
    let wasUser: Bool
    /// After its last subscriber has left, a worker is no longer told of the channel.
    let isWorkersLast: Bool
}
