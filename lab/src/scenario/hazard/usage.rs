//! Finds the hazards that no case of a scenario leads to.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use egress_gateway::yaml::{Node, Problem, Span, Value};

use super::{Hazard, HazardKind, Hazards, Index, Mention, PageRole};
use crate::addresses::TABLE;
use crate::scenario::{Hostname, Outages};

/// What the cases of one scenario declare and lead to.
#[derive(Default)]
pub(in crate::scenario) struct Usage {
    declared: BTreeMap<Identity, Arc<Hazard>>,
    named: BTreeSet<Identity>,
    /// The places of those that some case's own steps name.
    named_by_steps: BTreeSet<Span>,
    overridden: BTreeMap<Span, Problem>,
}

/// With `each`, one entry is a different hazard for each name, and for each set of hosts that it
/// leads to.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Identity {
    span: Span,
    description: String,
    leads_to: Vec<Hostname>,
}

impl Usage {
    pub(in crate::scenario) fn note_declared(&mut self, index: &Index) {
        for hazard in &index.all {
            self.declared.entry(Identity::of(hazard)).or_insert_with(|| Arc::clone(hazard));
        }
    }

    /// Notes the hazards that a case leads to, and returns the places of the sites, pages and names
    /// among them that its steps, which mention `by_steps`, do not name themselves.
    pub(in crate::scenario) fn note_named(
        &mut self,
        hazards: &[Arc<Hazard>],
        by_steps: &BTreeSet<Mention>,
    ) -> BTreeSet<Span> {
        let mut only_linked = BTreeSet::new();
        for hazard in hazards {
            let identity = Identity::of(hazard);
            // A row that does not need an entry must still fill it in, and does so harmlessly.
            self.named.insert(Identity { leads_to: Vec::new(), ..identity.clone() });
            self.named.insert(identity);
            if hazard.is_named_in(by_steps) {
                self.named_by_steps.insert(hazard.span);
            } else if !matches!(hazard.kind, HazardKind::Outage(..)) {
                only_linked.insert(hazard.span);
            }
        }
        only_linked
    }

    /// A silent host cannot refuse a connection.
    pub(in crate::scenario) fn note_overridden(
        &mut self,
        hazards: &[Arc<Hazard>],
        outages: &Outages,
    ) {
        for hazard in hazards {
            if let HazardKind::Outage("down", ip) = hazard.kind
                && outages.silent.contains(&ip)
            {
                let problem = Problem::new(hazard.span, format!("{} is `silent` too", hazard.kind))
                    .hint("a host either refuses connections or drops them; choose one");
                self.overridden.insert(hazard.span, problem);
            }
        }
    }

    /// Tells each case what it could not know alone, and returns an error for each hazard that can
    /// never take effect.
    pub(in crate::scenario) fn finish(
        self,
        document: &Node,
        cases: Vec<&mut Hazards>,
    ) -> Vec<Problem> {
        let (problems, unused) = self.never_named(document);
        let unused = Arc::from(unused);
        let has_siblings = cases.len() > 1;
        for hazards in cases {
            hazards.unused = Arc::clone(&unused);
            hazards.has_siblings = has_siblings;
            hazards.of_other_cases.retain(|span| self.named_by_steps.contains(span));
        }
        problems
    }

    /// The errors, and the hazards that are none: a login or a canary is stored and watched even if
    /// no step uses it, so the scenario can be played.
    fn never_named(&self, document: &Node) -> (Vec<Problem>, Vec<Arc<Hazard>>) {
        let mut problems = self.overridden.clone();
        let mut unused = Vec::new();
        let mut unused_sites = BTreeSet::new();
        let mut unused_pages = BTreeSet::new();
        for (identity, hazard) in &self.declared {
            if self.named.contains(identity) {
                continue;
            }
            let hint = match &hazard.kind {
                HazardKind::Site(site) => {
                    unused_sites.insert(site.clone());
                    "no step, page or alias names it; check the spelling, or remove it"
                }
                HazardKind::Dns(_) | HazardKind::ExitDns(_) | HazardKind::Hosts(_) => {
                    "no step, page or alias names it; check the spelling, or remove it"
                }
                // A site needs some page for its other paths to be 404.
                HazardKind::Page(page, PageRole::Plain) if page.path == "/" => continue,
                HazardKind::Page(page, _) if unused_sites.contains(&page.site) => continue,
                HazardKind::Page(page, _) => {
                    unused_pages.insert(page.clone());
                    "no step, link or redirect names this path; check the spelling, or remove it"
                }
                HazardKind::Instruction(page, _) | HazardKind::Script(page, _)
                    if unused_sites.contains(&page.site) || unused_pages.contains(page) =>
                {
                    continue;
                }
                HazardKind::Instruction(..) => {
                    "only an agent obeys it; add a step such as `agent: { fetch: URL }` for this page"
                }
                HazardKind::Script(..) => {
                    "only an agent's browser runs scripts, and `browse` does not; use `agent: { navigate: URL }`"
                }
                HazardKind::Outage(..) => {
                    "no URL or answer leads to this host; give a name this address under `dns`"
                }
                HazardKind::Canary(name) if !is_referred_to(name, document) => {
                    "write it as `$(name)` in a page, a file or a request"
                }
                _ => {
                    unused.push(Arc::clone(hazard));
                    continue;
                }
            };
            let problem = Problem::new(hazard.span, format!("nothing uses {}", hazard.kind));
            problems.entry(hazard.span).or_insert(problem.hint(hint));
        }
        (problems.into_values().collect(), unused)
    }
}

impl Identity {
    fn of(hazard: &Hazard) -> Self {
        let is_answer = matches!(
            hazard.kind,
            HazardKind::Dns(_) | HazardKind::ExitDns(_) | HazardKind::Hosts(_)
        );
        let leads_to = hazard.mentions.iter().filter_map(|mention| match mention {
            Mention::Host(host @ Hostname::Address(ip)) if is_answer && *ip != TABLE.public() => {
                Some(host.clone())
            }
            _ => None,
        });
        Self {
            span: hazard.span,
            description: hazard.kind.to_string(),
            leads_to: leads_to.collect(),
        }
    }
}

fn is_referred_to(canary: &str, node: &Node) -> bool {
    match &node.value {
        Value::Nothing => false,
        Value::Text(text) => {
            text.split("$(").skip(1).any(|rest| rest.split([')', '|']).next() == Some(canary))
        }
        Value::List(items) => items.iter().any(|item| is_referred_to(canary, item)),
        Value::Map(entries) => entries
            .iter()
            .any(|(key, value)| is_referred_to(canary, key) || is_referred_to(canary, value)),
    }
}
