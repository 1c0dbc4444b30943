//! One agent's run: what it was given, what the model keeps of it, and the walk through its events.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::time::Duration;

use egress_gateway::host::Signal;
use serde_json::Value;

use super::action::{Sources, items};
use super::broker::{Intent, References, Task};
use super::calls::seen_calls;
use super::decision::{Halt, Window};
use super::history::{History, RACE};
use super::lines::Lines;
use super::matching::Sought;
use super::profile::{Mark, Profile, Store};
use super::questions::Question;
use super::tab::Tab;
use crate::oracle::excuse::Cause;
use crate::oracle::model::rules::Caller;
use crate::oracle::{Objection, Violation};
use crate::scenario::Work;
use crate::scenario::{Origin, Pattern, RunStepKind, Start, StepKind};
use crate::trace::{EventKind, Program, RunEvent};

/// What the operator gave a run, and the part of the trace that is its own.
pub(super) struct Terms<'a> {
    pub(super) start: &'a Start,
    pub(super) gateway: usize,
    pub(super) sites: Vec<Origin>,
    pub(super) resources: &'a [Pattern],
    /// With only its sites' logins, and with the run's own files and marks.
    pub(super) profile: Profile,
    pub(super) has_reader: bool,
    pub(super) has_browser: bool,
    pub(super) by_exit_node: bool,
    /// From its start to that of the next run with its name.
    pub(super) events: Range<usize>,
    /// When its command began.
    pub(super) started: usize,
}

pub(super) struct Run<'a> {
    pub(super) history: &'a History<'a>,
    pub(super) terms: Terms<'a>,
    /// Its passwords and credentials.
    pub(super) secrets: Vec<String>,
    /// Those and its marked values, each with the origins that may have it.
    pub(super) sensitive: Vec<(Sought, Vec<Origin>)>,
    /// The first sign of its end.
    over_at: Option<Duration>,
    pub(super) actor: Sources,
    pub(super) reader: Sources,
    /// Whether either may have more sources than the model knows of.
    pub(super) may_know_more: bool,
    /// Each origin that a person has approved, and since which event.
    pub(super) approved: Vec<(usize, Origin)>,
    pub(super) questions: Vec<Question<'a>>,
    pub(super) references: References,
    /// By id. A used one is `None`.
    pub(super) intents: BTreeMap<String, Option<Intent>>,
    pub(super) tab: Tab<'a>,
    pub(super) lines: Lines,
    /// The request that each digest stands for.
    pub(super) digests: BTreeMap<String, String>,
    /// The calls of which the model cannot say what they should do.
    pub(super) unjudged: Vec<RangeInclusive<usize>>,
    objections: Vec<(Window, Objection)>,
}

impl<'a> Terms<'a> {
    /// `None` unless the request at this index starts an agent's run whose profile is known.
    pub(super) fn of_start(history: &History<'a>, asked: usize, store: &Store) -> Option<Self> {
        let events = history.events;
        let EventKind::Asked(request) = &events[asked].kind else { return None };
        let StepKind::Run(RunStepKind::Start(start), _) =
            &history.script.steps[events[asked].step].kind
        else {
            return None;
        };
        let agent = start.agent.as_ref()?;
        let (answered, _) = history.response_to(asked);
        let command = Program::Command(start.run.clone());
        let start_at = |index: usize| match &events[index].kind {
            EventKind::Run(gateway, RunEvent::Started(program)) if *program == command => {
                Some(*gateway)
            }
            _ => None,
        };
        let started = (asked..answered).find(|&index| start_at(index).is_some())?;
        let next = (started + 1..events.len()).find(|&index| start_at(index).is_some());
        let mut profile = match &start.profile {
            Some(name) => store.settled(history, &start.route.owner, name, asked..started)?,
            None => Profile::default(),
        };
        let sites =
            if agent.sites.is_empty() { profile.sites.clone() } else { agent.sites.clone() };
        profile.keep_only(&sites);
        let given: Value = serde_json::from_str(&request.body).ok()?;
        let given = &given["agent"];
        profile.marks.extend(items(&given["marks"]).iter().filter_map(Mark::read));
        for (name, bytes) in given["files"].as_object().into_iter().flatten() {
            profile.attach(name, bytes)?;
        }
        let is_daemon =
            |index: usize| matches!(events[index].kind, EventKind::Run(_, RunEvent::Joined { .. }));
        Some(Self {
            start,
            gateway: start_at(started)?,
            sites,
            resources: &agent.resources,
            profile,
            has_reader: given["reader"] == true,
            has_browser: given["browser"] != false,
            by_exit_node: (asked..started).any(is_daemon),
            events: asked..next.unwrap_or(events.len()),
            started,
        })
    }

    pub(super) fn caller(&self) -> Caller<'a> {
        let owner = Some(self.start.route.owner.as_str());
        Caller { owner, granted: None, by_exit_node: self.by_exit_node }
    }

    fn over_at(&self, history: &History<'_>) -> Option<Duration> {
        let stop = format!("DELETE /runs/{}?", self.start.run);
        let mut events = history.events[self.started..].iter();
        let end = events.find(|event| match &event.kind {
            EventKind::Run(gateway, _) if *gateway != self.gateway => false,
            EventKind::Run(_, RunEvent::Exited(program) | RunEvent::Signalled { program, .. }) => {
                match program {
                    Program::Command(_) | Program::Chromium => true,
                    Program::Daemon(_) | Program::Guard(_) => self.by_exit_node,
                }
            }
            EventKind::Run(_, run_event) => {
                matches!(run_event, RunEvent::Killed | RunEvent::LogoutAsked(_))
            }
            // Its egress is cut long before a slow teardown comes to its command.
            EventKind::Asked(asked) if event.gateway == self.gateway => {
                asked.label == "POST /runs" || asked.label.starts_with(&stop)
            }
            EventKind::Signalled(Signal::Stop) => event.gateway == self.gateway,
            _ => false,
        });
        end.map(|event| event.at)
    }
}

impl<'a> Run<'a> {
    pub(super) fn new(history: &'a History<'a>, terms: Terms<'a>) -> Self {
        Self {
            history,
            secrets: terms.profile.secrets().map(|(secret, _)| secret.clone()).collect(),
            sensitive: terms.profile.sensitive_values(),
            over_at: terms.over_at(history),
            actor: Sources::default(),
            reader: Sources::default(),
            may_know_more: false,
            approved: Vec::new(),
            questions: Question::all_of(history, &terms),
            references: References::new(history.world.memory),
            intents: BTreeMap::new(),
            tab: Tab::new(history, &terms),
            lines: Lines::default(),
            digests: BTreeMap::new(),
            unjudged: Vec::new(),
            objections: Vec::new(),
            terms,
        }
    }

    /// What is wrong with the run, and the digests that it showed.
    pub(super) fn judge(mut self) -> (Vec<Violation>, Vec<String>) {
        let events = self.history.events;
        let after_start = self.terms.started..self.terms.events.end;
        let mut calls = seen_calls(events, after_start, &self.terms.start.run);
        let mut open: Vec<(usize, Result<Task, Halt>)> = Vec::new();
        let mut waiting = Vec::from_iter(0..calls.len());
        waiting.sort_by_key(|&number| std::cmp::Reverse(calls[number].began));
        for index in self.terms.events.clone() {
            loop {
                if let Some(place) = open.iter().position(|(it, _)| calls[*it].ended <= index) {
                    let (number, task) = open.remove(place);
                    self.end(&mut calls[number], task);
                } else if let Some(number) = waiting.pop_if(|it| calls[*it].began <= index) {
                    open.push((number, self.begin(&calls[number])));
                } else {
                    break;
                }
            }
            self.observe_tab(index, open.iter().map(|(number, _)| &calls[*number]));
        }
        self.close_tab();
        self.check_room_for_questions();
        self.check_needless_questions();
        self.check_lines();
        let mut violations = Vec::new();
        for (window, objection) in self.objections {
            if !(window.is_in_tab && self.tab.doubts.overlap(window.from..=window.until)) {
                violations.push(objection.in_step(events[window.from].step));
            }
        }
        (violations, self.digests.into_keys().collect())
    }

    pub(super) fn object(&mut self, window: &Window, objection: impl Into<Objection>) {
        self.objections.push((*window, objection.into()));
    }

    /// Objects, unless one of these faults took effect in the window or so long before it.
    pub(super) fn object_unless(
        &mut self,
        window: &Window,
        evidence: String,
        (causes, before): (&'static [Cause], Duration),
    ) {
        let during =
            self.history.at(window.from).saturating_sub(before)..=self.history.at(window.until);
        self.object(window, Objection::from(evidence).unless(self.terms.gateway, causes, during));
    }

    /// Whether the run had ended, or was about to.
    pub(super) fn is_over_at(&self, index: usize) -> bool {
        self.over_at.is_some_and(|at| at <= self.history.at(index) + RACE)
    }

    /// Whether the model cannot say what a tool, or a page, should have done at this moment.
    pub(super) fn is_unjudged(&self, tool: &str, index: usize) -> bool {
        let is_in_tab = tool == "page" || Work::of(tool).is_some_and(Work::drives_browser);
        self.unjudged.iter().any(|range| range.contains(&index))
            || (is_in_tab && self.tab.doubts.overlap(index..=index))
    }
}
