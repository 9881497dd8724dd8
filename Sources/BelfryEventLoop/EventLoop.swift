import BelfryCore
import BelfrySystem

/// Something that a loop wakes: for its descriptor, or for its one deadline.
protocol EventSource: AnyObject {
    func becameReady(_ readiness: Readiness)
    func deadlinePassed()
}

/// One thread's sockets and timers. Only that thread touches the loop or anything on it; others use its `Waker`.
package final class EventLoop {
    /// How soon the loop's owner wants its next turn, if nothing happens meanwhile.
    package enum NextTurn {
        case now
        case inAMillisecond
        case whenWoken
    }

    private static var wakerSlot: Int32 { -1 }
    private static var maxBatchedBytes: Int { 4 << 20 }

    /// The time at which this turn began.
    package private(set) var now = Instant.now
    /// Counts the streams that have been told to shut down, until they close. Loops may share one.
    let drainingStreams: UsageCount
    /// Called when a stream's descriptor has been closed.
    package var onStreamClosed: (TCPStream) -> Void = { _ in }
    /// Told how many holders had to give up their memory.
    package var onBudgetExceeded: (Holdings.Kind, _ count: Int) -> Void = { _, _ in }
    package let heldInput: Holdings
    package let heldOutput: Holdings

    var poller: Poller
    let sends: SendBatch
    /// Every stream reads into this, and keeps only what its handler cannot take yet.
    var readBuffer = Bytes(repeating: 0, count: 64 << 10)

    private let waker: Waker
    private var timers = TimerWheel(now: .now)
    private var sources: [(any EventSource)?] = []
    private var freeSlots: [Int32] = []
    /// Reused only from the next turn on, so that a new source never gets its predecessor's events.
    private var slotsFreedThisTurn: [Int32] = []
    private var streamsToRevisit = Queue<TCPStream>()

    package init(
        waker: Waker, usesIOUring: Bool, drainingStreams: UsageCount = UsageCount(),
        inputBudget: MemoryBudget = MemoryBudget(), outputBudget: MemoryBudget = MemoryBudget()
    ) throws(SystemError) {
        (self.waker, self.drainingStreams) = (waker, drainingStreams)
        (heldInput, heldOutput) = (Holdings(.input, budget: inputBudget), Holdings(.output, budget: outputBudget))
        sends = SendBatch(ring: usesIOUring ? try? SendRing() : nil)
        poller = try Poller()
        try poller.add(waker.doorbell.descriptor, for: [.readable, .edgeTriggered], slot: Self.wakerSlot)
    }

    /// A turn reads what has arrived, fires timers, lets the owner work, and then sends all that was written.
    package func run(work: () -> NextTurn) -> Never {
        var nextTurn = NextTurn.now
        while true { turn(nextTurn) { nextTurn = work() } }
    }

    /// One turn, for an owner that drives the loop itself. Returns whether any descriptor was ready.
    @discardableResult
    package func turn(_ when: NextTurn, work: () -> Void) -> Bool {
        let eventCount = wait(when)
        for index in 0..<eventCount {
            let (slot, readiness) = poller.event(at: index)
            if slot != Self.wakerSlot { sources[Int(slot)]?.becameReady(readiness) }
        }
        for slot in timers.expire(at: now) { sources[slot]?.deadlinePassed() }
        for _ in 0..<streamsToRevisit.count {
            streamsToRevisit.popFirst()?.revisit()
            flushIfMuchIsWaiting()
        }
        waker.markAwake()
        work()
        flush()
        freeSlots += slotsFreedThisTurn
        slotsFreedThisTurn.removeAll(keepingCapacity: true)
        return eventCount > 0
    }

    /// Sends what has been written. What the kernel leaves is held from then on, so this is the time to check the budgets.
    private func flush() {
        sends.submit()
        let (inputCount, outputCount) = (heldInput.trim(at: now), heldOutput.trim(at: now))
        guard inputCount + outputCount > 0 else { return }
        if inputCount > 0 { onBudgetExceeded(.input, inputCount) }
        if outputCount > 0 { onBudgetExceeded(.output, outputCount) }
        // Those who gave up have written their last words, and may have left work for the owner.
        sends.submit()
        waker.wake()
    }

    private func wait(_ nextTurn: NextTurn) -> Int {
        var milliseconds = 0
        if nextTurn != .now, streamsToRevisit.isEmpty, waker.fallAsleep() {
            milliseconds = nextTurn == .inAMillisecond ? 1 : max(0, (timers.nextCheck - .now).milliseconds + 1)
            // Those whom a trim has spared may stall.
            if heldInput.isOverShare || heldOutput.isOverShare {
                milliseconds = min(milliseconds, Holdings.pauseTime.milliseconds)
            }
        }
        let eventCount = poller.wait(milliseconds: milliseconds)
        waker.markAwake()
        now = .now
        return eventCount
    }

    package func schedule(after delay: Duration, _ action: @escaping () -> Void) {
        let timer = Timer(loop: self, action: action)
        timer.slot = register(timer)
        setDeadline(now + delay, slot: timer.slot)
    }

    package var streams: [TCPStream] { sources.compactMap { $0 as? TCPStream } }

    // MARK: For sources

    func register(_ source: any EventSource) -> Int32 {
        guard let slot = freeSlots.popLast() else {
            sources.append(source)
            return Int32(sources.count - 1)
        }
        sources[Int(slot)] = source
        return slot
    }

    func unregister(slot: Int32) {
        timers.cancel(Int(slot))
        sources[Int(slot)] = nil
        slotsFreedThisTurn.append(slot)
    }

    func setDeadline(_ deadline: Instant?, slot: Int32) {
        if let deadline { timers.schedule(Int(slot), at: deadline) } else { timers.cancel(Int(slot)) }
    }

    /// Each read may bring a megabyte of replies, or of input to hold, and a turn has many reads.
    /// No handler may be running.
    package func flushIfMuchIsWaiting() {
        if sends.byteCount > Self.maxBatchedBytes || heldInput.isFarOverShare { flush() }
    }

    /// Lets a stream call its handler later, when no other call is under way.
    func revisit(_ stream: TCPStream) { streamsToRevisit.append(stream) }
}

private final class Timer: EventSource {
    private let loop: EventLoop
    private let action: () -> Void
    var slot: Int32 = 0

    init(loop: EventLoop, action: @escaping () -> Void) { (self.loop, self.action) = (loop, action) }

    func becameReady(_ readiness: Readiness) {}

    func deadlinePassed() {
        loop.unregister(slot: slot)
        action()
    }
}
