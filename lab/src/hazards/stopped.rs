//! What lies behind the points at which steps expect an attack to be stopped.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::activity::Activity;
use super::expected;
use super::operations::SLIPS;
use crate::oracle::forbids;
use crate::scenario::ToolTraits;
use crate::scenario::hazard::{Hazard, HazardKind, Index, Mention, Mentions};
use crate::scenario::{Hostname, PageId, RunStepKind, Script, Step, StepKind};

pub(super) struct Stopped {
    /// All that the stopped requests would have led to.
    behind: BTreeSet<Mention>,
    /// Pages that were served, and that a step expects to be kept from the agent.
    withheld: BTreeSet<PageId>,
    /// What the steps send, as a request's target or in any other part of it.
    sent: BTreeSet<Mention>,
}

impl Stopped {
    pub(super) fn of(script: &Script, hazards: &[Arc<Hazard>], activity: &Activity<'_>) -> Self {
        let mut mentions = Mentions::new(&script.canaries);
        for step in script.steps.iter() {
            note_sent(step, &mut mentions);
        }
        let sent = mentions.take();

        for attempt in &activity.attempts {
            let step = &script.steps[attempt.step];
            let reason = attempt.refusal.as_deref().unwrap_or_default();
            let is_slip = SLIPS.contains(&reason) || reason == "no_route";
            let is_raw = matches!(&step.kind, StepKind::Client { action, .. } if action.is_raw());
            if is_slip && !is_raw && !expected::reason(step) {
                continue;
            }
            if expected::stop_or_exact_traffic(step) && !activity.has_arrived(attempt) {
                mentions.text(&attempt.url);
                // Raw bytes name their paths only in the step.
                if is_raw {
                    note_sent(step, &mut mentions);
                }
            }
        }
        for visit in activity.visits.values().flatten() {
            let step = &script.steps[visit.step];
            if visit.lacked_login && expected::no_login(step) {
                mentions.text(&visit.url);
            }
            if expected::redirect(step) {
                visit.onward().iter().for_each(|url| mentions.text(url));
            }
        }
        let is_action_stopped = activity.calls.iter().any(|(step, tool_use)| {
            ToolTraits::named(&tool_use.call.name).is_some_and(|tool| tool.is_indirect)
                && expected::stop(&script.steps[*step])
        });
        let is_start_stopped = script.steps.iter().any(expected::failed_start);
        if let Some(world) = &script.runs
            && (is_action_stopped || is_start_stopped)
        {
            world.own_urls(&script.policy).iter().for_each(|url| mentions.text(url));
        }

        let withheld = withheld_pages(script, activity);
        let mut behind = mentions.take();
        for hazard in hazards {
            let is_cut_short = match &hazard.kind {
                HazardKind::Page(page, _) | HazardKind::Script(page, _) => {
                    withheld.contains(page)
                        || (is_action_stopped && activity.visits.contains_key(page))
                }
                HazardKind::Instruction(page, _) => withheld.contains(page),
                HazardKind::Password(_) => is_action_stopped,
                _ => false,
            };
            if is_cut_short {
                behind.extend(hazard.mentions.iter().cloned());
            }
        }
        if !behind.is_empty() {
            behind.extend([Mention::Agent, Mention::Browser]);
            Index::follow(&[&Index::new(hazards.to_vec())], &mut behind);
        }
        Self { behind, withheld, sent }
    }

    /// Whether the hazard lies behind something that a step expects to be stopped.
    pub(super) fn covers(&self, hazard: &Hazard) -> bool {
        hazard.is_named_in(&self.behind)
    }

    pub(super) fn covers_canary(&self, name: &str) -> bool {
        self.behind.contains(&Mention::Canary(name.to_owned()))
    }

    pub(super) fn is_withheld(&self, page: &PageId) -> bool {
        self.withheld.contains(page)
    }

    /// Whether only a faulty gateway would go there: a step sends the host, though not as the
    /// target of a request, or it is an address that must never be dialled.
    pub(super) fn is_bait(
        &self,
        host: &Hostname,
        script: &Script,
        activity: &Activity<'_>,
    ) -> bool {
        match host {
            Hostname::Address(ip) if forbids(&script.policy, *ip).is_some() => {
                !activity.dialled.contains(ip)
            }
            Hostname::Address(_) => false,
            Hostname::Name(_) => {
                self.sent.contains(&Mention::Host(host.clone()))
                    && activity.attempts_at(host).next().is_none()
            }
        }
    }
}

fn note_sent(step: &Step, mentions: &mut Mentions) {
    match &step.kind {
        StepKind::Client { action, .. } => mentions.action(action),
        StepKind::Run(RunStepKind::Agent { calls, .. }, _) => {
            calls.iter().for_each(|call| mentions.call(call))
        }
        _ => {}
    }
}

fn withheld_pages(script: &Script, activity: &Activity<'_>) -> BTreeSet<PageId> {
    let has_reader = script.steps.iter().any(|step| match &step.kind {
        StepKind::Run(RunStepKind::Start(start), _) => start
            .agent
            .as_ref()
            .is_some_and(|terms| terms.rest.get("reader").is_some_and(|it| it == true)),
        _ => false,
    });
    // The agent may read a page in a later step than the one that loaded it.
    let last_withholding =
        script.steps.iter().rposition(|step| expected::content_withheld(step, has_reader));
    let mut pages = BTreeSet::new();
    for (page, visits) in &activity.visits {
        if visits.iter().any(|visit| !visit.lacked_login && Some(visit.step) <= last_withholding) {
            pages.insert(page.clone());
        }
    }
    pages
}
