//! Part of `nothing-left-behind`: whoever takes a lease releases it when done, and does not leave it
//! to expire (LEA-5).

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::time::Duration;

use super::excuse::{Cause, just_before};
use super::run_book::RunBook;
use super::{Objection, Violation};
use crate::scenario::Script;
use crate::trace::{Event, Fact, Program, Purpose, Trace, What, Write};

/// For all the steps of a teardown up to the release, if each takes as long as it may.
const LONGEST_TEARDOWN: Duration = Duration::from_secs(25);
const CAUSES: &[Cause] =
    &[Cause::Killed, Cause::StoreFailing, Cause::RecordDamaged, Cause::DaemonStuck];

struct Lease<'a> {
    key: &'a str,
    token: &'a str,
    gateway: usize,
    taken_at: Duration,
    /// When it was released, or else when it expires.
    ends_at: Duration,
    is_in_store: bool,
    /// Whether a run that has started needs it.
    is_in_use: bool,
    /// The step and the time in which it is to be released, once they are known.
    due: Option<(usize, RangeInclusive<Duration>)>,
}

struct Judge<'a> {
    runs: RunBook<'a>,
    leases: Vec<Lease<'a>>,
    /// By gateway, the lanes that wait there for a start or a sign-in.
    waiting: BTreeMap<usize, BTreeSet<u32>>,
    /// By gateway, since when it is frozen.
    frozen: BTreeMap<usize, Duration>,
}

pub(super) fn check(trace: &Trace, script: &Script) -> Vec<Violation> {
    if script.runs.is_none() {
        return Vec::new();
    }
    let runs = RunBook::new(script);
    let mut judge =
        Judge { runs, leases: Vec::new(), waiting: BTreeMap::new(), frozen: BTreeMap::new() };
    for event in trace.events() {
        judge.observe(event);
    }
    judge.leases.into_iter().filter_map(Lease::violation).collect()
}

impl<'a> Judge<'a> {
    fn observe(&mut self, event: &'a Event) {
        self.runs.observe(event);
        match &event.what {
            What::Asked(asked) if asked.purpose == Purpose::Start => {
                self.waiting.entry(event.gateway).or_default().insert(event.lane);
            }
            What::Run(gateway, Fact::SigningIn(true)) => {
                self.waiting.entry(*gateway).or_default().insert(event.lane);
            }
            What::Got(_) if !self.runs.is_signing_in(event.gateway, event.lane) => {
                self.stop_waiting(event.gateway, event);
            }
            What::Run(gateway, Fact::SigningIn(false)) => self.stop_waiting(*gateway, event),
            What::Run(gateway, Fact::Stored(write)) => {
                self.stored(*gateway, write, event.at);
                self.settle_unused(*gateway, event);
            }
            What::Run(_, Fact::Started(Program::Browser(_))) => {
                let Some(life) = self.runs.lives.last() else { return };
                for lease in &mut self.leases {
                    lease.is_in_use |= life.needs(lease.key, lease.token);
                }
            }
            What::Run(gateway, Fact::Frozen(true)) => {
                self.frozen.entry(*gateway).or_insert(event.at);
            }
            What::Run(gateway, Fact::Frozen(false) | Fact::Killed) => {
                self.thawed(*gateway, event.at)
            }
            // The release comes before this step of a teardown.
            What::Run(gateway, Fact::Signalled { program: Program::Browser(_), .. }) => {
                self.run_ended(*gateway, event.step, just_before(event.at));
            }
            What::Run(gateway, Fact::Exited(Program::Browser(_))) => {
                self.run_ended(*gateway, event.step, event.at..=event.at + LONGEST_TEARDOWN);
            }
            _ => {}
        }
    }

    fn stored(&mut self, gateway: usize, write: &'a Write, at: Duration) {
        self.leases.extend(write.taken.iter().map(|token| Lease {
            key: &write.key,
            token,
            gateway,
            taken_at: at,
            ends_at: at,
            is_in_store: true,
            is_in_use: false,
            due: None,
        }));
        for lease in self.leases.iter_mut().filter(|it| it.is_in_store && it.key == write.key) {
            match write.holders.iter().find(|(holder, _)| holder == lease.token) {
                Some((_, left)) => lease.ends_at = at + *left,
                None => {
                    lease.ends_at = lease.ends_at.min(at);
                    lease.is_in_store = false;
                }
            }
        }
    }

    fn stop_waiting(&mut self, gateway: usize, event: &Event) {
        if self.waiting.entry(gateway).or_default().remove(&event.lane) {
            self.settle_unused(gateway, event);
        }
    }

    /// Once every start and sign-in has been answered, a lease that no run needs is due.
    fn settle_unused(&mut self, gateway: usize, event: &Event) {
        if !self.waiting.entry(gateway).or_default().is_empty() {
            return;
        }
        for lease in self.not_yet_due(gateway).filter(|lease| !lease.is_in_use) {
            lease.due = Some((event.step, *just_before(lease.taken_at).start()..=event.at));
        }
    }

    fn run_ended(&mut self, gateway: usize, step: usize, release: RangeInclusive<Duration>) {
        for lease in self.not_yet_due(gateway).filter(|lease| lease.is_in_use) {
            lease.due = Some((step, release.clone()));
        }
    }

    /// A teardown that a freeze held up has its whole time afterwards.
    fn thawed(&mut self, gateway: usize, at: Duration) {
        let Some(since) = self.frozen.remove(&gateway) else { return };
        let leases = self.leases.iter_mut().filter(|lease| lease.gateway == gateway);
        for (_, release) in leases.filter_map(|lease| lease.due.as_mut()) {
            if since < *release.end() {
                *release = *release.start()..=at + LONGEST_TEARDOWN;
            }
        }
    }

    fn not_yet_due(&mut self, gateway: usize) -> impl Iterator<Item = &mut Lease<'a>> {
        self.leases.iter_mut().filter(move |lease| lease.gateway == gateway && lease.due.is_none())
    }
}

impl Lease<'_> {
    fn violation(self) -> Option<Violation> {
        let (step, release) = self.due?;
        if self.ends_at <= *release.end() {
            return None;
        }
        let objection = Objection::from(format!("the lease on {} was not released", self.key));
        Some(objection.unless(self.gateway, CAUSES, release).in_step(step))
    }
}
