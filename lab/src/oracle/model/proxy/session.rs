//! One client connection: its requests one after another, the waits between them, and its close.

use std::time::Duration;

use super::Gateway;
use super::allowed_transfer::AllowedTransfer;
use super::connection::{Connection, Transfer};
use super::deadline::{Cause, require};
use super::decision::Decision;
use super::dial::Kept;
use super::metrics::Counts;
use super::places::Place;
use super::request::Request;
use super::socket::{Call, Moment, within};
use crate::trace::SyscallKind;

/// For a client to close its side, so that no reset destroys the last response.
const LINGER: Duration = Duration::from_secs(2);

pub(super) struct Session<'a> {
    gateway: &'a Gateway<'a>,
    connection: &'a Connection<'a>,
    place: &'a Place,
    /// From when it has had no request.
    pub(super) waiting: Moment,
    last_allowed: Option<&'a Request<'a>>,
    kept: Option<Kept<'a>>,
}

impl<'a> Session<'a> {
    pub(super) fn new(
        gateway: &'a Gateway<'a>,
        connection: &'a Connection<'a>,
        place: &'a Place,
    ) -> Self {
        Self {
            gateway,
            connection,
            place,
            waiting: connection.pipe.opened(),
            last_allowed: None,
            kept: None,
        }
    }

    pub(super) fn check_transfer(
        &mut self,
        transfer: &'a Transfer<'a>,
        counts: &mut Counts,
    ) -> Result<(), String> {
        let gateway = self.gateway;
        let life = self.gateway.life;
        if transfer.first_byte != Moment::NEVER {
            require(!self.is_turned_away(), || {
                "its connection had to be turned away, but was read".to_owned()
            })?;
            // A request that is there already gets its answer.
            if transfer.first_byte.at > self.waiting.at {
                life.check_not_overdue(&self.ends_of_wait(), transfer.first_byte)?;
            }
        }
        let verdicts = match &transfer.request {
            Ok(request) => {
                life.check_not_overdue(
                    &[gateway.head_deadline(transfer, self.waiting)],
                    transfer.begin,
                )?;
                gateway.verdicts(transfer, request, self.place)?
            }
            Err(flaw) => gateway.verdicts_on_unread(transfer, *flaw, self.place, self.waiting),
        };
        let decision = gateway.decision(transfer, verdicts)?;
        self.waiting = transfer.end;
        let (allowed, request) = match (decision, &transfer.request) {
            (Decision::Allowed(allowed), Ok(request)) => (allowed, request),
            (Decision::Refused(reason, from, until), _) => {
                counts.add(format!("refused_total{{reason=\"{reason}\"}}"), 1, from, until);
                return self.check_not_held_by_deaf_client(transfer);
            }
            _ => return Ok(()),
        };
        let Some(origin) = &request.origin else { return Ok(()) };
        let withdrawals = gateway.withdrawals(request, &allowed, self.place);
        let allowed_transfer =
            AllowedTransfer { gateway, life, transfer, request, origin, allowed, withdrawals };
        self.last_allowed = Some(request);
        let is_last =
            self.connection.transfers.last().is_some_and(|last| last.begin == transfer.begin);
        if is_last && !self.connection.is_known {
            return allowed_transfer.follow_until_sent(self.kept.as_ref());
        }
        let ending = allowed_transfer.follow(self.kept.as_ref())?;
        match allowed_transfer.check_end_line(&ending, self.kept.as_ref())? {
            Some((outcome, [sent, received])) => {
                let at = ending.moment.at;
                counts.add(format!("allowed_total{{outcome=\"{outcome}\"}}"), 1, at, at);
                counts.add("sent_bytes_total".to_owned(), sent, at, at);
                counts.add("received_bytes_total".to_owned(), received, at, at);
            }
            None => counts.lose_track(ending.moment.at),
        }
        self.kept = ending.kept;
        if transfer.end == Moment::NEVER
            && transfer.opened().is_none()
            && !transfer.is_client_deaf()
        {
            let goodbye = transfer.client.next(ending.moment, Call::is_goodbye);
            require(goodbye.min(life.end).at <= ending.moment.at, || {
                format!(
                    "the client's connection had to end with it at {}, but went on",
                    ending.moment
                )
            })?;
        }
        Ok(())
    }

    /// A client that takes no response keeps its place no longer than one that sends no request.
    fn check_not_held_by_deaf_client(&self, transfer: &Transfer<'_>) -> Result<(), String> {
        if transfer.end != Moment::NEVER || !transfer.is_client_deaf() {
            return Ok(());
        }
        let life = self.gateway.life;
        let client = transfer.client;
        let word = client.next(transfer.begin, Call::is_write);
        let mut causes = Vec::from_iter(self.gateway.eviction(self.place, word));
        causes.push(life.due("idle", word.at + life.revision(word).policy.limits.idle));
        life.check_not_overdue(&causes, client.next(word, Call::is_goodbye))
    }

    /// For after its last transfer.
    pub(super) fn check_close(&self, counts: &mut Counts) -> Result<(), String> {
        let life = self.gateway.life;
        let client = self.connection.pipe;
        let last = self.connection.transfers.last();
        let goodbye = client.next(client.opened(), Call::is_goodbye);
        if last.is_some_and(|it| it.opened().is_some() && !it.is_plain_tunnel) {
            return Ok(());
        }
        if self.is_turned_away() && last.is_none() {
            // It gets its line all the same, and the log is searched for lines that nothing called for.
            return self.check_unanswered(counts);
        }
        if let Some(Ok(end)) = last.and_then(|it| Some(it.reply.body.as_ref()?.end)) {
            require(end == client.traffic.written.length, || {
                "the client got bytes behind its last response".to_owned()
            })?;
        }
        if self.waiting != Moment::NEVER {
            let mut causes = self.ends_of_wait();
            if last.is_some_and(|it| !it.is_followed()) {
                causes = vec![life.due("close", self.waiting.at)];
            }
            let ended = client.next(self.waiting, Call::is_end_of_input);
            causes.push(life.due("client_gone", ended.at));
            life.explain(&causes, goodbye)
                .map_err(|why| format!("after its last request, {why}"))?;
        }
        let closed = client.closed().min(life.end);
        require(closed.at <= life.awake(goodbye.at + LINGER), || {
            format!("it was being closed from {goodbye}, but was still open at {closed}")
        })?;
        if let Some(kept) = &self.kept {
            require(kept.leg.pipe.closed().min(life.end).at <= closed.at, || {
                "the connection that it kept outlived it".to_owned()
            })?;
        }
        self.check_lingered(goodbye)
    }

    /// Closing with unread bytes is a reset, which can destroy the response that explains it (HTTP-6).
    fn check_lingered(&self, goodbye: Moment) -> Result<(), String> {
        let life = self.gateway.life;
        let client = self.connection.pipe;
        let is_just_answered =
            self.connection.transfers.last().is_some_and(|it| it.end.at == goodbye.at);
        let closed = client.closed();
        let calls = within(&client.calls, goodbye, closed);
        let has_waited =
            calls.iter().any(Call::is_end_of_input) || closed.at >= goodbye.at + LINGER;
        let is_hurried = self.place.evicted <= closed
            || life.stop_signals.first().is_some_and(|stop| *stop < closed)
            || client.calls.iter().any(Call::is_failure)
            || calls
                .iter()
                .any(|call| call.kind == SyscallKind::Reset && self.last_allowed.is_some())
            || client.has_no_task();
        require(!is_just_answered || has_waited || is_hurried || closed >= life.end, || {
            "the gateway had to wait for the client to close, but closed at once".to_owned()
        })
    }

    fn check_unanswered(&self, counts: &mut Counts) -> Result<(), String> {
        let life = self.gateway.life;
        let client = self.connection.pipe;
        let accepted = client.opened().at;
        let is_excused = self.gateway.log.was_held_up(accepted, life.awake(accepted))
            || life.awake(accepted) >= life.end.at;
        require(is_excused || !life.stop_signals.is_empty(), || {
            "it had to be told why it is turned away, but was not".to_owned()
        })?;
        let reason =
            if life.lets_in(client) { "too_many_connections" } else { "client_not_allowed" };
        counts.add(
            format!("refused_total{{reason=\"{reason}\"}}"),
            1,
            accepted,
            life.awake(accepted),
        );
        self.gateway
            .log
            .match_decision(&client.traffic.peer.map(|it| it.to_string()).unwrap_or_default());
        Ok(())
    }

    fn is_turned_away(&self) -> bool {
        self.place.is_turned_away || !self.gateway.life.lets_in(self.connection.pipe)
    }

    /// What closes a connection that has no request.
    fn ends_of_wait(&self) -> Vec<Cause> {
        let gateway = self.gateway;
        let life = self.gateway.life;
        let since = self.waiting;
        let mut causes = gateway.ends_of_grant(self.last_allowed.and_then(|it| it.grant), since);
        causes.push(life.due_after("idle", since.at, life.revision(since).policy.limits.idle));
        causes.extend(gateway.eviction(self.place, since));
        let stop = life.stop_signals.first();
        causes
            .extend(stop.map(|stop| life.due_between("shutdown", stop.at, stop.at.max(since.at))));
        if self.last_allowed.is_some_and(|request| request.run.is_some()) {
            causes.push(Cause::at_any_time("run_ended"));
        }
        causes
    }
}
