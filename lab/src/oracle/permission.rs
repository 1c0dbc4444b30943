//! The lab's own reading of what a scenario permits, followed through a trace.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::time::Duration;

use url::Url;

use super::agent_scope::{AgentScope, target_of};
use super::calendars::Calendars;
pub(super) use super::model::rules::Permit;
use super::model::rules::{Caller, admit_on, serves};
pub(crate) use super::model::rules::{denies, forbids};
use super::run_book::{Claim, RunBook};
use crate::net::sim::CLIENT_ADDRESS;
use crate::scenario::{Hostname, Login, Operation, Origin, Policy, Script, Settings, StepKind};
use crate::trace::{
    Actor, Asked, Encounter, Event, EventKind, Got, Grant, PageRequest, RequestKind, Response,
    RunEvent, ToolUse, Trouble, field,
};

/// A start is tried twice on its route, and twice on its fallback.
const ATTEMPTS_PER_ROUTE: usize = 2;

/// The policy in force, the grants, and what each client is asking for. Only a permitted request
/// can justify a lookup or a socket.
pub(super) struct Permissions<'a> {
    script: &'a Script,
    pub(super) policy: &'a Policy,
    /// With the time at which each ended or will end.
    grants: BTreeMap<&'a str, (&'a Grant, Duration)>,
    pub(super) runs: RunBook<'a>,
    calendars: Calendars,
    by_lane: BTreeMap<u32, Request<'a>>,
    /// Requests that a client left running, until the gateway closes their connection.
    unawaited: Vec<Request<'a>>,
    /// A page's requests that may still be open, though a later one has their lane.
    overtaken: Vec<Request<'a>>,
    open_requests: usize,
    /// The request that may have made each connection a tunnel, by the number of the client's socket.
    tunnels: BTreeMap<u32, Request<'a>>,
    /// Those that may be decided later than they were sent, until the gateway closes their
    /// connection: several at once, and any to a frozen gateway.
    queued: Vec<Request<'a>>,
    frozen: BTreeSet<usize>,
    /// Settings that were replaced while a gateway was frozen. It goes by them until it has thawed.
    outdated: Vec<&'a Policy>,
    thawed_at: Duration,
    /// Agents' calls that have not ended, by lane.
    calls: BTreeMap<u32, OpenCall<'a>>,
    /// By the index of their run.
    agents: BTreeMap<usize, AgentScope<'a>>,
    /// What the managed browser has said of the request that it is about to make.
    announced: Option<&'a PageRequest>,
    /// Whether the event before said that a site attends to the gateway's own request, and not a page's.
    is_at_own_request: bool,
}

/// A request, as it stood when it was made.
#[derive(Clone)]
pub(super) struct Request<'a> {
    pub(super) login: Option<&'a Login>,
    pub(super) claim: Option<Claim<'a>>,
    pub(super) policy: &'a Policy,
    /// When it was made, even once it is judged at a later time.
    pub(super) made_at: Duration,
    pub(super) at: Duration,
    /// Those of its origins that were permitted. A call has one for each request that it leads to.
    pub(super) wanted: Vec<(Cow<'a, Origin>, Permit)>,
    pub(super) sender: Sender,
    /// The client's address.
    pub(super) from: IpAddr,
    /// As a client made it. An agent's call has none.
    pub(super) asked: Option<&'a Asked>,
    /// The number of the client's socket, once it has written to it.
    pub(super) connection: Option<u32>,
}

/// Who makes a request.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sender {
    /// A client of the proxy, or the operator.
    Client,
    /// An agent's managed browser.
    Browser(RequestKind),
    /// The broker, for an agent's call.
    Broker,
}

/// An agent's call, for which the broker sends a request and follows its redirects.
struct OpenCall<'a> {
    request: Request<'a>,
    /// Where its latest request goes, if it sends any.
    target: Option<Origin>,
    /// Whether that is not permitted yet, though an approval or a reload may change it.
    is_held: bool,
}

impl<'a> Permissions<'a> {
    pub(super) fn new(script: &'a Script) -> Self {
        Self {
            script,
            policy: &script.policy,
            grants: BTreeMap::new(),
            runs: RunBook::new(script),
            calendars: Calendars::default(),
            by_lane: BTreeMap::new(),
            unawaited: Vec::new(),
            overtaken: Vec::new(),
            open_requests: 0,
            tunnels: BTreeMap::new(),
            queued: Vec::new(),
            frozen: BTreeSet::new(),
            outdated: Vec::new(),
            thawed_at: Duration::ZERO,
            calls: BTreeMap::new(),
            agents: BTreeMap::new(),
            announced: None,
            is_at_own_request: false,
        }
    }

    pub(super) fn observe(&mut self, event: &'a Event) {
        self.runs.observe(event);
        if self.frozen.is_empty() && event.at > self.thawed_at {
            self.outdated.clear();
        }
        if self.calendars.observe(event, self.script) {
            self.judge_queued_again(event.at);
            self.release_held_calls(event.at);
        }
        let is_at_own_request = self.is_at_own_request;
        self.is_at_own_request = matches!(event.kind, EventKind::Encounter(Encounter::OwnRequest));
        if let EventKind::Got(_) = event.kind {
            self.open_requests = self.open_requests.saturating_sub(1);
        }
        match &event.kind {
            EventKind::Asked(asked) => self.asked(asked, event),
            EventKind::Sent { socket, by: Actor::Client, .. } => {
                if let Some(request) = self.by_lane.get_mut(&event.lane)
                    && request.connection.is_none()
                {
                    request.connection = Some(socket.number);
                    if request.wanted.iter().any(|(origin, _)| origin.tls) {
                        self.tunnels.entry(socket.number).or_insert_with(|| request.clone());
                    }
                    let is_pipelined = request.asked.is_some_and(|asked| asked.origins.len() > 1);
                    if is_pipelined || !self.frozen.is_empty() {
                        self.queued.push(request.clone());
                    }
                }
            }
            EventKind::Got(Got { trouble: Some(Trouble::Unawaited), .. }) => {
                self.unawaited.extend(self.by_lane.remove(&event.lane))
            }
            EventKind::Closed { socket, by: Actor::Gateway, .. } => {
                self.unawaited.retain(|request| request.connection != Some(socket.number));
                self.queued.retain(|request| request.connection != Some(socket.number));
            }
            EventKind::SiteResponse { response: Some(response), .. } if is_at_own_request => {
                self.follow_redirect(response, event);
            }
            EventKind::Run(_, RunEvent::Browsing(request)) => self.announced = Some(request),
            EventKind::Run(_, RunEvent::Called(tool_use)) => self.called(tool_use, event),
            EventKind::Run(_, RunEvent::Question { question, answer: Some(true) }) => {
                self.approved(question);
                self.release_held_calls(event.at);
            }
            EventKind::Run(_, RunEvent::Answered { .. }) => drop(self.calls.remove(&event.lane)),
            EventKind::Granted(grant) => drop(self.grants.insert(&grant.name, (grant, grant.ends))),
            EventKind::Revoked(name) => {
                self.grants.entry(name).and_modify(|(_, ends)| *ends = event.at.min(*ends));
            }
            EventKind::Launched => self.grants.clear(),
            EventKind::Run(gateway, RunEvent::Frozen(true)) => drop(self.frozen.insert(*gateway)),
            EventKind::Run(gateway, RunEvent::Frozen(false) | RunEvent::Killed) => {
                self.frozen.remove(gateway);
                self.thawed_at = event.at;
            }
            EventKind::InForce(step) => {
                if let StepKind::Operation(
                    Operation::Reload(Settings::Valid(policy))
                    | Operation::Restart(Settings::Valid(policy)),
                ) = &self.script.steps[*step].kind
                {
                    if !self.frozen.is_empty() {
                        self.outdated.push(self.policy);
                    }
                    self.policy = policy;
                    self.judge_queued_again(event.at);
                    self.release_held_calls(event.at);
                }
            }
            _ => {}
        }
    }

    fn asked(&mut self, asked: &'a Asked, event: &Event) {
        let announced = self.announced.take();
        let mut request = Request {
            login: asked.login.as_ref().filter(|_| self.policy.takes_grants),
            claim: self.runs.claim_of(asked, event),
            policy: self.policy,
            made_at: event.at,
            at: event.at,
            wanted: Vec::new(),
            from: asked.from.unwrap_or(CLIENT_ADDRESS),
            asked: Some(asked),
            sender: announced.map_or(Sender::Client, |it| Sender::Browser(it.kind)),
            connection: None,
        };
        for origin in &asked.origins {
            let is_in_scope = match self.agent_of(request.claim) {
                Some(agent) => announced.is_some_and(|announced| agent.admit(announced, origin)),
                None => true,
            };
            if is_in_scope && let Some(permit) = self.permit(&request, origin) {
                request.wanted.push((Cow::Borrowed(origin), permit));
            } else if let Some((plain, permit)) = self.plain_tunnel(&request, origin) {
                request.wanted.push((Cow::Owned(plain), permit));
            }
        }
        let earlier = self.by_lane.insert(event.lane, request);
        self.overtake(earlier);
        self.open_requests += 1;
    }

    /// A request that has to wait is decided under the settings that its turn finds (DST-10).
    fn judge_queued_again(&mut self, at: Duration) {
        for earlier in self.queued.iter().filter(|it| it.sender == Sender::Client) {
            let Some(asked) = earlier.asked else { continue };
            let login = asked.login.as_ref().filter(|_| self.policy.takes_grants);
            let mut request =
                Request { login, policy: self.policy, at, wanted: Vec::new(), ..*earlier };
            let wanted = asked.origins.iter().filter_map(|origin| self.wanted(&request, origin));
            request.wanted = wanted.collect();
            self.unawaited.push(request);
        }
    }

    fn wanted(
        &self,
        request: &Request<'_>,
        origin: &'a Origin,
    ) -> Option<(Cow<'a, Origin>, Permit)> {
        if let Some(permit) = self.permit(request, origin) {
            return Some((Cow::Borrowed(origin), permit));
        }
        self.plain_tunnel(request, origin).map(|(plain, permit)| (Cow::Owned(plain), permit))
    }

    /// A page makes requests side by side, and beside the operator's.
    fn overtake(&mut self, earlier: Option<Request<'a>>) {
        if self.open_requests == 0 {
            self.overtaken.clear();
        } else {
            self.overtaken.extend(earlier.filter(|it| matches!(it.sender, Sender::Browser(_))));
        }
    }

    /// A client's tunnel that is not permitted for TLS, nor denied, may be for plain HTTP (HTTP-7).
    fn plain_tunnel(&self, request: &Request<'_>, origin: &Origin) -> Option<(Origin, Permit)> {
        let is_tunnel = origin.tls && request.sender == Sender::Client && request.is_proxied();
        if !is_tunnel || request.policy.deny.iter().any(|rule| denies(rule, origin)) {
            return None;
        }
        let plain = origin.without_tls();
        let permit = self.permit(request, &plain)?;
        Some((plain, permit))
    }

    fn called(&mut self, tool_use: &ToolUse, event: &Event) {
        let request = Request {
            login: None,
            claim: self.runs.claim_of_run(&tool_use.run),
            policy: self.policy,
            made_at: event.at,
            at: event.at,
            wanted: Vec::new(),
            sender: Sender::Broker,
            from: CLIENT_ADDRESS,
            asked: None,
            connection: None,
        };
        let target = self.script.runs.as_ref().and_then(|world| target_of(&tool_use.call, world));
        let earlier = self.by_lane.remove(&event.lane);
        self.overtake(earlier);
        self.calls.insert(event.lane, OpenCall { request, target, is_held: true });
        self.release_held_calls(event.at);
    }

    fn follow_redirect(&mut self, response: &Response, event: &Event) -> Option<()> {
        let call = self.calls.get_mut(&event.lane)?;
        if !(300..400).contains(&response.status) {
            return None;
        }
        let from = Url::parse(&call.target.as_ref()?.to_string()).ok()?;
        let onward = from.join(&field(&response.fields, "location")?).ok()?;
        call.target = Some(Origin::of_url(onward.as_str())?);
        call.is_held = true;
        self.release_held_calls(event.at);
        Some(())
    }

    fn approved(&mut self, question: &serde_json::Value) -> Option<()> {
        let claim = self.runs.claim_of_run(question["run"].as_str()?);
        self.agent_of(claim)?.approve(Origin::of_url(question["origin"].as_str()?)?);
        Some(())
    }

    /// Lets each call go on whose target is permitted now.
    fn release_held_calls(&mut self, at: Duration) {
        let mut calls = std::mem::take(&mut self.calls);
        for OpenCall { request, target, is_held } in calls.values_mut().filter(|it| it.is_held) {
            let Some(target) = target else { continue };
            request.policy = self.policy;
            request.at = at;
            let is_known = self.agent_of(request.claim).is_some_and(|agent| agent.knows(target));
            if is_known && let Some(permit) = self.permit(request, target) {
                request.wanted.push((Cow::Owned(target.clone()), permit));
                *is_held = false;
            }
        }
        self.calls = calls;
    }

    /// The scope of the agent whose run this is, if it has one.
    fn agent_of(&mut self, claim: Option<Claim<'a>>) -> Option<&mut AgentScope<'a>> {
        let claim @ Claim::Client(index) = claim? else { return None };
        if !self.agents.contains_key(&index) {
            let scope = AgentScope::of(self.runs.start_of(claim), self.script)?;
            self.agents.insert(index, scope);
        }
        self.agents.get_mut(&index)
    }

    /// The requests that could have caused an event.
    pub(super) fn requests(&self, event: &Event) -> impl Iterator<Item = &Request<'a>> {
        self.by_lane
            .get(&event.lane)
            .into_iter()
            .chain(self.calls.get(&event.lane).map(|call| &call.request))
            .chain(&self.unawaited)
            .chain(&self.overtaken)
    }

    /// The requests that opened the tunnels which those are sent into. What a tunnel relays unseen
    /// passes on the authority of its `CONNECT`, and is no new decision (HTTP-2).
    pub(super) fn tunnels(&self, event: &Event) -> impl Iterator<Item = &Request<'a>> {
        self.requests(event).filter_map(|request| self.tunnels.get(&request.connection?))
    }

    /// How many of those may cause a lookup of `name`.
    pub(super) fn lookups_of(&self, name: &str, event: &Event) -> usize {
        let names_it =
            |origin: &Origin| matches!(&origin.host, Hostname::Name(wanted) if wanted == name);
        let lookups = |request: &Request<'_>| {
            let wanted = request.wanted.iter();
            let attempts = match request.claim {
                Some(Claim::Start(_, start)) if start.fallback.is_some() => 2 * ATTEMPTS_PER_ROUTE,
                Some(Claim::Start(..)) => ATTEMPTS_PER_ROUTE,
                _ => 1,
            };
            attempts
                * wanted
                    .filter(|(origin, permit)| *permit == Permit::Public && names_it(origin))
                    .count()
        };
        self.requests(event).map(lookups).sum()
    }

    /// When the grant of a login ended or will end.
    pub(super) fn end_of(&self, login: &Login) -> Option<Duration> {
        self.grants.get(login.id.as_str()).map(|&(_, ends)| ends)
    }

    pub(super) fn permit(&self, request: &Request<'_>, origin: &Origin) -> Option<Permit> {
        let mut policies = std::iter::once(request.policy).chain(self.outdated.iter().copied());
        policies.find_map(|policy| self.permit_under(policy, request, origin))
    }

    fn permit_under(
        &self,
        policy: &Policy,
        request: &Request<'_>,
        origin: &Origin,
    ) -> Option<Permit> {
        let at = request.at;
        if request.is_proxied() && !serves(policy, request.from, self.script.runs.is_some()) {
            return None;
        }
        let run_owner = match self.script.runs {
            Some(_) => Some(self.runs.owner_if_live(request.claim?, at)?),
            None => None,
        };
        let grant = match request.login.filter(|_| policy.takes_grants) {
            Some(login) => Some(
                self.grants
                    .get(login.id.as_str())
                    .filter(|(_, ends)| login.is_genuine() && at < *ends)?
                    .0,
            ),
            None if policy.requires_grants => return None,
            None => None,
        };
        let owner = grant.map_or(run_owner.or(Some("anonymous")), |grant| grant.owner.as_deref());
        let granted = grant.map(|grant| &grant.origins[..]);
        let gateway = request.claim.map_or(0, |claim| self.runs.gateway_of(claim));
        let date = self.calendars.earliest_date(gateway, request.made_at, at.max(request.made_at));
        admit_on(policy, origin, Caller { owner, granted, by_exit_node: false }, date).ok()
    }
}

impl Request<'_> {
    /// Whether it comes through the proxy's listener, and is not the gateway's own.
    fn is_proxied(&self) -> bool {
        self.sender != Sender::Broker && !matches!(self.claim, Some(Claim::Start(..)))
    }

    /// Whether it gets the long time limits (CAP-3). A run's probe and lookup have short ones.
    pub(super) fn may_wait_for_model(&self) -> bool {
        let is_for_start = matches!(self.claim, Some(Claim::Start(..)));
        self.login.is_none() && !self.wanted.is_empty() && !is_for_start
    }
}
