import BelfryCore
import BelfryLogging
import BelfryOutbound
import BelfryStorage
import BelfrySystem
import BelfryTelemetry

/// Handles the jobs of one gateway, and acts on its answers. Both of the gateway's pools share it.
final class Sender: JobHandler {
    struct Attempt {
        let publish: OpenPublish
        let device: Device
    }

    /// A lifetime of 0 asks for one try, which may have to wait for a socket's answer or behind a broadcast.
    private static var leastTimeForFirstTry: Duration { .seconds(60) }

    private let name: GatewayName
    /// Nil without credentials.
    private let gateway: (any Gateway)?
    private let instance: Instance
    private unowned let outbox: Outbox
    private let log: Logger
    private var breaker = Breaker()
    private var warnings = RateLimiter()

    init(name: GatewayName, gateway: (any Gateway)?, instance: Instance, outbox: Outbox, log: Logger) {
        (self.name, self.gateway, self.instance, self.outbox, self.log) = (name, gateway, instance, outbox, log)
    }

    /// Web Push is many services, so one's failure says nothing of the next, and each may need a descriptor of its own.
    private var isOneService: Bool { name != .web }

    var width: Int { !isOneService ? 100 : breaker.isWorking || gateway == nil ? 500 : 1 }
    var pausedUntil: Instant { breaker.pausedUntil }

    func begin(_ jobs: [PooledJob]) throws(StorageError) -> [Int: Attempt] {
        var progress = Progress(store: try InstanceStore(instance, outbox: outbox))
        var attempts: [Int: Attempt] = [:]
        let steps = jobs.compactMap { claimed in PushJob(payload: claimed.payload).map { (claimed: claimed, job: $0) } }
        let publishes = try progress.publishes(of: steps.map(\.job))
        // A device is looked up for each attempt, so one that has been deleted gets nothing more.
        let devices = try progress.store.devices.devices(numbers: steps.compactMap(\.job.device))
        for (claimed, job) in steps {
            guard let publish = publishes[job.publish] else { continue }
            if case .page(let first) = job.step { try progress.queuePage(from: first, of: publish, on: name.platform) }
            guard let device = job.device.flatMap({ devices[$0] }) else {
                progress.finishJob(of: publish)
                continue
            }
            if device.registration.isGatewayCertain, device.registration.gateway != name {
                // It has moved since the job was queued. This gateway would call its token bad.
                try progress.movePush(of: publish, to: device, onto: device.registration.gateway)
            } else if let obstacle = obstacle(to: publish, isFirstTry: claimed.attempts == 1) {
                try progress.finishPush(of: publish, to: device, failure: obstacle)
            } else {
                attempts[claimed.id] = Attempt(publish: publish, device: device)
            }
        }
        try progress.save()
        return attempts
    }

    private func obstacle(to publish: OpenPublish, isFirstTry: Bool) -> String? {
        guard gateway != nil else {
            return instance.missingCredentials(for: name.platform) ?? "the VAPID key is damaged"
        }
        let age = publish.age
        guard age <= instance.settings.expiryTime else { return "it could not be sent within expiry_seconds" }
        guard let lifetime = publish.lifetime(on: name.platform), age > lifetime,
            !isFirstTry || age > Self.leastTimeForFirstTry
        else { return nil }
        return "it could not be sent within its \(name.platform == .apns ? "apns-expiration" : "time_to_live")"
    }

    func send(_ attempt: Attempt, with client: HTTPClient, completion: @escaping (Verdict) -> Void) {
        gateway?.send(attempt.publish.content, to: attempt.device, with: client) { verdict in
            self.note(verdict, on: attempt.device)
            let (telemetry, app) = (self.outbox.telemetry, self.instance.appID)
            telemetry.count(.pushes, verdict.outcome, app: app)
            telemetry.trace(
                Trace(
                    .push,
                    "\(attempt.publish.content.id) to \(self.name.rawValue): \(verdict.reason ?? verdict.outcome)",
                    app: app))
            completion(verdict)
        }
    }

    private func note(_ verdict: Verdict, on device: Device) {
        let now = Instant.now
        if isOneService { breaker.note(verdict, onDevice: device.number, at: now) }
        instance.problems.withLock { $0[name] = verdict.gatewayProblem }
        if case .deadToken = verdict { return }
        guard let reason = verdict.reason, warnings.admit(perSecond: 1, at: now) else { return }
        let fields: LogRecord.Fields = ["instance": instance.id, "gateway": name.rawValue, "reason": reason]
        switch verdict {
        case .badCredentials, .doubtfulCredentials: log.error("a gateway refuses the credentials", fields)
        default: log.warning("cannot push", fields)
        }
    }

    func settle(_ attempts: [(job: PooledJob, attempt: Attempt, ending: Verdict)]) throws(StorageError) -> [Int:
        Duration]
    {
        var progress = Progress(store: try InstanceStore(instance, outbox: outbox))
        var retries: [Int: Duration] = [:]
        for (job, attempt, verdict) in attempts {
            retries[job.id] = try settle(attempt, verdict, tries: job.attempts, in: &progress)
        }
        try progress.save()
        return retries
    }

    /// Returns how long to wait before another try.
    private func settle(_ attempt: Attempt, _ verdict: Verdict, tries: Int, in progress: inout Progress)
        throws(StorageError) -> Duration?
    {
        let (publish, device, devices) = (attempt.publish, attempt.device, progress.store.devices)
        func backoff(upTo longest: Duration) -> Duration {
            Duration.seconds(1).backedOff(afterFailures: tries - 1, upTo: longest)
        }
        var failure: String?
        switch verdict {
        case .accepted:
            if !device.registration.isGatewayCertain { try devices.confirm(name, for: device) }
        case .refused(let reason):
            failure = reason
        case .wrongEnvironment where name == .apns && !device.registration.isGatewayCertain:
            try progress.movePush(of: publish, to: device, onto: .apnsSandbox)
            return nil
        case .wrongEnvironment:
            try devices.delete(device, unlessRegisteredAfter: .max)
            failure = "APNs answered 400 BadDeviceToken"
        case .deadToken(let reason, let since):
            try devices.delete(device, unlessRegisteredAfter: since ?? .max)
            failure = reason
        case .badCredentials:
            // The breaker does the waiting, and ends it as soon as new credentials are loaded.
            return .zero
        case .doubtfulCredentials(let reason):
            if try progress.store.hasRoomToSpare() { return backoff(upTo: .seconds(60)) }
            failure = reason
        case .tryLater(let reason, let least):
            let delay = max(backoff(upTo: .seconds(900)), least ?? .zero)
            let expiry = instance.settings.expiryTime
            let isInTime = publish.age + delay <= min(expiry, publish.lifetime(on: name.platform) ?? expiry)
            let hasRoom = isOneService ? true : try progress.store.hasRoomToSpare()
            if isInTime, hasRoom { return delay }
            failure = reason
        }
        try progress.finishPush(of: publish, to: device, failure: failure)
        return nil
    }
}

extension DeviceTable {
    /// A device that has registered again since the push was sent is left as it now is.
    private func unchanged(_ device: Device) throws(StorageError) -> Device? {
        try self.device(number: device.number).flatMap {
            $0.registeredUnixMilliseconds == device.registeredUnixMilliseconds ? $0 : nil
        }
    }

    fileprivate func confirm(_ gateway: GatewayName, for device: Device) throws(StorageError) {
        guard let device = try unchanged(device) else { return }
        var registration = device.registration
        (registration.gateway, registration.isGatewayCertain) = (gateway, true)
        try update(device, to: registration, now: device.registeredUnixMilliseconds)
    }

    fileprivate func delete(_ device: Device, unlessRegisteredAfter time: Int) throws(StorageError) {
        if let device = try unchanged(device), device.registeredUnixMilliseconds <= time { try delete(device) }
    }
}
