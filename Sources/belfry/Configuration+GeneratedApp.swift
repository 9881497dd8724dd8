import BelfryBroker
import BelfryConfiguration
import BelfryStorage

extension Configuration {
    /// A copy of the database takes the generated app along, as a stored one.
    var generatedAppRow: AppTable.Row? { generatedApp.map { AppTable.Row(id: apps[0].id, definition: $0.definition) } }
}
