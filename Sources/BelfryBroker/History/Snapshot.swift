import BelfryCore
import BelfryJSON
import BelfryPusherProtocol

/// Histories and cached events on their way from one process to the next, as lines of JSON.
///
/// The first line has the version and the time of saving. Each other line is one channel's history or cached event, with
/// times in milliseconds relative to that moment.
package struct Snapshot {
    package enum Problem: Error, Equatable {
        case damaged
        case newerVersion(Int)
    }

    private static var version: Int { 1 }

    private let savedUnixMilliseconds: Int
    private let lines: [JSONValue]

    package init(parsing text: Bytes) throws(Problem) {
        var rest = text[...]
        guard let header = try? JSONValue(parsing: rest.take(until: .lineFeed)),
            let version = header["version"]?.integer
        else {
            throw .damaged
        }
        guard version <= Self.version else { throw .newerVersion(version) }
        guard let time = header["saved_ms"]?.integer, time >= 0 else { throw .damaged }
        savedUnixMilliseconds = time
        lines = try rest.split(separator: .lineFeed).map { line throws(Problem) in
            do { return try JSONValue(parsing: line) } catch { throw .damaged }
        }
    }

    /// Returns nil when there is nothing to keep. No worker may be publishing any more, or offsets would be used twice.
    package static func text(of directory: ChannelDirectory, now: Instant, unixMilliseconds: Int) -> Bytes? {
        var lines = directory.mapHistories { channel, history in
            JSONWriter.object { line in
                line.add("app", history.app.settings.id)
                line.add("channel", channel.name)
                line.add("run", String(history.run))
                line.add("offset", history.lastOffset)
                line.add("vacant_ms", (now - (history.vacantSince ?? now)).milliseconds)
                line.addObjects("history", (0..<history.entries.count).lazy.map { history.entries[$0] }) {
                    json, entry in
                    json.add("age_ms", (now - entry.time).milliseconds)
                    json.add("excluded", ifPresent: entry.excluded?.description)
                    json.add("message", RawJSON(entry.event.message(on: nil)))
                }
            }
        }
        lines += directory.cache.oldestFirst.filter { $1.expiry > now }.map { channel, entry in
            JSONWriter.object { line in
                line.add("app", entry.appID)
                line.add("channel", channel.name)
                line.add("ttl_ms", (entry.expiry - now).milliseconds)
                line.add("cached", RawJSON(entry.event.message(on: nil)))
            }
        }
        let header = JSONWriter.object { header in
            header.add("version", version)
            header.add("saved_ms", unixMilliseconds)
        }
        return lines.isEmpty ? nil : ([header] + lines).flatMap { $0 + [.lineFeed] }
    }

    /// Call this before serving. A line that makes no sense, or whose app is gone, is left out: resuming then says so.
    package func restore(into directory: ChannelDirectory, apps: AppRegistry, now: Instant, unixMilliseconds: Int) {
        let downtime = min(max(0, unixMilliseconds - savedUnixMilliseconds), Self.maxMilliseconds)
        let savedAt = now + .milliseconds(-downtime)
        for line in lines {
            guard let app = (line["app"]?.string?.decoded).flatMap(apps.app(id:)),
                let name = try? ChannelName(line["channel"]?.string?.decoded ?? [])
            else { continue }
            if let event = line["cached"].flatMap(Event.init(message:)), let timeLeft = Self.duration(line["ttl_ms"]) {
                directory.cache.store(event, on: app.channel(name), of: app, until: savedAt + timeLeft)
            } else if let history = Self.history(in: line, of: app, savedAt: savedAt) {
                directory.restore(history, on: app.channel(name))
            }
        }
        directory.tick()
    }

    private static func history(in line: JSONValue, of app: App, savedAt: Instant) -> History? {
        let entries = line["history"].map { Array($0.elements) } ?? []
        guard let run = (line["run"]?.string?.decoded.text).flatMap({ UInt64($0) }),
            let offset = line["offset"]?.integer,
            (entries.count..<1 << 53).contains(offset), let vacantTime = duration(line["vacant_ms"])
        else { return nil }
        let history = History(run: run, app: app, lastOffset: offset - entries.count)
        history.vacantSince = savedAt + (.zero - vacantTime)
        for entry in entries {
            guard let event = entry["message"].flatMap(Event.init(message:)), let age = duration(entry["age_ms"]) else {
                return nil
            }
            let excluded = (entry["excluded"]?.string?.decoded).flatMap { try? SocketID.parse($0) }
            history.append(
                .init(event: event.compacted, excluded: excluded, time: savedAt + (.zero - age)), in: app,
                maxBytes: .max)
        }
        return history
    }

    /// Longer than anything is kept, and far from overflowing.
    private static var maxMilliseconds: Int { 1 << 32 }

    private static func duration(_ milliseconds: JSONValue?) -> Duration? {
        milliseconds?.integer.flatMap { (0...maxMilliseconds).contains($0) ? .milliseconds($0) : nil }
    }
}
