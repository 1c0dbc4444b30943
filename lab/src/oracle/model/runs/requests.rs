//! What the operator asked about routes, sign-ins and runs, and what came back.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use super::conditions::Conditions;
use super::timeline::{NEVER, Window};
use crate::scenario::{Operation, Script, StepKind};
use crate::trace::{Asked, Event, EventKind, RunEvent, Transport};

pub(super) const DEFAULT_OWNER: &str = "anonymous";
const MAX_NAME_LENGTH: usize = 64;
const PATHS: [&str; 3] = ["/runs", "/routes", "/profiles"];

pub(super) struct Request<'a> {
    pub(super) label: &'a str,
    pub(super) step: usize,
    pub(super) gateway: usize,
    /// Which of that gateway's processes it went to.
    pub(super) life: usize,
    pub(super) is_at_monitor: bool,
    pub(super) method: &'a str,
    pub(super) path: Vec<&'a str>,
    /// `None` if it is not valid.
    pub(super) query: Option<Query>,
    /// Null if it is not JSON.
    pub(super) body: Value,
    /// From the question to the answer.
    pub(super) window: Window,
    /// By when the gateway has read it.
    pub(super) read_by: Duration,
    pub(super) answer: Option<Answer>,
}

pub(super) struct Query {
    pub(super) owner: String,
    pub(super) limit: Option<u32>,
    pub(super) waits: bool,
}

pub(super) struct Answer {
    pub(super) status: u16,
    pub(super) body: Value,
}

pub(super) fn requests<'a>(
    events: &'a [Event],
    script: &Script,
    conditions: &Conditions<'_>,
) -> Vec<Request<'a>> {
    let mut all: Vec<Request<'_>> = Vec::new();
    let mut open_by_lane = BTreeMap::new();
    let mut launches = vec![0; conditions.machines.len()];
    let mut has_pages = false;
    for (index, event) in events.iter().enumerate() {
        match &event.kind {
            EventKind::Launched => launches[event.gateway] += 1,
            EventKind::Run(_, RunEvent::Browsing(_)) => has_pages = true,
            EventKind::Asked(asked) if asked.purpose.is_operators() => {
                if let Some(request) =
                    Request::new(asked, event, launches[event.gateway] - 1, script, conditions)
                {
                    open_by_lane.insert(event.lane, all.len());
                    all.push(request);
                }
            }
            EventKind::Got(got) => {
                let Some(&open) = open_by_lane.get(&event.lane) else { continue };
                let request = &mut all[open];
                // An agent's page makes requests of its own in the operator's lane.
                if has_pages && !request.is_at_monitor && !ends_local_socket(&events[index - 1]) {
                    continue;
                }
                open_by_lane.remove(&event.lane);
                request.window.until = event.at;
                request.read_by = request.read_by.min(event.at);
                let response = got.responses.first().filter(|response| response.is_whole);
                request.answer = response.map(|response| Answer {
                    status: response.status,
                    body: serde_json::from_str(&response.body.text()).unwrap_or_default(),
                });
            }
            _ => {}
        }
    }
    all
}

fn ends_local_socket(event: &Event) -> bool {
    matches!(&event.kind, EventKind::Closed { socket, .. } | EventKind::Rejected(socket) if socket.transport == Transport::Unix)
}

impl<'a> Request<'a> {
    fn new(
        asked: &'a Asked,
        event: &Event,
        life: usize,
        script: &Script,
        conditions: &Conditions<'_>,
    ) -> Option<Self> {
        let (method, target) = asked.label.split_once(' ')?;
        if !PATHS.iter().any(|path| target.starts_with(path)) {
            return None;
        }
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let machine = &conditions.machines[event.gateway];
        let is_at_monitor = matches!(
            &script.steps[event.step].kind,
            StepKind::Operation(Operation::Ask { request, at_monitor: true, .. })
                if *request == asked.label
        );
        Some(Self {
            label: &asked.label,
            step: event.step,
            gateway: event.gateway,
            life,
            is_at_monitor,
            method,
            path: path.split('/').skip(1).collect(),
            query: Query::parse(query),
            body: serde_json::from_str(&asked.body).unwrap_or_default(),
            window: Window::new(event.at, NEVER),
            read_by: machine.notices(event.at),
            answer: None,
        })
    }

    /// Whether it is a well-formed request of the operator's with this method, path and owner.
    pub(super) fn is(&self, method: &str, path: &[&str], owner: &str) -> bool {
        let is_owners = self.query.as_ref().is_some_and(|query| query.owner == owner);
        !self.is_at_monitor && self.method == method && self.path == path && is_owners
    }

    pub(super) fn is_to_same_process(&self, other: &Self) -> bool {
        (self.gateway, self.life) == (other.gateway, other.life)
    }

    /// Whether the gateway surely read this one before the other was sent.
    pub(super) fn precedes(&self, other: &Self) -> bool {
        self.read_by <= other.window.from
    }

    pub(super) fn status(&self) -> Option<u16> {
        self.answer.as_ref().map(|answer| answer.status)
    }
}

impl Query {
    fn parse(text: &str) -> Option<Self> {
        let mut query = Self { owner: DEFAULT_OWNER.to_owned(), limit: None, waits: false };
        for (key, value) in url::form_urlencoded::parse(text.as_bytes()) {
            match &*key {
                "owner" if is_name(&value) => query.owner = value.into_owned(),
                "limit" => query.limit = Some(value.parse().ok()?),
                "after" if value.parse::<u32>().is_ok() => {}
                "wait" if value.is_empty() => query.waits = true,
                _ => return None,
            }
        }
        Some(query)
    }
}

/// Of a run, a route, an owner or a profile.
pub(super) fn is_name(text: &str) -> bool {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    is_plain && (1..=MAX_NAME_LENGTH).contains(&text.len())
}
