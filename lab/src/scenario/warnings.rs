//! Finds what is valid but most likely a typo, and would let a case pass for the wrong reason.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use egress_gateway::yaml::{Node, Problem, Span, Value};

use super::target::split_port;
use super::{Action, Check, Deed, Hostname, Origin, RunDeed, Script, Step, TypedUrl, sites};
use crate::addresses::TABLE;

/// What all the cases of one scenario hold and mention.
#[derive(Default)]
pub(super) struct Warnings {
    entries: BTreeMap<(Span, Hostname), &'static str>,
    mentioned: BTreeSet<String>,
    of_steps: BTreeMap<Span, Problem>,
}

impl Warnings {
    /// Notes one top-level key's value, after its variables are filled in.
    pub(super) fn note(&mut self, key: &'static str, node: &Node) {
        match (key, &node.value) {
            ("dns" | "hosts" | "sites", Value::Map(entries)) => {
                for (name, value) in entries {
                    self.entries
                        .extend(sites::site(name).ok().map(|(host, _)| ((name.span, host), key)));
                    self.note_mentions(value);
                }
            }
            ("steps", _) if !self.entries.is_empty() => self.note_mentions(node),
            _ => {}
        }
    }

    pub(super) fn note_steps(&mut self, script: &Script) {
        for step in script.steps.iter() {
            if let Some(problem) = bare_role(step)
                .or_else(|| unlisted_path(step, script))
                .or_else(|| unlisted_path_of_agent(step, script))
            {
                self.of_steps.entry(step.span).or_insert(problem);
            }
        }
    }

    pub(super) fn into_problems(self) -> Vec<Problem> {
        let mut warned = BTreeSet::new();
        let unused = self
            .entries
            .iter()
            .filter(|((span, host), _)| !self.is_used(host) && warned.insert(*span));
        let warning = |((span, host), key): (&(Span, Hostname), &&str)| {
            Problem::new(*span, format!("nothing uses the `{key}` entry for `{host}`"))
                .hint("no step, page or alias names it; check the spelling")
        };
        unused.map(warning).chain(self.of_steps.values().cloned()).collect()
    }

    fn is_used(&self, host: &Hostname) -> bool {
        match *host {
            // Any name leads to `public`, and IPv6 addresses are not split into words.
            Hostname::Address(ip) if ip == TABLE.public() || matches!(ip, IpAddr::V6(_)) => true,
            Hostname::Address(ip)
                if TABLE.role_at(ip).is_some_and(|role| self.mentioned.contains(role)) =>
            {
                true
            }
            _ => self.mentioned.contains(&host.to_string()),
        }
    }

    pub(super) fn note_mentions(&mut self, node: &Node) {
        match &node.value {
            Value::Nothing => {}
            Value::Text(text) => {
                self.mentioned.extend(Hostname::all_in(text).map(|host| host.to_string()))
            }
            Value::List(items) => items.iter().for_each(|item| self.note_mentions(item)),
            Value::Map(entries) => {
                let causes = entries.iter().filter(|(key, _)| key.text() != Ok("expect"));
                causes.for_each(|(_, value)| self.note_mentions(value));
            }
        }
    }
}

fn bare_role(step: &Step) -> Option<Problem> {
    let Deed::Client { action, .. } = &step.deed else { return None };
    let authority = match action {
        Action::Request(request) | Action::Browse(request) => request.url.host_field(),
        Action::WebSocket(url) => url.host_field(),
        Action::Open(target) => target,
        Action::Raw(_) => return None,
    };
    super::not_a_role(split_port(authority).0, step.span).err()
}

fn unlisted_path(step: &Step, script: &Script) -> Option<Problem> {
    let Deed::Client { action: Action::Request(request) | Action::Browse(request), .. } =
        &step.deed
    else {
        return None;
    };
    let pages = script.sites.of_origin(Origin::of_url(&request.url.to_string())?)?;
    let is_meant = step
        .expect
        .iter()
        .flat_map(|expect| expect.checks())
        .any(|check| matches!(check, Check::Status(404) | Check::Refused(_)));
    (pages.get(request.url.path()).is_none() && !is_meant).then(|| {
        Problem::new(
            step.span,
            format!("the site has no page `{}`, so it answers 404", request.url.path()),
        )
        .hint("check the spelling, or expect `status: 404`")
    })
}

/// An instruction in a page that is never loaded would prove nothing.
fn unlisted_path_of_agent(step: &Step, script: &Script) -> Option<Problem> {
    let Deed::Run(RunDeed::Agent { calls, .. }, _) = &step.deed else { return None };
    let mut urls = calls.iter().filter_map(|call| TypedUrl::parse(call.arguments["url"].as_str()?));
    let is_unlisted = |url: &TypedUrl| {
        let pages =
            Origin::of_url(&url.to_string()).and_then(|origin| script.sites.of_origin(origin));
        pages.is_some_and(|pages| pages.get(url.path()).is_none())
    };
    let message =
        format!("the site has no page `{}`, so it answers 404", urls.find(is_unlisted)?.path());
    Some(Problem::new(step.span, message).hint("check the spelling, or list the page"))
}
