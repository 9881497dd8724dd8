import Testing

/// The public API against the real server. One at a time, since each test has a process of its own.
@Suite(.serialized, .timeLimit(.minutes(2)))
enum LiveTests {}
