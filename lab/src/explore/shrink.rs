//! Makes a failing case small: first its plan, with proptest, and then its text, line by line.

use std::collections::BTreeMap;

use proptest::strategy::ValueTree;

use super::dice::Plan;
use super::judge::{Failure, Judge, LOADING};
use super::{draft, text_of, tidy};
use crate::catch::{FEW_SEEDS, MANY_SEEDS};

const MAX_PLAYS: usize = 2000;

/// The text of a scenario, without its name, and how it fails.
#[derive(Clone)]
pub(super) struct FailingCase {
    pub(super) text: String,
    pub(super) failure: Failure,
}

struct Shrinker {
    judge: Judge,
    /// How many seeds each smaller version must pass at without the mutant.
    seeds: u64,
    smallest: FailingCase,
    /// Most bytes of a plan are never used, so most of its changes give a text that was tried.
    tried: BTreeMap<String, Option<Failure>>,
}

/// The smallest version of a case that still counts as a finding. `plan` makes its plan anew.
pub(super) fn shrink<T: ValueTree<Value = Plan>>(
    judge: Judge,
    found: &FailingCase,
    plan: impl Fn() -> T,
) -> FailingCase {
    let shrink_with = |seeds| {
        let mut shrinker =
            Shrinker { judge, seeds, smallest: found.clone(), tried: BTreeMap::new() };
        shrinker.shrink_plan(plan());
        shrinker.tidy();
        shrinker.shrink_text();
        shrinker.smallest
    };
    // Dropping a wait can turn a case into a race, which a few seeds may not show.
    let quick = shrink_with(FEW_SEEDS);
    if judge.needs_mutant(&quick.text, MANY_SEEDS) { quick } else { shrink_with(MANY_SEEDS) }
}

impl Shrinker {
    fn shrink_plan(&mut self, mut plan: impl ValueTree<Value = Plan>) {
        let mut has_changed = plan.simplify();
        while has_changed && self.tried.len() < MAX_PLAYS {
            has_changed = if self.try_version(text_of(&plan.current())) {
                plan.simplify()
            } else {
                plan.complicate()
            };
        }
    }

    fn shrink_text(&mut self) {
        // Without the steps before it, what the model expects of a step may not hold. A mutant's
        // finding is safe from that, because it must pass without the mutant.
        let may_drop_lines =
            self.judge.has_mutant() || self.smallest.failure.message.contains(" broke: ");
        for number in (0..self.smallest.text.lines().count()).rev() {
            for text in draft::simpler(&self.smallest.text, number, may_drop_lines) {
                if self.try_tidy_version(text) {
                    break;
                }
            }
        }
    }

    /// Takes out what has no effect, so that the finding can join a corpus.
    fn tidy(&mut self) {
        let text = self.smallest.text.clone();
        self.smallest.text = tidy::without_idle_parts(text, |it| self.failure_of(it).is_some());
    }

    /// A dropped line may leave a hazard idle. That must go too, or else the line must stay.
    fn try_tidy_version(&mut self, text: String) -> bool {
        if self.remembered_failure_of(&text).is_none() {
            return false;
        }
        let text = tidy::without_idle_parts(text, |it| self.failure_of(it).is_some());
        let is_no_worse = tidy::is_tidy(&text) || !tidy::is_tidy(&self.smallest.text);
        is_no_worse && self.try_version(text)
    }

    /// Keeps this version, and says so, if it is no longer and still counts as the same finding.
    fn try_version(&mut self, text: String) -> bool {
        if text.lines().count() > self.smallest.text.lines().count() {
            return false;
        }
        let Some(failure) = self.remembered_failure_of(&text) else { return false };
        self.smallest = FailingCase { text, failure };
        true
    }

    fn remembered_failure_of(&mut self, text: &str) -> Option<Failure> {
        if !self.tried.contains_key(text) {
            self.tried.insert(text.to_owned(), self.failure_of(text));
        }
        self.tried[text].clone()
    }

    fn failure_of(&self, text: &str) -> Option<Failure> {
        let failure = self.judge.play(text).failure?;
        let is_same_kind = failure.kind == self.smallest.failure.kind;
        // Any way in which a mutant shows is as good as another.
        let is_alike = is_same_kind || (self.judge.has_mutant() && failure.kind != LOADING);
        if is_alike && self.judge.needs_mutant(text, self.seeds) { Some(failure) } else { None }
    }
}
