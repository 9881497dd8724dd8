import BelfryCore
import BelfryPusherProtocol

package struct RosterSize: Sendable {
    package let members: Int
    package let bytes: Int
}

/// Who is on a presence channel. A user is one member, however many connections they have.
struct Roster {
    private struct Seat {
        var memberIndex: Int
        var connectionCount: Int
    }

    private(set) var members: [Member] = []
    private var seats: [ByteString: Seat] = [:]
    private var users: [SocketID: ByteString] = [:]
    private var byteCount = 0

    func admits(_ member: Member, within room: RosterSize) -> Bool {
        seats[member.id] != nil || (members.count < room.members && byteCount + member.byteCount <= room.bytes)
    }

    func contains(socket: SocketID) -> Bool { users[socket] != nil }

    /// Returns true for a user's first connection, whose details stand for as long as the user stays.
    mutating func add(_ member: Member, socket: SocketID) -> Bool {
        users[socket] = member.id
        guard seats[member.id] == nil else {
            seats[member.id]?.connectionCount += 1
            return false
        }
        seats[member.id] = Seat(memberIndex: members.count, connectionCount: 1)
        members.append(member)
        byteCount += member.byteCount
        return true
    }

    /// Returns the user's id when this was their last connection.
    mutating func remove(socket: SocketID) -> ByteString? {
        guard let id = users.removeValue(forKey: socket), let seat = seats[id] else { return nil }
        guard seat.connectionCount == 1 else {
            seats[id]?.connectionCount -= 1
            return nil
        }
        members.swapAt(seat.memberIndex, members.count - 1)
        seats[members[seat.memberIndex].id]?.memberIndex = seat.memberIndex
        byteCount -= members.removeLast().byteCount
        seats[id] = nil
        return id
    }
}
