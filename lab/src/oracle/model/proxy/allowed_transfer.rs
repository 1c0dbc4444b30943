//! An allowed request or tunnel, from its first dial to its `end` line.

use std::net::SocketAddr;
use std::time::Duration;

use serde_json::json;

use super::Gateway;
use super::connection::Transfer;
use super::deadline::{Cause, require};
use super::decision::Allowed;
use super::dial::{CONNECTED, Kept};
use super::life::Life;
use super::refusal::Wanted;
use super::request::Request;
use super::socket::{Call, Moment, Pipe, within};
use crate::scenario::Origin;
use crate::trace::SyscallKind;

pub(super) struct AllowedTransfer<'a> {
    pub(super) gateway: &'a Gateway<'a>,
    pub(super) life: &'a Life<'a>,
    pub(super) transfer: &'a Transfer<'a>,
    pub(super) request: &'a Request<'a>,
    pub(super) origin: &'a Origin,
    pub(super) allowed: Allowed<'a>,
    /// What takes its authority away.
    pub(super) withdrawals: Vec<Cause>,
}

/// How a passage ended.
pub(super) struct Ending<'a> {
    /// The outcomes that fit. None, if the process died first.
    pub(super) reasons: Vec<&'static str>,
    pub(super) moment: Moment,
    pub(super) kept: Option<Kept<'a>>,
}

impl<'a> AllowedTransfer<'a> {
    /// Follows it to its end. `kept` is the connection that it may find.
    pub(super) fn follow(&self, kept: Option<&Kept<'a>>) -> Result<Ending<'a>, String> {
        let transfer = self.transfer;
        let mut uses = transfer.uses.iter();
        let mut start = self.allowed.start;
        if self.check_reuse(kept)?
            && let Some(used) = uses.next()
        {
            // A site may close a kept connection at any moment, so the request is sent again.
            let site = used.leg.pipe;
            let is_gone = used.read.is_empty()
                && site.next(used.start, Call::is_end_of_input) != Moment::NEVER;
            if !is_gone || !self.is_replayable() {
                return self.forward(used);
            }
            start = site.closed();
        }

        let used = uses.next();
        let word = transfer.next_word(transfer.begin);
        let end = used.map_or(word, |used| used.start.min(word));
        let mut causes = [self.check_dials(start, end)?, self.withdrawals.clone()].concat();
        if self.request.head.is_connect() && transfer.is_client_deaf() {
            causes.push(self.life.due("client_gone", end.at));
        }
        let mut reasons = self.life.explain(&causes, end)?;
        if let Some(used) = used {
            require(reasons.contains(&CONNECTED), || {
                format!("it had to end as `{}`, but was sent on", reasons[0])
            })?;
            return if self.request.head.is_connect() {
                self.tunnel(used)
            } else {
                self.forward(used)
            };
        }
        if end < self.life.end {
            reasons.retain(|&reason| reason != CONNECTED);
            require(!reasons.is_empty(), || {
                "a site took its connection, but it was not sent on".to_owned()
            })?;
            reasons = self.check_failure(reasons)?;
        }
        Ok(Ending { reasons, moment: end, kept: None })
    }

    /// For the time that only the decision and the dial are known.
    pub(super) fn follow_until_sent(&self, kept: Option<&Kept<'a>>) -> Result<(), String> {
        match self.transfer.uses.first() {
            Some(used) if self.transfer.uses.len() == 1 && !self.check_reuse(kept)? => {
                self.check_dials(self.allowed.start, used.start).map(drop)
            }
            _ => Ok(()),
        }
    }

    /// Checks the response that the gateway gave in the site's place, and says which reason it gave.
    pub(super) fn check_failure(
        &self,
        reasons: Vec<&'static str>,
    ) -> Result<Vec<&'static str>, String> {
        let stated = reasons.iter().find(|&&reason| Some(reason) == self.transfer.stated_reason());
        let reason = stated.unwrap_or(&reasons[0]);
        self.transfer.check_own_response(Wanted {
            reason,
            status: None,
            was_allowed: true,
            hidden: &[],
        })?;
        Ok(stated.map_or(reasons.clone(), |&reason| vec![reason]))
    }

    /// Returns the outcome, and the bytes sent and received, unless the line was lost.
    pub(super) fn check_end_line(
        &self,
        ending: &Ending<'_>,
        kept: Option<&Kept<'_>>,
    ) -> Result<Option<(String, [u64; 2])>, String> {
        if ending.reasons.is_empty() {
            return Ok(None);
        }
        let transfer = self.transfer;
        let bytes =
            transfer.bytes_moved().map(|pieces| pieces.iter().map(|(it, _)| it.len() as u64).sum());
        let mut addresses: Vec<Option<SocketAddr>> =
            vec![transfer.uses.last().and_then(|used| used.leg.target)];
        // One that is cut just as it has its connection may name that, though nothing was sent.
        let unused = transfer.legs.iter().chain(kept.map(|kept| &kept.leg));
        if (bytes == [0, 0] && transfer.opened().is_none())
            || transfer.uses.last().is_some_and(|it| it.leg.pipe.closed() < ending.moment)
        {
            addresses
                .extend(unused.filter(|leg| leg.established().is_some()).map(|leg| leg.target));
        }
        let mut wanted = Vec::new();
        for (outcome, address) in
            ending.reasons.iter().flat_map(|it| addresses.iter().map(move |at| (it, at)))
        {
            wanted.push(json!({
                "event": "end", "outcome": outcome, "address": address, "sent": bytes[0], "received": bytes[1],
            }));
        }
        let line = self.gateway.check_end_line(self.allowed.id, &wanted, ending.moment)?;
        Ok(line.map(|line| (line.text("outcome").to_owned(), bytes)))
    }

    pub(super) fn idle_limit(&self) -> Duration {
        let limits = self.request.policy().limits;
        if self.request.grant.is_some() { limits.idle } else { limits.idle_without_grant }
    }

    /// The time-out that the first long silence, or else the last, leads to (CAP-3). A write is
    /// progress, and a read may be. `limit_after` gives the limit and its reason at each moment.
    pub(super) fn silence(
        &self,
        site: &Pipe<'_>,
        start: Moment,
        end: Moment,
        limit_after: impl Fn(Moment) -> (Duration, &'static str),
    ) -> Cause {
        let sockets = [site.number(), self.transfer.client.number()];
        let mut last_write = start.at;
        let mut cause = self.life.due(limit_after(start).1, start.at + limit_after(start).0);
        for call in
            within(self.transfer.calls, start, end).iter().filter(|it| sockets.contains(&it.socket))
        {
            match call.kind {
                _ if call.moment.at > cause.until => break,
                SyscallKind::Wrote(_) => last_write = call.moment.at,
                SyscallKind::Read(_) | SyscallKind::ReadEnd => {}
                _ => continue,
            }
            let (limit, reason) = limit_after(call.moment);
            cause = self.life.due_between(reason, last_write + limit, call.moment.at + limit);
        }
        cause
    }

    /// Objects if bytes were read and then held, though the receiver had room (HTTP-1).
    pub(super) fn check_streamed(
        &self,
        reads: impl Iterator<Item = Moment>,
        receiver: &Pipe<'_>,
        during: std::ops::Range<Moment>,
    ) -> Result<(), String> {
        let broken = receiver.next(during.start, Call::is_failure);
        let end = during.end.min(broken).min(self.life.end).at;
        let mut due = reads.filter(|&read| during.start < read && read.at < end);
        match due.find(|&read| receiver.next(read, Call::is_write).at > read.at) {
            Some(read) => {
                Err(format!("what came at {read} had to be passed on at once, but was held"))
            }
            None => Ok(()),
        }
    }
}

/// Whether its last try to write, up to this moment, found no room.
pub(super) fn is_blocked(pipe: &Pipe<'_>, moment: Moment) -> bool {
    last_write(pipe, moment).is_some_and(|call| call.kind == SyscallKind::WriteBlocked)
}

pub(super) fn last_write<'p>(pipe: &'p Pipe<'_>, moment: Moment) -> Option<&'p Call> {
    within(&pipe.calls, pipe.opened(), moment).iter().rfind(|call| call.is_write())
}
