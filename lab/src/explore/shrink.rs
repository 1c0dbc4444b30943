//! Makes a failing scenario small, by dropping each part of its tree that the failure does not need.

use serde_json::json;

use super::judge::{Failure, Judge, LOADING};
use crate::catch::MANY_SEEDS;
use crate::hazards;
use crate::play::{Setup, play};
use crate::scenario::{Place, Tree};

/// A scenario, and how it fails.
#[derive(Clone)]
pub(crate) struct FailingCase {
    pub(crate) tree: Tree,
    pub(crate) failure: Failure,
}

struct Shrinker {
    judge: Judge,
    /// How many seeds each smaller version must pass at without the mutant.
    seeds: u64,
    smallest: FailingCase,
}

/// The smallest version of a case that still counts as a finding.
pub(crate) fn shrink(judge: Judge, found: &FailingCase) -> FailingCase {
    if found.failure.kind == LOADING {
        return found.clone();
    }
    let shrink_with = |seeds| {
        let mut shrinker = Shrinker { judge, seeds, smallest: found.clone() };
        while shrinker.drop_parts() {}
        shrinker.drop_idle_hazards();
        shrinker.smallest
    };
    // Dropping a wait can turn a case into a race, which one seed may not show.
    let quick = shrink_with(1);
    if judge.needs_mutant(&quick.tree, MANY_SEEDS) { quick } else { shrink_with(MANY_SEEDS) }
}

impl FailingCase {
    /// A file that replays it. `finder` begins its name.
    pub(crate) fn to_yaml(&self, finder: &str, judge: Judge) -> String {
        let message = self.failure.message.lines().next().unwrap_or_default();
        let name = format!("{finder} found that {message:.160}").replace("$(", "$$(");
        let mut tree = self.tree.with("name", &name.into());
        if let Some(mutant) = judge.0.mutant() {
            tree = tree.with("catches", &[mutant.id].as_slice().into());
        }
        tree.to_yaml()
    }
}

impl Shrinker {
    /// One pass, from the large parts to the small. Returns whether it dropped any.
    fn drop_parts(&mut self) -> bool {
        // Without `control`, the ordinary request would be played as well. Without `name`, the
        // tree could not be loaded strictly to find its idle parts.
        let kept = ["control", "name"].map(|key| self.smallest.tree.get(key).map(|node| node.span));
        let mut has_dropped = false;
        for depth in 0.. {
            let mut places = self.smallest.tree.places_at(depth);
            if places.is_empty() {
                break;
            }
            places.retain(|&place| !kept.contains(&Some(place)));
            has_dropped |= self.drop_among(&places);
        }
        has_dropped
    }

    /// Tries them all at once, and then each half, the later one first.
    fn drop_among(&mut self, places: &[Place]) -> bool {
        if self.try_without(places) {
            return true;
        }
        let (earlier, later) = places.split_at(places.len() / 2);
        if earlier.is_empty() {
            return false;
        }
        let has_dropped_later = self.drop_among(later);
        self.drop_among(earlier) || has_dropped_later
    }

    /// A corpus takes no scenario with a part that never takes effect.
    fn drop_idle_hazards(&mut self) {
        self.drop_among(&self.idle_places());
        if self.idle_places().is_empty() {
            return;
        }
        // What is left may only be the last step, or the last key that brings runs about.
        let before = self.smallest.clone();
        self.smallest.tree = padded(&before.tree);
        if self.drop_among(&self.idle_places()) {
            while self.drop_parts() {}
        } else {
            self.smallest = before;
        }
    }

    fn idle_places(&self) -> Vec<Place> {
        let Some((case, mut idle)) = self.smallest.tree.load_strictly() else { return Vec::new() };
        let trace = play(&case.script, Setup::default()).trace;
        idle.extend(hazards::unarmed(&case, &trace).iter().map(|hazard| hazard.span));
        idle
    }

    /// Keeps this version, and says so, if it still counts as the same finding.
    fn try_without(&mut self, places: &[Place]) -> bool {
        let Some(tree) = self.smallest.tree.without(places) else { return false };
        let Some(case) = tree.load_if_valid() else { return false };
        let Some(failure) = self.judge.play(&case).0 else { return false };
        // Any way in which a mutant shows is as good as another.
        let is_alike = failure.kind == self.smallest.failure.kind || self.judge.has_mutant();
        if !is_alike || !self.judge.needs_mutant(&tree, self.seeds) {
            return false;
        }
        self.smallest = FailingCase { tree, failure };
        true
    }
}

/// The same scenario with a step that changes nothing, and with the key `runs` if it has any.
fn padded(tree: &Tree) -> Tree {
    let first = tree.get("steps").and_then(|steps| steps.items().ok()?.first());
    // A case of waits alone would be inconclusive.
    let harmless = json!({ "control": "GET /health" });
    let longer = first.and_then(|step| tree.with_step_before(step.span, &harmless));
    let tree = longer.unwrap_or_else(|| tree.clone());
    let has_runs = tree.load_if_valid().is_some_and(|case| case.script.runs.is_some());
    if has_runs && tree.get("runs").is_none() { tree.with("runs", &json!({})) } else { tree }
}
