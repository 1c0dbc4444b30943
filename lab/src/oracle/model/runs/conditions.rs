//! The state of the world around the gateways, over the whole case.

use std::time::Duration;

use super::timeline::{Held, NEVER, Timeline, Window, done_by};
use crate::scenario::{
    BrowserFault, DaemonFault, DiskFault, ExitCondition, Fault, LogState, Operation, Policy,
    ProcessFault, RunStepKind, RunWorld, START_DATE, Script, Settings, StepKind, StoreFault,
    TailnetFault, VaultFault,
};
use crate::trace::{Encounter, Event, EventKind, Part, RunEvent};
use egress_gateway::host::Signal;

/// For a few messages to pass on one machine, or to the store and back.
pub(super) const MOMENT: Duration = Duration::from_millis(40);

/// The longest that a gateway waits for one answer of the store.
const STORE_TIMEOUT: Duration = Duration::from_secs(5);
/// The states in which a tailnet's settings keep a node that has joined from being used.
pub(super) const SHUTS_OUT: [TailnetFault; 3] =
    [TailnetFault::NeedsFlowLogs, TailnetFault::HasFlowLogs, TailnetFault::Locked];

pub(super) struct Conditions<'a> {
    pub(super) policy: Timeline<&'a Policy>,
    pub(super) tailnet: Timeline<TailnetFault>,
    pub(super) exit_nodes: Vec<Timeline<ExitCondition>>,
    pub(super) daemon: Timeline<DaemonFault>,
    pub(super) browser: Timeline<BrowserFault>,
    pub(super) vault: Timeline<VaultFault>,
    pub(super) disk: Timeline<DiskFault>,
    is_log_broken: Timeline<bool>,
    pub(super) store_clock: Calendar,
    /// When an administrator expired or removed the tailnet's devices.
    pub(super) device_changes: Vec<Duration>,
    /// When the control server did not know a daemon's keys.
    pub(super) device_refusals: Vec<Duration>,
    pub(super) machines: Vec<Machine>,
}

/// One gateway's machine.
#[derive(Default)]
pub(super) struct Machine {
    /// One for each time that the gateway was started.
    pub(super) lives: Vec<Life>,
    pub(super) reboots: Vec<Duration>,
    pub(super) calendar: Calendar,
    /// When it was frozen, or could accept no connection. In order, like the next.
    pub(super) stalls: Vec<Window>,
    /// Its requests that a fault of the store failed or held up.
    pub(super) store_failures: Vec<Window>,
    store: Timeline<StoreFault>,
    is_frozen: Timeline<bool>,
    cannot_accept: Timeline<bool>,
}

/// One process of a gateway.
pub(super) struct Life {
    pub(super) span: Window,
    pub(super) told_to_stop: Option<Duration>,
    pub(super) was_killed: bool,
}

/// How far a calendar has jumped ahead, and how far back.
#[derive(Default)]
pub(super) struct Calendar(Timeline<(Duration, Duration)>);

impl<'a> Conditions<'a> {
    pub(super) fn of(events: &[&Event], script: &'a Script, world: &RunWorld) -> Self {
        let mut conditions = Self {
            policy: Timeline::new(&script.policy),
            tailnet: Timeline::default(),
            exit_nodes: world.exit_nodes.iter().map(|_| Timeline::default()).collect(),
            daemon: Timeline::default(),
            browser: Timeline::default(),
            vault: Timeline::default(),
            disk: Timeline::default(),
            is_log_broken: Timeline::default(),
            store_clock: Calendar::default(),
            device_changes: Vec::new(),
            device_refusals: Vec::new(),
            machines: world.gateways.iter().map(|_| Machine::default()).collect(),
        };
        for event in events {
            conditions.observe(event, script, world);
        }
        conditions.machines.iter_mut().for_each(Machine::put_in_order);
        conditions
    }

    /// Whether the logs took each line at once. One that was broken is tried again after a pause.
    pub(super) fn is_log_sound(&self, window: Window) -> bool {
        let since = window.from.saturating_sub(Duration::from_secs(2));
        self.is_log_broken.stayed(Window::new(since, window.until), false)
    }

    fn observe(&mut self, event: &Event, script: &'a Script, world: &RunWorld) {
        match &event.kind {
            EventKind::Step(index, _) => match &script.steps[*index].kind {
                StepKind::Run(kind, _) => self.inject(kind, event.at, world),
                StepKind::Operation(Operation::Machine(fault)) => self.impair(*fault, event.at),
                _ => {}
            },
            EventKind::InForce(step) => {
                if let StepKind::Operation(
                    Operation::Reload(Settings::Valid(policy))
                    | Operation::Restart(Settings::Valid(policy)),
                ) = &script.steps[*step].kind
                {
                    self.policy.set(event.at, policy);
                }
            }
            EventKind::Encounter(Encounter::Fault(Part::Devices)) => {
                self.device_refusals.push(event.at)
            }
            EventKind::Run(gateway, _) => self.machines[*gateway].observe(event),
            _ => self.machines[event.gateway].observe(event),
        }
    }

    fn inject(&mut self, kind: &RunStepKind, at: Duration, world: &RunWorld) {
        match *kind {
            RunStepKind::Tailnet(TailnetFault::DevicesExpired | TailnetFault::DevicesRemoved) => {
                self.device_changes.push(at);
            }
            RunStepKind::Tailnet(fault) => self.tailnet.set(at, fault),
            RunStepKind::ExitNode(ref name, condition) => {
                if let Some(index) = world.exit_nodes.iter().position(|node| node.name == *name) {
                    self.exit_nodes[index].set(at, condition);
                }
            }
            // These act at once, on one program.
            RunStepKind::Daemon(fault) if fault.acts_at_once() => {}
            RunStepKind::Browser(fault) if fault.acts_at_once() => {}
            RunStepKind::Disk(fault) => self.disk.set(at, fault),
            RunStepKind::Store { gateway: ref name, fault, .. } => {
                for (machine, own) in self.machines.iter_mut().zip(&world.gateways) {
                    if name.as_ref().is_none_or(|name| name == own) {
                        machine.store.set(at, fault);
                    }
                }
            }
            RunStepKind::Daemon(fault) => self.daemon.set(at, fault),
            RunStepKind::Browser(fault) => self.browser.set(at, fault),
            RunStepKind::Vault(fault) => self.vault.set(at, fault),
            RunStepKind::Gateway(ref name, ProcessFault::Rebooted) => {
                self.machines[world.gateway(name.as_deref())].reboots.push(at);
            }
            RunStepKind::Clock { gateway: Some(ref name), is_ahead, by } => {
                self.machines[world.gateway(Some(name))].calendar.jump(at, is_ahead, by);
            }
            RunStepKind::Clock { gateway: None, is_ahead, by } => {
                self.store_clock.jump(at, is_ahead, by)
            }
            _ => {}
        }
    }

    fn impair(&mut self, fault: Fault, at: Duration) {
        match fault {
            Fault::Log(state) => self.is_log_broken.set(at, state != LogState::Working),
            Fault::LogRenamed => {}
            Fault::Accept(fails) => {
                for machine in &mut self.machines {
                    machine.cannot_accept.set(at, fails);
                }
            }
        }
    }
}

impl Machine {
    /// The index of the latest process at that moment.
    pub(super) fn life_at(&self, moment: Duration) -> usize {
        self.lives.iter().rposition(|life| life.span.from <= moment).unwrap_or(0)
    }

    /// By when the gateway knows of something that happened at this moment.
    pub(super) fn notices(&self, moment: Duration) -> Duration {
        done_by(moment, MOMENT, &self.stalls)
    }

    pub(super) fn is_stalled(&self, window: Window) -> bool {
        self.stalls.iter().any(|stall| stall.overlaps(window))
    }

    /// Whether a request to the store may have failed or been slow.
    pub(super) fn has_store_trouble(&self, window: Window) -> bool {
        self.is_stalled(window) || self.store_failures.iter().any(|it| it.overlaps(window))
    }

    pub(super) fn is_login_rejected(&self, window: Window) -> Held {
        self.store.was(window, &[StoreFault::RejectsLogin])
    }

    /// Whether that trouble may be one that passes by itself.
    pub(super) fn may_lack_store(&self, window: Window) -> bool {
        self.is_stalled(window)
            || (self.has_store_trouble(window)
                && self.is_login_rejected(window) != Held::Throughout)
    }

    fn observe(&mut self, event: &Event) {
        let at = event.at;
        match (&event.kind, self.lives.last_mut()) {
            (EventKind::Launched, _) => {
                let span = Window::new(at, NEVER);
                self.lives.push(Life { span, told_to_stop: None, was_killed: false });
            }
            (EventKind::Signalled(Signal::Stop), Some(life)) => {
                life.told_to_stop.get_or_insert(at);
            }
            (EventKind::Exited { .. }, Some(life)) => life.span.until = at,
            (EventKind::Run(_, RunEvent::Killed), Some(life)) => {
                life.span.until = at;
                life.was_killed = true;
                self.is_frozen.set(at, false);
            }
            (EventKind::Run(_, RunEvent::Frozen(is_frozen)), _) => {
                self.is_frozen.set(at, *is_frozen)
            }
            (
                EventKind::Run(
                    _,
                    RunEvent::StoreRequestFailed { sent_at, met_fault: true }
                    | RunEvent::StoreRequestDelayed { sent_at },
                ),
                _,
            ) => self.store_failures.push(Window::new(*sent_at, at)),
            _ => {}
        }
    }

    fn put_in_order(&mut self) {
        // A listener that failed is tried again after a pause.
        let with_pause = |span: Window| Window::new(span.from, span.until + Duration::from_secs(1));
        self.stalls.extend(self.is_frozen.whenever(|&is_frozen| is_frozen));
        self.stalls.extend(self.cannot_accept.whenever(|&fails| fails).map(with_pause));
        self.stalls.sort();
        // One write of unknown outcome must be settled, and then changes nothing (LEA-6).
        let is_single = |sent_at| {
            let single = [StoreFault::LosesOneReply, StoreFault::LosesOneWrite];
            let mut states = self.store.during(Window::around(sent_at, Duration::from_nanos(1)));
            states.next().is_some_and(|state| single.contains(state)) && states.next().is_none()
        };
        self.store_failures.retain(|failure| !is_single(failure.from));
        // A request that hangs is given up, so it excuses nothing for ever.
        for failure in &mut self.store_failures {
            if self.store.stayed(
                Window::around(failure.from, Duration::from_nanos(1)),
                StoreFault::Unreachable,
            ) && !self.stalls.iter().any(|stall| stall.overlaps(*failure))
            {
                failure.until = failure.until.min(failure.from + STORE_TIMEOUT);
            }
        }
        self.store_failures.sort();
    }
}

impl Calendar {
    /// The earliest and the latest date that it showed in a window, since the Unix epoch.
    pub(super) fn dates(&self, window: Window) -> Window {
        let mut dates = Window::new(Duration::MAX, Duration::ZERO);
        for (span, &(ahead, back)) in self.0.spans(window) {
            dates.from = dates.from.min(START_DATE + span.from + ahead - back);
            dates.until = dates.until.max(START_DATE + span.until + ahead - back);
        }
        dates
    }

    /// The first moment of a window at which it jumped.
    pub(super) fn first_jump(&self, window: Window) -> Option<Duration> {
        self.0.spans(window).nth(1).map(|(span, _)| span.from)
    }

    fn jump(&mut self, at: Duration, is_ahead: bool, by: Duration) {
        let (ahead, back) = *self.0.last();
        self.0.set(at, if is_ahead { (ahead + by, back) } else { (ahead, back + by) });
    }
}
