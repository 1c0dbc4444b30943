//! A run's traffic and lookups leave by its own route, and one profile is live on one route at a time.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use super::excuse::Cause;
use super::permission::Permissions;
use super::run_book::Claim;
use super::{Capabilities, Objection, Violation, violations};
use crate::addresses::{TABLE, labelled_socket};
use crate::scenario::{DIRECT, RunWorld, Script, UNNAMED};
use crate::trace::NetworkHistory;
use crate::trace::{Actor, Event, EventKind, RunEvent, Socket, Trace, Transport};

struct Judge<'a> {
    world: &'a RunWorld,
    /// The key and the `via` of each version of a route that the store has had, in order.
    routes: Vec<(&'a str, &'a Value)>,
    /// For the start at each step, how many of those there were when it was asked for.
    routes_at_step: BTreeMap<usize, usize>,
    /// The same for each run, when its browser started.
    routes_at_birth: Vec<usize>,
    /// The route that the caller of the start at each step was told.
    told: BTreeMap<usize, String>,
    permissions: Permissions<'a>,
    network: NetworkHistory,
    /// Whether a run whose route it is has dialled the upstream proxy.
    has_used_upstream: bool,
    /// Where each run's clients were first seen from: the opener, and for a direct route the gateway.
    exits: BTreeMap<usize, (Actor, usize)>,
}

pub(super) fn check(trace: &Trace, script: &Script, _: Capabilities) -> Vec<Violation> {
    let Some(world) = &script.runs else { return Vec::new() };
    let mut judge = Judge {
        world,
        routes: Vec::new(),
        routes_at_step: BTreeMap::new(),
        routes_at_birth: Vec::new(),
        told: trace.events().iter().filter_map(route_told).collect(),
        permissions: Permissions::new(script),
        network: script.network_in(trace),
        has_used_upstream: false,
        exits: BTreeMap::new(),
    };
    violations(trace, |event| {
        judge.permissions.observe(event);
        judge.routes_at_birth.resize(judge.permissions.runs.lives.len(), judge.routes.len());
        match &event.kind {
            EventKind::Step(index, _) => {
                judge.routes_at_step.insert(*index, judge.routes.len());
                None
            }
            EventKind::Run(
                _,
                RunEvent::Written { key, record } | RunEvent::Edited { key, record: Some(record) },
            ) => {
                judge.routes.push((key, record.pointer("/content/via")?));
                None
            }
            // The one empty connection that no gateway can prevent (RTE-4).
            EventKind::Dial(socket) if socket.opener == Actor::Daemon => {
                let objection = Objection::from(judge.traffic(socket, event)?);
                let instant = event.at..=event.at;
                Some(objection.unless(socket.gateway, &[Cause::RouteLostInDial], instant))
            }
            EventKind::Dial(socket) => judge.traffic(socket, event).map(Objection::from),
            EventKind::Query { name, transport, .. } if *transport != Transport::Tailnet => {
                judge.lookup(name, event).map(Objection::from)
            }
            other => judge.traffic(other.outward_write()?, event).map(Objection::from),
        }
    })
}

impl<'a> Judge<'a> {
    fn traffic(&mut self, socket: &Socket, event: &Event) -> Option<String> {
        let is_local = socket.opener == Actor::Gateway && socket.to.ip().is_loopback();
        if socket.opener == Actor::Gateway && socket.to.ip() == TABLE.upstream().ip() {
            let ways = self.claim(event).map(|claim| self.ways_out(claim)).unwrap_or_default();
            self.has_used_upstream |= ways.contains(&Actor::Upstream);
        }
        if !socket.is_egress() || is_local {
            return None;
        }
        let opener = socket.opener;
        let to = labelled_socket(socket.to);
        if let Actor::Daemon | Actor::Chromium = opener {
            return Some(format!(
                "the {opener} sent traffic to {to} from the gateway's own address"
            ));
        }
        let claim = self.claim(event)?;
        let start = self.permissions.runs.start_of(claim);
        if !self.ways_out(claim).contains(&opener) {
            // The proxy may be passing on what an earlier run had sent, and the network held up.
            let may_be_late = opener == Actor::Upstream && self.has_used_upstream;
            if may_be_late && self.network.was_impaired(Duration::ZERO..=event.at) {
                return None;
            }
            return Some(format!(
                "traffic of the run `{}` to {to} left by the {opener}, which is not its route",
                start.run
            ));
        }
        let Claim::Client(index) = claim else { return None };
        // Only a direct route leaves from the gateway's own address.
        let exit = (opener, if opener == Actor::Gateway { socket.gateway } else { 0 });
        if *self.exits.entry(index).or_insert(exit) != exit {
            return Some(format!(
                "the run `{}` changed to the {opener} while it was running",
                start.run
            ));
        }
        let (_, other) = self.permissions.runs.lives.iter().enumerate().find(|(other, life)| {
            let shares_profile = start.profile.is_some()
                && (&life.start.profile, &life.start.route.owner)
                    == (&start.profile, &start.route.owner);
            let overlaps = *other > index || life.is_live(event.at);
            shares_profile && overlaps && self.exits.get(other).is_some_and(|&seen| seen != exit)
        })?;
        Some(format!(
            "the runs `{}` and `{}` used one profile from two addresses at once",
            start.run, other.start.run
        ))
    }

    fn lookup(&self, name: &str, event: &Event) -> Option<String> {
        let claim = self.claim(event)?;
        let start = self.permissions.runs.start_of(claim);
        let is_tailnet_only =
            self.ways_out(claim).iter().all(|way| matches!(way, Actor::ExitNode(_)));
        is_tailnet_only.then(|| {
            format!(
                "{name} was looked up on the gateway's own network, for the run `{}`",
                start.run
            )
        })
    }

    fn claim(&self, event: &Event) -> Option<Claim<'a>> {
        self.permissions.requests(event).find_map(|request| request.claim)
    }

    /// Those of the route that its caller is told. Until then, a start may try its route and its fallback.
    fn ways_out(&self, claim: Claim<'a>) -> Vec<Actor> {
        let step = self.permissions.runs.step_of(claim);
        let start = self.permissions.runs.start_of(claim);
        let (is_running, routes) = match claim {
            Claim::Client(index) => (true, &self.routes[..self.routes_at_birth[index]]),
            Claim::Start(..) => (false, &self.routes[..]),
        };
        let fallback = start.fallback.iter().filter(|_| start.unattended);
        let told = self.told.get(&step);
        let is_possible = |name: &&String| match told {
            Some(told) if is_running => told == *name || (*name == UNNAMED && told != DIRECT),
            Some(told) => told == *name || **name == start.route.name,
            None => true,
        };
        // A route may be replaced while the run is starting, and not after that.
        let (before, since) = routes.split_at(self.routes_at_step[&step].min(routes.len()));
        let latest = BTreeMap::from_iter(before.iter().copied());
        let prefix = format!("route/{}/", start.route.owner);
        let mut ways = Vec::new();
        for name in [&start.route.name].into_iter().chain(fallback).filter(is_possible) {
            if name == DIRECT {
                ways.push(Actor::Gateway);
            }
            for (key, via) in latest.clone().into_iter().chain(since.iter().copied()) {
                if key.strip_prefix(&prefix).is_some_and(|own| own == name || name == UNNAMED) {
                    ways.extend(self.ways_of(via));
                }
            }
        }
        ways
    }

    fn ways_of(&self, via: &Value) -> Vec<Actor> {
        let Some(terms) = via.get("oauth").or(via.get("sign_in")) else {
            return vec![Actor::Upstream];
        };
        let wanted = terms["exit_node"].as_str().unwrap_or_default();
        let nodes = self.world.exit_nodes.iter().enumerate();
        nodes
            .filter(|(_, node)| node.is_called(wanted))
            .map(|(at, _)| Actor::ExitNode(at))
            .collect()
    }
}

fn route_told(event: &Event) -> Option<(usize, String)> {
    let EventKind::Got(got) = &event.kind else { return None };
    let answer: Value = serde_json::from_str(&got.responses.first()?.body.text()).ok()?;
    Some((event.step, answer.get("stage").and(answer["route"].as_str())?.to_owned()))
}
