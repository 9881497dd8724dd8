import BelfryCore
import BelfryHTTP
import BelfryJSON
import BelfryPusherProtocol
import BelfryStorage

extension Push {
    /// An instance's devices and latest publishes, for the console. The answer comes on any thread.
    package func describe(_ instance: Instance, respond: @escaping @Sendable (Result<HTTPResponse, HTTPError>) -> Void)
    {
        transact(in: instance) { store in
            let statuses = try store.publishes.newest(limit: 50).map { try PublishStatus($0, in: store) }
            let devices = try BackendRoutes.countDevices(in: store)
            return HTTPResponse(fields: { json in
                json.add("devices", RawJSON(devices.body))
                json.addObjects("publishes", statuses) { $1.write(to: &$0) }
            })
        } completion: {
            respond($0.mapError { HTTPError($0.status, $0.description) })
        }
    }

    /// Deletes some of what an instance has stored, and returns whether that was all. It must not be configured any more.
    package static func erase(instance id: String, in storage: Storage) throws(StorageError) -> Bool {
        guard try storage.instances.thinOut(id, limit: 2000) == 0 else { return false }
        try storage.instances.delete(id)
        for pool in InstanceStore.PoolName.all { try storage.pooledJobs.deleteAll(in: pool.text(in: id)) }
        return true
    }
}
