import BelfryBench
import BelfrySystem

let outcome = runBench(arguments: Array(CommandLine.arguments.dropFirst()), environment: Process.environment)
Process.exit(status: outcome.rawValue)
