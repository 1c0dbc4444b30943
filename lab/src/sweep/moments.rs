//! The distinct moments of a trace, each with the steps that wait for it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::{Value as Json, json};

use super::step;
use crate::scenario::{Operation, Place, RunStepKind, Script, Settings, Step, StepKind};
use crate::trace::{Actor, Event, EventKind, Program, RunEvent, Trace, Transport};

/// How many events of one kind count in one step. Later ones, such as renewals, add nothing new.
const MAX_REPEATS: u32 = 2;
/// Up to this occurrence, a moment is found by its name alone, which survives shrinking.
const MAX_TIMES: u32 = 4;
/// Well within the hour that an `await` waits.
const MAX_AWAIT: Duration = Duration::from_mins(30);
const INSTANT: Duration = Duration::from_micros(1);

/// A point of a trace at which a fault can hit.
pub(super) struct Moment {
    /// They end at it. There are none for the very first.
    pub(super) steps: Vec<Json>,
    /// Whether a step is about to begin.
    pub(super) is_step: bool,
    /// The place of the step that it begins, or is in.
    pub(super) place: Place,
    /// The index of the gateway that its event is about.
    pub(super) gateway: usize,
    /// Whether a line is logged before the next moment.
    pub(super) precedes_logging: bool,
    /// Whether a socket beyond the gateways is used before the next moment.
    pub(super) precedes_traffic: bool,
    /// The gateways that write a route or a lease before the next moment.
    pub(super) precedes_write_by: BTreeSet<usize>,
    pub(super) world: World,
}

/// What there is to hit.
#[derive(Clone, Default)]
pub(super) struct World {
    pub(super) daemons: BTreeSet<u32>,
    /// The runs that have been asked for, and whose end nobody has seen.
    pub(super) runs: BTreeSet<String>,
    pub(super) grants: BTreeSet<String>,
    /// The place of the step whose settings apply, unless it is the first ones.
    pub(super) settings: Option<Place>,
}

/// Those from the event with the index `first` on, for this long. Their steps count from that event.
pub(super) fn after(first: usize, script: &Script, trace: &Trace, length: Duration) -> Vec<Moment> {
    let (before, events) = trace.events().split_at(first);
    let Some(origin) = events.first().map(|event| event.at) else { return Vec::new() };
    // What follows is the lab's own stop of the gateways.
    let end = events.iter().rposition(|it| matches!(it.kind, EventKind::Signalled(_)));
    let end = end.map_or(Duration::MAX, |last| events[last].at - origin).min(length);

    let mut world = World::default();
    before.iter().for_each(|event| world.observe(event, script));
    let mut moments = Vec::<Moment>::new();
    let mut repeats = BTreeMap::<_, u32>::new();
    let mut names = Names::default();
    let mut taken = BTreeSet::new();
    for event in events.iter().take_while(|event| event.at - origin < end) {
        let elapsed = event.at - origin;
        let awaiting = name(event).map(|name| names.steps_to(name, elapsed));
        let is_step = matches!(event.kind, EventKind::Step(..));
        if !is_step {
            world.observe(event, script);
        }
        if let Some(kind) = kind(event, script) {
            // The steps of a crowd are written at one place, and count as one.
            let place = script.steps[event.step].span;
            let count = repeats.entry((place, gateway(event), kind)).or_default();
            *count += 1;
            let steps = match awaiting {
                Some(steps) => steps,
                None if is_step && elapsed.is_zero() => Vec::new(),
                // `meanwhile` goes first among the timers of an instant, but after its packets.
                None if is_step => vec![wait(elapsed)],
                None => vec![wait(elapsed + INSTANT)],
            };
            if *count <= MAX_REPEATS && taken.insert(Json::from(steps.clone()).to_string()) {
                moments.push(Moment {
                    steps,
                    is_step,
                    place,
                    gateway: gateway(event),
                    precedes_logging: false,
                    precedes_traffic: false,
                    precedes_write_by: BTreeSet::new(),
                    world: world.clone(),
                });
            }
        }
        if is_step {
            world.observe(event, script);
        }
        note_what_follows(&mut moments, event);
    }
    moments
}

pub(super) fn wait(length: Duration) -> Json {
    step("wait", humantime::format_duration(length).to_string())
}

/// Counts the moments that `await` has a name for.
#[derive(Default)]
struct Names(BTreeMap<&'static str, Occurrences>);

#[derive(Default)]
struct Occurrences {
    in_all: u32,
    latest: Duration,
    at_that_instant: u32,
}

impl Names {
    /// Notes one more, and returns the steps that wait for it.
    fn steps_to(&mut self, name: &'static str, elapsed: Duration) -> Vec<Json> {
        let seen = self.0.entry(name).or_default();
        seen.in_all += 1;
        if seen.latest != elapsed {
            seen.latest = elapsed;
            seen.at_that_instant = 0;
        }
        seen.at_that_instant += 1;
        let awaiting = |times: u32| match times {
            1 => step("await", name),
            _ => json!({ "await": name, "times": times }),
        };
        if seen.in_all <= MAX_TIMES && elapsed <= MAX_AWAIT {
            vec![awaiting(seen.in_all)]
        } else {
            vec![wait(elapsed.saturating_sub(INSTANT)), awaiting(seen.at_that_instant)]
        }
    }
}

impl World {
    fn observe(&mut self, event: &Event, script: &Script) {
        match &event.kind {
            EventKind::Run(_, RunEvent::Started(Program::Daemon(number))) => {
                self.daemons.insert(*number);
            }
            EventKind::Run(_, RunEvent::Exited(Program::Daemon(number))) => {
                self.daemons.remove(number);
            }
            EventKind::Granted(grant) => {
                self.grants.insert(grant.name.clone());
            }
            EventKind::Revoked(name) => {
                self.grants.remove(name);
            }
            EventKind::Step(index, _) => self.begin(&script.steps[*index]),
            EventKind::Got(got) => {
                let has_succeeded = got.responses.first().is_some_and(|it| it.status < 300);
                match &script.steps[event.step].kind {
                    StepKind::Run(RunStepKind::Start(start), _) if !has_succeeded => {
                        self.runs.remove(&start.run);
                    }
                    StepKind::Run(RunStepKind::Stop { run, .. }, _) if has_succeeded => {
                        self.runs.remove(run);
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }

    fn begin(&mut self, step: &Step) {
        match &step.kind {
            StepKind::Run(RunStepKind::Start(start), _) => {
                self.runs.insert(start.run.clone());
            }
            StepKind::Operation(
                Operation::Reload(Settings::Valid(_)) | Operation::Restart(Settings::Valid(_)),
            ) => self.settings = Some(step.span),
            _ => {}
        }
    }
}

/// `None` if the event is no moment of its own.
fn kind(event: &Event, script: &Script) -> Option<&'static str> {
    Some(match &event.kind {
        EventKind::Step(index, _) if !script.steps[*index].is_meanwhile => "step",
        EventKind::Dial(socket) if socket.is_egress() => "dial",
        EventKind::Connected(socket) if socket.is_egress() => "connection",
        EventKind::Query { .. } => "query",
        EventKind::SiteRequest { .. } => "request",
        EventKind::UpstreamAsked { .. } => "tunnel",
        EventKind::Logged(_) => "line",
        EventKind::Run(_, run_event) if run_event.moment().is_some() => return run_event.moment(),
        EventKind::Run(_, RunEvent::Stored(_)) => "write",
        EventKind::Run(_, RunEvent::StateRead) => "read",
        EventKind::Run(_, RunEvent::Started(_)) => "start",
        EventKind::Run(_, RunEvent::Exited(_)) => "exit",
        EventKind::Run(_, RunEvent::Called(_)) => "call",
        EventKind::Run(_, RunEvent::Browsing(_)) => "page request",
        EventKind::Run(_, RunEvent::Question { .. }) => "question",
        _ => return None,
    })
}

/// An event counts for the moments that come just before it and at its own instant.
fn note_what_follows(moments: &mut [Moment], event: &Event) {
    let is_logging = matches!(event.kind, EventKind::Logged(_));
    let is_traffic = match &event.kind {
        EventKind::Dial(socket) | EventKind::Sent { socket, .. } => {
            socket.opener != Actor::Client && socket.transport != Transport::Unix
        }
        _ => false,
    };
    for moment in moments.iter_mut().rev().take(2) {
        moment.precedes_logging |= is_logging;
        moment.precedes_traffic |= is_traffic;
        if let EventKind::Run(gateway, RunEvent::WriteSent) = event.kind {
            moment.precedes_write_by.insert(gateway);
        }
    }
}

fn name(event: &Event) -> Option<&'static str> {
    match &event.kind {
        EventKind::Run(_, run_event) => run_event.moment(),
        _ => None,
    }
}

fn gateway(event: &Event) -> usize {
    match &event.kind {
        EventKind::Run(gateway, _) => *gateway,
        EventKind::Dial(socket) | EventKind::Connected(socket) => socket.gateway,
        _ => event.gateway,
    }
}
