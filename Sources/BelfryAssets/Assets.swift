import CBelfryAssets

extension StaticAsset {
    /// Pages of any origin may load it, also as a module or under a Cross-Origin-Embedder-Policy.
    package static let resumeScript = StaticAsset(
        belfry_resume_script, contentType: "text/javascript; charset=utf-8",
        headers: [
            .init("Cache-Control", "public, max-age=3600"),
            .init("Access-Control-Allow-Origin", "*"),
            .init("Cross-Origin-Resource-Policy", "cross-origin"),
        ])
}
