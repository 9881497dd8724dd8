import CBelfryCurl

/// Long-lived connections that only the group's own requests use, many at once where the server speaks HTTP/2.
package final class ConnectionGroup {
    package enum Reach {
        case anywhere
        /// For URLs from strangers. The check is on the address that is dialled, so no DNS answer gets around it.
        case publicAddresses
    }

    let reach: Reach
    let cork = Cork()
    var transferCount = 0
    private let share = curl_share_init()

    package init(reaching reach: Reach = .anywhere) {
        self.reach = reach
        precondition(belfry_curl_share(share, CURL_LOCK_DATA_CONNECT) == CURLSHE_OK, "libcurl cannot share connections")
    }

    deinit { curl_share_cleanup(share) }

    /// Whether the cork would save more than its own system calls cost.
    var isCrowded: Bool { transferCount > 8 * max(1, cork.socketCount) }

    /// This object must outlive the transfer.
    func install(in easy: UnsafeMutableRawPointer) -> [CURLcode] {
        [
            belfry_curl_set_pointer(easy, CURLOPT_SHARE, share),
            // Otherwise each request of a burst opens a connection before the first has learnt that it can be shared.
            belfry_curl_set_number(easy, CURLOPT_PIPEWAIT, 1),
            belfry_curl_set_number(easy, CURLOPT_MAXAGE_CONN, 3600),
            belfry_curl_set_number(easy, CURLOPT_TCP_KEEPALIVE, 1),
        ] + cork.install(in: easy)
    }
}
