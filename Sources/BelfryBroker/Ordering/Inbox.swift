import BelfryCore
import BelfryPusherProtocol
import Synchronization

/// What the sequencer has told one worker, in order, and how far behind that worker is.
package final class Inbox: Sendable {
    package enum Notice: Sendable {
        /// With an offset if the channel has a history.
        case publication(Publication, offset: Int?, time: Instant)
        indirect case joinOutcome(ticket: Int, Join.Outcome)
        case terminateUser(ChannelID)
        /// These may have missed events, so their subscribers must reconnect.
        case interruption(Set<ChannelID>)
    }

    private let mailbox: Mailbox<Notice>
    private let postedBytes = Atomic(0)
    private let deliveredBytes = Atomic(0)
    /// Set while another node is behind, which holds back this worker's publishers as its own lag would.
    package let isHeldByOtherNode = Atomic(false)

    package init(wakeWorker: @escaping @Sendable () -> Void) { mailbox = Mailbox(wakeReader: wakeWorker) }

    func post(_ notice: Notice) {
        if case .publication(let publication, _, _) = notice {
            postedBytes.add(publication.event.byteCount, ordering: .relaxed)
        }
        mailbox.post(notice)
    }

    func collect(into empty: inout [Notice]) { mailbox.collect(into: &empty) }

    /// The worker has offered this much of all that was ever posted to every subscriber whose socket could take it.
    func markDelivered(bytes: Int) { deliveredBytes.store(bytes, ordering: .relaxed) }

    package var lagBytes: Int { postedBytes.load(ordering: .relaxed) - deliveredBytes.load(ordering: .relaxed) }
}
