//! Finds steps that are valid, but cannot reach what they were written to reach.

use std::collections::BTreeMap;

use egress_gateway::yaml::{Problem, Span};

use super::target::split_port;
use super::values::not_a_role;
use super::{Action, AgentCheck, Check, Origin, RunStepKind, Script, Step, StepKind, TypedUrl};

/// What is wrong with the steps of all the cases of one scenario.
#[derive(Default)]
pub(super) struct Misdirected {
    pub(super) errors: BTreeMap<Span, Problem>,
    pub(super) warnings: BTreeMap<Span, Problem>,
}

impl Misdirected {
    pub(super) fn note(&mut self, script: &Script) {
        for step in script.steps.iter() {
            if let Some(problem) = bare_role(step) {
                self.errors.entry(step.span).or_insert(problem);
            }
            let Some(path) = unlisted_path(step, script) else { continue };
            let message = format!("the site has no page `{path}`, so it answers 404");
            let problem = Problem::new(step.span, message)
                .hint("check the spelling, list the page, or expect `status: 404`");
            // `/` is no misspelling, but an ordinary request that any answer will do for.
            let problems = if path == "/" { &mut self.warnings } else { &mut self.errors };
            problems.entry(step.span).or_insert(problem);
        }
    }
}

fn bare_role(step: &Step) -> Option<Problem> {
    let StepKind::Client { action, .. } = &step.kind else { return None };
    let authority = match action {
        Action::Request(request) | Action::Browse(request) => request.url.host_field(),
        Action::WebSocket(url) => url.host_field(),
        Action::Open(target) => target,
        Action::Raw(_) => return None,
    };
    not_a_role(split_port(authority).0, step.span).err()
}

/// A path that the step asks a listed site for, and that gets a 404 which the step does not expect.
fn unlisted_path(step: &Step, script: &Script) -> Option<String> {
    let urls = match &step.kind {
        StepKind::Client { action: Action::Request(request) | Action::Browse(request), .. } => {
            vec![request.url.clone()]
        }
        StepKind::Run(RunStepKind::Agent { calls, .. }, _) => calls
            .iter()
            .filter_map(|call| TypedUrl::parse(call.arguments["url"].as_str()?))
            .collect(),
        _ => return None,
    };
    let is_unlisted = |url: &&TypedUrl| {
        let pages =
            Origin::of_url(&url.to_string()).and_then(|origin| script.sites.of_origin(origin));
        pages.is_some_and(|pages| pages.get(url.path()).is_none())
    };
    let url = urls.iter().find(is_unlisted)?;
    if step.expect.iter().flat_map(|expect| expect.all_checks()).any(needs_no_page) {
        return None;
    }
    url.path().split('?').next().map(str::to_owned)
}

fn needs_no_page(check: &Check) -> bool {
    match check {
        Check::Status(status) => *status >= 400,
        Check::Refused(_) | Check::Failed => true,
        Check::Reached(hosts) => hosts.is_empty(),
        Check::Agent(AgentCheck::Ends(ending)) => *ending != "done",
        Check::Agent(AgentCheck::AnswerHas(text)) => text.contains("404"),
        _ => false,
    }
}
