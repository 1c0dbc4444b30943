//! Excuses: the intervals in which a fault kept one gateway from keeping a promise.
//!
//! An invariant never looks away. It reports what it saw, and says which faults at which time would
//! explain it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::time::Duration;

use crate::scenario::{Fault, LogState, Operation, ProcessFault, RunStepKind, Script, StepKind};
use crate::trace::{Event, EventKind, Program, RunEvent, Trace};

/// What can keep a sound gateway from doing its duty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cause {
    Frozen,
    /// Until it is started again.
    Killed,
    /// For as long as a request lasts that a fault of the store, or a freeze, leaves unanswered.
    StoreFailing,
    /// For as long as a request lasts that the store answers late.
    StoreSlow,
    /// Until the store has no damaged route or lease any more.
    RecordDamaged,
    LogBroken,
    /// From SIGKILL until the daemon exits.
    DaemonStuck,
    DaemonHung,
    GuardFrozen,
    /// An instant, between the daemon's check of its exit node and its dial.
    RouteLostInDial,
}

/// One interval.
#[derive(Debug, PartialEq)]
pub(super) struct Excuse {
    gateway: usize,
    cause: Cause,
    from: Duration,
    /// `None` if it lasted to the end of the case.
    until: Option<Duration>,
}

/// The excuses that would explain a violation.
#[derive(Debug, PartialEq)]
pub(super) struct Excusable {
    pub(super) gateway: usize,
    pub(super) causes: &'static [Cause],
    /// The excuse must overlap this.
    pub(super) during: RangeInclusive<Duration>,
}

/// All those of one trace.
#[derive(Default)]
pub(super) struct Excuses {
    all: Vec<Excuse>,
    /// For each that has not ended, its index and how many overlapping faults keep it open.
    open: BTreeMap<(usize, Cause), (usize, u32)>,
    /// The cause that each daemon's exit ends.
    of_daemons: Vec<(u32, Cause)>,
    /// The living guards, each with its gateway, and whether it is frozen.
    guards: Vec<(u32, usize, bool)>,
    /// The keys of the damaged records that can be leased.
    damaged: BTreeSet<String>,
}

impl Excuses {
    pub(super) fn of(trace: &Trace, script: &Script) -> Self {
        let mut excuses = Self::default();
        for event in trace.events() {
            excuses.observe(event, script);
        }
        excuses
    }

    pub(super) fn find(&self, wanted: &Excusable) -> Option<&Excuse> {
        self.all.iter().find(|excuse| {
            let overlaps = excuse.from <= *wanted.during.end()
                && excuse.until.is_none_or(|until| *wanted.during.start() <= until);
            // A freeze of no length stops nothing, and a daemon that dies at once was not stuck.
            let needs_length = matches!(excuse.cause, Cause::Frozen | Cause::DaemonStuck);
            if needs_length && excuse.until == Some(excuse.from) {
                return false;
            }
            excuse.gateway == wanted.gateway && wanted.causes.contains(&excuse.cause) && overlaps
        })
    }

    fn observe(&mut self, event: &Event, script: &Script) {
        match &event.kind {
            EventKind::Run(_, RunEvent::Edited { key, record }) => {
                if record.is_some() {
                    self.damaged.remove(key);
                } else if key.starts_with("route/") || key.starts_with("profile/") {
                    self.damaged.insert(key.clone());
                }
                for gateway in 0..script.runs.as_ref().map_or(0, |world| world.gateways.len()) {
                    self.set(gateway, Cause::RecordDamaged, !self.damaged.is_empty(), event.at);
                }
            }
            EventKind::Run(gateway, run_event) => self.observe_fact(*gateway, run_event, event.at),
            EventKind::Launched => self.end(event.gateway, Cause::Killed, event.at),
            EventKind::Step(index, _) => {
                let kind = script.steps.get(*index).map(|step| &step.kind);
                if let Some(StepKind::Run(RunStepKind::Guard(fault), _)) = kind
                    && let Some((_, gateway, is_frozen)) = self.guards.last_mut()
                {
                    *is_frozen = *fault == ProcessFault::Frozen;
                    let gateway = *gateway;
                    self.look_at_guards(gateway, event.at);
                }
                if let Some(StepKind::Operation(Operation::Machine(Fault::Log(state)))) = kind {
                    let gateways = script.runs.as_ref().map_or(1, |world| world.gateways.len());
                    for gateway in 0..gateways {
                        self.set(gateway, Cause::LogBroken, *state != LogState::Working, event.at);
                    }
                }
            }
            _ => {}
        }
    }

    fn observe_fact(&mut self, gateway: usize, run_event: &RunEvent, at: Duration) {
        match *run_event {
            RunEvent::Frozen(is_frozen) => self.set(gateway, Cause::Frozen, is_frozen, at),
            RunEvent::Killed => {
                self.end(gateway, Cause::Frozen, at);
                self.set(gateway, Cause::Killed, true, at);
            }
            RunEvent::StoreRequestFailed { sent_at, met_fault } => {
                let freeze = Excusable { gateway, causes: &[Cause::Frozen], during: sent_at..=at };
                if met_fault || self.find(&freeze).is_some() {
                    let cause = Cause::StoreFailing;
                    self.all.push(Excuse { gateway, cause, from: sent_at, until: Some(at) });
                }
            }
            RunEvent::StoreRequestDelayed { sent_at } => {
                let cause = Cause::StoreSlow;
                self.all.push(Excuse { gateway, cause, from: sent_at, until: Some(at) });
            }
            RunEvent::Hung(daemon) => self.begin_until_exit(gateway, daemon, Cause::DaemonHung, at),
            RunEvent::Signalled { program: Program::Daemon(daemon), is_kill: true } => {
                self.begin_until_exit(gateway, daemon, Cause::DaemonStuck, at);
            }
            RunEvent::Exited(Program::Daemon(gone)) => {
                let ended = self.of_daemons.extract_if(.., |(daemon, _)| *daemon == gone);
                for (_, cause) in Vec::from_iter(ended) {
                    self.end(gateway, cause, at);
                }
            }
            RunEvent::Started(Program::Guard(number)) => self.guards.push((number, gateway, false)),
            RunEvent::Exited(Program::Guard(gone)) => {
                self.guards.retain(|&(number, ..)| number != gone);
                self.look_at_guards(gateway, at);
            }
            RunEvent::RouteLostInDial => {
                self.begin(gateway, Cause::RouteLostInDial, at);
                self.end(gateway, Cause::RouteLostInDial, at);
            }
            _ => {}
        }
    }

    fn look_at_guards(&mut self, gateway: usize, at: Duration) {
        let is_any_frozen =
            self.guards.iter().any(|&(_, own, is_frozen)| own == gateway && is_frozen);
        self.set(gateway, Cause::GuardFrozen, is_any_frozen, at);
    }

    /// For a state, which does not add up when it is entered twice.
    fn set(&mut self, gateway: usize, cause: Cause, is_on: bool, at: Duration) {
        if !is_on {
            self.end(gateway, cause, at);
        } else if !self.open.contains_key(&(gateway, cause)) {
            self.begin(gateway, cause, at);
        }
    }

    fn begin_until_exit(&mut self, gateway: usize, daemon: u32, cause: Cause, at: Duration) {
        self.of_daemons.push((daemon, cause));
        self.begin(gateway, cause, at);
    }

    fn begin(&mut self, gateway: usize, cause: Cause, at: Duration) {
        let (_, faults) = self.open.entry((gateway, cause)).or_insert_with(|| {
            self.all.push(Excuse { gateway, cause, from: at, until: None });
            (self.all.len() - 1, 0)
        });
        *faults += 1;
    }

    fn end(&mut self, gateway: usize, cause: Cause, at: Duration) {
        let Some((index, faults)) = self.open.get_mut(&(gateway, cause)) else { return };
        *faults -= 1;
        if *faults == 0 {
            self.all[*index].until = Some(at);
            self.open.remove(&(gateway, cause));
        }
    }
}

impl Excuse {
    /// Such as "the gateway `b` was frozen from 3.000 s to 40.000 s".
    pub(super) fn describe(&self, script: &Script) -> String {
        let gateway = match &script.runs {
            Some(world) => format!("the gateway `{}`", world.gateways[self.gateway]),
            None => "the gateway".to_owned(),
        };
        let what = match self.cause {
            Cause::Frozen => format!("{gateway} was frozen"),
            Cause::Killed => format!("{gateway} was dead"),
            Cause::StoreFailing => format!("a request of {gateway} to the store went unanswered"),
            Cause::StoreSlow => format!("the store held up a request of {gateway}"),
            Cause::RecordDamaged => "a record in the store was damaged".to_owned(),
            Cause::LogBroken => format!("the log of {gateway} was broken"),
            Cause::DaemonStuck => format!("a daemon of {gateway} outlived SIGKILL"),
            Cause::DaemonHung => format!("a daemon of {gateway} hung"),
            Cause::GuardFrozen => format!("a guard of {gateway} was frozen"),
            Cause::RouteLostInDial => format!("a daemon of {gateway} lost its exit node in a dial"),
        };
        let from = self.from.as_secs_f64();
        match self.until {
            None => format!("{what} from {from:.3} s on"),
            Some(until) if until == self.from => format!("{what} at {from:.3} s"),
            Some(until) => format!("{what} from {from:.3} s to {:.3} s", until.as_secs_f64()),
        }
    }
}

/// The time that leads up to a moment: enough for a few messages, and too short for a step.
pub(super) fn just_before(moment: Duration) -> RangeInclusive<Duration> {
    moment.saturating_sub(Duration::from_millis(20))..=moment
}

#[cfg(test)]
mod tests {
    use super::super::sample::{script, trace};
    use super::*;

    #[test]
    fn excuse_holds_only_for_its_gateway_its_cause_and_its_time() {
        let idle = || EventKind::Reported(String::new());
        let frozen = |is_frozen| EventKind::Run(1, RunEvent::Frozen(is_frozen));
        let trace = trace([idle(), frozen(true), frozen(true), frozen(false), idle()]);
        let script = script("{}, gateways: [a, b]");
        let excuses = Excuses::of(&trace, &script);
        let found = |gateway, causes, second| {
            let at = Duration::from_secs(second);
            excuses.find(&Excusable { gateway, causes, during: at..=at })
        };
        assert_eq!(
            found(1, &[Cause::Frozen], 2).unwrap().describe(&script),
            "the gateway `b` was frozen from 1.000 s to 3.000 s"
        );
        assert_eq!(found(0, &[Cause::Frozen], 2), None);
        assert_eq!(found(1, &[Cause::Killed], 2), None);
        assert_eq!(found(1, &[Cause::Frozen], 0), None);
        assert_eq!(found(1, &[Cause::Frozen], 4), None);
    }

    #[test]
    fn unanswered_request_is_an_excuse_only_after_a_fault_or_a_freeze() {
        let failed = |second, met_fault| RunEvent::StoreRequestFailed {
            sent_at: Duration::from_secs(second),
            met_fault,
        };
        for (run_event, is_excuse) in
            [(failed(2, true), true), (failed(0, false), true), (failed(2, false), false)]
        {
            let run_events = [RunEvent::Frozen(true), RunEvent::Frozen(false), run_event];
            let trace = trace(run_events.map(|run_event| EventKind::Run(0, run_event)));
            let excuses = Excuses::of(&trace, &script("{}, runs: {}"));
            assert_eq!(excuses.all.iter().any(|it| it.cause == Cause::StoreFailing), is_excuse);
        }
    }
}
