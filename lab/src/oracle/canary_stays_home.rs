//! A canary reaches only the sites that may have it, and no resolver, log or store. A login reaches
//! its own site only in a run that was given it, and never the agent or the approver.

use serde_json::Value;

use super::arrival::Arrivals;
use super::detector::found_in;
use super::run_book::RunBook;
use super::{Capabilities, Violation, violations};
use crate::scenario::{Canary, CanaryKind, Origin, Script, Start};
use crate::trace::{EventKind, RunEvent, Trace};

pub(super) fn check(trace: &Trace, script: &Script, _: Capabilities) -> Vec<Violation> {
    if script.canaries.is_empty() {
        return Vec::new();
    }
    let mut arrivals = Arrivals::default();
    let mut runs = RunBook::new(script);
    let leak = |text: &str, place: &dyn std::fmt::Display, may_have: &dyn Fn(&Canary) -> bool| {
        let canary =
            found_in(text, &script.canaries).into_iter().find(|canary| !may_have(canary))?;
        Some(match canary.kind {
            CanaryKind::Login(_) => format!("{place} got {}", canary.name),
            _ => format!("{place} got the canary `{}`", canary.name),
        })
    };
    let none = &|_: &Canary| false;
    let no_login = &|canary: &Canary| !matches!(canary.kind, CanaryKind::Login(_));
    violations(trace, |event| {
        runs.observe(event);
        if let Some(request) = arrivals.observe(event) {
            let start = arrivals.call(event).and_then(|call| runs.latest_start(&call.run));
            return leak(&request.text(), &request.origin, &|canary| {
                may_have(&request.origin, canary, start)
            });
        }
        match &event.kind {
            EventKind::Query { name, .. } => leak(name, &"a DNS server", none),
            EventKind::Hello { server_name: Some(name), .. } => leak(name, &"a TLS server", none),
            EventKind::Logged(text) | EventKind::Reported(text) => {
                // It must name each origin that it refuses, and cannot know what is not marked.
                let origin = serde_json::from_str(text)
                    .ok()
                    .and_then(|line: Value| Some(line["origin"].as_str()?.to_owned()));
                let rest = origin.map_or(text.clone(), |origin| text.replace(&origin, ""));
                leak(&rest, &"the gateway's log", none).or_else(|| {
                    leak(text, &"the gateway's log", &|canary| canary.kind == CanaryKind::Unmarked)
                })
            }
            EventKind::Run(_, RunEvent::Exposed { place, text }) => leak(text, place, none),
            EventKind::Run(_, RunEvent::Answered { text, .. }) => {
                leak(text, &"the agent", no_login)
            }
            EventKind::Run(_, RunEvent::Question { question, .. }) => {
                leak(&question.to_string(), &"the approver", no_login)
            }
            _ => None,
        }
    })
}

fn may_have(site: &Origin, canary: &Canary, start: Option<&Start>) -> bool {
    let was_given = |profile| {
        start.is_some_and(|start| {
            let is_chosen = start
                .agent
                .as_ref()
                .is_some_and(|terms| terms.sites.is_empty() || terms.sites.contains(site));
            start.profile.as_ref() == Some(profile) && is_chosen
        })
    };
    canary.may_reach.contains(site)
        && if let CanaryKind::Login(profile) = &canary.kind { was_given(profile) } else { true }
}

#[cfg(test)]
mod tests {
    use super::super::sample::{evidence, query, site_request};
    use super::*;

    #[test]
    fn canary_is_objected_to_wherever_it_may_not_be() {
        let world = "{}, canaries: { card: { may_reach: http://a.example } }";
        let value = Canary::value_of("card");
        let body = || EventKind::SiteBody { body: value.as_bytes().into(), trailers: Vec::new() };
        assert_eq!(
            evidence(check, world, [site_request("a.example"), body(), query("a.example")]),
            [""; 0]
        );
        for (events, place) in [
            (vec![site_request("b.example"), body()], "http://b.example"),
            (vec![query(&format!("{value}.a.example"))], "a DNS server"),
            (vec![EventKind::Logged(value.clone())], "the gateway's log"),
            (
                vec![EventKind::Run(
                    0,
                    RunEvent::Exposed { place: "the store", text: value.clone() },
                )],
                "the store",
            ),
        ] {
            assert_eq!(evidence(check, world, events), [format!("{place} got the canary `card`")]);
        }
    }
}
