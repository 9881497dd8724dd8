import BelfryCore
import BelfrySystem
import CBelfryCurl

/// Makes many requests at once on one thread, and keeps their connections for later ones.
package final class HTTPClient {
    private static var maxIdleConnections: Int { 128 }
    private static var maxConnectionsToOneHost: Int { 64 }
    private static var maxStreamsOfOneConnection: Int { 1000 }

    private let multi: UnsafeMutableRawPointer
    private let trust: ExtraTrust?
    private var running: [UnsafeMutableRawPointer: (transfer: Transfer, completion: (Outcome) -> Void)] = [:]
    /// Those that were crowded when they last got a request.
    private var crowdedGroups: [ObjectIdentifier: ConnectionGroup] = [:]

    init(caFile: String?) throws(OutboundError) {
        trust = try caFile.map(ExtraTrust.init)
        guard curl_global_init(Int(CURL_GLOBAL_SSL)) == CURLE_OK, let multi = curl_multi_init() else {
            throw OutboundError("cannot start libcurl")
        }
        self.multi = multi
        _ = belfry_curl_multi_set_number(multi, CURLMOPT_MAXCONNECTS, Self.maxIdleConnections)
        _ = belfry_curl_multi_set_number(multi, CURLMOPT_MAX_HOST_CONNECTIONS, Self.maxConnectionsToOneHost)
        _ = belfry_curl_multi_set_number(multi, CURLMOPT_MAX_CONCURRENT_STREAMS, Self.maxStreamsOfOneConnection)
    }

    deinit {
        for handle in running.keys { curl_multi_remove_handle(multi, handle) }
        curl_multi_cleanup(multi)
    }

    /// The completion runs exactly once: in `poll`, or here if the request cannot start.
    package func send(_ request: OutboundRequest, completion: @escaping (Outcome) -> Void) {
        guard let transfer = Transfer(request, trust: trust), curl_multi_add_handle(multi, transfer.handle) == CURLM_OK
        else {
            return completion(.failed(reason: "libcurl refused the request"))
        }
        running[transfer.handle] = (transfer, completion)
        if let group = request.connections, group.isCrowded { crowdedGroups[ObjectIdentifier(group)] = group }
    }

    /// Waits for the network, the doorbell or the deadline, and then moves every request along.
    func poll(until deadline: Instant, or doorbell: Doorbell) {
        var bell = curl_waitfd(fd: doorbell.descriptor.rawValue, events: Int16(CURL_WAIT_POLLIN), revents: 0)
        let milliseconds = max(0, (deadline - .now + .microseconds(999)).milliseconds)
        curl_multi_poll(multi, &bell, 1, Int32(clamping: milliseconds), nil)
        if bell.revents != 0 { doorbell.answer() }

        var remaining: Int32 = 0
        crowdedGroups = crowdedGroups.filter(\.value.isCrowded)
        for group in crowdedGroups.values { group.cork.hold() }
        curl_multi_perform(multi, &remaining)
        for group in crowdedGroups.values { group.cork.release() }
        while let message = curl_multi_info_read(multi, &remaining)?.pointee {
            guard message.msg == CURLMSG_DONE, let handle = message.easy_handle,
                let (transfer, completion) = running.removeValue(forKey: handle)
            else { continue }
            curl_multi_remove_handle(multi, handle)
            completion(transfer.outcome(given: message.data.result))
        }
    }
}
