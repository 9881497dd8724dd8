import BelfryBroker
import BelfryCore
import BelfryCrypto
import BelfryJSON
import BelfryStorage
import BelfrySystem
import Synchronization

/// Why an app's push settings cannot be used.
package struct PushSetupError: Error, CustomStringConvertible {
    package let description: String
}

/// One app's Beams instance, with the keys that its settings name.
package final class Instance: Sendable {
    let appID: ByteString
    let settings: PushSettings
    let apnsKey: PrivateKey?
    let serviceAccount: ServiceAccount?
    /// What is wrong with each gateway at the moment.
    let problems = Mutex<[GatewayName: String]>([:])
    private let keyFiles: [Bytes?]

    var id: String { settings.instanceID }

    fileprivate init(_ settings: PushSettings, appID: ByteString) throws(PushSetupError) {
        self.appID = appID
        let (apnsFile, fcmFile) = (settings.apns?.keyFile, settings.fcm?.serviceAccountFile)
        (self.settings, keyFiles) = (settings, [try Self.read(apnsFile), try Self.read(fcmFile)])
        apnsKey = keyFiles[0].flatMap(PrivateKey.init(pem:))
        if let apnsFile, apnsKey?.kind != .p256 {
            throw PushSetupError(
                description: "\(apnsFile) is not a .p8 key: expected a P-256 private key in PEM, without a passphrase")
        }
        do { serviceAccount = try keyFiles[1].map(ServiceAccount.init) } catch {
            throw PushSetupError(description: "\(fcmFile ?? "") is not a Firebase service account's key: \(error)")
        }
    }

    private static func read(_ path: String?) throws(PushSetupError) -> Bytes? {
        guard let path else { return nil }
        do {
            let contents = try Files.read(path, maxBytes: 1 << 20)
            return Bytes(savedText: contents[...]) ?? contents
        } catch {
            throw PushSetupError(description: "cannot read \(path): \(error)")
        }
    }

    fileprivate func isSame(as other: Instance) -> Bool { settings == other.settings && keyFiles == other.keyFiles }

    /// Nil when pushes can be sent to the platform.
    func missingCredentials(for platform: Platform) -> String? {
        let isMissing = platform == .apns ? apnsKey == nil : platform == .fcm && serviceAccount == nil
        return isMissing ? "this app's push settings have no \(platform) credentials" : nil
    }
}

/// The instances of all apps that have one.
package struct Instances: Sendable {
    private var byApp: [ByteString: Instance] = [:]
    private var appIDs: [ByteString: ByteString] = [:]

    /// Reads the key files. An instance that has not changed stays, and so do its connections and tokens.
    /// `loaded` has the instances, by app, whose files have just been read.
    package init(apps: [AppSettings], loaded: [ByteString: Instances] = [:], replacing earlier: Instances? = nil)
        throws(PushSetupError)
    {
        for app in apps {
            guard let settings = app.push else { continue }
            do {
                let instance = try loaded[app.id]?.byApp[app.id] ?? Instance(settings, appID: app.id)
                byApp[app.id] = earlier?.byApp[app.id].flatMap { $0.isSame(as: instance) ? $0 : nil } ?? instance
                appIDs[ByteString(instance.id)] = app.id
            } catch {
                throw PushSetupError(description: "app \(app.id): \(error)")
            }
        }
    }

    var all: [Instance] { Array(byApp.values) }

    package func instance(of app: App) -> Instance? { byApp[app.settings.id] }
    func appID(ofInstance id: ByteSlice) -> ByteString? { appIDs[ByteString(id)] }
}
