//! The `limits` key.

use std::num::NonZeroUsize;
use std::time::Duration;

use crate::yaml::{Node, Problem};

const LONGEST: Duration = Duration::from_secs(24 * 3600);

/// Time and size limits.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// How long a connection may carry nothing in either direction.
    pub idle: Duration,
    /// For a site to take a connection.
    pub connect: Duration,
    /// From the end of a request to the start of its answer.
    pub answer: Duration,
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
        Self { idle, connect, answer, head, drain, connections: 10_000, grant_bytes: 64 << 20 }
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
        Ok(Self {
            idle: time("idle", usual.idle)?,
            connect: time("connect", usual.connect)?,
            answer: time("answer", usual.answer)?,
            head: time("head", usual.head)?,
            drain: time("drain", usual.drain)?,
            connections: connections.map_or(usual.connections, NonZeroUsize::get),
            grant_bytes: fields.read("grant_bytes", Node::size)?.unwrap_or(usual.grant_bytes),
        })
    }
}

pub(super) fn time_limit(node: &Node) -> Result<Duration, Problem> {
    let is_sensible = |limit: &Duration| !limit.is_zero() && *limit <= LONGEST;
    Some(node.duration()?)
        .filter(is_sensible)
        .ok_or_else(|| node.is_not("above 0 and at most 24 hours"))
}
