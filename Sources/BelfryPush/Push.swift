import BelfryBroker
import BelfryCore
import BelfryLogging
import BelfryOutbound
import BelfryStorage
import BelfryTelemetry

/// Push notifications. This is the side that other threads see: everything else happens on the courier's.
package final class Push: Sendable {
    private let courier: Courier
    private let log: Logger
    let telemetry: Telemetry

    package init(courier: Courier, log: Logger, telemetry: Telemetry) {
        (self.courier, self.log, self.telemetry) = (courier, log, telemetry)
    }

    /// This needs no database until some app has push.
    package func configure(_ instances: Instances) throws(OutboundError) {
        guard !instances.all.isEmpty || courier.isRunning else { return }
        try courier.perform { [log] outbox in
            try outbox.source { PushSource(outbox: outbox, log: log) }.configure(instances.all)
        }
    }

    /// Completes, on any thread, once the work is on disk. The work must refuse before it changes anything, or not at all.
    func transact<Value: Sendable>(
        in instance: Instance, _ work: @escaping @Sendable (InstanceStore) throws -> Value,
        completion: @escaping @Sendable (Result<Value, BeamsError>) -> Void
    ) {
        courier.transact { outbox -> Result<Value, BeamsError> in
            do { return .success(try work(InstanceStore(instance, outbox: outbox))) } catch let refusal as BeamsError {
                return .failure(refusal)
            }
        } completion: { result in
            switch result {
            case .success(let outcome): completion(outcome)
            case .failure(let error):
                completion(.failure(BeamsError(.serviceUnavailable, "The database failed: \(error).")))
            }
        }
    }
}
