import BelfryCore
import BelfryCrypto
import BelfryHTTP
import BelfryJSON

extension Credentials {
    private static var maxClockSkewSeconds: Int { 600 }

    /// Checks that an HTTP API request comes from the app's backend, unchanged and, given the time, recently.
    package func authenticate(_ request: HTTPRequest, query: HTTPQuery, pathPrefix: ByteSlice = [], unixSeconds: Int?)
        throws(Refusal)
    {
        func required(_ name: StaticString) throws(Refusal) -> ByteSlice {
            guard let value = query[name] else { throw Refusal("The query parameter \(name) is missing.") }
            return value
        }
        guard try required("auth_key").equals(key.slice) else { throw Refusal("auth_key is not this app's key.") }
        guard try required("auth_version") == "1.0" else { throw Refusal("auth_version must be 1.0.") }
        if let unixSeconds { try Self.check(timestamp: required("auth_timestamp"), unixSeconds: unixSeconds) }
        try check(signature: required("auth_signature"), of: request, query: query, pathPrefix: pathPrefix)
        guard !request.body.isEmpty || query["body_md5"] != nil else { return }
        let (given, actual) = (try required("body_md5"), Digest.md5(request.body[...]))
        guard actual.span.isSpelled(inHex: given.span) else {
            throw Refusal("body_md5 is not the MD5 of the \(request.body.count) bytes that arrived.")
        }
    }

    private static func check(timestamp: ByteSlice, unixSeconds: Int) throws(Refusal) {
        guard let seconds = timestamp.decimalValue else {
            throw Refusal("auth_timestamp must be whole seconds since 1970, not \(timestamp.quoted).")
        }
        let skew = seconds - unixSeconds
        guard abs(skew) <= maxClockSkewSeconds else {
            throw Refusal(
                "auth_timestamp is \(abs(skew)) seconds \(skew < 0 ? "behind" : "ahead of") the server's clock. "
                    + "It may be off by \(maxClockSkewSeconds).")
        }
    }

    /// SDKs sign the path before their HTTP library escapes it, if it does. Some sign a prefix and some do not, and a
    /// proxy may have removed it. So each of these forms is tried.
    private func check(signature: ByteSlice, of request: HTTPRequest, query: HTTPQuery, pathPrefix: ByteSlice)
        throws(Refusal)
    {
        let expected = Self.signedString(request.method, request.path.percentDecoded, query)
        if accepts(signature, of: expected[...]) { return }
        for path in [request.path.percentDecoded, request.path] {
            for form in [path, path.starts(with: pathPrefix) ? path.dropFirst(pathPrefix.count) : pathPrefix + path]
            where accepts(signature, of: Self.signedString(request.method, form, query)[...]) { return }
        }
        let shown = JSONString(expected.prefix(2048).text).escaped.text
        throw Refusal("Invalid signature. Expected the HMAC-SHA256 of \"\(shown)\", in hexadecimal.")
    }

    /// The method, the path and the other parameters, decoded and sorted by their lowercase names.
    static func signedString(_ method: ByteSlice, _ path: ByteSlice, _ query: HTTPQuery) -> Bytes {
        var signed = Bytes(capacity: 256)
        signed += method
        signed.append("\n")
        signed += path
        signed.append("\n")
        query.appendSorted(to: &signed, except: "auth_signature")
        return signed
    }
}
