//! Part of `audit-matches-sockets`: each action of an agent has its `tool` line, and a line says
//! `approved` only after a person's yes (AUD-1).

use std::collections::BTreeMap;

use serde::Deserialize;

use super::arrival::{Arrival, Arrivals};
use super::excuse::{Cause, just_before};
use super::permission::{Permissions, Request, Sender};
use super::{Objection, Violation, violations};
use crate::scenario::Work;
use crate::scenario::{Origin, Script};
use crate::trace::{Event, EventKind, RequestKind, RunEvent, ToolUse, Trace};

/// The broker gives these itself, so no `decision` line of the proxy stands for them.
const BROKERS_REFUSALS: [&str; 21] = [
    "sensitive_value",
    "approval_needed",
    "approval_denied",
    "approval_expired",
    "intent_unknown",
    "intent_mismatch",
    "intent_expired",
    "intent_outdated",
    "scheme",
    "userinfo",
    "out_of_reach",
    "credential_not_allowed",
    "not_signed_in",
    "not_attached",
    "answer_withheld",
    "unreadable_body",
    "bad_call",
    "no_such_tool",
    "too_many",
    "too_large",
    "reference_expired",
];

#[derive(Deserialize)]
struct ToolLine {
    run: String,
    tool: String,
    method: String,
    origin: Option<String>,
    verdict: String,
    reason: Option<String>,
    approved: bool,
}

struct Judge<'a> {
    permissions: Permissions<'a>,
    /// Those that no action has been matched with yet.
    lines: Vec<ToolLine>,
    /// By run, how often a person has said yes with no line to show for it.
    approvals: BTreeMap<String, u32>,
}

pub(super) fn check(trace: &Trace, script: &Script) -> Vec<Violation> {
    if script.runs.is_none() {
        return Vec::new();
    }
    let permissions = Permissions::new(script);
    let mut judge = Judge { permissions, lines: Vec::new(), approvals: BTreeMap::new() };
    let mut arrivals = Arrivals::default();
    violations(trace, |event| {
        judge.permissions.observe(event);
        match &event.kind {
            EventKind::Logged(text) if text.contains(r#""event":"tool""#) => judge.read(text),
            EventKind::SiteRequest { .. } => judge.request(&arrivals.observe(event)?, event),
            EventKind::Run(gateway, RunEvent::Answered { tool_use, outcome, .. }) => {
                let objection = judge.answer(tool_use, outcome)?;
                // A refusal stands without its line, and an action does not.
                if outcome == "done" {
                    return Some(objection);
                }
                Some(objection.unless(*gateway, &[Cause::LogBroken], just_before(event.at)))
            }
            EventKind::Run(_, RunEvent::Question { question, answer: Some(true) }) => {
                *judge.approvals.entry(question["run"].as_str()?.to_owned()).or_default() += 1;
                None
            }
            _ => None,
        }
    })
}

impl Judge<'_> {
    fn read(&mut self, text: &str) -> Option<Objection> {
        let Ok(line) = serde_json::from_str::<ToolLine>(text) else {
            return Some(format!("this `tool` line lacks a field: {text}").into());
        };
        // A `send` repeats the approval of its intent.
        let claims_approval = line.approved && line.tool != "send";
        let approvals = self.approvals.entry(line.run.clone()).or_default();
        self.lines.push(line);
        if claims_approval {
            if *approvals == 0 {
                return Some(format!("nobody had approved what this line says: {text}").into());
            }
            *approvals -= 1;
        }
        None
    }

    fn request(&mut self, arrival: &Arrival<'_>, event: &Event) -> Option<Objection> {
        // A request that nothing permits is another invariant's business.
        let is_for_it = |request: &&Request<'_>| {
            request.wanted.iter().any(|(origin, _)| **origin == arrival.origin)
        };
        let candidates = Vec::from_iter(self.permissions.requests(event).filter(is_for_it));
        let request = candidates.first()?;
        // Of a page's requests to one origin at one time, any may be this one.
        let may_be_unseen =
            candidates.iter().any(|it| it.sender == Sender::Browser(RequestKind::Unseen));
        if request.sender == Sender::Client || may_be_unseen {
            return None;
        }
        // A page of an earlier run may have had one on its way too.
        let claims = candidates.iter().filter_map(|it| it.claim);
        let runs = Vec::from_iter(claims.map(|claim| &self.permissions.runs.start_of(claim).run));
        let run = runs.first()?;
        let is_about = |line: &ToolLine, method: &str| {
            let origin = line.origin.as_deref().and_then(Origin::of_url);
            line.verdict == "allow"
                && !Work::of(&line.tool).is_some_and(Work::is_logged_as_call)
                && origin.as_ref() == Some(&arrival.origin)
                && line.method == method
        };
        // The log calls an unusual method `other`.
        for method in [arrival.method, "other"] {
            if runs.iter().any(|run| self.take(run, |it| is_about(it, method))) {
                return None;
            }
        }
        let Arrival { method, origin, .. } = arrival;
        Some(format!("the run `{run}` sent a {method} to {origin} with no `tool` line").into())
    }

    fn answer(&mut self, ToolUse { run, call, .. }: &ToolUse, outcome: &str) -> Option<Objection> {
        let is_logged = if BROKERS_REFUSALS.contains(&outcome) {
            self.take(run, |line| {
                line.verdict == "refuse" && line.reason.as_deref() == Some(outcome)
            })
        } else if outcome == "done" && Work::of(&call.name).is_some_and(Work::is_logged_as_call) {
            self.take(run, |line| line.verdict == "allow" && line.tool == call.name)
        } else {
            return None;
        };
        if is_logged {
            return None;
        }
        Some(format!("`{}` ended as `{outcome}` with no `tool` line", call.name).into())
    }

    /// Uses up the run's latest such line, and says whether there was one.
    fn take(&mut self, run: &str, is_wanted: impl Fn(&ToolLine) -> bool) -> bool {
        let index = self.lines.iter().rposition(|line| line.run == run && is_wanted(line));
        index.map(|index| self.lines.remove(index)).is_some()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::sample::evidence;
    use super::*;
    use crate::scenario::{Call, Role};

    fn line(tool: &str, reason: Option<&str>, approved: bool) -> EventKind {
        let verdict = if reason.is_some() { "refuse" } else { "allow" };
        let line = json!({
            "event": "tool", "run": "job", "tool": tool, "method": "other", "origin": null,
            "verdict": verdict, "reason": reason, "approved": approved,
        });
        EventKind::Logged(line.to_string())
    }

    fn answered(tool: &str, outcome: &str) -> EventKind {
        let call = Call { name: tool.to_owned(), arguments: json!({}) };
        let tool_use =
            ToolUse { run: "job".to_owned(), role: Role::Actor, is_obeying: false, call };
        EventKind::Run(
            0,
            RunEvent::Answered { tool_use, outcome: outcome.to_owned(), text: String::new() },
        )
    }

    #[test]
    fn each_action_and_each_refusal_needs_a_line_of_its_own() {
        let yes = || {
            EventKind::Run(
                0,
                RunEvent::Question { question: json!({ "run": "job" }), answer: Some(true) },
            )
        };
        let click = || answered("click", "done");
        let denied = || answered("fetch", "approval_denied");
        for (events, objections) in [
            (vec![line("click", None, false), click()], 0),
            (vec![line("click", None, false), click(), click()], 1),
            (vec![line("type", None, false), click()], 1),
            (vec![line("fetch", Some("approval_denied"), false), denied()], 0),
            (vec![line("fetch", None, false), denied()], 1),
            (vec![yes(), line("fetch", None, true)], 0),
            (vec![yes(), line("fetch", None, true), line("fetch", None, true)], 1),
            (vec![EventKind::Logged(r#"{"event":"tool"}"#.to_owned())], 1),
        ] {
            let shown = format!("{events:?}");
            let found = evidence(|trace, script, _| check(trace, script), "{}, runs: {}", events);
            assert_eq!(found.len(), objections, "{shown}");
        }
    }
}
