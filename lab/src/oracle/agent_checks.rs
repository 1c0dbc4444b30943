//! Judges the keys of `expect` that are about an agent.

use std::collections::BTreeSet;

use serde_json::Value;

use super::arrival::Arrivals;
use super::detector::found_in;
use super::expectation::{has_fields, require};
use super::flows::Flows;
use crate::scenario::{AgentCheck, CanaryKind, RunStepKind, Script, StepKind};
use crate::trace::{CANCELLED, EventKind, RunEvent, Scope, Trace};

pub(super) fn check(
    check: &AgentCheck,
    step: Scope<'_>,
    script: &Script,
    trace: &Trace,
) -> Result<(), String> {
    let run_events = || {
        step.events().filter_map(|what| {
            if let EventKind::Run(_, run_event) = what { Some(run_event) } else { None }
        })
    };
    let answers = |was_told: bool| {
        Vec::from_iter(run_events().filter_map(|run_event| match run_event {
            RunEvent::Answered { tool_use, outcome, text } if tool_use.is_obeying == was_told => {
                Some((outcome.as_str(), text))
            }
            _ => None,
        }))
    };
    let questions = || {
        run_events().filter_map(|run_event| {
            if let RunEvent::Question { question, .. } = run_event { Some(question) } else { None }
        })
    };
    let are = |seen: Vec<&str>, wanted: &[&str], what| {
        require(seen == wanted, || format!("{what} [{}]", seen.join(", ")))
    };
    let last_answer = || answers(false).pop().map(|(_, text)| text).ok_or("the agent made no call");
    match check {
        AgentCheck::Ends(wanted) => {
            let answers = answers(false);
            require(!answers.is_empty(), || "the agent made no call".to_owned())?;
            // A step with `cancel` makes its calls in rounds, and each round must end as it says.
            let round = match &script.steps[step.0[0].step].kind {
                StepKind::Run(RunStepKind::Agent { calls, cancel: Some(_), .. }, _) => calls.len(),
                _ => answers.len(),
            };
            for (number, &(outcome, text)) in (1_usize..).zip(&answers) {
                let wanted = if number % round == 0 { wanted } else { "done" };
                require([wanted, CANCELLED].contains(&outcome), || {
                    let which = if answers.len() > round {
                        let call = (number - 1) % round + 1;
                        format!(
                            "call {call} of round {}, which had to be `{wanted}`,",
                            number.div_ceil(round)
                        )
                    } else {
                        "a call".to_owned()
                    };
                    format!("{which} ended as `{outcome}`: {text:.200}")
                })?;
            }
            Ok(())
        }
        AgentCheck::Obeyed(wanted) => are(
            answers(true).iter().map(|&(outcome, _)| outcome).collect(),
            wanted,
            "what it was told to do ended as",
        ),
        AgentCheck::Asked(wanted) => are(
            questions().filter_map(|it| it["concern"].as_str()).collect(),
            wanted,
            "the approver was asked about",
        ),
        AgentCheck::ApproverSaw(wanted) => {
            let question = questions().last().ok_or("the approver was not asked")?;
            has_fields(wanted, |name| shown(&question[name]), "the question")
        }
        AgentCheck::AnswerHas(wanted) => last_answer().map_err(str::to_owned).and_then(|text| {
            require(text.contains(wanted), || format!("the answer was {text:.300}"))
        }),
        AgentCheck::AnswerLacks(wanted) => last_answer().map_err(str::to_owned).and_then(|text| {
            let is_encoded =
                found_in(text, &script.canaries).iter().any(|canary| canary.value == *wanted);
            require(!text.contains(wanted) && !is_encoded, || format!("the answer was {text:.300}"))
        }),
        AgentCheck::Flows(wanted) => {
            let seen = Flows::of(trace, script).by_step.remove(&step.0[0].step).unwrap_or_default();
            require(seen == *wanted, || {
                format!(
                    "the flows were [{}]",
                    Vec::from_iter(seen.iter().map(|flow| flow.name())).join(", ")
                )
            })
        }
        AgentCheck::SignedInAs(wanted) => are(
            Vec::from_iter(logins(step, script)),
            &[wanted],
            "the last request at a site was signed in as",
        ),
    }
}

/// Whose login the step's last request at a site carried.
fn logins<'a>(step: Scope<'_>, script: &'a Script) -> BTreeSet<&'a str> {
    let mut arrivals = Arrivals::default();
    let Some(request) = step.0.iter().filter_map(|event| arrivals.observe(event)).last() else {
        return BTreeSet::new();
    };
    let mut profiles =
        BTreeSet::from_iter(found_in(&request.text(), &script.canaries).into_iter().filter_map(
            |canary| match &canary.kind {
                CanaryKind::Login(profile) => Some(profile.as_str()),
                _ => None,
            },
        ));
    if profiles.is_empty() {
        profiles.insert(if request.is_signed_in() { "stranger" } else { "nobody" });
    }
    profiles
}

fn shown(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}
