import BelfryBroker
import BelfryCore
import BelfryHTTP
import BelfryJSON
import BelfryPusherProtocol
import BelfryTransport

/// Answers one authenticated request about an app's channels or users.
struct ChannelQueries {
    let app: App
    let hub: Hub
    let connection: HTTPConnection

    private var sequencer: any Sequencer { hub.sequencer }

    func listChannels(_ query: HTTPQuery) throws(Refusal) {
        let prefix = query["filter_by_prefix"] ?? []
        let wanted = try InfoRequest(query["info"])
        guard !wanted.wantsUserCount || prefix.hasPrefix("presence-") else {
            throw Refusal("user_count is only for presence channels. Add filter_by_prefix=presence-")
        }
        sequencer.occupiedChannels(of: app, prefix: prefix) { found in
            respond { json in
                json.addObject("channels") { channels in
                    for (name, info) in found { channels.addObject(name) { wanted.write(info, of: name, to: &$0) } }
                }
            }
        }
    }

    func describe(_ channel: ChannelName, _ query: HTTPQuery) throws(Refusal) {
        let wanted = try InfoRequest(query["info"], allowsCache: channel.isCache)
        guard !wanted.wantsUserCount || channel.kind == .presence else {
            throw Refusal("user_count is only for presence channels, and \(channel) is not one.")
        }
        sequencer.info(of: app.channel(channel)) { info in
            respond { json in
                json.add("occupied", info.subscriptionCount > 0)
                wanted.write(info, of: channel, to: &json)
            }
        }
    }

    func listUsers(of channel: ChannelName) throws(Refusal) {
        guard channel.kind == .presence else {
            throw Refusal("Only presence channels have users, and \(channel) is not one.")
        }
        sequencer.members(of: app.channel(channel)) { members in
            respond { $0.addObjects("users", members) { user, member in user.add("id", member.id) } }
        }
    }

    func terminateConnections(of userID: ByteString) {
        sequencer.terminateUser(of: app.channel(.identity(of: userID))) { respond { _ in } }
    }

    private func respond(_ members: (inout JSONWriter) -> Void) {
        connection.respond(json: JSONWriter.object(members), for: app, meter: hub.meter)
    }
}
