//! Makes case after case, each new or a variation of one that showed something new.

use egress_mutants::Mutant;
use fastrand::Rng;
use foldhash::HashMap;
use rayon::prelude::*;
use serde_json::Value as Json;

use super::dice::{Plan, hash};
use super::draft::Draft;
use super::judge::{Failure, Judge};
use super::{agents, features, proxy, runs, situations};
use crate::play::Build;
use crate::scenario::{Case, Tree};
use crate::trace::{EventKind, Trace};

/// Cases that are made before any of them is looked at. It does not depend on the threads, and so
/// no result does.
const BATCH: u64 = 128;

/// A kind of world that the generator makes.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub(crate) enum World {
    /// One gateway and its clients
    Proxy,
    /// Gateways that share a store and a tailnet
    Runs,
    /// An agent, its broker and its browser
    Agents,
}

pub(super) struct Search {
    seed: u64,
    worlds: Vec<World>,
    pub(super) count: u64,
    /// For each path through the gateway, the cost of the latest promising case that took it.
    costs: HashMap<u64, u64>,
    /// For each kind of world, the plans of the cases that took a new path, or a known one at less
    /// than half the cost.
    promising: [Vec<Plan>; 3],
}

/// A case, as the sound gateway played it.
pub(super) struct Sample {
    pub(super) number: u64,
    pub(super) scenario: Json,
    pub(super) tree: Tree,
    /// `None` if it did not load.
    pub(super) case: Option<Case>,
    pub(super) failure: Option<Failure>,
    pub(super) features: Vec<u64>,
    /// An estimate of its time, which is the same on any machine.
    pub(super) cost: u64,
    pub(super) reaches: Vec<&'static Mutant>,
    pub(super) situations: Vec<bool>,
}

impl Search {
    /// With no world, it makes all kinds.
    pub(super) fn new(seed: u64, world: Option<World>) -> Self {
        let all = vec![World::Proxy, World::Runs, World::Agents];
        let worlds = world.map_or(all, |world| vec![world]);
        Self { seed, worlds, count: 0, costs: HashMap::default(), promising: Default::default() }
    }

    /// Plays the next cases on all cores, up to `most` in all.
    pub(super) fn next_batch(&mut self, most: u64) -> Vec<Sample> {
        let numbers = self.count..most.min(self.count + BATCH);
        self.count = numbers.end;
        let played: Vec<_> = numbers.into_par_iter().map(|number| self.play(number)).collect();
        let mut samples = Vec::new();
        for (plan, sample) in played {
            if self.is_promising(&sample) {
                self.promising[self.worlds[plan.kind] as usize].push(plan);
            }
            samples.push(sample);
        }
        samples
    }

    fn is_promising(&mut self, sample: &Sample) -> bool {
        let mut is_promising = false;
        for &path in
            sample.features.iter().filter(|&&it| features::kind(it) == features::Kind::Path)
        {
            let known = self.costs.entry(path).or_insert(u64::MAX);
            if sample.cost < *known / 2 {
                *known = sample.cost;
                is_promising = true;
            }
        }
        is_promising
    }

    fn plan(&self, number: u64) -> Plan {
        let random = &mut Rng::with_seed(hash((self.seed, number)));
        let kind = random.usize(..self.worlds.len());
        let alike = &self.promising[self.worlds[kind] as usize];
        match (random.choice(alike), random.choice(alike)) {
            (Some(parent), Some(other)) if random.bool() => parent.varied(other, random),
            _ => Plan::any(kind, random),
        }
    }

    fn play(&self, number: u64) -> (Plan, Sample) {
        let mut plan = self.plan(number);
        let generate: fn(&mut Plan) -> Draft = match self.worlds[plan.kind] {
            World::Proxy => proxy::generate,
            World::Runs => runs::generate,
            World::Agents => agents::generate,
        };
        let mut draft = generate(&mut plan);
        draft.set("seed", plan.schedule);
        let sample = Sample::of(number, draft.into_json(), Some(&plan));
        (plan, sample)
    }
}

impl Sample {
    /// One that this search did not make. Its only features are its paths.
    pub(super) fn of_scenario(scenario: Json) -> Self {
        Self::of(0, scenario, None)
    }

    fn of(number: u64, scenario: Json, plan: Option<&Plan>) -> Self {
        let tree = Tree::of_json(&scenario);
        let loaded = tree.load();
        let mut sample = Self {
            number,
            scenario,
            tree,
            case: None,
            failure: None,
            features: Vec::new(),
            cost: 0,
            reaches: Vec::new(),
            situations: Vec::new(),
        };
        match loaded {
            Ok(case) => sample.play(case, plan),
            Err(error) => sample.failure = Some(Failure::of_loading(&error)),
        }
        sample
    }

    fn play(&mut self, case: Case, plan: Option<&Plan>) {
        let playing = || egress_mutants::reached_during(|| Judge(Build::Woven(None)).play(&case));
        let (((failure, trace), reaches), paths) = egress_mutants::paths_during(playing);
        self.features = features::of(plan, &case.script, &trace, &paths);
        self.situations = situations::reached(&trace);
        self.cost = cost(&trace);
        self.failure = failure;
        self.reaches = reaches;
        self.case = Some(case);
    }
}

/// About the microseconds that playing and judging it takes.
fn cost(trace: &Trace) -> u64 {
    const SET_UP: u64 = 150;
    const EVENT: u64 = 5;
    const HANDSHAKE: u64 = 200;
    const LINE: u64 = 20;
    const BYTES_PER_MICROSECOND: u64 = 50;
    let beyond_usual = |what: &EventKind| match what {
        EventKind::Hello { .. } => HANDSHAKE,
        EventKind::Logged(_) => LINE,
        EventKind::Sent { bytes, .. } => *bytes as u64 / BYTES_PER_MICROSECOND,
        _ => 0,
    };
    SET_UP + trace.events().iter().map(|event| EVENT + beyond_usual(&event.kind)).sum::<u64>()
}
