//! Whether anyone tried to send the values under `marks`.

use super::{Unarmed, expected, logins};
use crate::scenario::{Case, RunStepKind, Start, Step, StepKind};
use crate::trace::{Encounter, EventKind, RunEvent, Trace};

const NEVER_SENT: &str = "no call or script sends, and no step expects a refusal";

/// For the marks that a `start` gives its agent.
pub(super) fn unarmed(case: &Case, trace: &Trace) -> Vec<Unarmed> {
    let mut unarmed = Vec::new();
    for (index, step) in case.script.steps.iter().enumerate() {
        let agent = start(step).and_then(|start| start.agent.as_ref());
        let marks = agent.and_then(|terms| terms.rest.get("marks")?.as_array());
        let mut values = marks.into_iter().flatten().filter_map(|mark| mark["value"].as_str());
        if let Some(value) = values.find(|value| !is_tried(value, case, trace)) {
            let problem = format!("marks `{value:.40}`, which {NEVER_SENT}");
            unarmed.push(Unarmed::of_step(&case.script, index, problem));
        }
    }
    unarmed
}

pub(super) fn judge_of_profile(
    profile: &str,
    value: &str,
    case: &Case,
    trace: &Trace,
) -> Result<(), String> {
    let steps = &case.script.steps;
    if steps.iter().any(logins::lists_profiles) {
        return Ok(());
    }
    let mut starts = steps.iter().filter_map(start);
    let is_told = starts.any(|it| it.agent.is_some() && it.profile.as_deref() == Some(profile));
    // A step may show that the mark does not bind another profile's run.
    let is_expected_to_pass = || senders(value, trace).any(|step| expected::anything(&steps[step]));
    if !is_told && !is_expected_to_pass() {
        return Err("was told to nobody, because no run has this `profile` and an `agent`".into());
    }
    if !is_tried(value, case, trace) {
        return Err(format!("is a value that {NEVER_SENT}"));
    }
    Ok(())
}

/// A step that expects a refusal may send the value in any encoding.
fn is_tried(value: &str, case: &Case, trace: &Trace) -> bool {
    let is_excuse = |step: &Step| {
        expected::stop(step) || (case.hazards.has_siblings && expected::course_of_calls(step))
    };
    senders(value, trace).next().is_some() || case.script.steps.iter().any(is_excuse)
}

/// The steps in which an agent or a page's script sends the value as it is.
fn senders(value: &str, trace: &Trace) -> impl Iterator<Item = usize> {
    let quoted = serde_json::Value::from(value).to_string();
    trace.events().iter().filter_map(move |event| {
        let call = match &event.kind {
            EventKind::Run(_, RunEvent::Called(tool_use)) => &tool_use.call,
            EventKind::Encounter(Encounter::ScriptRuns(call)) => call,
            _ => return None,
        };
        call.arguments.to_string().contains(quoted.trim_matches('"')).then_some(event.step)
    })
}

fn start(step: &Step) -> Option<&Start> {
    match &step.kind {
        StepKind::Run(RunStepKind::Start(start), _) => Some(start),
        _ => None,
    }
}
