//! Whether the faults among a case's steps took effect.
//!
//! A fault that has nothing to hit at once, such as a crash with no daemon, is a finding already.

use std::collections::{BTreeMap, BTreeSet};

use super::{Unarmed, expected};
use crate::addresses::TABLE;
use crate::scenario::{
    BrowserFault, DaemonFault, DiskFault, ExitCondition, Fault, LogState, Operation, ProcessFault,
    RecordChange, RouteId, RunStepKind, RunWorld, Script, Step, StepKind, StoreFault, TailnetFault,
    VaultFault, Via,
};
use crate::trace::{Actor, Encounter, Event, EventKind, Part, RunEvent, Trace, Transport};

/// A step that puts parts of the world in a state, until another does.
struct Setting {
    parts: Vec<Part>,
    is_fault: bool,
}

/// What must follow a fault that acts at once, for the gateway to have faced it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Sequel<'a> {
    /// The gateway with this index has work: a run, or a request.
    Work(usize),
    /// A lease or a route is written.
    StoreWrite,
    /// The route with this owner and name is used.
    RouteUse(&'a str, &'a str),
    KeysRenewed,
    /// A gateway reads the edited record with this key.
    EditedRead(&'a str),
    /// The gateway opens its log anew.
    Reload,
}

#[derive(Default)]
struct Watch<'a> {
    /// By step, what to say if the fault never takes effect.
    unmet: BTreeMap<usize, &'static str>,
    in_force: BTreeMap<Part, usize>,
    awaited: BTreeMap<Sequel<'a>, Vec<usize>>,
    /// The gateways whose process is gone.
    dead: BTreeSet<usize>,
    /// The `edit_record` step that is about to show which key it changes.
    edit: Option<usize>,
}

pub(super) fn unarmed(script: &Script, trace: &Trace) -> Vec<Unarmed> {
    if !script
        .steps
        .iter()
        .any(|step| matches!(step.kind, StepKind::Run(..) | StepKind::Operation(_)))
    {
        return Vec::new();
    }
    let mut watch = Watch::default();
    for event in trace.after_set_up() {
        watch.observe(event, script);
    }
    watch.unmet.into_iter().map(|(step, problem)| Unarmed::of_step(script, step, problem)).collect()
}

impl<'a> Watch<'a> {
    fn observe(&mut self, event: &'a Event, script: &'a Script) {
        match &event.kind {
            EventKind::Step(index, _) => self.begin(*index, script),
            EventKind::Encounter(Encounter::Fault(part)) => self.meet(*part),
            EventKind::Dial(socket) if socket.opener == Actor::Client => {
                if socket.transport == Transport::Unix {
                    return self.follow(&Sequel::Work(socket.gateway));
                }
                if socket.to.port() == TABLE.proxy().port() {
                    self.meet(Part::Accept);
                }
                let count = script.runs.as_ref().map_or(1, |world| world.gateways.len());
                if let Some(gateway) = (0..count).find(|&it| TABLE.gateway(it) == socket.to.ip()) {
                    self.follow(&Sequel::Work(gateway));
                }
            }
            EventKind::Run(gateway, run_event) => match run_event {
                RunEvent::KeysRenewed(_) => self.follow(&Sequel::KeysRenewed),
                RunEvent::Edited { key, .. } => self.edit(key, script),
                RunEvent::EditedRead { key } => self.follow(&Sequel::EditedRead(key)),
                RunEvent::WriteSent => {
                    self.follow(&Sequel::StoreWrite);
                    self.follow(&Sequel::Work(*gateway));
                }
                RunEvent::Started(_) | RunEvent::Signalled { .. } | RunEvent::Exited(_) => {
                    self.follow(&Sequel::Work(*gateway))
                }
                _ => {}
            },
            _ => {}
        }
    }

    fn begin(&mut self, index: usize, script: &'a Script) {
        let step = &script.steps[index];
        self.excuse(step);
        if let Some(setting) = Setting::of(step, script) {
            return self.set(index, &setting, script);
        }
        match &step.kind {
            StepKind::Operation(Operation::Machine(Fault::LogRenamed)) => {
                self.expect(index, Sequel::Reload, "came to nothing: no `reload` follows it")
            }
            StepKind::Operation(Operation::Reload(_) | Operation::Restart(_)) => {
                self.follow(&Sequel::Reload)
            }
            _ => {}
        }
        let (StepKind::Run(kind, _), Some(world)) = (&step.kind, &script.runs) else { return };
        match kind {
            RunStepKind::Start(start) => {
                for name in [&start.route.name].into_iter().chain(&start.fallback) {
                    self.follow(&Sequel::RouteUse(&start.route.owner, name));
                }
            }
            RunStepKind::SignIn(id) | RunStepKind::RemoveRoute(id) => self.follow(&route_use(id)),
            RunStepKind::CopySecret { to, .. } => {
                self.expect(index, route_use(to), "came to nothing: no later step uses that route")
            }
            RunStepKind::EditRecord(_) => self.edit = Some(index),
            RunStepKind::Daemon(DaemonFault::RenewsKeys) => {
                self.expect(index, Sequel::KeysRenewed, "found a daemon that had no keys yet")
            }
            RunStepKind::Clock { gateway: None, .. } => self.expect(
                index,
                Sequel::StoreWrite,
                "came to nothing: no lease was written after it",
            ),
            RunStepKind::Clock { gateway, .. } => {
                self.expect_work(index, world.gateway(gateway.as_deref()))
            }
            RunStepKind::Gateway(name, fault) => {
                self.hit(index, world.gateway(name.as_deref()), *fault)
            }
            _ => {}
        }
    }

    fn edit(&mut self, key: &'a str, script: &Script) {
        let Some(index) = self.edit.take() else { return };
        let change = |index: usize| match &script.steps[index].kind {
            StepKind::Run(RunStepKind::EditRecord(edit), _) => Some(&edit.change),
            _ => None,
        };
        if let Some(RecordChange::Restore) = change(index) {
            // Damage that nobody has read by now is never read.
            let awaited = self.awaited.entry(Sequel::EditedRead(key)).or_default();
            return awaited.retain(|&it| !matches!(change(it), Some(RecordChange::Damage(_))));
        }
        let problem = "came to nothing: no gateway read that record while it was changed";
        self.expect(index, Sequel::EditedRead(key), problem);
    }

    fn set(&mut self, index: usize, setting: &Setting, script: &Script) {
        for part in &setting.parts {
            self.in_force.insert(*part, index);
        }
        // A fault that the very next step heals is a blip, and meant to have no effect.
        let next = script.steps.get(index + 1).and_then(|step| Setting::of(step, script));
        let is_blip = next.is_some_and(|next| {
            !next.is_fault && setting.parts.iter().all(|part| next.parts.contains(part))
        });
        if !setting.is_fault || is_blip {
            return;
        }
        self.unmet.insert(index, never_met(setting.parts[0]));
        // Every daemon is told of every exit node, so that much does not count.
        if let Part::ExitNode(node) = setting.parts[0]
            && !has_route_by(node, script)
        {
            self.in_force.remove(&setting.parts[0]);
        }
    }

    fn hit(&mut self, index: usize, gateway: usize, fault: ProcessFault) {
        match fault {
            ProcessFault::Thawed => {}
            ProcessFault::Restarted | ProcessFault::Rebooted => {
                // Starting one that is gone only heals it.
                if !self.dead.remove(&gateway) {
                    self.expect_work(index, gateway);
                }
            }
            _ if self.dead.contains(&gateway) => {
                self.unmet.insert(index, "found a gateway that had been killed already");
            }
            ProcessFault::Killed => {
                self.dead.insert(gateway);
                self.expect_work(index, gateway);
            }
            ProcessFault::Frozen | ProcessFault::Terminated => self.expect_work(index, gateway),
        }
    }

    /// A step may expect that a run does not get as far as the faulty part.
    fn excuse(&mut self, step: &Step) {
        let fails_early = expected::failed_start(step);
        let needs_no_daemon = expected::no_daemon(step);
        for (part, index) in &self.in_force {
            let is_of_tailnet =
                matches!(part, Part::Daemon | Part::Tailnet | Part::Devices | Part::ExitNode(_));
            if fails_early || (needs_no_daemon && is_of_tailnet) {
                self.unmet.remove(index);
            }
        }
    }

    fn meet(&mut self, part: Part) {
        if let Some(index) = self.in_force.get(&part) {
            self.unmet.remove(index);
        }
    }

    fn expect_work(&mut self, index: usize, gateway: usize) {
        let problem = "came to nothing: that gateway had no run then, and no work afterwards";
        self.expect(index, Sequel::Work(gateway), problem);
    }

    fn expect(&mut self, index: usize, sequel: Sequel<'a>, problem: &'static str) {
        self.unmet.insert(index, problem);
        self.awaited.entry(sequel).or_default().push(index);
    }

    fn follow(&mut self, sequel: &Sequel<'a>) {
        for index in self.awaited.remove(sequel).unwrap_or_default() {
            self.unmet.remove(&index);
        }
    }
}

impl Setting {
    fn of(step: &Step, script: &Script) -> Option<Self> {
        match (&step.kind, &script.runs) {
            (StepKind::Operation(Operation::Machine(Fault::Accept(fails))), _) => {
                Some(Self::of_part(Part::Accept, *fails))
            }
            (StepKind::Operation(Operation::Machine(Fault::Log(state))), _) => {
                Some(Self::of_part(Part::Log, *state != LogState::Working))
            }
            (StepKind::Run(kind, _), Some(world)) => Self::of_run_deed(kind, world),
            _ => None,
        }
    }

    fn of_run_deed(kind: &RunStepKind, world: &RunWorld) -> Option<Self> {
        Some(match kind {
            RunStepKind::Store { gateway: name, fault, .. } => {
                let gateways = match name {
                    Some(name) => vec![world.gateway(Some(name))],
                    None => Vec::from_iter(0..world.gateways.len()),
                };
                let parts = gateways.into_iter().map(Part::Store).collect();
                Self { parts, is_fault: *fault != StoreFault::Healthy }
            }
            RunStepKind::ExitNode(name, condition) => {
                let node = world.exit_nodes.iter().position(|node| node.name == *name)?;
                Self::of_part(Part::ExitNode(node), *condition != ExitCondition::Online)
            }
            RunStepKind::Tailnet(TailnetFault::DevicesExpired | TailnetFault::DevicesRemoved) => {
                Self::of_part(Part::Devices, true)
            }
            RunStepKind::Tailnet(fault) => {
                Self::of_part(Part::Tailnet, *fault != TailnetFault::Working)
            }
            RunStepKind::Daemon(fault) if fault.acts_at_once() => return None,
            RunStepKind::Browser(fault) if fault.acts_at_once() => return None,
            RunStepKind::Disk(fault) => Self::of_part(Part::Disk, *fault != DiskFault::Working),
            RunStepKind::Daemon(fault) => {
                Self::of_part(Part::Daemon, *fault != DaemonFault::Working)
            }
            RunStepKind::Browser(fault) => {
                Self::of_part(Part::Browser, *fault != BrowserFault::Working)
            }
            RunStepKind::Vault(fault) => Self::of_part(Part::Vault, *fault != VaultFault::Working),
            _ => return None,
        })
    }

    fn of_part(part: Part, is_fault: bool) -> Self {
        Self { parts: vec![part], is_fault }
    }
}

fn never_met(part: Part) -> &'static str {
    match part {
        Part::Store(_) => {
            "never took effect: no request that it affects went to the store meanwhile"
        }
        Part::ExitNode(_) => "never took effect: no run needed that exit node meanwhile",
        Part::Tailnet => {
            "never took effect: nothing that it affects was asked of the tailnet meanwhile"
        }
        Part::Devices => "never took effect: no daemon used such a device afterwards",
        Part::Daemon => {
            "never took effect: no daemon that it affects was started or stopped meanwhile"
        }
        Part::Browser => {
            "never took effect: no browser that it affects was started or stopped meanwhile"
        }
        Part::Vault => "never took effect: the master key was not asked for meanwhile",
        Part::Disk => "never took effect: no such use of the disk was tried meanwhile",
        Part::Log => "never took effect: nothing was logged meanwhile",
        Part::Accept => "never took effect: no client connected meanwhile",
    }
}

fn route_use(id: &RouteId) -> Sequel<'_> {
    Sequel::RouteUse(&id.owner, &id.name)
}

/// Whether a route asks for this exit node, by any of its names.
fn has_route_by(node: usize, script: &Script) -> bool {
    let Some(world) = &script.runs else { return false };
    let added = script.steps.iter().filter_map(|step| match &step.kind {
        StepKind::Run(RunStepKind::AddRoute(route), _) => Some(route),
        _ => None,
    });
    world.routes.iter().chain(added).any(|route| match &route.via {
        Via::Oauth(wanted) | Via::SignIn(wanted) => world.exit_nodes[node].is_called(wanted),
        Via::Proxy => false,
    })
}
