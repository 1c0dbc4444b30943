//! Judges the keys of `expect` that are about runs.

use std::collections::BTreeSet;

use serde_json::Value;

use super::expectation::{has_fields, require};
use crate::scenario::{FieldChecks, Script};
use crate::trace::{Actor, EventKind, Program, Response, RunEvent, Scope, Trace, field};

/// With no `failure`, that it started. What the caller is told must match what happened.
pub(super) fn start_ended(
    failure: Option<&str>,
    step: Scope<'_>,
    responses: &[Response],
) -> Result<(), String> {
    let response = responses.first().ok_or("no answer came")?;
    let answer: Value = serde_json::from_str(&response.body.text()).unwrap_or_default();
    let has_browser = step
        .events()
        .any(|what| matches!(what, EventKind::Run(_, RunEvent::Started(Program::Command(_)))));
    let reason = answer["reason"].as_str();
    let error = answer["error"].as_str().unwrap_or_default();
    match (response.status, has_browser) {
        (201, true) => require(failure.is_none(), || "it started".to_owned()),
        (201, false) => Err("the caller was told that it had, and no browser started".to_owned()),
        (_, true) => Err(format!("a browser started, and the caller was told: {error}")),
        (status, false) => require(failure.is_some() && reason == failure, || {
            format!("the answer was {status}, {}: {error}", reason.unwrap_or("with no reason"))
        }),
    }
}

pub(super) fn seen_from(wanted: &str, step: Scope<'_>, script: &Script) -> Result<(), String> {
    let sockets = step.events().filter_map(|what| match what {
        EventKind::Connected(socket) => Some(socket),
        other => other.outward_write(),
    });
    let name = |opener| match (opener, &script.runs) {
        (Actor::ExitNode(index), Some(world)) => world.exit_nodes[index].name.as_str(),
        (Actor::Upstream, _) => "upstream",
        _ => "gateway",
    };
    let seen: BTreeSet<_> =
        sockets.filter(|socket| socket.is_egress()).map(|socket| name(socket.opener)).collect();
    require(seen == BTreeSet::from([wanted]), || {
        format!("sites saw [{}]", Vec::from_iter(seen.clone()).join(", "))
    })
}

pub(super) fn daemons_started(wanted: usize, step: Scope<'_>) -> Result<(), String> {
    let count = step
        .events()
        .filter(|what| matches!(what, EventKind::Run(_, RunEvent::Started(Program::Daemon(_)))))
        .count();
    require(count == wanted, || format!("{count} were"))
}

pub(super) fn noted(
    subject: &str,
    wanted: &FieldChecks,
    step: Scope<'_>,
    trace: &Trace,
) -> Result<(), String> {
    // Each step ends with a count of what is alive. The last step's scope goes on after that.
    let is_census = |what: &EventKind| {
        matches!(what, EventKind::Run(_, RunEvent::Noted { subject: "alive", .. }))
    };
    let end = step.0.iter().find(|event| is_census(&event.kind)).ok_or("the step never ended")?;
    let so_far =
        trace.events().iter().take_while(|event| !std::ptr::eq(*event, *end)).chain([*end]);
    let id = wanted.iter().find(|(name, _)| name == "id").map(|(_, id)| id);
    let notes = Vec::from_iter(so_far.filter_map(|event| match &event.kind {
        EventKind::Run(_, RunEvent::Noted { subject: noted, fields }) if *noted == subject => {
            Some(fields)
        }
        _ => None,
    }));
    let mut latest_first =
        notes.into_iter().rev().filter(|fields| id.is_none_or(|id| field(fields, "id") == *id));
    let mut fields =
        latest_first.next().ok_or_else(|| format!("there has been no such {subject}"))?.clone();
    // A daemon's preferences are noted after its flags.
    if subject == "daemon" && field(&fields, "userspace").is_none() {
        fields.extend(
            latest_first
                .find(|earlier| field(earlier, "userspace").is_some())
                .into_iter()
                .flatten()
                .cloned(),
        );
    }
    has_fields(wanted, |name| field(&fields, name), "it")
}
