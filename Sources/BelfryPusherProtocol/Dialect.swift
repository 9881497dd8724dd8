import BelfryCore

/// Whose habits an app's backends and clients were written against, where servers of this protocol differ.
package enum Dialect: String, CaseIterable, Sendable {
    case pusher
    case soketi
    case reverb

    /// soketi's clients come back when there is room again.
    package var overQuotaCode: PusherCode { self == .soketi ? .overCapacity : .overConnectionQuota }

    /// Whether ending a user's connections also finds them by their id on presence channels.
    package var terminatesMembers: Bool { self == .reverb }

    /// Whether a channel that is public by Pusher's rules needs a signature all the same. soketi looks for its prefixes
    /// anywhere in a name, and Reverb for its own without the hyphen.
    package func guards(_ channel: ChannelName) -> Bool {
        let name = channel.bytes
        return switch self {
        case .pusher: false
        case .soketi: name.indices.contains { name[$0...].hasPrefix("private-") || name[$0...].hasPrefix("presence-") }
        case .reverb: name.hasPrefix("private") || name.hasPrefix("presence")
        }
    }
}
