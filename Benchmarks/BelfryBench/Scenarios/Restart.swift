import BelfrySystem
import Glibc

extension Scenario {
    static let restart = Scenario(
        name: "restart", summary: "The server restarts under its clients, who return; needs --restart",
        load: Load(connections: 15_000)
    ) { generator, report throws(Failure) in
        guard let command = generator.options.restartCommand else {
            throw Failure("restart needs a command, such as --restart 'systemctl restart belfry'")
        }
        let crowd = Crowd(generator, on: .privateForEach)
        try crowd.connect()

        generator.progress.begin("restarting the server")
        let comeback = Comeback(of: crowd)
        try launch(command)
        try comeback.waitForAll()

        comeback.report(to: &report)
        try crowd.callRoll()
        try crowd.reportFaults(to: &report)
    }
}

/// Does not wait, since the clients must keep reading while the server says goodbye.
private func launch(_ command: String) throws(Failure) {
    // Standard output belongs to the report.
    let arguments = ["sh", "-c", "exec >&2\n\(command)"].map { (word: String) in strdup(word) }
    defer { for argument in arguments { free(argument) } }
    let status = posix_spawn(nil, "/bin/sh", nil, nil, arguments + [nil], environ)
    guard status == 0 else { throw Failure("cannot run the --restart command: \(SystemError(code: status))") }
}
