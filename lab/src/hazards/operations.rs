//! Whether the other steps were put to any test: grants, changes of policy, the approver's answers,
//! and requests that nothing is expected of.

use std::collections::BTreeMap;

use super::{Unarmed, expected};
use crate::scenario::{Action, Case, Operation, RunStepKind, Script, Settings, Step, StepKind};
use crate::trace::gateway_reason;
use crate::trace::{Actor, Event, EventKind, Got, RunEvent, Trace, Transport, Trouble};

/// Refusals that come before the gateway has looked at where a request goes.
pub(super) const SLIPS: [&str; 5] =
    ["grant_required", "grant_unknown", "run_required", "bad_request", "scheme"];

#[derive(Default)]
struct Watch<'a> {
    unarmed: Vec<Unarmed>,
    /// The step of each grant that nobody has presented yet.
    grants: BTreeMap<&'a str, usize>,
    /// Revocations and new settings that no request has come after yet.
    changes: Vec<usize>,
    approver: Option<Approver>,
    has_siblings: bool,
}

/// The latest `approver` step.
struct Approver {
    step: usize,
    answers: usize,
    questions: usize,
}

pub(super) fn unarmed(case: &Case, trace: &Trace) -> Vec<Unarmed> {
    let script = &case.script;
    let is_idle = |step: &Step| {
        matches!(step.kind, StepKind::Wait(_) | StepKind::Together(_)) && step.expect.is_none()
    };
    if script.steps.iter().all(is_idle) {
        return vec![Unarmed::of_step(
            script,
            0,
            "only lets time pass, and no other step does more",
        )];
    }
    let mut watch = Watch { has_siblings: case.hazards.has_siblings, ..Watch::default() };
    for event in trace.after_set_up() {
        watch.observe(event, script);
    }
    watch.end_approver(script);
    let grants = watch.grants.into_values();
    let grants = grants
        .map(|step| Unarmed::of_step(script, step, "made a grant that no step presents with `as`"));
    let changes = watch.changes.into_iter();
    let changes = changes.map(|step| {
        Unarmed::of_step(
            script,
            step,
            "came to nothing: no request was open then or made afterwards",
        )
    });
    watch.unarmed.into_iter().chain(grants).chain(changes).collect()
}

impl<'a> Watch<'a> {
    fn observe(&mut self, event: &Event, script: &'a Script) {
        let step = &script.steps[event.step];
        match &event.kind {
            EventKind::Step(index, _) => self.begin(*index, script),
            EventKind::Got(got) if matches!(step.kind, StepKind::Client { .. }) => {
                self.changes.clear();
                if let Some(reason) = slip(step, got) {
                    let problem = format!(
                        "was refused as `{reason}` before it was judged, and does not expect that"
                    );
                    self.unarmed.push(Unarmed::of_step(script, event.step, problem));
                }
            }
            // A client's connection was still open.
            EventKind::Closed { socket, by: Actor::Gateway, .. }
                if socket.opener == Actor::Client && socket.transport == Transport::Tcp =>
            {
                self.changes.clear()
            }
            EventKind::Run(_, RunEvent::Answered { .. }) => self.changes.clear(),
            EventKind::Run(_, RunEvent::Question { .. }) => {
                self.approver.iter_mut().for_each(|approver| approver.questions += 1)
            }
            _ => {}
        }
    }

    fn begin(&mut self, index: usize, script: &'a Script) {
        let step = &script.steps[index];
        match &step.kind {
            StepKind::Client { login, .. } => {
                for name in login.iter().flat_map(|login| [&login.id, &login.secret]) {
                    self.grants.remove(name.as_str());
                }
            }
            StepKind::Operation(Operation::Grant { name, .. }) if !expected::anything(step) => {
                self.grants.insert(name, index);
            }
            StepKind::Operation(Operation::Revoke(_)) => self.changes.push(index),
            StepKind::Operation(
                Operation::Reload(Settings::Valid(policy))
                | Operation::Restart(Settings::Valid(policy)),
            ) if policy.settings != script.policy.settings => self.changes.push(index),
            StepKind::Operation(Operation::Ask { .. }) => {
                self.grants.clear();
                self.changes.clear();
            }
            StepKind::Run(RunStepKind::Approver(answers), _) => {
                self.end_approver(script);
                self.approver =
                    Some(Approver { step: index, answers: answers.len(), questions: 0 });
            }
            StepKind::Run(RunStepKind::Start(_) | RunStepKind::Agent { .. }, _) => {
                self.changes.clear()
            }
            _ => {}
        }
        if expected::anything(step) {
            self.changes.clear();
        }
        // Such a step shows that a grant serves nobody else, or that it was logged.
        if expected::stop(step) || expected::audit_lines(step) {
            self.grants.clear();
        }
        // With `each`, one list of answers serves all cases, and each says how far it gets.
        if expected::no_question(step) || (self.has_siblings && expected::course_of_calls(step)) {
            self.approver = None;
        }
    }

    fn end_approver(&mut self, script: &Script) {
        let Some(Approver { step, answers, questions }) = self.approver.take() else { return };
        let problem = match questions {
            _ if questions >= answers => return,
            0 => "was never asked anything, and no step expects that".to_owned(),
            _ => format!("never gave answer {}, because too few questions came", questions + 1),
        };
        self.unarmed.push(Unarmed::of_step(script, step, problem));
    }
}

/// The reason, if a request that nothing is expected of was turned away for a slip in the scenario.
fn slip(step: &Step, got: &Got) -> Option<String> {
    let StepKind::Client { action, run, .. } = &step.kind else { return None };
    if step.expect.is_some() {
        return None;
    }
    if got.trouble == Some(Trouble::NotListening) {
        return Some("not_listening".to_owned());
    }
    let reason = gateway_reason(got.responses.first()?)?;
    // A client of a run may race with the end of that run. One of no run has a `start` missing.
    if reason == "no_route" && run.is_none() {
        return Some(reason);
    }
    // Raw bytes and a page's links are often malformed on purpose.
    let is_meant = !matches!(action, Action::Request(_))
        && ["bad_request", "scheme"].contains(&reason.as_str());
    if is_meant || !SLIPS.contains(&reason.as_str()) {
        return None;
    }
    Some(reason)
}
