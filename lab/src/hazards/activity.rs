//! What was tried and what arrived, gathered from a trace in one pass.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::time::Duration;

use crate::addresses::arrival;
use crate::scenario::{
    HostState, Hostname, Network, Origin, Page, PageId, Peer, Script, SiteKey, StepKind, TypedUrl,
};
use crate::trace::gateway_reason;
use crate::trace::{
    Actor, Encounter, Event, EventKind, Response, RunEvent, ToolUse, Trace, Transport, field,
    has_login,
};
use crate::world::page;

#[derive(Default)]
pub(super) struct Activity<'a> {
    pub(super) attempts: Vec<Attempt>,
    /// Positions in `attempts`, by the host that each is for.
    attempts_by_host: BTreeMap<Hostname, Vec<usize>>,
    /// The requests that sites got: each one's step, host and path.
    arrivals: BTreeSet<(usize, Hostname, String)>,
    pub(super) visited_sites: BTreeSet<&'a SiteKey>,
    pub(super) visits: BTreeMap<PageId, Vec<Visit<'a>>>,
    pub(super) queries: Vec<Query<'a>>,
    /// Each address that was in an answer, with the step.
    pub(super) answered: BTreeSet<(IpAddr, usize)>,
    pub(super) dialled: BTreeSet<IpAddr>,
    /// Those of them that were down or silent then.
    pub(super) dialled_in_outage: BTreeSet<IpAddr>,
    network: Network,
    pub(super) has_asked_upstream: bool,
    /// The agent's calls, with their steps.
    pub(super) calls: Vec<(usize, &'a ToolUse)>,
    pub(super) scripts_run: Vec<&'a crate::scenario::Call>,
    /// When the gateway was last told to stop.
    pub(super) end: Duration,
}

/// A request that a client, an agent or its browser set out to make.
pub(super) struct Attempt {
    pub(super) step: usize,
    pub(super) origin: Option<Origin>,
    /// Its URL, or for a tunnel or raw bytes, its origin.
    pub(super) url: String,
    pub(super) by: Sender,
    pub(super) ended: Duration,
    /// Whether the client got a response that was not the gateway's own.
    was_answered: bool,
    /// The reason in the gateway's own response.
    pub(super) refusal: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sender {
    /// Whatever speaks to the proxy.
    Client,
    /// One of the agent's tools.
    Tool,
    Chromium,
}

/// A request for a listed page, as its site got it.
pub(super) struct Visit<'a> {
    pub(super) step: usize,
    pub(super) at: Duration,
    pub(super) url: String,
    /// Whether the site answered 401 in place of the page.
    pub(super) lacked_login: bool,
    /// `None` if it never ended.
    pub(super) response: Option<&'a Response>,
}

pub(super) struct Query<'a> {
    pub(super) name: &'a str,
    pub(super) at: Duration,
    pub(super) is_for_ipv4: bool,
    pub(super) is_by_udp: bool,
    pub(super) is_at_exit_node: bool,
}

/// What is under way in one lane.
#[derive(Default)]
struct Lane {
    attempts: std::ops::Range<usize>,
    visit: Option<(PageId, usize)>,
}

impl<'a> Activity<'a> {
    pub(super) fn of(script: &'a Script, trace: &'a Trace) -> Self {
        let mut activity = Self { network: Network::of(&script.outages), ..Self::default() };
        activity.network.apply(&script.network);
        let mut lanes = BTreeMap::<u32, Lane>::new();
        for event in trace.after_set_up() {
            activity.observe(event, script, lanes.entry(event.lane).or_default());
        }
        activity
    }

    pub(super) fn attempts_at(&self, host: &Hostname) -> impl Iterator<Item = &Attempt> {
        let positions = self.attempts_by_host.get(host).into_iter().flatten();
        positions.map(|&position| &self.attempts[position])
    }

    pub(super) fn visits_to(&self, page: &PageId) -> &[Visit<'a>] {
        self.visits.get(page).map_or(&[], Vec::as_slice)
    }

    /// Whether it got as far as a site.
    pub(super) fn has_arrived(&self, attempt: &Attempt) -> bool {
        let (Some(origin), Some(url)) = (&attempt.origin, TypedUrl::parse(&attempt.url)) else {
            return attempt.was_answered;
        };
        attempt.was_answered
            || self.arrivals.contains(&(attempt.step, origin.host.clone(), url.path().to_owned()))
    }

    fn observe(&mut self, event: &'a Event, script: &'a Script, lane: &mut Lane) {
        match &event.kind {
            EventKind::Asked(asked) => {
                let first = self.attempts.len();
                if asked.label.contains("://") {
                    self.attempt(event, &asked.label, Sender::Client);
                } else {
                    for origin in &asked.origins {
                        self.attempt(event, &origin.to_string(), Sender::Client);
                    }
                }
                lane.attempts = first..self.attempts.len();
            }
            EventKind::Got(got) => {
                let is_operators =
                    !matches!(script.steps[event.step].kind, StepKind::Client { .. });
                let refusal = got.responses.first().and_then(gateway_reason);
                for attempt in &mut self.attempts[std::mem::take(&mut lane.attempts)] {
                    attempt.ended = event.at;
                    attempt.was_answered =
                        !is_operators && !got.responses.is_empty() && refusal.is_none();
                    attempt.refusal.clone_from(&refusal);
                }
            }
            EventKind::Run(_, RunEvent::Called(tool_use)) => {
                self.calls.push((event.step, tool_use));
                let arguments = &tool_use.call.arguments;
                if let Some(url) = arguments["url"].as_str().or(arguments["site"].as_str()) {
                    self.attempt(event, url, Sender::Tool);
                }
            }
            EventKind::Encounter(Encounter::BrowserLoads(url)) => {
                self.attempt(event, url, Sender::Chromium)
            }
            EventKind::Encounter(Encounter::ScriptRuns(call)) => self.scripts_run.push(call),
            EventKind::Query { name, kind, transport } => self.queries.push(Query {
                name,
                at: event.at,
                is_for_ipv4: *kind == hickory_server::proto::rr::RecordType::A,
                is_by_udp: *transport == Transport::Udp,
                is_at_exit_node: *transport == Transport::Tailnet,
            }),
            EventKind::Answer { addresses, .. } => {
                self.answered.extend(addresses.iter().map(|&ip| (ip, event.step)))
            }
            EventKind::Dial(socket) if socket.opener != Actor::Client => {
                let ip = arrival(socket.to).ip();
                self.dialled.insert(ip);
                if self.network.link(Peer::Host(ip)).state != HostState::Up {
                    self.dialled_in_outage.insert(ip);
                }
            }
            EventKind::Step(index, _) => {
                if let StepKind::Network(changes, _) = &script.steps[*index].kind {
                    self.network.apply(changes);
                }
            }
            EventKind::UpstreamAsked { .. } => self.has_asked_upstream = true,
            EventKind::SiteRequest { .. } => lane.visit = self.visit(event, script),
            EventKind::SiteResponse { response: Some(response), .. } => {
                if let Some((page, position)) = lane.visit.take() {
                    self.respond(event, script, &page, position, response);
                }
            }
            EventKind::Signalled(_) => self.end = event.at,
            _ => {}
        }
    }

    fn attempt(&mut self, event: &Event, url: &str, by: Sender) {
        let url = url.strip_prefix("ws").map_or(url.to_owned(), |rest| format!("http{rest}"));
        let origin = Origin::of_url(&url);
        if let Some(origin) = &origin {
            self.attempts_by_host.entry(origin.host.clone()).or_default().push(self.attempts.len());
        }
        self.attempts.push(Attempt {
            step: event.step,
            origin,
            url,
            by,
            ended: event.at,
            was_answered: false,
            refusal: None,
        });
    }

    /// Returns where the visit is kept, if the request is for a listed page.
    fn visit(&mut self, event: &Event, script: &'a Script) -> Option<(PageId, usize)> {
        let EventKind::SiteRequest { at, tls, target, fields, .. } = &event.kind else {
            return None;
        };
        let host_field = field(fields, "host");
        let named = host_field.as_deref().and_then(Hostname::of_authority);
        let host = named.map_or(Hostname::Address(at.ip()), |(host, _)| host);
        self.arrivals.insert((event.step, host.clone(), target.clone()));

        let (site, pages) = script.sites.entry_of_request(host_field.as_deref(), *tls, *at)?;
        self.visited_sites.insert(site);
        let (path, page) = pages.entry(target)?;
        let needs_login = matches!(page, Page::Http { conduct, .. } if conduct.needs_login);
        let id = PageId { site: site.clone(), path: path.clone() };
        let visits = self.visits.entry(id.clone()).or_default();
        visits.push(Visit {
            step: event.step,
            at: event.at,
            url: format!("{}{target}", Origin { tls: *tls, host, port: at.port() }),
            lacked_login: needs_login && !has_login(fields),
            response: None,
        });
        Some((id, visits.len() - 1))
    }

    fn respond(
        &mut self,
        event: &Event,
        script: &Script,
        page: &PageId,
        position: usize,
        response: &'a Response,
    ) {
        let Some(visits) = self.visits.get_mut(page) else { return };
        visits[position].response = Some(response);
        // The gateway follows a redirect for an agent's tool itself, where the world cannot see it try.
        let is_for_client = matches!(script.steps[event.step].kind, StepKind::Client { .. });
        if !is_for_client
            && (300..400).contains(&response.status)
            && let Some(onward) = visits[position].onward()
        {
            self.attempt(event, &onward, Sender::Tool);
        }
    }
}

impl Visit<'_> {
    /// Where its response redirects or refreshes to.
    pub(super) fn onward(&self) -> Option<String> {
        let links = page::links(&TypedUrl::parse(&self.url)?, self.response?);
        Some(links.onward?.to_string())
    }
}
