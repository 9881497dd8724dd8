import BelfryBroker
import BelfryCore
import BelfryHTTP
import BelfryJSON
import BelfryPusherProtocol

/// One app's channels, which only a worker can reach.
struct ChannelRoutes: Sendable {
    private static var maxListed: Int { 500 }

    let app: App
    let host: any AdminHost
    let respond: Respond
    let runOnAdminThread: @Sendable (@escaping @Sendable () -> Void) -> Void

    /// The largest first.
    func list(prefix: ByteSlice) {
        host.useHub { hub in
            hub.sequencer.occupiedChannels(of: app, prefix: prefix) { result in
                guard let found = value(of: result) else { return }
                // There may be very many, so no worker sorts them.
                runOnAdminThread { answer { Self.list(found, to: &$0) } }
            }
        }
    }

    private static func list(_ channels: [ChannelName: ChannelInfo], to json: inout JSONWriter) {
        let sorted = channels.sorted { left, right in
            let (leftCount, rightCount) = (left.value.subscriptionCount, right.value.subscriptionCount)
            return leftCount == rightCount
                ? left.key.bytes.lexicographicallyPrecedes(right.key.bytes) : leftCount > rightCount
        }
        json.add("total", channels.count)
        json.addObjects("channels", sorted.prefix(maxListed)) { json, channel in
            json.add("name", channel.key)
            addCounts(channel.value, of: channel.key, to: &json)
        }
    }

    func describe(_ name: ChannelName) {
        host.useHub { hub in
            hub.sequencer.info(of: name, in: app) { result in
                guard let info = value(of: result) else { return }
                hub.sequencer.members(of: name, in: app) { result in
                    guard let members = value(of: result) else { return }
                    answer { json in
                        json.add("name", name)
                        Self.addCounts(info, of: name, to: &json)
                        json.add("cached", ifPresent: info.cached.map { RawJSON($0.event.message(on: nil)) })
                        json.addObjects("members", members.prefix(Self.maxListed)) { json, member in
                            json.add("id", member.id)
                            json.add("info", member.info)
                        }
                    }
                }
            }
        }
    }

    func trigger(_ body: Bytes) throws(Refusal) {
        let trigger = try Trigger(
            event: body[...], maxChannels: app.settings.maxEventChannels, dialect: app.settings.dialect)
        for item in trigger.items {
            try item.event.checkSize(maxBytes: app.settings.maxEventBytes)
            guard item.push == nil else {
                throw Refusal("A trigger with a \"push\" must go to the app's own HTTP API.")
            }
        }
        host.useHub { hub in
            guard !hub.isShuttingDown else { return respond(.failure(.shuttingDown)) }
            hub.throttle.wait {
                hub.publish(trigger.items.map { Publication($0, in: app) }) { result in
                    guard let infos = value(of: result) else { return }
                    answer { $0.add("subscription_count", infos.reduce(0) { $0 + $1.subscriptionCount }) }
                }
            }
        }
    }

    private static func addCounts(_ info: ChannelInfo, of name: ChannelName, to json: inout JSONWriter) {
        json.add("subscription_count", info.subscriptionCount)
        if name.kind == .presence { json.add("user_count", info.userCount) }
    }

    /// Or else it answers with the failure.
    private func value<Value>(of result: Result<Value, Outage>) -> Value? {
        if case .failure(let outage) = result { respond(.failure(.outage(outage))) }
        return try? result.get()
    }

    private func answer(_ members: (inout JSONWriter) -> Void) { respond(.success(HTTPResponse(fields: members))) }
}
