import BelfryCore
import BelfryPusherProtocol
import Synchronization

/// Every occupied channel of this process, shared by its workers.
///
/// A channel's order is the order in which its shard's lock is taken. Notices are posted while the lock is held, so all
/// inboxes agree on it.
package final class ChannelDirectory: Sendable {
    private struct Channel {
        /// Bit n is set while worker n has subscribers.
        var workers: UInt64 = 0
        var subscriptionCount = 0
    }

    private struct Table {
        var channels: [ChannelID: Channel] = [:]
        var rosters: [ChannelID: Roster] = [:]

        func info(of id: ChannelID, _ channel: Channel?) -> ChannelInfo {
            let userCount = id.name.kind == .presence ? rosters[id]?.members.count : nil
            return ChannelInfo(subscriptionCount: channel?.subscriptionCount ?? 0, userCount: userCount ?? 0)
        }
    }

    private final class Shard: Sendable {
        let table = Mutex(Table())
    }

    let inboxes: [Inbox]
    private let shards = (0..<64).map { _ in Shard() }

    /// Takes one inbox for each worker.
    package init(inboxes: [Inbox]) {
        precondition(inboxes.count <= UInt64.bitWidth)
        self.inboxes = inboxes
    }

    func publish(_ publication: Publication) -> ChannelInfo {
        shard(of: publication.channel).table.withLock { table in
            let channel = table.channels[publication.channel]
            post(publication, to: channel?.workers ?? 0)
            return table.info(of: publication.channel, channel)
        }
    }

    func join(_ id: ChannelID, _ join: Join, worker: Int) {
        shard(of: id).table.withLock { table in
            var channel = table.channels[id] ?? Channel()
            if let member = join.member {
                guard table.rosters[id]?.admits(member, within: join.room) ?? true else {
                    return inboxes[worker].post(.joinOutcome(join.socket, .full))
                }
                if table.rosters[id, default: Roster()].add(member, socket: join.socket) {
                    post(Publication(.memberAdded(member), on: id), to: channel.workers)
                }
            }
            channel.workers |= 1 << worker
            channel.subscriptionCount += 1
            table.channels[id] = channel
            let members = join.member == nil ? nil : table.rosters[id]?.members
            inboxes[worker].post(.joinOutcome(join.socket, .joined(members: members)))
        }
    }

    func leave(_ id: ChannelID, socket: SocketID, worker: Int, isWorkersLast: Bool) {
        shard(of: id).table.withLock { table in
            guard var channel = table.channels[id] else { return }
            if isWorkersLast { channel.workers &= ~(1 << worker) }
            if id.name.kind != .presence || table.rosters[id]?.contains(socket: socket) == true {
                channel.subscriptionCount -= 1
            }
            if let userID = table.rosters[id]?.remove(socket: socket) {
                post(Publication(.memberRemoved(userID), on: id), to: channel.workers)
            }
            table.channels[id] = channel.subscriptionCount == 0 ? nil : channel
            if channel.subscriptionCount == 0 { table.rosters[id] = nil }
        }
    }

    func info(of id: ChannelID) -> ChannelInfo {
        shard(of: id).table.withLock { $0.info(of: id, $0.channels[id]) }
    }

    func members(of id: ChannelID) -> [Member] {
        shard(of: id).table.withLock { $0.rosters[id]?.members ?? [] }
    }

    func occupiedChannels(of app: ByteString, prefix: ByteSlice) -> [ChannelName: ChannelInfo] {
        var found: [ChannelName: ChannelInfo] = [:]
        for shard in shards {
            shard.table.withLock { table in
                for (id, channel) in table.channels where id.app == app && id.name.bytes.starts(with: prefix) {
                    found[id.name] = table.info(of: id, channel)
                }
            }
        }
        return found
    }

    private func shard(of id: ChannelID) -> Shard { shards[id.name.hashValue & (shards.count - 1)] }

    private func post(_ publication: Publication, to workers: UInt64) {
        var remaining = workers
        while remaining != 0 {
            inboxes[remaining.trailingZeroBitCount].post(.publication(publication))
            remaining &= remaining - 1
        }
    }
}
