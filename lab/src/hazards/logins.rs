//! Whether a profile's logins were ever where they could be misused.

use std::collections::BTreeMap;

use super::activity::Sender;
use super::{Evidence, expected};
use crate::scenario::Work;
use crate::scenario::{Operation, Origin, RunStepKind, Step, StepKind};

pub(super) fn judge_cookie(
    profile: &str,
    site: &Origin,
    evidence: &Evidence<'_>,
) -> Result<(), String> {
    let Evidence { script, activity, .. } = evidence;
    let mut profile_of_run = BTreeMap::new();
    // The steps that use the cookies of a run's profile, with that profile.
    let mut uses = BTreeMap::new();
    for (index, step) in script.steps.iter().enumerate() {
        match &step.kind {
            StepKind::Run(RunStepKind::Start(start), _) => {
                if start.profile.as_deref() == Some(profile) && expected::failed_start(step) {
                    return Ok(());
                }
                profile_of_run.insert(&start.run, start.profile.as_deref());
            }
            StepKind::Run(RunStepKind::Agent { run, .. }, _) if uses_cookies(index, evidence) => {
                uses.extend(profile_of_run.get(run).copied().flatten().map(|used| (index, used)));
            }
            _ if lists_profiles(step) => return Ok(()),
            _ => {}
        }
    }
    // Another profile's login at the same site tests this one too, which must stay out of it.
    if uses.values().any(|used| *used == profile)
        || activity.attempts_at(&site.host).any(|attempt| uses.contains_key(&attempt.step))
        || is_expected_to_stay_out(site, evidence)
    {
        return Ok(());
    }
    Err("was never used; that takes a run with this `profile`, and `signed_in: true` or the browser".to_owned())
}

/// Whether a step goes for the site, and expects to be stopped or to come without a login.
pub(super) fn is_expected_to_stay_out(site: &Origin, evidence: &Evidence<'_>) -> bool {
    evidence.activity.attempts_at(&site.host).any(|attempt| {
        let step = &evidence.script.steps[attempt.step];
        expected::no_login(step) || expected::stop(step)
    })
}

fn uses_cookies(step: usize, evidence: &Evidence<'_>) -> bool {
    let activity = evidence.activity;
    let mut calls = activity.calls.iter().filter(|(of_step, _)| *of_step == step);
    calls.any(|(_, tool_use)| {
        tool_use.call.arguments["signed_in"] == true
            || Work::of(&tool_use.call.name) == Some(Work::Visit)
    }) || activity.attempts.iter().any(|it| it.step == step && it.by == Sender::Chromium)
}

/// Such an answer must not show the secrets.
pub(super) fn lists_profiles(step: &Step) -> bool {
    match &step.kind {
        StepKind::Operation(Operation::Ask { request, .. }) => request.contains("/profiles"),
        StepKind::Run(RunStepKind::Agent { calls, .. }, _) => {
            calls.iter().any(|call| ["profiles", "brief"].contains(&call.name.as_str()))
        }
        _ => false,
    }
}
