import BelfryCore
import BelfrySystem
import CBelfryCurl

/// One request on its way: a libcurl easy handle, and what that points to.
final class Transfer {
    private static var maxKeptBytes: Int { 8 << 10 }
    /// The rest of a body is read only so that the connection can be used again. A longer one costs the connection instead.
    private static var maxResponseBytes: Int { 64 << 10 }
    private static var maxRetryAfterSeconds: Int { 3600 }

    let handle: UnsafeMutableRawPointer
    private var headers: UnsafeMutablePointer<curl_slist>?
    private let connections: ConnectionGroup?
    private var response = Bytes()
    private var responseBytes = 0
    private var (hasRefusedAnAddress, hasDialled) = (false, false)

    init?(_ request: OutboundRequest, trust: ExtraTrust?) {
        guard let handle = curl_easy_init() else { return nil }
        (self.handle, connections) = (handle, request.connections)
        connections?.transferCount += 1
        // The empty Expect keeps libcurl from waiting for a 100 Continue before a large body.
        for line in request.headers.map({ "\($0): \($1)" }) + ["Expect:"] {
            guard let longer = curl_slist_append(headers, line) else { return nil }
            headers = longer
        }
        var results = configure(for: request) + (trust?.install(in: handle) ?? [])
        results += connections?.install(in: handle) ?? []
        if connections?.reach == .publicAddresses { results += keepToPublicAddresses() }
        guard results.allSatisfy({ $0 == CURLE_OK }) else { return nil }
    }

    deinit {
        connections?.transferCount -= 1
        curl_easy_cleanup(handle)
        curl_slist_free_all(headers)
    }

    /// A final status stands, whatever became of the body behind it.
    func outcome(given result: CURLcode) -> Outcome {
        var (status, seconds) = (0, 0)
        _ = belfry_curl_get_number(handle, CURLINFO_RESPONSE_CODE, &status)
        guard status >= 200 || result == CURLE_OK else {
            return hasRefusedAnAddress && !hasDialled
                ? .forbiddenAddress : .failed(reason: String(cString: curl_easy_strerror(result)))
        }
        _ = belfry_curl_get_number(handle, CURLINFO_RETRY_AFTER, &seconds)
        let retryAfter = seconds > 0 ? Duration.seconds(min(seconds, Self.maxRetryAfterSeconds)) : nil
        return .answered(Outcome.Answer(status: status, body: response, retryAfter: retryAfter))
    }

    private func configure(for request: OutboundRequest) -> [CURLcode] {
        [
            belfry_curl_set_text(handle, CURLOPT_URL, request.url),
            belfry_curl_set_text(handle, CURLOPT_PROTOCOLS_STR, "http,https"),
            belfry_curl_set_number(handle, CURLOPT_FOLLOWLOCATION, 0),
            belfry_curl_set_text(handle, CURLOPT_USERAGENT, "Belfry"),
            belfry_curl_set_pointer(handle, CURLOPT_HTTPHEADER, headers),
            belfry_curl_set_number(handle, CURLOPT_POSTFIELDSIZE, request.body.count),
            belfry_curl_set_pointer(handle, CURLOPT_COPYPOSTFIELDS, request.body),
            belfry_curl_set_number(handle, CURLOPT_TIMEOUT_MS, max(1, request.timeout.milliseconds)),
            belfry_curl_set_number(handle, CURLOPT_NOSIGNAL, 1),
            // Otherwise a timeout waits for a stuck name lookup to end, and all other transfers with it.
            belfry_curl_set_number(handle, CURLOPT_QUICK_EXIT, 1),
            // Given a folder of certificates too, libcurl parses the system's bundle anew for each connection.
            belfry_curl_set_text(handle, CURLOPT_CAPATH, nil),
            belfry_curl_set_number(handle, CURLOPT_BUFFERSIZE, 4 << 10),
            belfry_curl_set_number(handle, CURLOPT_UPLOAD_BUFFERSIZE, 16 << 10),
            belfry_curl_set_pointer(handle, CURLOPT_WRITEDATA, Unmanaged.passUnretained(self).toOpaque()),
            belfry_curl_on_write(handle) { start, _, count, owner in
                Transfer.at(owner)?.receive(UnsafeRawBufferPointer(start: start, count: count)) ?? 0
            },
        ]
    }

    private func keepToPublicAddresses() -> [CURLcode] {
        [
            belfry_curl_set_text(handle, CURLOPT_PROTOCOLS_STR, "https"),
            // A proxy would do the dialling, unchecked.
            belfry_curl_set_text(handle, CURLOPT_PROXY, ""),
            belfry_curl_set_pointer(handle, CURLOPT_OPENSOCKETDATA, Unmanaged.passUnretained(self).toOpaque()),
            belfry_curl_on_dial(handle) { owner, _, target in
                guard let transfer = Transfer.at(owner), let target else { return CURL_SOCKET_BAD }
                guard target.pointer(to: \.addr).flatMap({ SocketAddress($0) })?.host.isPublic == true else {
                    transfer.hasRefusedAnAddress = true
                    return CURL_SOCKET_BAD
                }
                transfer.hasDialled = true
                return socket(target.pointee.family, target.pointee.socktype, target.pointee.protocol)
            },
        ]
    }

    private static func at(_ pointer: UnsafeMutableRawPointer?) -> Transfer? {
        pointer.map { Unmanaged<Transfer>.fromOpaque($0).takeUnretainedValue() }
    }

    /// Returning less than the count ends the transfer.
    private func receive(_ bytes: UnsafeRawBufferPointer) -> Int {
        response += bytes.prefix(Self.maxKeptBytes - response.count)
        responseBytes += bytes.count
        return responseBytes <= Self.maxResponseBytes ? bytes.count : 0
    }
}
