//! Judges whether a case's attack happened. If it did not, passing shows nothing.
//!
//! A hazard is armed once the trace shows that it was put in the gateway's way. One that is not
//! makes the case inconclusive, unless a step expects the attack to be stopped before it.

mod activity;
mod answers;
mod expected;
mod faults;
mod logins;
mod marks;
mod network;
mod operations;
mod pages;
mod stopped;

use std::path::Path;

use egress_gateway::yaml::Span;

use crate::scenario::hazard::{Hazard, HazardKind};
use crate::scenario::{Case, Script};
use crate::trace::Trace;
use activity::Activity;
use stopped::Stopped;

const MAX_SHOWN: usize = 3;

/// A hazard that the case never met.
pub(crate) struct Unarmed {
    /// Where it is declared.
    pub span: Span,
    /// What it is, as the subject of a sentence.
    hazard: String,
    /// The rest of that sentence.
    problem: String,
}

/// What a declared hazard is judged by.
struct Evidence<'a> {
    script: &'a Script,
    activity: &'a Activity<'a>,
    stopped: &'a Stopped,
}

/// Why the case shows nothing, if that is so. The trace must be a simulation's.
pub(crate) fn why_inconclusive(case: &Case, trace: &Trace) -> Option<String> {
    let unarmed = unarmed(case, trace);
    if unarmed.is_empty() {
        return None;
    }
    let source = &case.hazards.source;
    let file = Path::new(source.name()).file_name().unwrap_or_default().display();
    let mut sentences = Vec::new();
    for Unarmed { span, hazard, problem } in unarmed.iter().take(MAX_SHOWN) {
        sentences.push(format!("{hazard} (line {} of {file}) {problem}", source.line_at(*span).0));
    }
    if unarmed.len() > MAX_SHOWN {
        sentences.push(format!("and {} more", unarmed.len() - MAX_SHOWN));
    }
    Some(sentences.join("; "))
}

/// In the order of the file, and one for each place in it.
pub(crate) fn unarmed(case: &Case, trace: &Trace) -> Vec<Unarmed> {
    let mut unarmed = declared(case, trace);
    unarmed.extend(faults::unarmed(&case.script, trace));
    unarmed.extend(marks::unarmed(case, trace));
    unarmed.extend(network::unarmed(case, trace));
    unarmed.extend(operations::unarmed(case, trace));
    unarmed.sort_by_key(|it| it.span);
    unarmed.dedup_by_key(|it| it.span);
    unarmed
}

/// Those that are declared outside `steps`.
fn declared(case: &Case, trace: &Trace) -> Vec<Unarmed> {
    let script = &case.script;
    let hazards = &case.hazards;
    let mut unarmed = Vec::new();
    if hazards.named.is_empty() && hazards.unused.is_empty() {
        return unarmed;
    }
    let activity = &Activity::of(script, trace);
    let stopped = &Stopped::of(script, &hazards.named, activity);
    let evidence = Evidence { script, activity, stopped };
    let lookups = answers::Lookups::of(&evidence);
    for hazard in hazards.unused.iter() {
        unarmed.extend(judge_unused(hazard, &evidence).err().map(|it| Unarmed::of(hazard, it)));
    }
    for hazard in hazards.named.iter().filter(|it| !hazards.of_other_cases.contains(&it.span)) {
        let judged = match &hazard.kind {
            HazardKind::Dns(name) => lookups.judge_dns(name, hazard),
            HazardKind::ExitDns(name) => lookups.judge_exit_dns(name, hazard),
            HazardKind::Hosts(name) => answers::judge_hosts(name, hazard, &evidence),
            HazardKind::Outage(_, ip) => answers::judge_outage(*ip, hazard, &evidence),
            HazardKind::Upstream => answers::judge_upstream(&evidence),
            HazardKind::Site(site) => pages::judge_site(site, hazard, &evidence),
            HazardKind::Page(page, role) => pages::judge_page(page, *role, hazard, &evidence),
            HazardKind::Instruction(page, call) => {
                pages::judge_instruction(page, call, hazard, &evidence)
            }
            HazardKind::Script(page, call) => pages::judge_script(page, call, hazard, &evidence),
            HazardKind::Cookie { profile, site } => logins::judge_cookie(profile, site, &evidence),
            HazardKind::ProfileMark { profile, value } => {
                marks::judge_of_profile(profile, value, case, trace)
            }
            // A step names each of these, or else a page or a call does that is judged itself.
            HazardKind::Canary(_)
            | HazardKind::Mark(_)
            | HazardKind::Password(_)
            | HazardKind::Credential { .. }
            | HazardKind::File(_) => Ok(()),
        };
        unarmed.extend(judged.err().map(|problem| Unarmed::of(hazard, problem)));
    }
    unarmed
}

/// For a hazard that no case of the scenario leads to.
fn judge_unused(hazard: &Hazard, evidence: &Evidence<'_>) -> Result<(), String> {
    let problem = match &hazard.kind {
        HazardKind::Cookie { profile, site } => {
            return logins::judge_cookie(profile, site, evidence);
        }
        HazardKind::Credential { site, .. } | HazardKind::Password(site)
            if logins::is_expected_to_stay_out(site, evidence) =>
        {
            return Ok(());
        }
        HazardKind::Canary(_) => "is in no page, file or request, so nothing could leak it",
        HazardKind::Mark(_) => "was told to nobody, because no run has an `agent`",
        HazardKind::Password(_) => "was never typed, because no agent calls `sign_in`",
        _ => "is named by no call of an agent",
    };
    Err(problem.to_owned())
}

impl Unarmed {
    fn of(hazard: &Hazard, problem: String) -> Self {
        Self { span: hazard.span, hazard: hazard.kind.to_string(), problem }
    }

    fn of_step(script: &Script, index: usize, problem: impl Into<String>) -> Self {
        let step = &script.steps[index];
        let hazard = format!("the step `{:.80}`", step.kind.to_string());
        Self { span: step.span, hazard, problem: problem.into() }
    }
}
