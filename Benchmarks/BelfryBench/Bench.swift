import BelfryCore
import BelfrySystem

/// The exit status.
package enum Outcome: Int32 {
    case clean = 0
    case faulty = 1
    case noResult = 2
}

/// Why a run has no result.
struct Failure: Error, Equatable, CustomStringConvertible {
    let description: String

    init(_ description: String) { self.description = description }
}

package func runBench(arguments: [String], environment: [String: String]) -> Outcome {
    guard !arguments.isEmpty, !arguments.contains("--help"), !arguments.contains("-h") else {
        Descriptor.standardOutput.writeLine(Help.text)
        return .clean
    }
    do {
        let scenario = try Scenario.named(arguments[0])
        let options = try Options(arguments.dropFirst(), environment: environment, defaults: scenario.load)
        let generator = try Generator(options: options)
        var report = Report(scenario: scenario.name)
        report.add("connections", options.load.connections)
        try scenario.run(generator, &report)
        Progress.clear()
        Descriptor.standardOutput.writeLine(options.printsJSON ? report.json : report.table)
        return report.isClean ? .clean : .faulty
    } catch {
        Progress.note("belfry-bench: \(error)")
        return .noResult
    }
}
