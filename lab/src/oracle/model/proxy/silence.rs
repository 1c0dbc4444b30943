//! For how long a client's connection has been silent, which decides who gives up a place (CAP-6).
//!
//! Bytes that are passed on are progress. Bytes that are only read, such as a chunk's size or part
//! of a head, may be. A refusal is none.

use std::time::Duration;

use super::connection::{Connection, Transfer};
use super::socket::{Call, Moment, within};
use crate::trace::SyscallKind;

/// The moments of a connection's progress, in order.
pub(super) struct Silence {
    certain: Vec<Moment>,
    /// With those that may count.
    possible: Vec<Moment>,
}

impl Silence {
    /// `starts` are when it was accepted, and when each request passed the rules.
    pub(super) fn of(connection: &Connection<'_>, starts: Vec<Moment>) -> Self {
        let mut silence = Self { certain: starts.clone(), possible: starts };
        for call in connection.transfers.iter().flat_map(calls_with_site) {
            if matches!(call.kind, SyscallKind::Wrote(_)) {
                silence.certain.push(call.moment);
            }
            if call.is_write() || matches!(call.kind, SyscallKind::Read(_)) {
                silence.possible.push(call.moment);
            }
        }
        silence.certain.sort();
        silence.possible.sort();
        silence
    }

    pub(super) fn shortest(&self, now: Moment) -> Duration {
        since_last(&self.possible, now)
    }

    pub(super) fn longest(&self, now: Moment) -> Duration {
        since_last(&self.certain, now)
    }
}

/// Those that it made while it had a site's connection.
fn calls_with_site<'a>(transfer: &Transfer<'a>) -> &'a [Call] {
    match (transfer.uses.first(), transfer.uses.last()) {
        (Some(first), Some(last)) if !transfer.is_plain_tunnel => {
            within(transfer.calls, first.start, last.leg.pipe.closed())
        }
        _ => &[],
    }
}

fn since_last(progress: &[Moment], now: Moment) -> Duration {
    let earlier = &progress[..progress.partition_point(|&then| then <= now)];
    earlier.last().map_or(Duration::ZERO, |then| now.at - then.at)
}
