import BelfryConfiguration
import BelfrySystem

let version = "0.1.0"

do {
    let arguments = Array(CommandLine.arguments.dropFirst())
    switch try Command(arguments: arguments, environment: Process.environment) {
    case .help: Descriptor.standardOutput.writeLine(Help.text)
    case .version: Descriptor.standardOutput.writeLine("belfry \(version)")
    case .serve(let configuration):
        try serve(configuration) { try Configuration(arguments: arguments, environment: Process.environment) }
    }
    Process.exit(status: 0)
} catch {
    Descriptor.standardError.writeLine("belfry: \(error)")
    Process.exit(status: 1)
}
