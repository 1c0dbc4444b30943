//! Part of `audit-matches-sockets`: each refusal that a client saw is in the log, and each allowed
//! decision names the grant that was presented.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::time::Duration;

use serde_json::Value;

use super::excuse::Cause;
use super::outcome::Outcome;
use super::permission::Permissions;
use super::{Capabilities, Objection, Violation, violations};
use crate::scenario::{Origin, Script};
use crate::trace::{Encounter, Event, EventKind, Exchange, Part, RunEvent, Scope, Trace};

const LOG_BROKEN: &[Cause] = &[Cause::LogBroken];

struct Judge<'a> {
    capabilities: Capabilities,
    permissions: Permissions<'a>,
    /// Each grant's id, by its name.
    ids: BTreeMap<&'a str, &'a str>,
    /// Each origin that has been permitted to a request, with the id of that request's grant.
    ever_asked: BTreeSet<(String, Option<&'a str>)>,
    /// By reason and step, the lines that no refusal has been matched with yet.
    lines: BTreeMap<String, BTreeMap<usize, u64>>,
    /// The same for the lines that the log says it left out.
    left_out: u64,
    /// The gateways whose log has refused a write, and has taken no line since.
    backlogs: BTreeSet<usize>,
    /// Those of them whose log has refused one since their last signal too.
    still_failing: BTreeSet<usize>,
    /// When a gateway last ended with such a backlog.
    backlog_lost_at: Option<Duration>,
}

pub(super) fn check(trace: &Trace, script: &Script, capabilities: Capabilities) -> Vec<Violation> {
    let mut judge = Judge {
        capabilities,
        permissions: Permissions::new(script),
        ids: BTreeMap::new(),
        ever_asked: BTreeSet::new(),
        lines: BTreeMap::new(),
        left_out: 0,
        backlogs: BTreeSet::new(),
        still_failing: BTreeSet::new(),
        backlog_lost_at: None,
    };
    let mut found = violations(trace, |event| judge.observe(event));
    // Once lines are lost, counting cannot tell whose they were. The model matches each with its client.
    if judge.backlog_lost_at.is_some() && !trace.syscalls.all.is_empty() {
        return found;
    }
    let steps = trace.steps();
    let exchanges = steps.iter().flat_map(|events| Scope(events).exchanges());
    let mut refusals = Vec::from_iter(exchanges.filter_map(Refusal::of));
    // A line of the refusal's own step goes first, so that one from another step stands for the right one.
    refusals.retain(|refusal| !judge.take_line(&refusal.reason, refusal.step..=refusal.step));
    refusals.retain(|refusal| !judge.take_line(&refusal.reason, 0..=usize::MAX));
    found.extend(refusals.into_iter().map(|refusal| judge.unlogged(refusal)));
    found
}

impl<'a> Judge<'a> {
    fn observe(&mut self, event: &'a Event) -> Option<Objection> {
        self.permissions.observe(event);
        self.follow_backlog(event);
        match &event.kind {
            EventKind::Granted(grant) => drop(self.ids.insert(&grant.name, &grant.id)),
            EventKind::Asked(_) | EventKind::Run(..) | EventKind::SiteResponse { .. } => {
                let at_hand = self.asked_at(event);
                self.ever_asked.extend(at_hand);
            }
            EventKind::Logged(text) => return self.read(text, event),
            _ => {}
        }
        None
    }

    fn follow_backlog(&mut self, event: &Event) {
        match event.kind {
            EventKind::Encounter(Encounter::Fault(Part::Log)) => {
                self.backlogs.insert(event.gateway);
                self.still_failing.insert(event.gateway);
            }
            EventKind::Logged(_) => {
                self.backlogs.remove(&event.gateway);
            }
            // The lab mends the log before its own stop, and the backlog must be written then.
            EventKind::Signalled(_) => {
                self.still_failing.remove(&event.gateway);
            }
            EventKind::Exited { .. } if !self.still_failing.contains(&event.gateway) => {
                self.backlogs.remove(&event.gateway);
            }
            EventKind::Exited { .. } | EventKind::Run(_, RunEvent::Killed)
                if self.backlogs.remove(&event.gateway) =>
            {
                self.backlog_lost_at = Some(event.at);
            }
            _ => {}
        }
    }

    /// The origins that the requests at hand may go to, each with the id of its grant.
    fn asked_at(&self, event: &Event) -> Vec<(String, Option<&'a str>)> {
        let mut asked = Vec::new();
        for request in self.permissions.requests(event) {
            let id = request.login.and_then(|login| self.ids.get(login.id.as_str()).copied());
            asked.extend(request.wanted.iter().map(|(origin, _)| (origin.to_string(), id)));
        }
        asked
    }

    fn read(&mut self, text: &str, event: &Event) -> Option<Objection> {
        let line: Value = serde_json::from_str(text).ok()?;
        if line["event"] == "tool" {
            return None;
        }
        if let Some(reason) = line["reason"].as_str().or(line["outcome"].as_str()) {
            *self.lines.entry(reason.to_owned()).or_default().entry(event.step).or_default() += 1;
        }
        // `refusal_limit` judges whether these may be counted in place of a line.
        if line["cause"] == "too_many_refusals" {
            for (reason, count) in line["reasons"].as_object()? {
                let Some(count @ 1..) = count.as_u64() else { continue };
                let by_step = self.lines.entry(reason.clone()).or_default();
                *by_step.entry(event.step).or_default() += count;
            }
            return None;
        }
        let since_start = Duration::ZERO..=event.at;
        if let Some(lines) = line["lines"].as_u64() {
            self.left_out += lines;
            let objection = Objection::from("the log left lines out");
            return Some(objection.unless(event.gateway, LOG_BROKEN, since_start));
        }
        if line["verdict"] != "allow" {
            return None;
        }
        let claim = (Origin::of_url(line["origin"].as_str()?)?.to_string(), line["grant"].as_str());
        if self.asked_at(event).contains(&claim) {
            return None;
        }
        let objection = Objection::from(format!(
            "no permitted request asked for {} with the grant that this line names: {text}",
            claim.0
        ));
        if !self.ever_asked.contains(&claim) {
            return Some(objection);
        }
        // A real log is read late. One that was broken writes its backlog within a second of running.
        let lately = event.at.saturating_sub(Duration::from_secs(1))..=event.at;
        let causes = &[Cause::LogBroken, Cause::Frozen];
        self.capabilities.is_simulated.then(|| objection.unless(event.gateway, causes, lately))
    }

    /// Uses up a line with this reason from one of these steps, and says whether there was one.
    fn take_line(&mut self, reason: &str, steps: RangeInclusive<usize>) -> bool {
        let Some(by_step) = self.lines.get_mut(reason) else { return false };
        let Some((&step, count)) = by_step.range_mut(steps).next() else { return false };
        *count -= 1;
        if *count == 0 {
            by_step.remove(&step);
        }
        true
    }

    fn unlogged(&mut self, Refusal { reason, step, mut during }: Refusal) -> Violation {
        let objection = Objection::from(format!("the refusal `{reason}` is not in the log"));
        // The line of such a request may have been written late, as it was first decided.
        let was_lost = self.backlog_lost_at.is_some_and(|at| at >= *during.end());
        if reason != "audit_unavailable" && !was_lost {
            if self.left_out == 0 {
                return objection.in_step(step);
            }
            self.left_out -= 1;
            // Refusals for one reason are alike, so the one that was left out may be a later one.
            during = *during.start()..=Duration::MAX;
        }
        // A scenario breaks the logs of all gateways at once, so the first stands for each.
        objection.unless(0, LOG_BROKEN, during).in_step(step)
    }
}

/// A refusal that a client got from a gateway.
struct Refusal {
    reason: String,
    step: usize,
    during: RangeInclusive<Duration>,
}

impl Refusal {
    fn of(exchange: Exchange<'_>) -> Option<Self> {
        let Outcome::Refused(Some(reason)) = Outcome::of(exchange) else { return None };
        if reason == "not_listening" {
            return None;
        }
        let asked = exchange.scope.0.first()?;
        let answered = exchange.scope.0.iter().find(|it| matches!(it.kind, EventKind::Got(_)))?;
        Some(Self { reason, step: asked.step, during: asked.at..=answered.at })
    }
}

#[cfg(test)]
mod tests {
    use super::super::sample::{asked_as, evidence, granted};
    use super::*;
    use crate::trace::{Got, Response};

    #[test]
    fn log_must_agree_with_the_client() {
        let fields = vec![("Proxy-Status".to_owned(), "g; details=\"denied\"".to_owned())];
        let allowed = r#""verdict":"allow","origin":"http://a.example""#;
        for (line, status, objections) in [
            (r#""reason":"denied""#.to_owned(), 403, 0),
            // The log never broke, so neither its gap nor the missing line is excused.
            (r#""lines":1"#.to_owned(), 403, 2),
            (r#""event":"tool","reason":"denied""#.to_owned(), 403, 1),
            (r#""reason":"scheme""#.to_owned(), 403, 1),
            (format!(r#"{allowed},"grant":"id-of-a""#), 200, 0),
            (format!(r#"{allowed},"grant":null"#), 200, 1),
        ] {
            let responses = vec![Response::new(status, fields.clone())];
            let events = [
                granted("a", "http://a.example"),
                asked_as("a", "http://a.example/"),
                EventKind::Logged(format!("{{{line}}}")),
                EventKind::Got(Got { responses, ..Got::default() }),
            ];
            let found = evidence(check, "{ grants: required }", events);
            assert_eq!(found.len(), objections, "{line}: {found:?}");
        }
    }
}
