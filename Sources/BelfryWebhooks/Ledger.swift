import BelfryCore
import BelfryPusherProtocol

/// What one app's backend believes to be present, and when to tell it otherwise. It does no I/O.
///
/// For each subject the announcements alternate, starting with an arrival. A channel is never announced as vacated
/// while the backend still believes it to have members.
package struct Ledger {
    private let leaveDelay: Duration
    private let graceEnd: Instant
    private var announced: Set<Subject>
    /// Those that have left, with the time to say so. The delay is fixed, so the oldest is due first.
    private var leaving = LinkedTable<Subject, Instant>()
    /// Those that an earlier process announced, and that have not come back yet.
    private var awaited: Set<Subject>
    private var memberCounts: [ChannelName: Int] = [:]
    /// Channels whose leave is due, but must follow that of a member.
    private var heldChannels: Set<ChannelName> = []

    package init(leaveDelay: Duration, inherited: Set<Subject> = [], graceEnd: Instant = .zero) {
        (self.leaveDelay, self.graceEnd, announced, awaited) = (leaveDelay, graceEnd, inherited, inherited)
        for case .member(let channel, _) in inherited { memberCounts[channel, default: 0] += 1 }
    }

    package var nextDeadline: Instant? {
        let nextLeave = leaving.oldest?.value
        return awaited.isEmpty ? nextLeave : min(graceEnd, nextLeave ?? graceEnd)
    }

    /// Returns whether that is news to the backend. A return only cancels the leave.
    package mutating func arrive(_ subject: Subject) -> Bool {
        leaving.remove(subject)
        awaited.remove(subject)
        if case .channel(let channel) = subject { heldChannels.remove(channel) }
        guard announced.insert(subject).inserted else { return false }
        if case .member(let channel, _) = subject { memberCounts[channel, default: 0] += 1 }
        return true
    }

    package mutating func leave(_ subject: Subject, at now: Instant) {
        if announced.contains(subject) { leaving.write(now + leaveDelay, for: subject) }
    }

    /// The leaves to announce now, in order.
    package mutating func takeDueLeaves(at now: Instant) -> [Subject] {
        var due: [Subject] = []
        if !awaited.isEmpty, graceEnd <= now {
            for subject in awaited { retire(subject, into: &due) }
            awaited = []
        }
        while let (subject, deadline) = leaving.oldest, deadline <= now {
            leaving.remove(subject)
            retire(subject, into: &due)
        }
        return due
    }

    private mutating func retire(_ subject: Subject, into due: inout [Subject]) {
        if case .channel(let channel) = subject, memberCounts[channel] != nil {
            heldChannels.insert(channel)
            return
        }
        guard announced.remove(subject) != nil else { return }
        due.append(subject)
        guard case .member(let channel, _) = subject, let count = memberCounts[channel] else { return }
        memberCounts[channel] = count > 1 ? count - 1 : nil
        if count == 1, heldChannels.remove(channel) != nil { retire(.channel(channel), into: &due) }
    }
}
