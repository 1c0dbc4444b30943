//! Where an agent's run may send anything: to its sites, to what a person has approved, and from a
//! page to that page's origin and the run's resources (ZON-2, ZON-3).
//!
//! It is the outer bound that the invariants on sockets and lookups need. The model decides each call.

use super::model::rules::page_reaches;
use crate::scenario::Work;
use crate::scenario::{AgentTerms, Call, Origin, RunWorld, Script, Start};
use crate::trace::{PageRequest, RequestKind};
use serde_json::Value;

pub(super) struct AgentScope<'a> {
    terms: &'a AgentTerms,
    /// Its sites, the search service, and each origin that a person has said yes to.
    known: Vec<Origin>,
    /// Where the tab was last sent. Until it is there, it still shows the page before.
    destination: Option<Origin>,
}

impl<'a> AgentScope<'a> {
    /// `None` if the run has no agent.
    pub(super) fn of(start: &'a Start, script: &Script) -> Option<Self> {
        let terms = start.agent.as_ref()?;
        let mut known = terms.sites.clone();
        if let (true, Some(profile)) = (known.is_empty(), &start.profile) {
            known.extend(script.profile_changes(profile).iter().flat_map(sites_added_by));
        }
        known.extend(script.runs.as_ref()?.search_origin());
        Some(Self { terms, known, destination: None })
    }

    pub(super) fn approve(&mut self, origin: Origin) {
        self.known.push(origin);
    }

    pub(super) fn knows(&self, origin: &Origin) -> bool {
        self.known.contains(origin)
    }

    /// Whether the browser may make this request. A navigation that it may make moves the tab.
    pub(super) fn admit(&mut self, request: &PageRequest, origin: &Origin) -> bool {
        if request.kind == RequestKind::Navigation {
            let is_known = self.knows(origin);
            if is_known {
                self.destination = Some(origin.clone());
            }
            return is_known;
        }
        let mut pages = request.page.iter().chain(&self.destination);
        pages.any(|page| self.knows(page) && page_reaches(page, &self.terms.resources, origin))
    }
}

/// Which of them the profile still has at a start is for the model to say.
fn sites_added_by(change: &Value) -> Vec<Origin> {
    let cookie_sites = change["cookies"]["sites"].as_array().into_iter().flatten();
    let others = [&change["password"]["page"], &change["credential"]["credential"]["site"]];
    cookie_sites.chain(others).filter_map(|url| Origin::of_url(url.as_str()?)).collect()
}

/// The origin to which the broker sends this call's first request, if it sends one.
pub(super) fn target_of(call: &Call, world: &RunWorld) -> Option<Origin> {
    match Work::of(&call.name)? {
        Work::Search => world.search_origin(),
        Work::Request => Origin::of_url(call.arguments["url"].as_str()?),
        Work::Local | Work::Intent | Work::Visit | Work::Read | Work::Input => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::{Corpus, RunStepKind, StepKind};

    #[test]
    fn page_reaches_only_its_own_origin_and_the_resources() {
        let yaml = "{ name: n, runs: {}, steps: [{ start: { run: job, agent: { sites: \
                    [https://a.example, https://b.example], resources: '*.cdn.example' } } }, agent: read] }";
        let corpus = Corpus::from_text("sample.yaml", yaml).unwrap();
        let script = &corpus.cases().next().unwrap().case.script;
        let StepKind::Run(RunStepKind::Start(start), _) = &script.steps[0].kind else { panic!() };
        let origin = |name: &str| Origin::of_url(&format!("https://{name}.example")).unwrap();
        for (kind, page, wanted, is_admitted) in [
            (RequestKind::Navigation, "a", "b", true),
            (RequestKind::Navigation, "a", "x.cdn", false),
            (RequestKind::Navigation, "a", "other", false),
            (RequestKind::Navigation, "a", "approved", true),
            (RequestKind::Resource, "a", "a", true),
            (RequestKind::Resource, "a", "b", false),
            (RequestKind::Unseen, "a", "x.cdn", true),
            (RequestKind::Unseen, "a", "approved", false),
            (RequestKind::Unseen, "other", "other", false),
        ] {
            let mut scope = AgentScope::of(start, script).unwrap();
            scope.approve(origin("approved"));
            let request = PageRequest { kind, page: Some(origin(page)) };
            assert_eq!(scope.admit(&request, &origin(wanted)), is_admitted, "{request:?} {wanted}");
        }
    }
}
