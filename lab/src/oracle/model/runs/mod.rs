//! Routes, leases and runs, and the part of the control interface that manages them.
//!
//! The whole trace is first read into a [`History`]. Each law then asks what held during the time
//! that concerns it: what held throughout must decide the outcome, and what held for a part may.

mod alive;
mod answers;
mod clients;
mod conditions;
mod endings;
mod keys;
mod leases;
mod locale;
mod obstacles;
mod outcomes;
mod processes;
mod profiles;
mod programs;
mod records;
mod releases;
mod requests;
mod rivals;
mod routes;
mod run;
mod sealed;
mod sign_ins;
mod sites;
mod starts;
mod store;
mod terms;
mod timeline;

use std::net::IpAddr;

use super::super::{Objection, Violation};
use crate::addresses::KEY_API;
use crate::addresses::TABLE;
use crate::scenario::{DaemonFault, Outages, RunWorld, Script};
use crate::trace::NetworkHistory;
use crate::trace::{Event, EventKind, Trace};
use conditions::{Conditions, Machine};
use processes::Process;
use requests::Request;
use store::{Store, Version};
use timeline::{Held, Window};

/// All that the world recorded, sorted by what it is about.
struct History<'a> {
    script: &'a Script,
    world: &'a RunWorld,
    /// Without those about single sockets.
    events: Vec<&'a Event>,
    conditions: Conditions<'a>,
    network: NetworkHistory,
    store: Store<'a>,
    requests: Vec<Request<'a>>,
    processes: Vec<Process<'a>>,
}

#[derive(Default)]
struct Findings(Vec<Violation>);

/// Nothing, or what was wanted and what happened instead.
type Verdict = Result<(), String>;

pub(super) fn check(trace: &Trace, script: &Script) -> Vec<Violation> {
    let Some(world) = &script.runs else { return Vec::new() };
    let history = History::of(trace, script, world);
    let runs = run::runs(&history);
    let mut findings = Findings::default();
    sealed::check(&history, &mut findings);
    routes::check_writes(&history, &mut findings);
    profiles::check_writes(&history, &mut findings);
    answers::check(&history, &runs, &mut findings);
    endings::check(&history, &runs, &mut findings);
    records::check(&history, &runs, &mut findings);
    programs::check(&history, &runs, &mut findings);
    leases::check(&history, &runs, &mut findings);
    releases::check(&history, &runs, &mut findings);
    keys::check(&history, &mut findings);
    clients::check(trace, &history, &runs, &mut findings);
    alive::check(&history, &runs, &mut findings);
    findings.0
}

impl<'a> History<'a> {
    fn of(trace: &'a Trace, script: &'a Script, world: &'a RunWorld) -> Self {
        let events = Vec::from_iter(trace.events().iter().filter(|event| {
            !matches!(
                event.kind,
                EventKind::Dial(_)
                    | EventKind::Connected(_)
                    | EventKind::Sent { .. }
                    | EventKind::Closed { .. }
            )
        }));
        let conditions = Conditions::of(&events, script, world);
        Self {
            script,
            world,
            network: script.network_in(trace),
            store: Store::of(&events),
            requests: requests::requests(trace.events(), script, &conditions),
            processes: processes::processes(&events, script),
            conditions,
            events,
        }
    }

    fn machine(&self, gateway: usize) -> &Machine {
        &self.conditions.machines[gateway]
    }

    fn has_network_trouble(&self, window: Window) -> bool {
        [TABLE.resolver(), KEY_API].iter().any(|service| self.is_put_out(service.ip()))
            || self.network.was_impaired(window.from..=window.until)
    }

    /// Whether the scenario lists a host under `down` or `silent`.
    fn is_put_out(&self, host: IpAddr) -> bool {
        let Outages { down, silent } = &self.script.outages;
        down.contains(&host) || silent.contains(&host)
    }

    /// Whether the upstream proxy was one of those. A `network` step may have brought it back.
    fn is_proxy_out(&self, window: Window) -> Held {
        if !self.is_put_out(TABLE.upstream().ip()) {
            Held::Never
        } else if self.network.was_impaired(window.from..=window.until) {
            Held::Partly
        } else {
            Held::Throughout
        }
    }

    fn events_in(&self, window: Window) -> &[&'a Event] {
        let first = self.events.partition_point(|event| event.at < window.from);
        let end = self.events.partition_point(|event| event.at <= window.until);
        &self.events[first..end.max(first)]
    }

    /// The daemons and guards of one machine that lived in a window.
    fn tunnels(&self, gateway: usize, window: Window) -> impl Iterator<Item = &Process<'a>> {
        self.processes.iter().filter(move |process| {
            let is_of_tunnel = process.is_daemon() || process.is_guard();
            is_of_tunnel && process.gateway == gateway && process.span.overlaps(window)
        })
    }

    /// Whether the scenario had done something to one of those by the window's end.
    fn has_hit_tunnel(&self, gateway: usize, window: Window) -> bool {
        let mut hits = self.tunnels(gateway, window).flat_map(|process| &process.hits);
        hits.any(|(at, _)| *at <= window.until)
    }

    /// Whether one of those daemons may outlive SIGKILL.
    fn has_stuck_daemon(&self, gateway: usize, window: Window) -> bool {
        self.tunnels(gateway, window).filter(|process| process.is_daemon()).any(|daemon| {
            let life = Window::new(daemon.span.from, daemon.span.until.min(window.until));
            self.conditions.daemon.was(life, &[DaemonFault::Stuck]).ever()
        })
    }

    /// The spans, in order, in which a gateway could not be sure to write these records.
    fn write_failures(&self, gateway: usize, keys: &[&str]) -> Vec<Window> {
        let machine = self.machine(gateway);
        let mut spans = [&machine.stalls[..], &machine.store_failures].concat();
        for key in keys {
            spans.extend(self.store.record(key).whenever(Version::is_damaged));
        }
        spans.sort();
        spans
    }
}

impl Findings {
    fn add(&mut self, step: usize, evidence: String) {
        self.0.push(Objection::from(evidence).in_step(step));
    }

    fn require(&mut self, step: usize, verdict: Verdict) {
        if let Err(evidence) = verdict {
            self.add(step, evidence);
        }
    }
}

fn require(holds: bool, objection: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(objection()) }
}

/// That `what`, such as "the record's route", has the value that it should.
fn require_equal<T>(what: &str, found: &T, wanted: &T) -> Verdict
where
    T: PartialEq + std::fmt::Display + ?Sized,
{
    require(found == wanted, || format!("{what} should be {wanted}, and is {found}"))
}
