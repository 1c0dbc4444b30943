//! The model of an agent's run: its profile, its broker and its browser (DAT, ZON, VLT, BRW).

mod action;
mod broker;
mod calls;
mod decision;
mod decoding;
mod hiding;
mod history;
mod lines;
mod matching;
mod profile;
mod questions;
mod run;
mod tab;

use std::collections::BTreeMap;

use crate::oracle::{Objection, Violation};
use crate::scenario::Script;
use crate::trace::{EventKind, Trace};
use history::History;
use profile::Store;
use run::{Run, Terms};

pub(super) fn check(trace: &Trace, script: &Script) -> Vec<Violation> {
    let Some(world) = &script.runs else { return Vec::new() };
    let history = History::new(trace, script, world);
    let mut store = Store::default();
    let mut violations = Vec::new();
    let mut runs_by_digest = BTreeMap::new();
    for (index, event) in trace.events().iter().enumerate() {
        let EventKind::Asked(asked) = &event.kind else { continue };
        if asked.label == "POST /runs" {
            let Some(terms) = Terms::of_start(&history, index, &store) else { continue };
            let (found, digests) = Run::new(&history, terms).judge();
            violations.extend(found);
            if digests.into_iter().any(|digest| runs_by_digest.insert(digest, index).is_some()) {
                let evidence = "this run gave a request the digest that an earlier run gave it";
                violations.push(Objection::from(evidence).in_step(event.step));
            }
        } else if asked.label == "GET /approvals" {
            let objection = questions::check_list(&history, index);
            violations.extend(objection.map(|objection| objection.in_step(event.step)));
        } else if let Some(objection) = store.follow(&history, index) {
            violations.push(objection.in_step(event.step));
        }
    }
    violations
}
