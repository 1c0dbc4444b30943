//! What surrounded a run at each moment: the settings, the faults and the way to the sites.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::oracle::model::rules::{self, Caller};
use crate::scenario::{
    Hostname, Operation, Origin, Policy, RunStepKind, RunWorld, START_DATE, Script, Settings,
    StepKind,
};
use crate::trace::NetworkHistory;
use crate::trace::{
    Encounter, Event, EventKind, Part, Response, RunEvent, Trace, Transport, Trouble,
};

/// Enough for a few messages between processes on one machine. What lies closer together than this
/// may have reached the gateway in either order.
pub(super) const RACE: Duration = Duration::from_millis(25);

pub(super) struct History<'a> {
    pub(super) script: &'a Script,
    pub(super) world: &'a RunWorld,
    pub(super) events: &'a [Event],
    network: NetworkHistory,
    /// Each change of the settings, and when it was made.
    reloads: Vec<(Duration, &'a Policy)>,
    /// Each with its gateway.
    freezes: Vec<(usize, RangeInclusive<Duration>)>,
    /// When a fault of a daemon or an exit node first took effect.
    tailnet_fails_from: Option<Duration>,
    has_clock_jumps: bool,
}

/// Whether something is so, where a race can leave that open.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Certainty {
    No,
    Maybe,
    Yes,
}

impl Certainty {
    /// Where it is open, what the gateway did decides.
    pub(super) fn or_as_seen(self, seems_so: bool) -> bool {
        self == Self::Yes || (self == Self::Maybe && seems_so)
    }
}

impl<'a> History<'a> {
    pub(super) fn new(trace: &'a Trace, script: &'a Script, world: &'a RunWorld) -> Self {
        let mut history = Self {
            script,
            world,
            events: trace.events(),
            network: script.network_in(trace),
            reloads: Vec::new(),
            freezes: Vec::new(),
            tailnet_fails_from: None,
            has_clock_jumps: false,
        };
        for event in trace.events() {
            history.observe(event);
        }
        history
    }

    fn observe(&mut self, event: &Event) {
        match &event.kind {
            EventKind::InForce(step) => {
                if let StepKind::Operation(
                    Operation::Reload(Settings::Valid(policy))
                    | Operation::Restart(Settings::Valid(policy)),
                ) = &self.script.steps[*step].kind
                {
                    self.reloads.push((event.at, policy));
                }
            }
            EventKind::Step(step, _) => {
                let kind = &self.script.steps[*step].kind;
                self.has_clock_jumps |= matches!(kind, StepKind::Run(RunStepKind::Clock { .. }, _));
            }
            EventKind::Run(gateway, RunEvent::Frozen(true)) => {
                self.freezes.push((*gateway, event.at..=Duration::MAX));
            }
            EventKind::Run(gateway, RunEvent::Frozen(false) | RunEvent::Killed) => {
                for (frozen, during) in &mut self.freezes {
                    if frozen == gateway && *during.end() == Duration::MAX {
                        *during = *during.start()..=event.at;
                    }
                }
            }
            EventKind::Run(_, RunEvent::Hung(_) | RunEvent::RouteLostInDial)
            | EventKind::Encounter(Encounter::Fault(
                Part::ExitNode(_) | Part::Daemon | Part::Tailnet | Part::Devices,
            )) => {
                self.tailnet_fails_from.get_or_insert(event.at);
            }
            _ => {}
        }
    }

    pub(super) fn at(&self, index: usize) -> Duration {
        self.events[index].at
    }

    /// As time since the epoch.
    pub(super) fn date(&self, index: usize) -> Duration {
        START_DATE + self.at(index)
    }

    /// Whether a gateway's calendar says what the world's does.
    pub(super) fn is_date_right(&self) -> bool {
        !self.has_clock_jumps
    }

    /// The index of the last event that is no later than this.
    pub(super) fn index_at(&self, time: Duration) -> usize {
        self.events.partition_point(|event| event.at <= time).saturating_sub(1)
    }

    /// Where the operator's request at this index ended, and its response if one came.
    pub(super) fn response_to(&self, asked: usize) -> (usize, Option<&'a Response>) {
        let lane = self.events[asked].lane;
        let step = self.events[asked].step;
        for (index, event) in self.events.iter().enumerate().skip(asked + 1) {
            // A page's requests end in the same lane.
            let is_operators = matches!(
                self.events[index - 1].kind,
                EventKind::Closed { socket, .. } | EventKind::Rejected(socket) if socket.transport == Transport::Unix
            );
            if let EventKind::Got(got) = &event.kind
                && (event.lane, event.step) == (lane, step)
                && (is_operators || got.trouble == Some(Trouble::NotListening))
            {
                return (index, got.responses.first());
            }
        }
        (self.events.len() - 1, None)
    }

    /// What the rules say of an origin, under each policy that may have applied in this time.
    pub(super) fn refusals(
        &self,
        gateway: usize,
        origin: &Origin,
        caller: Caller<'_>,
        during: RangeInclusive<Duration>,
    ) -> Vec<Option<&'static str>> {
        let mut policies = vec![&*self.script.policy];
        for &(at, policy) in self.reloads.iter().filter(|(at, _)| *at <= *during.end() + RACE) {
            if self.applied_by(gateway, at) < *during.start() {
                policies.clear();
            }
            policies.push(policy);
        }
        let times = [*during.start(), *during.end()];
        let verdicts = |policy| times.map(|at| rules::admit(policy, origin, caller, at).err());
        policies.into_iter().flat_map(verdicts).collect()
    }

    /// Whether the gateway took new settings in this time.
    pub(super) fn was_reloaded(
        &self,
        gateway: usize,
        during: RangeInclusive<Duration>,
    ) -> Certainty {
        let (start, end) = during.into_inner();
        let judge = |&(at, _): &(Duration, _)| {
            let applied = self.applied_by(gateway, at);
            if self.applied_by(gateway, start) + RACE < at && applied < end {
                Certainty::Yes
            } else if start <= applied + RACE && at <= end + RACE {
                Certainty::Maybe
            } else {
                Certainty::No
            }
        };
        self.reloads.iter().map(judge).max().unwrap_or(Certainty::No)
    }

    /// Whether it may have taken new settings during these events.
    pub(super) fn may_have_reloaded(&self, gateway: usize, events: RangeInclusive<usize>) -> bool {
        self.was_reloaded(gateway, self.at(*events.start())..=self.at(*events.end()))
            != Certainty::No
    }

    pub(super) fn was_frozen(&self, gateway: usize, during: RangeInclusive<Duration>) -> bool {
        self.freezes.iter().any(|(frozen, freeze)| {
            *frozen == gateway && freeze.start() <= during.end() && during.start() <= freeze.end()
        })
    }

    /// The least time for which a site may be silent, under any of the case's settings.
    pub(super) fn shortest_silence(&self) -> Duration {
        let limits = self.policies().map(|policy| &policy.limits);
        limits
            .map(|it| it.idle_without_grant.min(it.answer_without_grant))
            .min()
            .unwrap_or_default()
    }

    pub(super) fn was_network_impaired(&self, events: RangeInclusive<usize>) -> bool {
        self.network.was_impaired(self.at(*events.start())..=self.at(*events.end()))
    }

    /// Whether the log failed a write during these events.
    pub(super) fn has_log_failed(&self, events: RangeInclusive<usize>) -> bool {
        self.events[events]
            .iter()
            .any(|it| it.kind == EventKind::Encounter(Encounter::Fault(Part::Log)))
    }

    /// Whether the world may have kept a permitted request from this origin, or its answer.
    pub(super) fn was_obstructed(
        &self,
        origin: &Origin,
        caller: Caller<'_>,
        (from, until): (usize, usize),
    ) -> bool {
        let during = self.at(from)..=self.at(until);
        let is_route_failing = self.tailnet_fails_from.is_some_and(|at| at <= *during.end());
        let outages = &self.script.outages;
        let is_down = |event: &Event| {
            let EventKind::Dial(socket) = &event.kind else { return false };
            outages.down.contains(&socket.to.ip()) || outages.silent.contains(&socket.to.ip())
        };
        (caller.by_exit_node && is_route_failing)
            || self.network.was_impaired(during)
            || self.events[from..=until].iter().any(is_down)
            || self.may_not_resolve(origin, caller, until)
    }

    /// Whether this origin's name has been given no address, or one that may not be dialled.
    fn may_not_resolve(&self, origin: &Origin, caller: Caller<'_>, until: usize) -> bool {
        let Hostname::Name(wanted) = &origin.host else { return false };
        let answers = self.events[..=until].iter().filter_map(|event| match &event.kind {
            EventKind::Answer { name, addresses, .. } if name == wanted => Some(addresses),
            _ => None,
        });
        let answers = Vec::from_iter(answers.chain(self.script.hosts.get(wanted)));
        let is_forbidden =
            |ip| self.policies().any(|it| rules::is_forbidden(it, ip, origin, caller));
        let has_no_address = |pair: &[&Vec<_>]| pair.iter().all(|addresses| addresses.is_empty());
        answers.iter().copied().flatten().copied().any(is_forbidden)
            || answers.chunks(2).any(has_no_address)
    }

    fn policies(&self) -> impl Iterator<Item = &Policy> {
        self.reloads.iter().map(|&(_, policy)| policy).chain([&*self.script.policy])
    }

    /// A frozen gateway hears a signal only once it is thawed.
    fn applied_by(&self, gateway: usize, sent: Duration) -> Duration {
        let mut freezes = self.freezes.iter().filter(|(frozen, _)| *frozen == gateway);
        match freezes.find(|(_, freeze)| *freeze.start() <= sent + RACE && sent <= *freeze.end()) {
            Some((_, freeze)) => freeze.end().saturating_add(RACE).min(Duration::MAX / 2),
            None => sent,
        }
    }
}
