//! The `limits` key.

use std::num::NonZeroUsize;
use std::time::Duration;

use crate::yaml::{Node, Problem};

const MAX_TIME_LIMIT: Duration = Duration::from_secs(24 * 3600);
/// A model may think this long before it answers, or between two pieces of its answer.
const DEFAULT_SILENCE_WITHOUT_GRANT: Duration = Duration::from_secs(600);
/// Descriptors that are kept for lookups, the log, the other listeners and refusals.
const MAX_SPARE_DESCRIPTORS: u64 = 1024;

/// Time and size limits.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// How long a connection may carry nothing, under a grant or while it has no request.
    pub idle: Duration,
    /// The same for a request or a tunnel that has no grant.
    pub idle_without_grant: Duration,
    /// For a site to take a connection.
    pub connect: Duration,
    /// From the end of a request to the start of its answer, under a grant.
    pub answer: Duration,
    /// The same without a grant.
    pub answer_without_grant: Duration,
    /// From a head's first byte to its last. More bytes do not extend it.
    pub head: Duration,
    /// For open requests and tunnels to finish once the gateway is told to stop.
    pub drain: Duration,
    /// Client connections at one time.
    pub connections: usize,
    /// The bytes that one grant may move to and from sites.
    pub grant_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        let [idle, connect, answer, head, drain] = [30, 15, 15, 10, 20].map(Duration::from_secs);
        Self {
            idle,
            idle_without_grant: DEFAULT_SILENCE_WITHOUT_GRANT,
            connect,
            answer,
            answer_without_grant: DEFAULT_SILENCE_WITHOUT_GRANT,
            head,
            drain,
            connections: 10_000,
            grant_bytes: 64 << 20,
        }
    }
}

impl Limits {
    pub(super) fn from_yaml(node: &Node) -> Result<Self, Problem> {
        let fields = node.fields(&[
            "idle",
            "connect",
            "answer",
            "head",
            "drain",
            "connections",
            "grant_bytes",
        ])?;
        let usual = Self::default();
        let time = |key, usual| Ok::<_, Problem>(fields.read(key, time_limit)?.unwrap_or(usual));
        let connections =
            fields.read("connections", |node| node.parse::<NonZeroUsize>("a number above 0"))?;
        let idle_without_grant = time("idle", usual.idle_without_grant)?;
        Ok(Self {
            idle: time("idle", usual.idle)?,
            idle_without_grant,
            connect: time("connect", usual.connect)?,
            answer: time("answer", usual.answer)?,
            // Waiting for an answer is silence too, so it follows an `idle` that is set.
            answer_without_grant: time("answer", idle_without_grant)?,
            head: time("head", usual.head)?,
            drain: time("drain", usual.drain)?,
            connections: connections.map_or(usual.connections, NonZeroUsize::get),
            grant_bytes: fields.read("grant_bytes", Node::size)?.unwrap_or(usual.grant_bytes),
        })
    }

    /// Lowers `connections` to what the process can open, at two descriptors each. Clients that
    /// used up the descriptors would stall every socket of the gateway (CAP-6).
    pub(super) fn fit_into(&mut self, descriptors: u64) {
        let spare = MAX_SPARE_DESCRIPTORS.min(descriptors / 4);
        let possible = usize::try_from((descriptors - spare) / 2).unwrap_or(usize::MAX);
        self.connections = self.connections.min(possible);
    }
}

pub(super) fn time_limit(node: &Node) -> Result<Duration, Problem> {
    let is_sensible = |limit: &Duration| !limit.is_zero() && *limit <= MAX_TIME_LIMIT;
    Some(node.duration()?)
        .filter(is_sensible)
        .ok_or_else(|| node.is_not("above 0 and at most 24 hours"))
}
