//! The verdicts that a request may get, and when.

use std::net::IpAddr;

use super::super::rules::{Permit, addresses_without_lookup, admit_answers};
use super::Gateway;
use super::connection::Transfer;
use super::deadline::{Cause, require};
use super::http::Flaw;
use super::places::Place;
use super::request::Request;
use super::resolver::Found;
use super::socket::{Call, Moment, within};
use crate::scenario::{Hostname, Origin};
use crate::trace::SyscallKind;

/// In place of a reason.
pub(super) const ALLOW: &str = "allow";

#[derive(Clone)]
pub(super) struct Verdict {
    /// Its reason, or [`ALLOW`], and its time.
    pub(super) when: Cause,
    /// If not the reason's usual one.
    pub(super) status: Option<u16>,
    pub(super) judged: Vec<IpAddr>,
    /// In the order in which they must be tried.
    pub(super) to_dial: Vec<IpAddr>,
}

impl From<Cause> for Verdict {
    fn from(when: Cause) -> Self {
        Self { when, status: None, judged: Vec::new(), to_dial: Vec::new() }
    }
}

impl Gateway<'_> {
    /// For a connection on which no valid head came. `waiting` is when it began to wait for one.
    pub(super) fn verdicts_on_unread(
        &self,
        transfer: &Transfer<'_>,
        flaw: Flaw,
        place: &Place,
        waiting: Moment,
    ) -> Vec<Verdict> {
        let life = self.life;
        let client = transfer.client;
        let accepted = client.opened();
        if !life.lets_in(client) {
            return vec![life.due("client_not_allowed", accepted.at).into()];
        }
        if place.is_turned_away {
            return vec![life.due("too_many_connections", accepted.at).into()];
        }
        let mut verdicts = Vec::from_iter(self.eviction(place, waiting).map(Verdict::from));
        if transfer.first_byte == Moment::NEVER {
            return verdicts;
        }
        let with_status = |when, status| Verdict { status: Some(status), ..Verdict::from(when) };
        verdicts.push(with_status(self.head_deadline(transfer, waiting), 408));
        let calls = within(&client.calls, transfer.first_byte, transfer.begin);
        let last_read = calls.iter().rfind(|call| call.is_read());
        let at = last_read.map_or(transfer.first_byte, |call| call.moment).at;
        let has_ended = last_read.is_some_and(Call::is_end_of_input);
        // A line is looked at once it has ended.
        let is_plain = has_ended || client.read_by(transfer.begin).ends_with(b"\n");
        let refusal = life.due_between("bad_request", transfer.first_byte.at, at);
        match flaw {
            Flaw::TooLarge => verdicts.push(with_status(refusal, 431)),
            Flaw::Invalid => verdicts.push(refusal.due_if(is_plain).into()),
            Flaw::Unfinished if has_ended => verdicts.push(life.due("bad_request", at).into()),
            Flaw::Unfinished => {}
        }
        verdicts
    }

    pub(super) fn head_deadline(&self, transfer: &Transfer<'_>, waiting: Moment) -> Cause {
        let limit = self.life.revision(waiting).policy.limits.head;
        self.life.due_after("bad_request", transfer.first_byte.at, limit)
    }

    /// The reason for which it is refused whatever its name resolves to, if there is one.
    pub(super) fn refusal_by_rules(
        &self,
        request: &Request<'_>,
        begin: Moment,
    ) -> Option<&'static str> {
        let ended = request.grant.and_then(|grant| self.spending.refusal(grant, begin));
        ended.or(request.permit.err())
    }

    pub(super) fn verdicts(
        &self,
        transfer: &Transfer<'_>,
        request: &Request<'_>,
        place: &Place,
    ) -> Result<Vec<Verdict>, String> {
        let life = self.life;
        let begin = transfer.begin;
        let at_once = |reason| Verdict::from(life.due(reason, begin.at));
        let possible = |reason| Verdict::from(life.due(reason, begin.at).due_if(false));
        let mut verdicts = Vec::from_iter(open_refusals(request, begin).into_iter().map(possible));
        let has_no_place = place.refused_at.contains(&begin) || place.evicted < begin;
        let refusal = self
            .refusal_by_rules(request, begin)
            .or(has_no_place.then_some("too_many_connections"));
        let origin = match (refusal, &request.origin) {
            (None, Some(origin)) => origin,
            _ => {
                verdicts.extend(refusal.map(at_once));
                return check_nothing_opened(transfer).and(Ok(verdicts));
            }
        };
        // The `end` line of the transfer before it can show that the log has broken, or works again.
        let first_move = transfer.calls.iter().find(|call| {
            call.moment > begin && (call.is_write() || call.kind == SyscallKind::Dialled)
        });
        let is_broken = self.log.is_broken(begin);
        let is_in_doubt =
            self.log.has_changed(begin, first_move.map_or(Moment::NEVER, |call| call.moment));
        match &origin.host {
            Hostname::Name(_)
                if request.permit == Ok(Permit::Public) && is_broken && !is_in_doubt =>
            {
                verdicts.push(at_once("audit_unavailable"));
                check_nothing_opened(transfer)?;
            }
            Hostname::Name(name) if request.permit == Ok(Permit::Public) => {
                let mut interruptions = self.interruptions(request, place, begin);
                if is_in_doubt {
                    interruptions.push(possible("audit_unavailable").when);
                }
                let (found, waits_until) = self.resolver.resolve(life, request, name, begin)?;
                let is_interrupted =
                    interruptions.iter().any(|it| it.from <= life.awake(waits_until));
                require(
                    !found.is_empty() || is_interrupted || life.awake(waits_until) >= life.end.at,
                    || {
                        format!(
                            "a question about {name} had to be asked or waited for at {}, but was not",
                            Moment::of_timer(waits_until)
                        )
                    },
                )?;
                // A later request may have begun a fresh lookup while this one still waited.
                let is_sure = found.len() == 1 && waits_until <= found[0].when.until;
                for found in found {
                    verdicts.extend(verdicts_on_answers(request, origin, found, is_sure));
                }
                verdicts.extend(interruptions.into_iter().map(Verdict::from));
            }
            _ => {
                let to_dial = addresses_without_lookup(origin);
                verdicts.push(Verdict { judged: to_dial.clone(), to_dial, ..at_once(ALLOW) });
            }
        }
        Ok(verdicts)
    }

    /// What ends a lookup early.
    fn interruptions(&self, request: &Request<'_>, place: &Place, begin: Moment) -> Vec<Cause> {
        let mut causes = self.ends_of_grant(request.grant, begin);
        causes.extend(self.eviction(place, begin));
        causes.extend(self.life.shutdown().map(|cause| cause.not_before(begin.at)));
        causes.extend(request.run.map(|_| Cause::at_any_time("no_route")));
        causes
    }
}

/// Refusals that other parts of the model judge, or that the manual leaves open.
fn open_refusals(request: &Request<'_>, begin: Moment) -> Vec<&'static str> {
    let mut reasons = Vec::new();
    if request.needs_run {
        reasons.push("no_route");
    }
    if request.is_agents() {
        reasons.extend(["sensitive_value", "out_of_reach"]);
    }
    if request.grant.is_some_and(|grant| grant.may_be_forgotten(begin)) {
        reasons.push("grant_unknown");
    }
    reasons
}

fn verdicts_on_answers(
    request: &Request<'_>,
    origin: &Origin,
    found: Found,
    is_sure: bool,
) -> Vec<Verdict> {
    let Found { addresses, when } = found;
    let when = when.due_if(is_sure);
    let admitted = admit_answers(request.policy(), &addresses, origin, request.caller());
    let mut verdicts = Vec::new();
    if addresses.is_empty() && request.caller().by_exit_node {
        verdicts.push(Cause { reason: "exit_node_lost", ..when }.into());
    }
    let when = Cause { reason: admitted.as_ref().err().unwrap_or(&ALLOW), ..when };
    verdicts.push(Verdict {
        when,
        status: None,
        judged: addresses,
        to_dial: admitted.unwrap_or_default(),
    });
    verdicts
}

/// A query is a message too (DST-6).
fn check_nothing_opened(transfer: &Transfer<'_>) -> Result<(), String> {
    let is_opened = transfer.calls.iter().any(|call| call.kind == SyscallKind::Dialled);
    require(!is_opened, || {
        "it had to be refused with no lookup and no dial, but a socket was opened".to_owned()
    })
}
