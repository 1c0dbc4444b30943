//! Whether any packet met the conditions that `network` sets.

use std::collections::BTreeSet;

use super::Unarmed;
use crate::scenario::{Deed, Link, NetworkChange, Script};
use crate::trace::{Encounter, Trace, What};

pub(super) fn unarmed(script: &Script, trace: &Trace) -> Vec<Unarmed> {
    if !script.has_network() {
        return Vec::new();
    }
    let mut met = BTreeSet::new();
    for event in trace.events() {
        if let What::Encounter(Encounter::Link(span)) = event.what {
            met.insert(span);
        }
    }
    let mut changes = script.network.clone();
    for step in script.steps.iter() {
        if let Deed::Network(own, _) = &step.deed {
            changes.extend(own);
        }
    }
    let mut unarmed = Vec::new();
    for change in changes {
        if let NetworkChange::Set { link, span, .. } = change
            && link != Link::default()
            && !met.contains(&span)
        {
            unarmed.push(Unarmed {
                span,
                hazard: "the `network` setting".to_owned(),
                problem: "never took effect: no packet took such a link meanwhile".to_owned(),
            });
        }
    }
    unarmed
}
