//! Which runs there are and how long each has authority, as the world sees it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::scenario::{RunStepKind, Script, Start, StepKind};
use crate::trace::{Asked, Event, EventKind, Program, Purpose, RunEvent};

/// For a gateway to hear that a process has exited.
const NOTICE: Duration = Duration::from_millis(10);

/// The run that a request is for.
#[derive(Clone, Copy)]
pub(super) enum Claim<'a> {
    /// It is this run's start, at the step with this index.
    Start(usize, &'a Start),
    /// It presents the login of the run at this index of [`RunBook::lives`].
    Client(usize),
}

/// A run whose browser has started.
pub(super) struct Life<'a> {
    pub(super) start: &'a Start,
    step: usize,
    pub(super) gateway: usize,
    pub(super) token: Option<&'a str>,
    /// When the world saw its teardown, or its end.
    ended: Option<Duration>,
    /// Its browser has gone, which its frozen gateway cannot know yet.
    is_end_unheard: bool,
    /// When each of its leases ends or ended, by key.
    leases: BTreeMap<&'a str, Duration>,
}

pub(super) struct RunBook<'a> {
    script: &'a Script,
    pub(super) lives: Vec<Life<'a>>,
    /// The latest start of each name.
    starts: BTreeMap<&'a str, (usize, &'a Start)>,
    /// By gateway, the token that last took a lease there and has not let go, with its leases.
    holding: BTreeMap<usize, (&'a str, BTreeMap<&'a str, Duration>)>,
    /// The gateways whose daemon is a signed-in device, and so needs its route's lease.
    signed_in: BTreeSet<usize>,
    frozen: BTreeSet<usize>,
    /// The gateway and the lane of each sign-in that is under way.
    sign_ins: BTreeSet<(usize, u32)>,
    asking_sign_ins: BTreeSet<(usize, u32)>,
    /// A sign-in has a daemon and a lease beside any run's.
    sign_in_daemons: BTreeSet<u32>,
    sign_in_tokens: BTreeSet<&'a str>,
}

impl<'a> RunBook<'a> {
    pub(super) fn new(script: &'a Script) -> Self {
        Self {
            script,
            lives: Vec::new(),
            starts: BTreeMap::new(),
            holding: BTreeMap::new(),
            signed_in: BTreeSet::new(),
            frozen: BTreeSet::new(),
            sign_ins: BTreeSet::new(),
            asking_sign_ins: BTreeSet::new(),
            sign_in_daemons: BTreeSet::new(),
            sign_in_tokens: BTreeSet::new(),
        }
    }

    pub(super) fn observe(&mut self, event: &'a Event) {
        let (gateway, run_event) = match &event.kind {
            EventKind::Run(gateway, run_event) => (*gateway, run_event),
            EventKind::Step(..) => {
                return self.starts.extend(
                    self.start_at(event).map(|start| (start.run.as_str(), (event.step, start))),
                );
            }
            // A sign-in that the scenario asks for on the control socket has begun by the answer.
            EventKind::Asked(asked)
                if asked.label.starts_with("POST") && asked.label.contains("/sign-in") =>
            {
                self.asking_sign_ins.insert((event.gateway, event.lane));
                return;
            }
            EventKind::Got(_) => {
                self.asking_sign_ins.remove(&(event.gateway, event.lane));
                return;
            }
            _ => return,
        };
        self.follow_sign_ins(gateway, run_event, event.lane);
        if self.is_of_sign_in(event) {
            return;
        }
        self.follow_end(gateway, run_event, event.at);
        match run_event {
            RunEvent::Started(Program::Command(run)) => {
                let Some(&(step, start)) = self.starts.get(run.as_str()) else { return };
                let (token, leases) = self.holding.get(&gateway).cloned().unzip();
                let mut leases = leases.unwrap_or_default();
                // Others are left over from a route that failed, or from a late write of a dead run.
                let has_device = self.signed_in.contains(&gateway);
                let has_profile = start.profile.is_some();
                leases.retain(|key, _| if is_route(key) { has_device } else { has_profile });
                self.lives.push(Life {
                    start,
                    step,
                    gateway,
                    token,
                    ended: None,
                    is_end_unheard: false,
                    leases,
                });
            }
            RunEvent::Joined { is_ephemeral: false, .. } => drop(self.signed_in.insert(gateway)),
            RunEvent::Exited(Program::Daemon(_)) => drop(self.signed_in.remove(&gateway)),
            RunEvent::Killed => drop(self.holding.remove(&gateway)),
            RunEvent::Stored(write) => {
                let end_of = |token: &str| {
                    let held = write.holders.iter().find(|(holder, _)| holder == token);
                    event.at + held.map_or(Duration::ZERO, |&(_, left)| left)
                };
                for life in &mut self.lives {
                    life.leases
                        .entry(&write.key)
                        .and_modify(|end| *end = life.token.map_or(*end, end_of));
                }
                for token in write.taken.iter().chain(&write.renewed) {
                    let (holder, leases) = self.holding.entry(gateway).or_default();
                    if std::mem::replace(holder, token) != token {
                        leases.clear();
                    }
                    leases.retain(|key, _| !(is_route(key) && is_route(&write.key)));
                    leases.insert(&write.key, end_of(token));
                }
                if self
                    .token_at(gateway)
                    .is_some_and(|token| write.ended().any(|gone| gone == token))
                {
                    self.holding.remove(&gateway);
                }
            }
            _ => {}
        }
        // A release that did not reach the store leaves a token that is no later run's.
        if let RunEvent::Exited(Program::Command(_)) = run_event {
            self.holding.remove(&gateway);
        }
    }

    fn follow_sign_ins(&mut self, gateway: usize, run_event: &'a RunEvent, lane: u32) {
        match run_event {
            RunEvent::SigningIn(true) => drop(self.sign_ins.insert((gateway, lane))),
            RunEvent::SigningIn(false) => drop(self.sign_ins.remove(&(gateway, lane))),
            _ if !self.is_signing_in(gateway, lane) => {}
            RunEvent::Started(Program::Daemon(daemon)) => {
                self.sign_in_daemons.insert(*daemon);
            }
            RunEvent::Stored(write) => {
                self.sign_in_tokens.extend(write.taken.iter().map(String::as_str));
            }
            _ => {}
        }
    }

    pub(super) fn is_signing_in(&self, gateway: usize, lane: u32) -> bool {
        self.sign_ins.contains(&(gateway, lane)) || self.asking_sign_ins.contains(&(gateway, lane))
    }

    /// Whether the event is about a sign-in's daemon or lease, and not a run's.
    pub(super) fn is_of_sign_in(&self, event: &Event) -> bool {
        let EventKind::Run(gateway, run_event) = &event.kind else { return false };
        let is_in_lane = self.is_signing_in(*gateway, event.lane);
        match run_event {
            RunEvent::Started(Program::Daemon(daemon)) => {
                is_in_lane || self.sign_in_daemons.contains(daemon)
            }
            RunEvent::Signalled { program: Program::Daemon(daemon), .. }
            | RunEvent::Exited(Program::Daemon(daemon))
            | RunEvent::Joined { daemon, .. }
            | RunEvent::KeysRenewed(daemon)
            | RunEvent::Hung(daemon)
            | RunEvent::LogoutAsked(daemon) => self.sign_in_daemons.contains(daemon),
            RunEvent::Stored(write) if !write.taken.is_empty() => is_in_lane,
            RunEvent::Stored(write) => {
                let holders = write.holders.iter().map(|(token, _)| token);
                holders.chain(write.ended()).any(|it| self.sign_in_tokens.contains(it.as_str()))
            }
            RunEvent::StateRead | RunEvent::WatchingState(_) => is_in_lane,
            _ => false,
        }
    }

    fn follow_end(&mut self, gateway: usize, run_event: &RunEvent, at: Duration) {
        match run_event {
            RunEvent::Frozen(true) => drop(self.frozen.insert(gateway)),
            RunEvent::Frozen(false) | RunEvent::Killed => drop(self.frozen.remove(&gateway)),
            _ => {}
        }
        let Some(life) = self.lives.iter_mut().rfind(|life| life.gateway == gateway) else {
            return;
        };
        let is_end = matches!(
            run_event,
            RunEvent::Signalled { program: Program::Command(_), .. }
                | RunEvent::Exited(Program::Command(_))
                | RunEvent::LogoutAsked(_)
        );
        if self.frozen.contains(&gateway) {
            life.is_end_unheard |= life.ended.take_if(|ended| at < *ended).is_some() || is_end;
        } else if is_end || life.is_end_unheard {
            life.ended.get_or_insert(at + NOTICE);
        }
    }

    pub(super) fn claim_of(&self, asked: &Asked, event: &Event) -> Option<Claim<'a>> {
        if asked.purpose == Purpose::Start {
            return self.start_at(event).map(|start| Claim::Start(event.step, start));
        }
        self.claim_of_run(asked.run.as_ref()?)
    }

    pub(super) fn claim_of_run(&self, run: &str) -> Option<Claim<'a>> {
        self.lives.iter().rposition(|life| life.start.run == run).map(Claim::Client)
    }

    pub(super) fn latest_start(&self, run: &str) -> Option<&'a Start> {
        self.starts.get(run).map(|&(_, start)| start)
    }

    pub(super) fn start_of(&self, claim: Claim<'a>) -> &'a Start {
        match claim {
            Claim::Start(_, start) => start,
            Claim::Client(index) => self.lives[index].start,
        }
    }

    pub(super) fn gateway_of(&self, claim: Claim<'a>) -> usize {
        let name = self.start_of(claim).gateway.as_deref();
        self.script.runs.as_ref().map_or(0, |world| world.gateway(name))
    }

    pub(super) fn step_of(&self, claim: Claim<'a>) -> usize {
        match claim {
            Claim::Start(step, _) => step,
            Claim::Client(index) => self.lives[index].step,
        }
    }

    /// The run's owner, if it may still send at that moment.
    pub(super) fn owner_if_live(&self, claim: Claim<'a>, at: Duration) -> Option<&'a str> {
        let is_over = matches!(claim, Claim::Client(index) if !self.lives[index].is_live(at));
        (!is_over).then(|| self.start_of(claim).route.owner.as_str())
    }

    pub(super) fn token_at(&self, gateway: usize) -> Option<&'a str> {
        self.holding.get(&gateway).map(|&(token, _)| token)
    }

    fn start_at(&self, event: &Event) -> Option<&'a Start> {
        match &self.script.steps.get(event.step)?.kind {
            StepKind::Run(RunStepKind::Start(start), _) => Some(start),
            _ => None,
        }
    }
}

fn is_route(key: &str) -> bool {
    key.starts_with("route/")
}

impl<'a> Life<'a> {
    /// `None` if the run relies on no lease.
    pub(super) fn needed_token(&self) -> Option<&'a str> {
        if self.leases.is_empty() { None } else { self.token }
    }

    pub(super) fn is_live(&self, at: Duration) -> bool {
        self.ended.iter().chain(self.leases.values()).all(|&end| at < end)
    }
}

#[cfg(test)]
mod tests {
    use super::super::sample::trace;
    use super::*;
    use crate::scenario::Corpus;
    use crate::trace::Write;

    #[test]
    fn run_has_authority_until_the_first_lease_that_it_needs_ends() {
        let yaml = "{ name: n, runs: {}, steps: [start: { run: job, profile: work }] }";
        let corpus = Corpus::from_text("sample.yaml", yaml).unwrap();
        let taken = |key: &str, seconds| {
            let holders = vec![("t".to_owned(), Duration::from_secs(seconds))];
            let taken = vec!["t".to_owned()];
            RunEvent::Stored(Write { key: key.to_owned(), holders, taken, ..Write::default() })
        };
        for (profile, route, is_ephemeral, is_live) in [
            (900, 900, false, true),
            (60, 900, false, false),
            (900, 60, false, false),
            (900, 60, true, true),
        ] {
            let run_events = [
                taken("route/a/failed", 60),
                taken("profile/a/work", profile),
                taken("route/a/home", route),
                RunEvent::Joined { daemon: 1, is_ephemeral },
                RunEvent::Started(Program::Command("job".to_owned())),
            ];
            let run_events = run_events.map(|run_event| EventKind::Run(0, run_event));
            let trace = trace([EventKind::Step(0, String::new())].into_iter().chain(run_events));
            let mut book = RunBook::new(&corpus.cases().next().unwrap().case.script);
            trace.events().iter().for_each(|event| book.observe(event));
            assert_eq!(
                book.lives[0].is_live(Duration::from_secs(300)),
                is_live,
                "{profile} {route}"
            );
        }
    }
}
