//! Finds `dns` and `sites` entries whose host nothing else mentions: most likely a typo.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use egress_gateway::yaml::{Node, Problem, Span, Value};

use super::{Hostname, sites};
use crate::addresses::TABLE;

/// The entries and mentions of all the cases of one scenario.
#[derive(Default)]
pub(super) struct Usage {
    entries: BTreeMap<(Span, Hostname), &'static str>,
    mentioned: BTreeSet<String>,
}

impl Usage {
    /// Notes one top-level key's value, after its variables are filled in.
    pub(super) fn note(&mut self, key: &'static str, node: &Node) {
        match (key, &node.value) {
            ("dns" | "sites", Value::Map(entries)) => {
                for (name, value) in entries {
                    self.entries
                        .extend(sites::site(name).ok().map(|host| ((name.span, host), key)));
                    self.note_mentions(value);
                }
            }
            ("steps", _) if !self.entries.is_empty() => self.note_mentions(node),
            _ => {}
        }
    }

    pub(super) fn warnings(&self) -> Vec<Problem> {
        let mut warned = BTreeSet::new();
        let unused = self
            .entries
            .iter()
            .filter(|((span, host), _)| !self.is_used(host) && warned.insert(*span));
        let warning = |((span, host), key): (&(Span, Hostname), &&str)| {
            Problem::new(*span, format!("nothing uses the `{key}` entry for `{host}`"))
                .hint("no step, page or alias names it; check the spelling")
        };
        unused.map(warning).collect()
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

    fn note_mentions(&mut self, node: &Node) {
        match &node.value {
            Value::Nothing => {}
            Value::Text(text) => {
                let words = text.split(|c: char| {
                    c.is_ascii() && !c.is_ascii_alphanumeric() && !".-_%".contains(c)
                });
                self.mentioned
                    .extend(words.filter_map(Hostname::parse).map(|host| host.to_string()));
            }
            Value::List(items) => items.iter().for_each(|item| self.note_mentions(item)),
            Value::Map(entries) => {
                let causes = entries.iter().filter(|(key, _)| key.text() != Ok("expect"));
                causes.for_each(|(_, value)| self.note_mentions(value));
            }
        }
    }
}
