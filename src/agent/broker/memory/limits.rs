//! Divides the memory budget, `memory` under `runs`. Every limit of the broker is a share of it.
//!
//! The comments give each for the default, 512 MiB.

const MIB: usize = 1 << 20;

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// Connections that have no call in progress: 256.
    pub(crate) idle_connections: usize,
    /// Calls in progress: 512.
    pub(crate) calls: usize,
    /// The body of a call: 128 MiB.
    pub(crate) call: usize,
    /// The body of a site's answer: 32 MiB.
    pub(crate) answer: usize,
    /// All references together: 128 MiB.
    pub(crate) references: usize,
    /// The JSON of all open questions together: 8 MiB.
    pub(crate) questions: usize,
    /// How much of a request's body a question shows: 1 MiB, since a person cannot read more.
    pub(crate) shown: usize,
    /// What calls and the browser's paused requests claim their memory from.
    pub(crate) pool: usize,
}

/// One message of the browser's: 32 MiB.
pub(crate) fn browser_message_limit(memory: usize) -> usize {
    memory / 16
}

impl Limits {
    pub(crate) fn new(memory: usize, has_browser: bool, has_reader: bool) -> Self {
        let questions = memory / 64;
        let references = if has_reader { memory / 4 } else { 0 };
        // Each connection has a buffer for its head.
        let connections = memory / 32;
        // The control socket copies the questions to list them.
        let listing = 4 * questions;
        // Its bytes, and twice as much while they are parsed.
        let browser = if has_browser { 3 * browser_message_limit(memory) } else { 0 };
        Self {
            idle_connections: memory / (2 * MIB),
            calls: memory / MIB,
            call: memory / 4,
            answer: memory / 16,
            references,
            questions,
            shown: MIB.min(questions / 8),
            pool: memory - connections - listing - browser - references,
        }
    }
}
