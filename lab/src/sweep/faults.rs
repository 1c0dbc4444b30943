//! The faults that a case's world can have, and the moments at which each can matter.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::moments::Moment;
use super::step;
use super::story::Story;
use crate::scenario::{Operation, RunStepKind, RunWorld, Script, StepKind};
use crate::trace::{EventKind, Program, RunEvent, Trace, field};

/// Of gateways, runs, grants and exit nodes each. More of them show nothing new.
const MAX_TARGETS: usize = 3;

/// The kinds of fault.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum FaultKind {
    Freeze,
    Store,
    Kill,
    Daemon,
    ExitNode,
    Log,
    Cancel,
    Reload,
    Network,
}

impl FaultKind {
    /// Whether it keeps a gateway that lives from renewing its leases.
    pub(super) fn can_cost_a_lease(self) -> bool {
        matches!(self, Self::Freeze | Self::Store)
    }
}

pub(super) struct Fault {
    pub(super) kind: FaultKind,
    onset: Onset,
    /// The step that ends it. Without one, it acts at once and is over.
    pub(super) cure: Option<Json>,
    target: Target,
}

enum Onset {
    Step(Json),
    /// A reload of the settings that apply, with these hosts denied as well.
    Reload(BTreeSet<String>),
}

/// What a moment must have for a fault to differ there from the same fault at the moment before.
#[derive(Clone)]
enum Target {
    Anything,
    Gateway(usize),
    /// A write of this gateway to a route or a lease.
    Write(usize),
    /// Any request of its to the store. The world does not see a read, or a run's record set off,
    /// but those follow a step or come with a line of the log.
    Store(usize),
    Daemon,
    Run(String),
    Grant(String),
    Log,
    Traffic,
}

/// The most telling come first, since a search for a mutant ends with its first finding.
pub(super) fn of(script: &Script, trace: &Trace) -> Vec<Fault> {
    let mut faults = Vec::new();
    match &script.runs {
        Some(world) => {
            faults.extend(of_gateways(world));
            faults.extend(of_programs(world, trace));
        }
        None => {
            faults.push(Fault::new(FaultKind::Cancel, step("stop", "gateway"), Target::Anything))
        }
    }
    for state in ["full", "stalled"] {
        let log = |state| json!({ "machine": { "log": state } });
        faults.push(Fault::new(FaultKind::Log, log(state), Target::Log).cured_by(log("working")));
    }
    faults.extend(cancellations(script));
    faults.extend(reloads(trace));
    let outage =
        Fault::new(FaultKind::Network, json!({ "network": { "is": "silent" } }), Target::Traffic);
    faults.push(outage.cured_by(step("network", "healthy")));
    faults
}

fn of_gateways(world: &RunWorld) -> Vec<Fault> {
    let mut faults = Vec::new();
    for (index, name) in world.gateways.iter().enumerate().take(MAX_TARGETS) {
        let mut add =
            |kind, onset, cure, target| faults.push(Fault::new(kind, onset, target).cured_by(cure));
        let process = |word| json!({ "gateway": { name: word } });
        let store = |word| json!({ "store": { "is": word, "for": name } });
        let late = json!({ "store": { "late_writes": "2s", "for": name } });
        add(FaultKind::Freeze, process("frozen"), process("thawed"), Target::Gateway(index));
        add(FaultKind::Store, store("unreachable"), store("healthy"), Target::Store(index));
        add(FaultKind::Store, store("loses_replies"), store("healthy"), Target::Write(index));
        add(FaultKind::Store, late, store("healthy"), Target::Write(index));
        add(FaultKind::Kill, process("killed"), process("restarted"), Target::Gateway(index));
        let terminated = process("terminated");
        faults.push(Fault::new(FaultKind::Cancel, terminated, Target::Gateway(index)));
    }
    faults
}

fn of_programs(world: &RunWorld, trace: &Trace) -> Vec<Fault> {
    let mut faults = Vec::new();
    let mut add = |kind, onset| faults.push(Fault::new(kind, onset, Target::Daemon));
    for word in ["crashes", "hangs", "stuck", "renews_keys"] {
        add(FaultKind::Daemon, step("daemon", word));
    }
    add(FaultKind::Daemon, step("guard", "killed"));
    for node in world.exit_nodes.iter().take(MAX_TARGETS) {
        let state = |word| json!({ "exit_node": { &node.name: word } });
        for word in ["offline", "deleted"] {
            let fault = Fault::new(FaultKind::ExitNode, state(word), Target::Daemon);
            faults.push(fault.cured_by(state("online")));
        }
    }
    let is_chromium =
        |what: &EventKind| matches!(what, EventKind::Run(_, RunEvent::Started(Program::Chromium)));
    if trace.events().iter().any(|event| is_chromium(&event.kind)) {
        faults.push(Fault::new(FaultKind::Cancel, step("browser", "crashes"), Target::Anything));
    }
    faults
}

fn cancellations(script: &Script) -> Vec<Fault> {
    let mut runs = BTreeSet::new();
    let mut grants = BTreeSet::new();
    for step in script.steps.iter() {
        match &step.kind {
            StepKind::Run(RunStepKind::Start(start), _) => runs.extend([&start.run]),
            StepKind::Operation(Operation::Grant { name, .. }) => grants.extend([name]),
            _ => {}
        }
    }
    let mut faults = Vec::new();
    for run in runs.into_iter().take(MAX_TARGETS) {
        faults.push(Fault::new(FaultKind::Cancel, step("stop", &**run), Target::Run(run.clone())));
    }
    for name in grants.into_iter().take(MAX_TARGETS) {
        faults.push(Fault::new(
            FaultKind::Cancel,
            step("revoke", &**name),
            Target::Grant(name.clone()),
        ));
    }
    faults
}

/// One that changes nothing, and one that takes away the sites that the case visits.
fn reloads(trace: &Trace) -> Vec<Fault> {
    let mut hosts = BTreeSet::new();
    for event in trace.events() {
        if let EventKind::SiteRequest { fields, .. } = &event.kind
            && let Some(host) = field(fields, "host")
            && host.ends_with(".example")
            && host.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '.')
        {
            hosts.insert(host);
        }
    }
    let reload = |hosts| Fault {
        kind: FaultKind::Reload,
        onset: Onset::Reload(hosts),
        cure: None,
        target: Target::Anything,
    };
    Vec::from_iter(BTreeSet::from([BTreeSet::new(), hosts]).into_iter().map(reload))
}

impl Fault {
    fn new(kind: FaultKind, onset: Json, target: Target) -> Self {
        Self { kind, onset: Onset::Step(onset), cure: None, target }
    }

    fn cured_by(self, cure: Json) -> Self {
        Self { cure: Some(cure), ..self }
    }

    /// Whether the trace says so each time that it takes effect.
    pub(super) fn shows_when_met(&self) -> bool {
        matches!(self.kind, FaultKind::Store | FaultKind::ExitNode | FaultKind::Log)
    }

    pub(super) fn can_matter_at(&self, moment: &Moment) -> bool {
        match &self.target {
            Target::Anything => true,
            Target::Gateway(index) => moment.is_step || moment.gateway == *index,
            Target::Write(index) => moment.precedes_write_by.contains(index),
            Target::Store(index) => {
                moment.is_step
                    || moment.precedes_write_by.contains(index)
                    || (moment.precedes_logging && moment.gateway == *index)
            }
            Target::Daemon => !moment.world.daemons.is_empty(),
            Target::Run(name) => moment.world.runs.contains(name),
            Target::Grant(name) => moment.world.grants.contains(name),
            Target::Log => moment.precedes_logging,
            Target::Traffic => moment.precedes_traffic,
        }
    }

    /// The step that brings it about at this moment.
    pub(super) fn step(&self, story: &Story<'_>, moment: &Moment) -> Json {
        let hosts = match &self.onset {
            Onset::Step(step) => return step.clone(),
            Onset::Reload(hosts) => hosts,
        };
        let mut policy = story.policy(moment.world.settings);
        if !hosts.is_empty() {
            let mut denied = match policy["deny"].take() {
                Json::Null => Vec::new(),
                Json::Array(rules) => rules,
                rule => vec![rule],
            };
            denied.extend(hosts.iter().map(|host| Json::from(&**host)));
            policy["deny"] = denied.into();
        }
        step("reload", policy)
    }
}
