//! What takes an allowed transfer's authority away (CAP-2, CAP-5, DST-11).

use super::super::rules::{Permit, admit_answers, admit_on, exception_end};
use super::Gateway;
use super::deadline::Cause;
use super::decision::Allowed;
use super::grants::Grant;
use super::places::Place;
use super::request::Request;
use super::socket::Moment;

impl Gateway<'_> {
    /// All that can cut it, from its start on.
    pub(super) fn withdrawals(
        &self,
        request: &Request<'_>,
        allowed: &Allowed<'_>,
        place: &Place,
    ) -> Vec<Cause> {
        let start = allowed.start;
        let mut causes = self.ends_of_grant(request.grant, start);
        causes.extend(self.eviction(place, start));
        causes.extend(self.life.shutdown().map(|cause| cause.not_before(start.at)));
        causes.extend(self.changes_of_rules(request, allowed));
        if request.run.is_some() {
            causes.push(Cause::at_any_time("run_ended"));
        }
        if request.is_agents() {
            causes.push(Cause::at_any_time("out_of_reach"));
        }
        causes
    }

    /// A grant that has ended early is said to have expired, once it has.
    pub(super) fn ends_of_grant(&self, grant: Option<&Grant>, start: Moment) -> Vec<Cause> {
        let Some(grant) = grant else { return Vec::new() };
        let (end, reason) = self.spending.end(grant);
        let due = |reason, at| self.life.due_between(reason, at, start.at.max(at));
        vec![due(reason, end.at), due("grant_expired", grant.issued.at + grant.ttl)]
    }

    pub(super) fn eviction(&self, place: &Place, start: Moment) -> Option<Cause> {
        let at = place.evicted.at;
        let cause = self.life.due_between("too_many_connections", at, start.at.max(at));
        (place.evicted != Moment::NEVER).then_some(cause)
    }

    /// It is judged again at each reload, and when an exception for its origin runs out.
    fn changes_of_rules(&self, request: &Request<'_>, allowed: &Allowed<'_>) -> Vec<Cause> {
        let life = self.life;
        let mut causes = Vec::new();
        let Some(origin) = &request.origin else { return causes };
        let current = life.revision(allowed.start).number;
        for (index, revision) in life.revisions.iter().enumerate().skip(current - 1) {
            let from = revision.from.max(allowed.start);
            let replaced = life.revisions.get(index + 1).map_or(Moment::NEVER, |next| next.from);
            let local_end =
                exception_end(revision.policy, origin, request.caller(), life.calendar(from));
            let mut expiry = local_end.map(|end| Moment::of_timer(life.time_of(end, from)));
            // A timer that was set before the calendar jumped no longer fits it.
            if local_end.is_some() && life.has_clock_jump(allowed.start) {
                expiry = None;
                causes.extend(
                    ["forbidden_literal", "origin_not_granted", "denied"].map(Cause::at_any_time),
                );
            }
            for moment in [from].into_iter().chain(expiry.filter(|&end| end < replaced)) {
                let Err(reason) = self.judge_again(request, allowed, moment) else { continue };
                // Settings that are replaced before the gateway has acted on them may go unheeded.
                let cause = life.due(reason, moment.at);
                causes.push(cause.due_if(cause.until < replaced.at));
            }
        }
        causes
    }

    fn judge_again(
        &self,
        request: &Request<'_>,
        allowed: &Allowed<'_>,
        moment: Moment,
    ) -> Result<(), &'static str> {
        let policy = self.life.revision(moment).policy;
        let Some(origin) = &request.origin else { return Ok(()) };
        if !self.life.serves(policy, request.client) {
            return Err("client_not_allowed");
        }
        if policy.requires_grants && request.grant.is_none() {
            return Err("grant_required");
        }
        if admit_on(policy, origin, request.caller(), self.life.calendar(moment))? == Permit::Public
        {
            admit_answers(policy, &allowed.judged, origin, request.caller())?;
        }
        if request.needs_hello(policy) && !request.needs_hello(request.policy()) {
            return Err("wrong_hello");
        }
        Ok(())
    }
}
