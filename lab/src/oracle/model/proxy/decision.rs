//! A request's decision, as the log and the client must learn of it (AUD-1).

use std::net::IpAddr;
use std::time::Duration;

use serde_json::{Value, json};

use super::Gateway;
use super::connection::Transfer;
use super::deadline::require;
use super::line::{Line, wrong_line};
use super::log::{NOTICE, WRITE_TIMEOUT};
use super::refusal::Wanted;
use super::socket::Moment;
use super::verdict::{ALLOW, Verdict};
use crate::scenario::{Hostname, Upstream};
use crate::trace::SyscallKind;

const COMMON_METHODS: [&str; 9] =
    ["CONNECT", "DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT", "TRACE"];

pub(super) enum Decision<'a> {
    /// With the first and last time at which it can have been counted.
    Refused(&'static str, Duration, Duration),
    Allowed(Allowed<'a>),
    /// The process stopped before anything came of it.
    CutShort,
}

pub(super) struct Allowed<'a> {
    pub(super) id: &'a str,
    pub(super) judged: Vec<IpAddr>,
    pub(super) to_dial: Vec<IpAddr>,
    /// The gateway's first move after its line.
    pub(super) start: Moment,
    /// When its line was written, which is the earliest that it can have begun.
    pub(super) written: Moment,
}

impl Gateway<'_> {
    /// Finds which of the verdicts was given, and checks that it was logged and acted on in time.
    pub(super) fn decision(
        &self,
        transfer: &Transfer<'_>,
        mut verdicts: Vec<Verdict>,
    ) -> Result<Decision<'_>, String> {
        let life = self.life;
        let dues = verdicts.iter().filter(|it| it.when.is_due).map(|it| it.when.until);
        let latest = dues.min().unwrap_or(Moment::NEVER.at);
        verdicts.retain(|it| it.when.from <= latest);
        for verdict in &mut verdicts {
            verdict.when.until = verdict.when.until.min(latest);
        }
        // Of two that the log cannot tell apart, the response decides.
        let status = transfer.reply.head.as_ref().ok().map(|head| head.status);
        verdicts.sort_by_key(|it| (it.status != status, it.status.is_some()));

        let client = peer(transfer);
        let line = self.log.next_decision(&client);
        let fitting = verdicts
            .iter()
            .filter(|it| line.is_some_and(|line| self.is_line_of(line, transfer, it)));
        // A date is good only to the millisecond, so it can fit a verdict whose time has passed.
        let logged =
            fitting.min_by_key(|it| line.is_some_and(|line| line.moment.at > it.when.until));
        if let (Some(verdict), Some(line)) = (logged, line) {
            self.log.match_decision(&client);
            return self.after_line(transfer, verdict, Some(line));
        }

        let stated = transfer.stated_reason();
        let word = self.first_word(transfer);
        let may_be_meant = |it: &&Verdict| {
            let reason = if it.when.reason == ALLOW { "audit_unavailable" } else { it.when.reason };
            stated.is_none_or(|stated| stated == reason) && it.when.from <= word.at
        };
        for verdict in verdicts.iter().filter(may_be_meant) {
            let until = verdict.when.until.min(word.at);
            let missing = self.line_for(transfer, verdict);
            if self.log.leave_out(&missing, verdict.when.from, until)
                || self.log.may_have_lost(life, until)
            {
                return self.after_line(transfer, verdict, None);
            }
        }
        let is_dropped = transfer.request.is_err() && self.is_dropped_at_stop(transfer);
        if (word >= life.end && latest >= life.end.at) || (is_dropped && word.at <= latest) {
            return Ok(Decision::CutShort);
        }
        let wanted = verdicts
            .iter()
            .rfind(|it| it.when.is_due && it.when.until == latest)
            .or(verdicts.last());
        let wanted = wanted.ok_or("no decision was due yet, but the gateway made one")?;
        Err(wrong_line(&self.line_for(transfer, wanted), Moment::of_timer(wanted.when.from), line))
    }

    fn is_line_of(&self, line: &Line, transfer: &Transfer<'_>, verdict: &Verdict) -> bool {
        let reason = line.fields["reason"].as_str().unwrap_or(ALLOW);
        if reason != verdict.when.reason
            || !line.is_dated(self.life, verdict.when.from, verdict.when.until)
        {
            return false;
        }
        let mut wanted = self.line_for(transfer, verdict);
        // A run that has lapsed may still be known by its login.
        if reason == "no_route" && line.fields["run"].is_null() {
            wanted["run"] = Value::Null;
        }
        line.says(&wanted)
    }

    fn line_for(&self, transfer: &Transfer<'_>, verdict: &Verdict) -> Value {
        let reason = verdict.when.reason;
        let request = transfer.request.as_ref().ok();
        let method = request.map(|it| it.head.method);
        let mut origin = request.and_then(|it| it.origin.clone());
        // A tunnel is judged as `http` only once it has got as far as the rules.
        let is_at_door =
            ["no_route", "grant_unknown", "grant_expired", "grant_revoked", "budget_spent"];
        if let (Some(origin), Some("CONNECT")) = (&mut origin, method) {
            let has_lookup = transfer.calls.iter().any(|call| call.kind == SyscallKind::Dialled);
            origin.tls |= is_at_door.contains(&reason)
                && verdict.when.from == transfer.begin.at
                && !has_lookup;
        }
        let revision = request.map_or_else(
            || self.life.revision(Moment::of_timer(verdict.when.from).max(transfer.last_heard())),
            |it| it.revision,
        );
        let grant = request.and_then(|it| it.grant).filter(|_| reason != "grant_unknown");
        json!({
            "event": "decision",
            "client": peer(transfer),
            "run": request.and_then(|it| it.run).map(|run| &run.start.run),
            "grant": grant.map(|grant| &grant.id),
            "revision": revision.number,
            "method": method.map(|it| if COMMON_METHODS.contains(&it) { it } else { "other" }),
            "origin": origin.filter(|_| reason != "sensitive_value").map(|it| it.to_string()),
            "verdict": if reason == ALLOW { "allow" } else { "refuse" },
            "reason": if reason == ALLOW { None } else { Some(reason) },
            "addresses": verdict.judged,
        })
    }

    fn after_line<'l>(
        &self,
        transfer: &Transfer<'_>,
        verdict: &Verdict,
        line: Option<&'l Line>,
    ) -> Result<Decision<'l>, String> {
        let life = self.life;
        let written = line.map_or(Moment::NEVER, |line| line.moment);
        let word = self.first_word(transfer);
        let from = verdict.when.from;
        let until = verdict.when.until.min(written.at).min(word.at);
        let is_held_up = self.log.was_held_up(from, until);
        require(is_held_up || line.is_none() || written.at <= verdict.when.until, || {
            format!("its line had to be written at once, but was at {written}")
        })?;
        let held_until = life.awake((life.awake(until) + WRITE_TIMEOUT).min(written.at + NOTICE));
        let latest = if is_held_up { held_until } else { until.min(written.at) };

        let is_refused = verdict.when.reason != ALLOW;
        let is_unrecorded =
            transfer.uses.is_empty() && transfer.stated_reason() == Some("audit_unavailable");
        let mut start = word;
        if !is_refused && !is_unrecorded {
            start = first_move(transfer, written).min(word);
            // Its first move does not show if it shares a lookup of its upstream proxy's name.
            if life.script.upstream.is_some_and(Upstream::is_looked_up)
                && line.is_some()
                && start.at > latest
            {
                start = written.max(Moment::of_timer(until));
            }
        }
        require(start.min(life.end).at <= latest, || {
            format!(
                "it had to be acted on by {}, but was held until {start}",
                Moment::of_timer(latest)
            )
        })?;
        if start >= life.end || (is_held_up && self.is_dropped_at_stop(transfer) && start == word) {
            return Ok(Decision::CutShort);
        }
        if let (Some(line), false) = (line, is_refused || is_unrecorded) {
            let first_dial = transfer.legs.first().map_or(Moment::NEVER, |leg| leg.pipe.opened());
            let first_use = transfer.uses.first().map_or(Moment::NEVER, |used| used.start);
            require(written <= start.min(first_dial).min(first_use), || {
                format!(
                    "nothing could leave before its line was written at {written}, but something did"
                )
            })?;
            let Verdict { judged, to_dial, .. } = verdict.clone();
            return Ok(Decision::Allowed(Allowed {
                id: line.text("id"),
                judged,
                to_dial,
                start,
                written,
            }));
        }

        let reason = if is_refused { verdict.when.reason } else { "audit_unavailable" };
        require(transfer.legs.is_empty() && transfer.uses.is_empty(), || {
            format!("it had to be refused as `{reason}`, but it was sent on")
        })?;
        if !is_refused {
            let has_given_up =
                self.log.was_broken(from, word.at) || word.at >= from + WRITE_TIMEOUT;
            require(is_held_up && has_given_up, || {
                "its line could be written in time, but it was refused as `audit_unavailable`"
                    .to_owned()
            })?;
            if let Some(line) = line {
                let end = json!({ "event": "end", "outcome": reason, "address": null, "sent": 0, "received": 0 });
                self.check_end_line(line.text("id"), &[end], word)?;
            }
        }
        let origin = transfer.request.as_ref().ok().and_then(|request| request.origin.as_ref());
        let is_named = origin.is_some_and(|origin| matches!(origin.host, Hostname::Name(_)));
        let hidden = if is_named { &verdict.judged[..] } else { &[] };
        // While 256 clients are being told that they are turned away, further ones are only logged.
        if !transfer.client.has_no_task() {
            transfer.check_own_response(Wanted {
                reason,
                status: verdict.status,
                was_allowed: false,
                hidden,
            })?;
        }
        Ok(Decision::Refused(reason, from, word.at))
    }

    /// Checks that the decision's `end` line is one of these, and returns it unless it was lost.
    pub(super) fn check_end_line(
        &self,
        id: &str,
        wanted: &[Value],
        end: Moment,
    ) -> Result<Option<&Line>, String> {
        match self.log.end_of(id) {
            Some(line)
                if wanted.iter().any(|it| line.says(it))
                    && line.is_dated(self.life, end.at, end.at) =>
            {
                Ok(Some(line))
            }
            None if self.log.may_have_lost(self.life, end.at) => Ok(None),
            found => Err(wrong_line(&wanted[0], end, found)),
        }
    }

    /// The gateway's first try to answer or to close.
    fn first_word(&self, transfer: &Transfer<'_>) -> Moment {
        if transfer.request.is_ok() { transfer.next_word(transfer.begin) } else { transfer.begin }
    }

    fn is_dropped_at_stop(&self, transfer: &Transfer<'_>) -> bool {
        let closed = transfer.client.closed();
        let is_unanswered = self.first_word(transfer) == closed;
        is_unanswered && self.life.stop_signals.first().is_some_and(|stop| stop.at <= closed.at)
    }
}

impl Transfer<'_> {
    /// When the gateway last had news of a client that sent no valid head.
    fn last_heard(&self) -> Moment {
        let earlier = self.client.calls.iter().filter(|call| call.moment < self.begin);
        earlier.map(|call| call.moment).max().unwrap_or(self.begin)
    }
}

/// The first socket that it opened or wrote to after this moment.
fn first_move(transfer: &Transfer<'_>, after: Moment) -> Moment {
    let mut later = transfer.calls.iter().filter(|call| call.moment > after);
    let first = later.find(|call| call.is_write() || call.kind == SyscallKind::Dialled);
    first.map_or(Moment::NEVER, |call| call.moment)
}

fn peer(transfer: &Transfer<'_>) -> String {
    transfer.client.traffic.peer.map(|peer| peer.to_string()).unwrap_or_default()
}
