import BelfryCore

/// The protocol spoken on a stream. The stream calls it from the loop, never from inside `write`.
package protocol StreamHandler: AnyObject {
    /// Consumes what it can, and keeps no reference to the input. If anything is left, the stream stops reading, and
    /// offers it again after `resumeReading` or once its output has drained.
    func received(_ input: inout ByteSlice)
    /// The peer has finished sending. It may still be listening.
    func inputEnded()
    /// `isBlocked` has changed.
    func writabilityChanged()
    func deadlinePassed()
    /// The process is about to exit: finish what is under way, and close.
    func shutDown()
    /// The last call. The stream was closed or finished, by either side.
    func detached()
}
