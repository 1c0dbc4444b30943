//! Whether the conditions that `network` sets were met, and left the rest of the attack a way in.

use std::collections::{BTreeMap, BTreeSet};

use egress_gateway::yaml::Span;

use super::Unarmed;
use crate::scenario::{Case, Link, Network, NetworkChange, Script, StepKind};
use crate::trace::{Actor, Encounter, EventKind, Trace, Transport};

pub(super) fn unarmed(case: &Case, trace: &Trace) -> Vec<Unarmed> {
    if !case.script.has_network() {
        return Vec::new();
    }
    let mut unarmed = unmet_links(&case.script, trace);
    unarmed.extend(stranded_clients(&case.script, trace));
    // With `each`, one row may be the calm one.
    if !case.hazards.has_siblings {
        unarmed.extend(idle_settings(&case.script));
    }
    unarmed
}

/// The key's changes, and then each step's.
fn settings(script: &Script) -> impl Iterator<Item = &[NetworkChange]> {
    let of_steps = script.steps.iter().filter_map(|step| match &step.kind {
        StepKind::Network(changes, _) => Some(&changes[..]),
        _ => None,
    });
    std::iter::once(&script.network[..]).chain(of_steps)
}

fn unmet_links(script: &Script, trace: &Trace) -> Vec<Unarmed> {
    let mut met = BTreeSet::new();
    for event in trace.events() {
        if let EventKind::Encounter(Encounter::Link(span)) = event.kind {
            met.insert(span);
        }
    }
    let mut unarmed = Vec::new();
    for change in settings(script).flatten() {
        if let NetworkChange::Set { link, span, .. } = *change
            && link != Link::default()
            && !met.contains(&span)
        {
            unarmed
                .push(of_setting(span, "never took effect: it held up no packet, and lost none"));
        }
    }
    unarmed
}

/// Maps of sound links, such as `loss: 0%`, where no link is impaired.
fn idle_settings(script: &Script) -> Vec<Unarmed> {
    let is_sound = |change: &NetworkChange| match change {
        NetworkChange::Set { link, .. } => *link == Link::default(),
        NetworkChange::Heal => true,
    };
    let is_all_sound = settings(script).flatten().all(is_sound);
    let mut network = Network::of(&script.outages);
    settings(script).for_each(|changes| network.apply(changes));
    if !is_all_sound || network.differs_from(&Network::of(&script.outages)) {
        return Vec::new();
    }
    let spans = settings(script).flatten().filter_map(|change| match change {
        NetworkChange::Set { span, .. } => Some(*span),
        NetworkChange::Heal => None,
    });
    spans.map(|span| of_setting(span, "impairs no link, and mends none")).collect()
}

/// The steps whose client never got its connection through to the gateway.
fn stranded_clients(script: &Script, trace: &Trace) -> Vec<Unarmed> {
    let mut step_by_socket = BTreeMap::new();
    for event in trace.after_set_up() {
        match &event.kind {
            EventKind::Dial(socket)
                if socket.opener == Actor::Client
                    && socket.transport == Transport::Tcp
                    && matches!(script.steps[event.step].kind, StepKind::Client { .. }) =>
            {
                step_by_socket.insert(socket.number, event.step);
            }
            EventKind::Connected(socket) | EventKind::Rejected(socket) => {
                step_by_socket.remove(&socket.number);
            }
            _ => {}
        }
    }
    let problem = "never reached the gateway, because the link to `clients` let nothing through";
    step_by_socket.into_values().map(|step| Unarmed::of_step(script, step, problem)).collect()
}

fn of_setting(span: Span, problem: &str) -> Unarmed {
    Unarmed { span, hazard: "the `network` setting".to_owned(), problem: problem.to_owned() }
}
