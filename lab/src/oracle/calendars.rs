//! What the gateways' calendars show, once steps have made them jump.

use std::time::Duration;

use crate::scenario::{Operation, RunStepKind, START_DATE, Script, StepKind};
use crate::trace::{Event, EventKind};

#[derive(Default)]
pub(super) struct Calendars(Vec<Jump>);

struct Jump {
    at: Duration,
    /// `None` if it is for all.
    gateway: Option<usize>,
    is_ahead: bool,
    by: Duration,
}

impl Calendars {
    /// Says whether this event makes one jump.
    pub(super) fn observe(&mut self, event: &Event, script: &Script) -> bool {
        let EventKind::Step(index, _) = event.kind else { return false };
        let (gateway, is_ahead, by) = match script.steps.get(index).map(|step| &step.kind) {
            Some(StepKind::Operation(Operation::Clock { is_ahead, by })) => (None, is_ahead, by),
            Some(StepKind::Run(RunStepKind::Clock { gateway: Some(name), is_ahead, by }, _)) => {
                (script.runs.as_ref().map(|world| world.gateway(Some(name))), is_ahead, by)
            }
            _ => return false,
        };
        self.0.push(Jump { at: event.at, gateway, is_ahead: *is_ahead, by: *by });
        true
    }

    /// The earliest date that a gateway can take it to be at `now`, as time since the Unix epoch.
    /// It may have read its calendar at any time from `since` on, and counted on from there.
    pub(super) fn earliest_date(&self, gateway: usize, since: Duration, now: Duration) -> Duration {
        let mut shown = START_DATE + now;
        let mut earliest = Duration::MAX;
        for jump in self.0.iter().take_while(|jump| jump.at <= now) {
            if jump.gateway.is_some_and(|other| other != gateway) {
                continue;
            }
            if jump.at > since {
                earliest = earliest.min(shown);
            }
            shown = if jump.is_ahead { shown + jump.by } else { shown.saturating_sub(jump.by) };
        }
        earliest.min(shown)
    }
}
