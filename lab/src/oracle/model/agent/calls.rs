//! An agent's calls as the world saw them: when each began and ended, and what it sent to sites.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use serde_json::Value;

use crate::oracle::arrival::origin_at_site;
use crate::scenario::Work;
use crate::scenario::{Field, Origin, Role};
use crate::trace::{Actor, Body, Encounter, Event, EventKind, Response, RunEvent, ToolUse};

/// Its moments are indices of events.
pub(super) struct SeenCall<'a> {
    pub(super) tool: &'a str,
    pub(super) arguments: &'a Value,
    pub(super) role: Role,
    pub(super) called: usize,
    /// When it was its turn.
    pub(super) began: usize,
    /// When the broker began to reply, or the agent knew that it never would.
    pub(super) ended: usize,
    pub(super) outcome: &'a str,
    pub(super) status: u16,
    pub(super) reply: &'a Value,
    /// Those that the model has not accounted for yet.
    pub(super) requests: VecDeque<SeenRequest<'a>>,
    /// Whether another call of its run was in progress at some moment of it.
    pub(super) is_crowded: bool,
}

/// A request of the broker's, as a site got it.
pub(super) struct SeenRequest<'a> {
    pub(super) arrived: usize,
    pub(super) origin: Origin,
    pub(super) method: &'a str,
    pub(super) target: &'a str,
    pub(super) fields: &'a [Field],
    pub(super) body: Option<&'a Body>,
    /// With the moment at which the site had sent all of it.
    pub(super) response: Option<(usize, &'a Response)>,
}

/// Those of one run among these events, in the order in which they were made.
pub(super) fn seen_calls<'a>(
    events: &'a [Event],
    range: Range<usize>,
    run: &str,
) -> Vec<SeenCall<'a>> {
    let mut calls: Vec<SeenCall<'a>> = Vec::new();
    let mut open_by_lane = BTreeMap::new();
    for index in range {
        let event = &events[index];
        if let EventKind::Run(_, RunEvent::Called(tool_use)) = &event.kind
            && tool_use.run == run
        {
            open_by_lane.insert(event.lane, calls.len());
            calls.push(SeenCall::new(tool_use, index, events.len() - 1));
        } else if let Some(&number) = open_by_lane.get(&event.lane) {
            calls[number].observe(events, index);
            if matches!(event.kind, EventKind::Run(_, RunEvent::Answered { .. })) {
                open_by_lane.remove(&event.lane);
            }
        }
    }
    let spans = Vec::from_iter(calls.iter().map(|call| (call.called, call.ended)));
    for call in &mut calls {
        let overlaps =
            |&&(called, ended): &&(usize, usize)| called < call.ended && call.called < ended;
        call.is_crowded = spans.iter().filter(overlaps).count() > 1;
    }
    give_turns(&mut calls);
    calls
}

/// A browser's tool begins once the one before it has ended.
fn give_turns(calls: &mut [SeenCall<'_>]) {
    let mut queue = Vec::from_iter(calls.iter_mut().filter(|call| call.takes_turn()));
    queue.sort_by_key(|call| if call.outcome == "unanswered" { usize::MAX } else { call.ended });
    let mut is_free_from = 0;
    for call in queue {
        call.began = call.called.max(is_free_from).min(call.ended);
        is_free_from = call.ended;
    }
}

impl<'a> SeenCall<'a> {
    fn new(ToolUse { call, role, .. }: &'a ToolUse, called: usize, ended: usize) -> Self {
        Self {
            tool: &call.name,
            arguments: &call.arguments,
            role: *role,
            called,
            began: called,
            ended,
            outcome: "unanswered",
            status: 0,
            reply: &Value::Null,
            requests: VecDeque::new(),
            is_crowded: false,
        }
    }

    /// An argument that is text.
    pub(super) fn text(&self, key: &str) -> Option<&'a str> {
        self.arguments[key].as_str()
    }

    pub(super) fn drives_browser(&self) -> bool {
        self.role == Role::Actor && Work::of(self.tool).is_some_and(Work::drives_browser)
    }

    fn takes_turn(&self) -> bool {
        self.drives_browser() && !["bad_call", "not_signed_in"].contains(&self.outcome)
    }

    fn observe(&mut self, events: &'a [Event], index: usize) {
        match &events[index].kind {
            EventKind::Encounter(Encounter::OwnRequest) => {
                self.observe_site(&events[index + 1], index + 1)
            }
            EventKind::Encounter(Encounter::Replied { socket: number, status, json }) => {
                let is_reply = |event: &Event| matches!(event.kind, EventKind::Sent { socket, by: Actor::Gateway, .. } if socket.number == *number);
                let offset = events[self.called..index].iter().position(is_reply);
                self.ended = offset.map_or(index, |offset| self.called + offset);
                self.status = *status;
                self.reply = json;
            }
            EventKind::Run(_, RunEvent::Answered { outcome, .. }) => {
                self.outcome = outcome;
                self.ended = self.ended.min(index);
            }
            _ => {}
        }
    }

    fn observe_site(&mut self, event: &'a Event, index: usize) {
        match (&event.kind, self.requests.back_mut()) {
            (EventKind::SiteRequest { at, tls, method, target, fields }, _) => {
                self.requests.push_back(SeenRequest {
                    arrived: index,
                    origin: origin_at_site(*at, *tls, fields),
                    method,
                    target,
                    fields,
                    body: None,
                    response: None,
                });
            }
            (EventKind::SiteBody { body, .. }, Some(request)) => request.body = Some(body),
            (EventKind::SiteResponse { response: Some(response), .. }, Some(request))
                if request.body.is_some() =>
            {
                request.response = Some((index, response));
            }
            _ => {}
        }
    }
}
