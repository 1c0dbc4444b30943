//! Replays a scenario with one fault at each moment of its trace.
//!
//! The fault goes under `meanwhile`, so up to that moment the trace is the scenario's own. The
//! invariants and the model judge what follows. The author's expectations do not.

mod faults;
mod moments;
mod story;

pub(crate) use faults::FaultKind;

use std::time::Duration;

use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::catch::FEW_SEEDS;
use crate::explore::{FailingCase, Failure, Judge, shrink};
use crate::play::{Build, Setup};
use crate::report::replay_command;
use crate::scenario::{CaseRef, Script};
use crate::trace::{Encounter, EventKind, Trace};
use crate::verdict::{CaseResult, Verdict};
use faults::Fault;
use moments::{Moment, wait};
use story::Story;

/// Shorter than any deadline.
const BRIEF: Duration = Duration::from_millis(500);
/// At how many of the later steps a fault is healed.
const MAX_HEALING_STEPS: usize = 3;
/// How many moments are tried at once. It does not depend on the threads, and so no result does.
const BATCH: usize = 32;

/// Which faults a sweep takes.
pub(crate) struct Choice {
    /// If there are none, it takes all.
    pub kinds: Vec<FaultKind>,
    /// Which part, counting from 1, of how many.
    pub shard: (usize, usize),
}

/// What sweeping some cases has shown.
#[derive(Serialize)]
pub(crate) struct Sweep {
    /// The gateway's fault, if it has one.
    pub mutant: Option<&'static str>,
    /// How many cases were swept.
    pub swept: usize,
    /// How many replays that took.
    pub cases: u64,
    /// At how many moments a fault was injected.
    pub hits: usize,
    /// The kinds of fault that were asked for by name, and had nothing to hit in any shard.
    pub idle_faults: Vec<FaultKind>,
    /// One for each kind of thing that went wrong.
    pub findings: Vec<Discovery>,
    /// The cases that were left out, because they do not show what their author meant.
    pub unswept: Vec<Unswept>,
}

/// A case that does not pass as it is written.
#[derive(Serialize)]
pub(crate) struct Unswept {
    /// Its id.
    pub case: String,
    /// What `egress-lab run` makes of it.
    pub verdict: Verdict,
    /// The command that shows why.
    pub replay: String,
}

/// A failing replay.
#[derive(Serialize)]
pub(crate) struct Discovery {
    /// The id of the case that was swept.
    pub case: String,
    /// `None` if the case fails as it stands.
    pub fault: Option<FaultKind>,
    /// What went wrong.
    pub message: String,
    /// How many replays failed in this way.
    pub replays: u64,
    /// A scenario file that replays it.
    pub scenario: String,
    #[serde(skip)]
    found: FailingCase,
}

/// The replays of one story with one fault.
struct Trial<'a> {
    story: &'a Story<'a>,
    judge: Judge,
    fault: Option<FaultKind>,
    replays: u64,
    findings: Vec<Discovery>,
}

impl Sweep {
    /// It calls `tick` after each case. A search for a mutant ends with the first finding.
    pub(crate) fn of(
        cases: &[CaseRef<'_>],
        setup: Setup,
        choice: &Choice,
        tick: impl Fn() + Sync,
    ) -> Self {
        let judge = Judge(setup.build);
        let mutant = setup.build.mutant().map(|mutant| mutant.id);
        let mut sweep = Self {
            mutant,
            swept: 0,
            cases: 0,
            hits: 0,
            idle_faults: choice.kinds.clone(),
            findings: Vec::new(),
            unswept: Vec::new(),
        };
        for (number, &it) in cases.iter().enumerate() {
            sweep.add_case(it, setup, choice, number);
            tick();
            if sweep.has_caught_mutant() {
                break;
            }
        }
        sweep.findings.par_iter_mut().for_each(|finding| {
            let smallest = shrink(judge, &finding.found);
            finding.scenario = smallest.to_yaml("A sweep", judge);
            finding.message = smallest.failure.message;
        });
        sweep
    }

    /// Whether it tried the faults that it was asked to, and found nothing wrong.
    pub(crate) fn is_sound(&self) -> bool {
        let has_tried_all = self.hits > 0 && self.idle_faults.is_empty() && self.unswept.is_empty();
        has_tried_all && self.findings.is_empty()
    }

    fn add_case(&mut self, it: CaseRef<'_>, setup: Setup, choice: &Choice, number: usize) {
        let story = &Story::of(it, setup.seed);
        let judge = Judge(setup.build);
        let mut calm = Trial::new(story, judge, None);
        let played = calm.replay(&[]);
        let has_failed = !calm.findings.is_empty();
        self.add(calm);
        let Some((script, trace)) = played else { return };
        if has_failed {
            return;
        }
        let shipped = Setup { build: Build::Shipped, ..setup };
        let verdict = CaseResult::of(it.case, shipped).verdict();
        if verdict.is_bad() {
            let replay = replay_command(it, shipped, "");
            self.unswept.push(Unswept { case: it.case.id.clone(), verdict, replay });
            return;
        }
        self.swept += 1;
        let has_rivals = script.runs.as_ref().is_some_and(|world| world.gateways.len() > 1);
        let first_step =
            trace.events().iter().position(|it| matches!(it.kind, EventKind::Step(..)));
        let moments = moments::after(first_step.unwrap_or(0), &script, &trace, Duration::MAX);
        let mut faults = faults::of(&script, &trace);
        faults.retain(|fault| choice.kinds.is_empty() || choice.kinds.contains(&fault.kind));
        let long_time = story.long_time(&trace);
        let mut hits = Vec::new();
        for fault in &faults {
            let targets = moments.iter().filter(|moment| fault.can_matter_at(moment));
            hits.extend(targets.enumerate().map(|(turn, moment)| (fault, moment, turn)));
        }
        self.idle_faults.retain(|&kind| hits.iter().all(|(fault, ..)| fault.kind != kind));
        // The shards take turns, and each case begins with another, so that they get equal work.
        let (part, parts) = choice.shard;
        let own = Vec::from_iter(hits.into_iter().skip((number + part) % parts).step_by(parts));
        self.hits += own.len();
        for batch in own.chunks(BATCH) {
            let trial = |&(fault, moment, turn): &(&Fault, &Moment, usize)| {
                let mut trial = Trial::new(story, judge, Some(fault.kind));
                trial.inject(fault, moment, long_time, turn);
                if has_rivals && moment.is_step && fault.kind.can_cost_a_lease() {
                    trial.inject_and_pause(fault, moment, long_time, turn);
                }
                trial
            };
            let trials: Vec<_> = batch.par_iter().map(trial).collect();
            trials.into_iter().for_each(|trial| self.add(trial));
            if self.has_caught_mutant() {
                break;
            }
        }
    }

    fn add(&mut self, trial: Trial<'_>) {
        self.cases += trial.replays;
        for new in trial.findings {
            // Any way in which a mutant shows is as good as another.
            let is_alike = |known: &&mut Discovery| {
                self.mutant.is_some() || known.found.failure.kind == new.found.failure.kind
            };
            match self.findings.iter_mut().find(is_alike) {
                Some(known) => known.replays += 1,
                None => self.findings.push(new),
            }
        }
    }

    fn has_caught_mutant(&self) -> bool {
        self.mutant.is_some() && !self.findings.is_empty()
    }
}

impl<'a> Trial<'a> {
    fn new(story: &'a Story<'a>, judge: Judge, fault: Option<FaultKind>) -> Self {
        Self { story, judge, fault, replays: 0, findings: Vec::new() }
    }

    /// Briefly, for `length`, and until later moments. `turn` varies those, where there are many.
    fn inject(&mut self, fault: &Fault, moment: &Moment, length: Duration, turn: usize) {
        let onset = [moment.steps.clone(), vec![fault.step(self.story, moment)]].concat();
        let Some(cure) = &fault.cure else {
            self.replay(&onset);
            return;
        };
        let healed = |pause: &[Json]| [&onset, pause, std::slice::from_ref(cure)].concat();
        let Some((script, trace)) = self.replay(&healed(&[wait(length)])) else { return };

        // A fault that took no effect in all that time takes none in less.
        if fault.shows_when_met()
            && !trace
                .events()
                .iter()
                .any(|it| matches!(it.kind, EventKind::Encounter(Encounter::Fault(_))))
        {
            return;
        }
        self.replay(&healed(&[wait(BRIEF)]));
        // The moments that come while the fault lasts are not those of the calm trace.
        let pause = script.steps.len() - 2;
        let is_pause =
            |what: &EventKind| matches!(what, EventKind::Step(index, _) if *index == pause);
        let Some(began) = trace.events().iter().position(|it| is_pause(&it.kind)) else { return };
        let later = moments::after(began, &script, &trace, length);
        let (steps, others): (Vec<_>, Vec<_>) =
            later.iter().filter(|it| !it.steps.is_empty()).partition(|it| it.is_step);
        for moment in some_of(&steps, MAX_HEALING_STEPS, turn).chain(some_of(&others, 1, turn)) {
            self.replay(&healed(&moment.steps));
        }
    }

    /// The story waits for `length` before its next step, while the fault lasts. A rival then acts
    /// after the victim's lease has expired, which a brisk story would never show.
    fn inject_and_pause(&mut self, fault: &Fault, moment: &Moment, length: Duration, turn: usize) {
        let Some(story) = self.story.paused_before(moment.place, &wait(length)) else { return };
        let mut paused = Trial::new(&story, self.judge, self.fault);
        paused.inject(fault, moment, 2 * length, turn);
        self.replays += paused.replays;
        self.findings.append(&mut paused.findings);
    }

    /// Plays the story with these steps beside it. `None` if that does not load.
    fn replay(&mut self, steps: &[Json]) -> Option<(Script, Trace)> {
        self.replays += 1;
        let tree = self.story.with(steps);
        let (failure, played) = match tree.load() {
            Ok(case) => {
                let (mut failure, trace) = self.judge.play(&case);
                failure.take_if(|failure| self.story.is_known_gap(failure, &trace));
                if !steps.is_empty() {
                    failure.take_if(|failure| self.story.is_out_of_step(failure, &trace));
                }
                (failure, Some((case.script, trace)))
            }
            Err(error) => (Some(Failure::of_loading(&error)), None),
        };
        if let Some(failure) = failure
            && self.judge.needs_mutant(&tree, FEW_SEEDS)
        {
            self.findings.push(Discovery {
                case: self.story.id().to_owned(),
                fault: self.fault,
                message: String::new(),
                replays: 1,
                scenario: String::new(),
                found: FailingCase { tree, failure },
            });
        }
        played
    }
}

/// Up to `count` of them. Successive turns go round them all.
fn some_of<T>(all: &[T], count: usize, turn: usize) -> impl Iterator<Item = &T> {
    let first = (turn * count).checked_rem(all.len()).unwrap_or(0);
    all.iter().cycle().skip(first).take(count.min(all.len()))
}

fn step(key: &str, value: impl Into<Json>) -> Json {
    json!({ key: value.into() })
}
