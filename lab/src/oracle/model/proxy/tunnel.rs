//! An open tunnel: its hello, the bytes that it relays untouched, and how it may end (HTTP-2, HTTP-7).

use rustls::server::Acceptor;

use super::allowed_transfer::{AllowedTransfer, Ending, is_blocked};
use super::connection::Use;
use super::deadline::{Cause, require};
use super::dial::Kept;
use super::leg::Way;
use super::refusal::is_deliberate;
use super::socket::{Call, Moment, Pipe};
use crate::trace::SyscallKind;

/// One direction, and where the tunnel's bytes begin at each end.
struct Lane<'a> {
    from: &'a Pipe<'a>,
    read: usize,
    to: &'a Pipe<'a>,
    written: usize,
    receiver: &'static str,
    /// A daemon ends both directions when one ends.
    carries_half_close: bool,
}

impl<'a> AllowedTransfer<'a> {
    pub(super) fn tunnel(&self, used: &Use<'a>) -> Result<Ending<'a>, String> {
        let life = self.life;
        let transfer = self.transfer;
        let opened = used.start;
        let client = transfer.client;
        let site = used.leg.pipe;
        let mut causes = Vec::from_iter(self.withdrawals.iter().map(|it| it.not_before(opened.at)));
        let relaying = self.await_first_bytes(opened, &mut causes);
        if transfer.is_plain_tunnel {
            life.check_not_overdue(&causes, transfer.end)?;
            let purpose = self.purpose(self.origin.without_tls());
            let kept = Kept { leg: used.leg, purpose, is_new: true, read: used.leg.head_read };
            return Ok(Ending { reasons: vec!["done"], moment: transfer.end, kept: Some(kept) });
        }

        let end = site.closed();
        let reply_end = transfer.reply.head.as_ref().map_or(0, |head| head.end);
        let lanes = [
            Lane {
                from: client,
                read: self.request.head.end,
                to: site,
                written: used.leg.head_written,
                receiver: "the site",
                carries_half_close: used.leg.way != Way::Daemon,
            },
            Lane {
                from: site,
                read: used.leg.head_read,
                to: client,
                written: reply_end,
                receiver: "the client",
                carries_half_close: true,
            },
        ];
        for lane in &lanes {
            let first_write = lane.to.writes.reached(lane.written + 1);
            require(first_write == Moment::NEVER || first_write > relaying, || {
                format!(
                    "nothing could pass before a whole ClientHello for its name, but {} got bytes",
                    lane.receiver
                )
            })?;
            lane.check(self, relaying, end)?;
        }
        if relaying != Moment::NEVER {
            causes.push(self.silence(site, relaying, end, |_| (self.idle_limit(), "idle")));
            causes.push(life.due("client_gone", client.next(relaying, Call::is_failure).at));
            causes
                .push(life.due("connection_terminated", site.next(relaying, Call::is_failure).at));
            causes
                .push(life.due("done", lanes[0].ended(relaying).max(lanes[1].ended(relaying)).at));
        }
        let reasons = life.explain(&causes, end)?;
        if !reasons.is_empty() {
            require(client.closed().at == end.at, || {
                format!("both ends had to be closed at {end}, but the client's was not")
            })?;
            lanes.iter().try_for_each(|lane| lane.check_end(&reasons, relaying, end))?;
        }
        Ok(Ending { reasons, moment: end, kept: None })
    }

    /// From when its bytes may pass, or [`Moment::NEVER`]. It adds what can end it before that.
    fn await_first_bytes(&self, opened: Moment, causes: &mut Vec<Cause>) -> Moment {
        let life = self.life;
        let request = self.request;
        let client = self.transfer.client;
        if self.origin.tls && !request.needs_hello(request.policy()) {
            return opened;
        }
        let start = request.head.end;
        let first_byte = client.reads.reached(start + 1).max(opened);
        let (judged, is_right) = match self.read_hello() {
            _ if !self.origin.tls || self.transfer.is_plain_tunnel => {
                (first_byte, self.transfer.is_plain_tunnel)
            }
            Some((moment, is_right)) => (moment.max(opened), is_right),
            None => (Moment::NEVER, false),
        };
        // No site is thinking yet, so the limit is that of a connection with no request.
        let limit = request.policy().limits.idle;
        let is_sorted = request.plain_tunnel(life, opened).is_some()
            && first_byte.at <= life.awake(opened.at + limit);
        let timeout = life.due("idle", if is_sorted { first_byte } else { opened }.at + limit);
        if timeout.from <= judged.at {
            // What came during a freeze is read before the time-out is seen.
            causes.push(timeout.due_if(timeout.until < judged.at));
        }
        if is_right {
            return judged;
        }
        causes.push(life.due("wrong_hello", judged.at));
        let broken = client.next(opened, |call| call.kind == SyscallKind::ReadFailed);
        let ended = client.next(opened, |call| call.kind == SyscallKind::ReadEnd);
        causes.push(life.due("client_gone", broken.at));
        causes.push(
            life.due(if first_byte < ended { "wrong_hello" } else { "client_gone" }, ended.at),
        );
        Moment::NEVER
    }

    /// When the client's bytes were seen to be a ClientHello for its name, or not to be one.
    fn read_hello(&self) -> Option<(Moment, bool)> {
        let client = self.transfer.client;
        let kept = &client.traffic.read.kept;
        let mut acceptor = Acceptor::default();
        for (piece, moment) in client.reads.pieces(self.request.head.end..kept.len()) {
            let mut bytes = &kept[piece];
            while !bytes.is_empty() {
                let accepted = match acceptor.read_tls(&mut bytes).map(|_| acceptor.accept()) {
                    Ok(Ok(None)) => continue,
                    Ok(Ok(Some(accepted))) => accepted,
                    _ => return Some((moment, false)),
                };
                let hello = accepted.client_hello();
                let name = hello.server_name().map(|name| name.trim_end_matches('.'));
                return Some((moment, name == Some(&self.origin.host.to_string())));
            }
        }
        None
    }
}

impl Lane<'_> {
    fn ended(&self, relaying: Moment) -> Moment {
        self.from.next(relaying, |call| call.kind == SyscallKind::ReadEnd)
    }

    fn check(
        &self,
        allowed_transfer: &AllowedTransfer<'_>,
        relaying: Moment,
        end: Moment,
    ) -> Result<(), String> {
        let Self { from, to, receiver, .. } = *self;
        let sent = &from.traffic.read;
        let got = &to.traffic.written;
        let pairs = sent.kept.iter().skip(self.read).zip(got.kept.iter().skip(self.written));
        let sent = sent.length - self.read;
        let got = got.length - self.written;
        require(got <= sent && pairs.into_iter().all(|(one, other)| one == other), || {
            format!("{receiver} got other bytes than were sent")
        })?;
        let reads = from.reads.pieces(self.read..usize::MAX).map(|(_, moment)| moment);
        allowed_transfer.check_streamed(reads, to, relaying..end)?;
        let first_write = to.next(relaying, |call| call.moment > relaying && call.is_write());
        let has_early_bytes = from.reads.total_by(relaying) > self.read
            && relaying.at < end.min(allowed_transfer.life.end).at;
        require(!has_early_bytes || first_write.at == relaying.at, || {
            format!("{receiver} had to get the first bytes at {relaying}, but they were held")
        })?;

        let ended = self.ended(relaying);
        let told = to.next(to.opened(), |call| call.kind == SyscallKind::Shutdown);
        require(ended == Moment::NEVER || got == sent, || {
            format!("{receiver} had to get {sent} bytes, but got {got}")
        })?;
        let wanted = if self.carries_half_close { ended } else { Moment::NEVER };
        require(told.at == wanted.at, || match wanted {
            Moment::NEVER => {
                format!("{receiver} was told at {told} that no more would come, and must not be")
            }
            _ => {
                format!("{receiver} had to be told at {ended} that no more would come, but was not")
            }
        })
    }

    /// A reset cannot be taken for the end of the data, and drops what is queued.
    fn check_end(&self, reasons: &[&str], relaying: Moment, end: Moment) -> Result<(), String> {
        let has_ended = self.ended(relaying) != Moment::NEVER;
        let is_reset = self.to.is_reset();
        require(reasons.iter().any(|it| is_reset == (is_deliberate(it) || !has_ended)), || {
            let (wanted, got) =
                if is_reset { ("plain close", "reset") } else { ("reset", "plain close") };
            format!(
                "it ended as `{}`, so {} had to get a {wanted}, but got a {got}",
                reasons[0], self.receiver
            )
        })?;
        let is_waiting = has_ended || self.from.traffic.is_drained || is_blocked(self.to, end);
        require(is_waiting || reasons != ["idle"] || relaying == Moment::NEVER, || {
            format!("it timed out, but the gateway had stopped reading for {}", self.receiver)
        })
    }
}
