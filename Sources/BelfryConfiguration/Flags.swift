import BelfryBroker

/// A command line, taken apart.
struct Flags {
    private static var configFlag: String { "--config" }

    /// The arguments that are neither flags nor their values.
    private(set) var words: [String] = []
    private(set) var configPath: String?
    private var given: [(setting: Setting<ServerSettings>, input: SettingInput)] = []

    init(_ arguments: [String]) throws(ConfigurationError) {
        var rest = arguments[...]
        while let argument = rest.popFirst() {
            guard argument.hasPrefix("-") else {
                words.append(argument)
                continue
            }
            let flag = String(argument.prefix { $0 != "=" })
            let setting = ServerSettings.table.first { $0.flag == flag }
            guard setting != nil || flag == Self.configFlag else { throw Self.unknown(flag) }

            var value = flag == argument ? nil : String(argument.dropFirst(flag.count + 1))
            if value == nil, setting?.isSwitch == true {
                let isBare = rest.first.map { $0.hasPrefix("-") || Command.names.contains($0) } ?? true
                value = isBare ? "true" : rest.popFirst()
            } else if value == nil, rest.first?.hasPrefix("--") == false {
                value = rest.popFirst()
            }
            guard let value, !value.isEmpty else {
                throw ConfigurationError("\(flag) needs a value: \(flag) \(setting?.placeholder ?? "FILE")")
            }
            if let setting {
                given.append((setting, SettingInput(name: flag, value: .text(value))))
            } else {
                configPath = value
            }
        }
    }

    func apply(to server: inout ServerSettings) throws(ConfigurationError) {
        for (setting, input) in given { try setting.assign(input, &server) }
    }

    private static func unknown(_ flag: String) -> ConfigurationError {
        if let setting = AppSettings.table.first(where: { [$0.flag, "--app" + $0.flag.dropFirst()].contains(flag) }) {
            return ConfigurationError(
                "\(flag) is an app setting, and those have no flags; set \(setting.variable), "
                    + #"or put "\#(setting.name)" in "apps" in the \#(configFlag) file"#)
        }
        let known = [configFlag] + ServerSettings.table.map(\.flag) + ["--help", "--version"]
        guard !known.contains(flag) else { return ConfigurationError("\(flag) takes no value") }
        return ConfigurationError("unknown flag \(flag.quoted); \(advice(suggesting: known.nearest(to: flag)))")
    }
}
