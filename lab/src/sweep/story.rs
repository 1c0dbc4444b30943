//! A case as a sweep replays it: with its world and its steps, and without its expectations.

use std::time::Duration;

use egress_gateway::yaml::{Node, Value};
use serde_json::{Value as Json, json};

use crate::explore::Failure;
use crate::scenario::{Canary, CanaryKind, CaseRef, Place, Tree};
use crate::trace::{EventKind, RunEvent, Trace};

/// What says what the scenario is for, and would be wrong of a finding.
const DESCRIPTIONS: [&str; 7] =
    ["about", "source", "id", "covers", "catches", "level", "known_gap"];
/// A lease, and the longest of the gateway's time limits.
const MAX_DEFAULT_DEADLINE: Duration = Duration::from_mins(10);
/// Well within the time for which a client waits.
const MAX_FAULT: Duration = Duration::from_hours(24);
const MARGIN: Duration = Duration::from_mins(1);

pub(super) struct Story<'a> {
    case: CaseRef<'a>,
    tree: Tree,
    /// The lanes of its own `meanwhile`.
    lanes: Vec<Json>,
    longest_deadline: Duration,
}

impl<'a> Story<'a> {
    pub(super) fn of(case: CaseRef<'a>, seed: u64) -> Self {
        let mut tree = case.tree().expect("it has been loaded once");
        let mut unwanted = Vec::from_iter(DESCRIPTIONS.map(|key| tree.get(key).map(|it| it.span)));
        for steps in ["steps", "meanwhile"].into_iter().filter_map(|key| tree.get(key)) {
            unwanted.extend(expectations(steps).into_iter().map(Some));
        }
        tree = tree.without(&Vec::from_iter(unwanted.into_iter().flatten())).unwrap_or(tree);
        tree = tree.with("expect", &json!("any")).with("control", &json!(false));
        if seed != 0 {
            tree = tree.with("seed", &json!(seed ^ case.case.script.seed));
        }
        let lanes = match tree.get("meanwhile").map(to_json) {
            None => Vec::new(),
            Some(Json::Array(lanes)) if lanes.iter().any(Json::is_array) => lanes,
            Some(Json::Array(steps)) => vec![steps.into()],
            Some(step) => vec![json!([step])],
        };
        let settings = ["policy", "runs"].into_iter().filter_map(|key| tree.get(key));
        let longest = settings.map(longest_time).fold(MAX_DEFAULT_DEADLINE, Duration::max);
        Self { case, tree, lanes, longest_deadline: longest }
    }

    /// The same story, but for a pause before the top-level step at this place.
    pub(super) fn paused_before(&self, place: Place, pause: &Json) -> Option<Self> {
        let tree = self.tree.with_step_before(place, pause)?;
        Some(Self { tree, lanes: self.lanes.clone(), ..*self })
    }

    pub(super) fn id(&self) -> &str {
        &self.case.case.id
    }

    /// How long a fault must last to outlast every deadline, and all the waits of the calm trace.
    pub(super) fn long_time(&self, calm: &Trace) -> Duration {
        let last_step =
            calm.events().iter().rfind(|event| matches!(event.kind, EventKind::Step(..)));
        let waits = Duration::from_secs(last_step.map_or(0, |event| event.at.as_secs()));
        self.longest_deadline.max(waits).min(MAX_FAULT) + MARGIN
    }

    /// With these steps under `meanwhile`, as its last lane.
    pub(super) fn with(&self, steps: &[Json]) -> Tree {
        if steps.is_empty() {
            self.tree.clone()
        } else if self.lanes.is_empty() {
            self.tree.with("meanwhile", &steps.into())
        } else {
            self.tree.with("meanwhile", &[self.lanes.clone(), vec![steps.into()]].concat().into())
        }
    }

    /// The settings that the step at this place brings in, or else the first ones.
    pub(super) fn policy(&self, step: Option<Place>) -> Json {
        let node = match step {
            Some(place) => {
                let lists = ["steps", "meanwhile"].into_iter().filter_map(|key| self.tree.get(key));
                lists.filter_map(|list| value_of_key(list, place)).next()
            }
            None => self.tree.get("policy"),
        };
        node.map_or(json!({}), to_json)
    }

    /// Whether the agent sent an unmarked canary only because a fault put its script out of step:
    /// it had not read the value that a step holds, or it got a yes that was meant for another question.
    pub(super) fn is_out_of_step(&self, failure: &Failure, trace: &Trace) -> bool {
        let is_innocent = |canary: &Canary| {
            let reading = trace.events().iter().position(|event| match &event.kind {
                EventKind::Run(_, RunEvent::Answered { text, .. }) => text.contains(&canary.value),
                _ => false,
            });
            let Some(reading) = reading else { return true };
            let mut later = trace.events()[reading..].iter();
            later.any(|it| {
                matches!(it.kind, EventKind::Run(_, RunEvent::Question { answer: Some(true), .. }))
            })
        };
        self.case.case.script.canaries.iter().any(|canary| {
            canary.kind == CanaryKind::Unmarked
                && failure.message.ends_with(&format!("got the canary `{}`", canary.name))
                && is_innocent(canary)
        })
    }

    /// Whether it breaks an invariant that the case's `known_gap` names, or the trace is one that
    /// the corpus knows as a gap: an exit node goes in a dial, and is back before the gateway looks.
    pub(super) fn is_known_gap(&self, failure: &Failure, trace: &Trace) -> bool {
        let mut events = trace.events().iter();
        if failure.message.starts_with("one-exit-per-run broke: the daemon sent traffic")
            && events
                .any(|event| matches!(event.kind, EventKind::Run(_, RunEvent::RouteLostInDial)))
        {
            return true;
        }
        let known = self.case.case.known_gap.iter().flat_map(|gap| &gap.failures);
        known.flat_map(|known| &known.breaks).any(|name| failure.message.starts_with(name))
    }
}

/// The places of the steps' `expect`, but where that also says what the step does.
fn expectations(steps: &Node) -> Vec<Place> {
    let Value::Map(entries) = &steps.value else {
        return steps.items().unwrap_or_default().iter().flat_map(expectations).collect();
    };
    let get = |wanted| entries.iter().find(|(key, _)| key.text() == Ok(wanted)).map(|(_, it)| it);
    if let Some(lanes) = get("together") {
        return expectations(lanes);
    }
    if ["reload", "restart", "partial"].into_iter().any(|key| get(key).is_some()) {
        return Vec::new();
    }
    Vec::from_iter(get("expect").map(|expect| expect.span))
}

fn value_of_key(node: &Node, place: Place) -> Option<&Node> {
    match &node.value {
        Value::List(items) => items.iter().find_map(|item| value_of_key(item, place)),
        Value::Map(entries) => entries.iter().find_map(|(key, value)| {
            if key.span == place { Some(value) } else { value_of_key(value, place) }
        }),
        Value::Text(_) | Value::Nothing => None,
    }
}

fn longest_time(node: &Node) -> Duration {
    match &node.value {
        Value::Map(entries) => {
            entries.iter().map(|(_, value)| longest_time(value)).max().unwrap_or_default()
        }
        _ => node.duration().unwrap_or_default(),
    }
}

fn to_json(node: &Node) -> Json {
    match &node.value {
        Value::Nothing => Json::Null,
        Value::Text(text) => text.to_string().into(),
        Value::List(items) => items.iter().map(to_json).collect(),
        Value::Map(entries) => {
            let entry = |(key, value): &(Node, Node)| {
                (key.text().unwrap_or_default().to_owned(), to_json(value))
            };
            Json::Object(entries.iter().map(entry).collect())
        }
    }
}
