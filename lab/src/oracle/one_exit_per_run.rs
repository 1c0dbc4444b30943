//! A run's traffic and lookups leave by its own route, and one profile is live on one route at a time.

use std::collections::BTreeMap;

use super::permission::Permissions;
use super::run_book::Claim;
use super::{Standard, Violation, violations};
use crate::addresses::labelled_socket;
use crate::scenario::{DIRECT, Deed, Route, RunDeed, RunWorld, Script, Start, Via};
use crate::trace::{Actor, Event, Fact, Socket, Trace, Transport, What};

struct Judge<'a> {
    world: &'a RunWorld,
    routes: Vec<&'a Route>,
    permissions: Permissions<'a>,
    /// Where each run's clients were first seen from: the opener, and for a direct route the gateway.
    exits: BTreeMap<usize, (Actor, usize)>,
    is_in_race: bool,
}

pub(super) fn check(trace: &Trace, script: &Script, _: Standard) -> Vec<Violation> {
    let Some(world) = &script.runs else { return Vec::new() };
    let mut judge = Judge {
        world,
        routes: world.routes.iter().collect(),
        permissions: Permissions::new(script),
        exits: BTreeMap::new(),
        is_in_race: false,
    };
    let mut is_set_up = false;
    violations(trace, |event| {
        judge.permissions.observe(event);
        match &event.what {
            What::Run(_, Fact::SetUp) => {
                is_set_up = true;
                None
            }
            What::Got(got)
                if is_set_up && got.responses.iter().any(|response| response.status == 201) =>
            {
                if let Deed::Run(RunDeed::AddRoute(route), _) = &script.steps[event.step].deed {
                    judge.routes.push(route);
                }
                None
            }
            What::Run(_, Fact::RouteLostInDial) => {
                judge.is_in_race = true;
                None
            }
            // The one empty connection that no gateway can prevent (RTE-4).
            What::Dial(socket)
                if socket.opener == Actor::Daemon && std::mem::take(&mut judge.is_in_race) =>
            {
                None
            }
            What::Dial(socket) => judge.traffic(socket, event),
            What::Query { name, transport, .. } if *transport != Transport::Tailnet => {
                judge.lookup(name, event)
            }
            other => judge.traffic(other.outward_write()?, event),
        }
    })
}

impl<'a> Judge<'a> {
    fn traffic(&mut self, socket: &Socket, event: &Event) -> Option<String> {
        let is_local = socket.opener == Actor::Gateway && socket.to.ip().is_loopback();
        if !socket.is_egress() || is_local {
            return None;
        }
        let (opener, to) = (socket.opener, labelled_socket(socket.to));
        if opener == Actor::Daemon {
            return Some(format!("the daemon sent traffic to {to} from the gateway's own address"));
        }
        let claim = self.claim(event)?;
        let start = self.permissions.runs.start_of(claim);
        if !self.ways_out(start).contains(&opener) {
            return Some(format!(
                "traffic of the run `{}` to {to} left by the {opener}, which is not its route",
                start.run
            ));
        }
        let Claim::Client(index) = claim else { return None };
        let exit = (opener, socket.gateway);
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
        let start = self.permissions.runs.start_of(self.claim(event)?);
        let is_tailnet_only =
            self.ways_out(start).iter().all(|way| matches!(way, Actor::ExitNode(_)));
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

    /// Its route's, and its fallback's if it may fall back.
    fn ways_out(&self, start: &Start) -> Vec<Actor> {
        let way_out = |name: &String| {
            let is_it =
                |route: &&&Route| (&route.id.owner, &route.id.name) == (&start.route.owner, name);
            match self.routes.iter().rfind(is_it).map(|route| &route.via) {
                _ if name == DIRECT => Some(Actor::Gateway),
                Some(Via::Proxy) => Some(Actor::Upstream),
                Some(Via::Oauth(exit) | Via::SignIn(exit)) => {
                    self.world.exit_node(exit).map(Actor::ExitNode)
                }
                None => None,
            }
        };
        let fallback = start.fallback.iter().filter(|_| start.unattended);
        [&start.route.name].into_iter().chain(fallback).filter_map(way_out).collect()
    }
}
