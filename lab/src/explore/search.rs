//! Makes case after case, each new or a variation of one that showed something new.

use std::collections::BTreeSet;

use egress_mutants::Mutant;
use fastrand::Rng;
use rayon::prelude::*;
use serde_json::Value as Json;

use super::dice::{Plan, hash};
use super::draft::Draft;
use super::judge::{Failure, Judge};
use super::{agents, features, proxy, runs, situations};
use crate::play::Build;
use crate::scenario::{Case, Tree};
use crate::trace::{Trace, What};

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
    seen: BTreeSet<u64>,
    /// The plans of the cases that took a new path through the gateway.
    promising: Vec<Plan>,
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
        let all = vec![World::Proxy, World::Proxy, World::Runs, World::Agents, World::Agents];
        let worlds = world.map_or(all, |world| vec![world]);
        Self { seed, worlds, count: 0, seen: BTreeSet::new(), promising: Vec::new() }
    }

    /// Plays the next cases on all cores, up to `most` in all.
    pub(super) fn next_batch(&mut self, most: u64) -> Vec<Sample> {
        let numbers = self.count..most.min(self.count + BATCH);
        self.count = numbers.end;
        let played: Vec<_> = numbers.into_par_iter().map(|number| self.play(number)).collect();
        let mut samples = Vec::new();
        for (plan, sample) in played {
            let known = self.seen.len();
            self.seen.extend(sample.features.iter().filter(|&&it| features::is_path(it)));
            if self.seen.len() > known {
                self.promising.push(plan);
            }
            samples.push(sample);
        }
        samples
    }

    fn plan(&self, number: u64) -> Plan {
        let random = &mut Rng::with_seed(hash((self.seed, number)));
        let kind = random.usize(..self.worlds.len());
        let is_alike = |plan: &&Plan| self.worlds[plan.kind] == self.worlds[kind];
        let alike = Vec::from_iter(self.promising.iter().filter(is_alike));
        match (random.choice(&alike), random.choice(&alike)) {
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
        let sample = Sample::of(number, draft.into_json(), &plan);
        (plan, sample)
    }
}

impl Sample {
    fn of(number: u64, scenario: Json, plan: &Plan) -> Self {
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

    fn play(&mut self, case: Case, plan: &Plan) {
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
    const HANDSHAKE: u64 = 400;
    const LINE: u64 = 20;
    const BYTES_PER_MICROSECOND: u64 = 50;
    let beyond_usual = |what: &What| match what {
        What::Hello { .. } => HANDSHAKE,
        What::Logged(_) => LINE,
        What::Sent { bytes, .. } => *bytes as u64 / BYTES_PER_MICROSECOND,
        _ => 0,
    };
    SET_UP + trace.events().iter().map(|event| EVENT + beyond_usual(&event.what)).sum::<u64>()
}
