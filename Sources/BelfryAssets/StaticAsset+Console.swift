extension StaticAsset {
    /// The page itself has the empty name.
    package static func console(named name: String) -> StaticAsset? { nil }
}
