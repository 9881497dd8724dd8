/// What the command line asks for.
package enum Command: Equatable, Sendable {
    case serve(Configuration)
    case help
    case version

    static var names: [String] { ["serve", "help", "version"] }

    /// The arguments do not include the program's name. For `serve` this reads files, and may create the first app.
    package init(arguments: [String], environment: [String: String]) throws(ConfigurationError) {
        // Someone who asks for help gets it, whatever else is wrong with the line.
        if arguments.contains("--help") || arguments.contains("-h") || arguments.first == "help" {
            self = .help
        } else if arguments.contains("--version") {
            self = .version
        } else {
            try self.init(flags: Flags(arguments), variables: Variables(environment))
        }
    }

    private init(flags: Flags, variables: Variables) throws(ConfigurationError) {
        switch flags.words {
        case [], ["serve"]: self = .serve(try Configuration(flags: flags, variables: variables))
        case ["help"]: self = .help
        case ["version"]: self = .version
        default: throw Self.unknown(flags.words)
        }
    }

    private static func unknown(_ words: [String]) -> ConfigurationError {
        let hasCommand = words.first.map(names.contains) == true
        let word = words.dropFirst(hasCommand ? 1 : 0).first ?? ""
        let flag = ServerSettings.table.map(\.flag).first { $0.dropFirst(2) == word }
        let isFile = word.hasSuffix(".json") || word.hasSuffix(".jsonc")
        let meant = isFile ? "--config \(word)" : flag ?? (hasCommand ? nil : names.nearest(to: word)?.quoted)
        // What follows an equals sign may be a secret, as in a variable put after the program's name.
        let shown = word.firstIndex(of: "=").map { word[...$0] + "..." } ?? word
        return ConfigurationError(
            "\(hasCommand ? "unexpected argument" : "unknown command") \(shown.quoted); \(advice(suggesting: meant))")
    }
}
