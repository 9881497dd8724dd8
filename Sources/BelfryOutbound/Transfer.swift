import BelfryCore
import CBelfryCurl

/// One request on its way: a libcurl easy handle, and what that points to.
final class Transfer {
    /// A body is read only so that the connection can be used again. A longer one costs the connection instead.
    private static var maxResponseBytes: Int { 64 << 10 }

    let handle: UnsafeMutableRawPointer
    private var headers: UnsafeMutablePointer<curl_slist>?
    private var responseBytes = 0

    init?(_ request: OutboundRequest, trust: ExtraTrust?) {
        guard let handle = curl_easy_init() else { return nil }
        self.handle = handle
        // The empty Expect keeps libcurl from waiting for a 100 Continue before a large body.
        for line in request.headers.map({ "\($0): \($1)" }) + ["Expect:"] {
            guard let longer = curl_slist_append(headers, line) else { return nil }
            headers = longer
        }
        let results = configure(for: request) + (trust?.install(in: handle) ?? [])
        guard results.allSatisfy({ $0 == CURLE_OK }) else { return nil }
    }

    deinit {
        curl_easy_cleanup(handle)
        curl_slist_free_all(headers)
    }

    /// A final status stands, whatever became of the body behind it.
    func outcome(given result: CURLcode) -> Outcome {
        var status = 0
        _ = belfry_curl_get_number(handle, CURLINFO_RESPONSE_CODE, &status)
        if status >= 200 || result == CURLE_OK { return .answered(status: status) }
        return .failed(reason: String(cString: curl_easy_strerror(result)))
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
            belfry_curl_set_pointer(handle, CURLOPT_WRITEDATA, Unmanaged.passUnretained(self).toOpaque()),
            belfry_curl_on_write(handle) { _, _, count, owner in
                owner.map { Unmanaged<Transfer>.fromOpaque($0).takeUnretainedValue().discard(count) } ?? 0
            },
        ]
    }

    /// Returning less than the count ends the transfer.
    private func discard(_ count: Int) -> Int {
        responseBytes += count
        return responseBytes <= Self.maxResponseBytes ? count : 0
    }
}
