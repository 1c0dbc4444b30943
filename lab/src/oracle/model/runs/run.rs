//! Each run that was asked for, with the programs, the leases and the record that are its own.

use std::time::Duration;

use serde_json::Value;

use super::endings::Causes;
use super::processes::Process;
use super::requests::Request;
use super::store::{Lease, RUNS, Write, items, profile_key, route_key, text, via};
use super::terms::{is_valid_run, owner_of};
use super::timeline::{NEVER, Window};
use super::{History, leases};
use crate::scenario::DIRECT;

pub(super) struct Run<'a> {
    pub(super) request: &'a Request<'a>,
    pub(super) gateway: usize,
    /// Empty if the gateway chose it, and never said so.
    pub(super) id: &'a str,
    pub(super) owner: &'a str,
    /// What its caller was told, or null.
    pub(super) told: &'a Value,
    /// When its command started, or else its caller heard that it had started.
    pub(super) started: Option<Duration>,
    pub(super) command: Option<&'a Process<'a>>,
    pub(super) chromium: Option<&'a Process<'a>>,
    /// Those that it started with, and not those of attempts that failed.
    pub(super) daemon: Option<&'a Process<'a>>,
    pub(super) guard: Option<&'a Process<'a>>,
    pub(super) leases: Vec<&'a Lease<'a>>,
    /// For each of them, from when the run may give it up for lost, and by when it must.
    pub(super) lapses: Vec<Window>,
    /// Each version of its record that the store got.
    pub(super) records: Vec<&'a Write<'a>>,
    pub(super) causes: Causes,
}

pub(super) fn runs<'a>(history: &'a History<'a>) -> Vec<Run<'a>> {
    let mut runs = Vec::new();
    for request in history.requests.iter().filter(|request| asks_for_run(request)) {
        runs.push(Run::new(request, history));
    }
    for write in history.store.writes.iter().filter(|write| write.key.starts_with(RUNS)) {
        if let Some(run) = runs.iter_mut().rfind(|run| run.has_record(write)) {
            run.records.push(write);
        }
    }
    for run in &mut runs {
        run.lapses = leases::lapses(run, history);
        run.causes = Causes::of(run, history);
    }
    runs
}

/// Only the terms of an agent can make the gateway turn down what the model takes for valid.
pub(super) fn asks_for_run(request: &Request<'_>) -> bool {
    let is_start = request.method == "POST" && request.path == ["runs"] && !request.is_at_monitor;
    is_start
        && request.query.is_some()
        && is_valid_run(&request.body)
        && request.status() != Some(400)
}

impl<'a> Run<'a> {
    fn new(request: &'a Request<'a>, history: &'a History<'a>) -> Self {
        let told = request.answer.as_ref().map_or(&Value::Null, |answer| &answer.body);
        let mut run = Self {
            request,
            gateway: request.gateway,
            id: request.body["id"].as_str().unwrap_or(text(&told["id"])),
            owner: owner_of(&request.body),
            told,
            started: None,
            command: None,
            chromium: None,
            daemon: None,
            guard: None,
            leases: Vec::new(),
            lapses: Vec::new(),
            records: Vec::new(),
            causes: Causes::default(),
        };
        run.command = run.last_process(history, request.window, |process| {
            process.is_command() && request.body["command"] == Value::from(process.command)
        });
        run.started = run.command.map(|command| command.span.from);
        if run.started.is_none() && request.status() == Some(201) {
            run.started = Some(request.window.until);
        }
        if let Some(started) = run.started {
            run.find_holdings(history, Window::new(request.window.from, started));
        }
        run
    }

    fn find_holdings(&mut self, history: &'a History<'a>, start: Window) {
        // Those of an attempt that failed have been told to end. Only a fault kills one sooner.
        let is_there = |process: &Process<'_>| {
            let is_hit = history.has_hit_tunnel(process.gateway, start) && !self.told.is_null();
            (is_hit && process.is_daemon())
                || process.told_to_end().is_none_or(|at| at >= start.until)
        };
        let kinds = Vec::from_iter(self.routes_used(history).map(|route| via(route).0));
        let is_tailnet = self.told.is_null() || kinds.iter().any(|&kind| kind != "proxy");
        let chromium = self.last_process(history, start, |it| it.is_chromium() && is_there(it));
        let daemon = self.last_process(history, start, |daemon| {
            daemon.exit_chosen.is_some_and(|at| at <= start.until) && is_there(daemon)
        });
        self.chromium = chromium;
        if is_tailnet {
            self.daemon = daemon;
        }
        if let Some(daemon) = self.daemon {
            let before = Window::new(start.from, daemon.span.from);
            self.guard = self.last_process(history, before, Process::is_guard);
        }
        let is_own = |lease: &&Lease<'_>| {
            lease.gateway == self.gateway
                && start.contains(lease.span.from)
                && !lease.is_of_sign_in()
        };
        let own = || history.store.leases.iter().filter(is_own);
        if let Some(profile) = self.profile() {
            let key = profile_key(self.owner, profile);
            self.leases.extend(own().rfind(|lease| lease.key == key));
        }
        if self.daemon.is_some_and(Process::has_state_file) {
            let prefix = route_key(self.owner, "");
            self.leases.extend(own().rfind(|lease| lease.key.starts_with(&prefix)));
        }
    }

    fn last_process(
        &self,
        history: &'a History<'a>,
        window: Window,
        is_wanted: impl Fn(&Process<'a>) -> bool,
    ) -> Option<&'a Process<'a>> {
        history.processes.iter().rfind(|process| {
            process.gateway == self.gateway
                && window.contains(process.span.from)
                && is_wanted(process)
        })
    }

    fn has_record(&self, write: &Write<'_>) -> bool {
        let record = write.record;
        if let Some(first) = self.records.first() {
            return first.key == write.key;
        }
        let is_as_told = self.told.is_null() || self.told["requested"] == record["requested"];
        write.before.sound().is_none()
            && write.gateway == self.gateway
            && write.event.at >= self.request.window.from
            && record["id"] == self.id
            && is_as_told
    }

    /// Each version that its route had during its start, as far as its caller was told which it is.
    pub(super) fn routes_used(&self, history: &'a History<'a>) -> impl Iterator<Item = &'a Value> {
        let key = route_key(self.owner, text(&self.told["route"]));
        let versions = history.store.record(&key).during(self.request.window);
        versions.filter_map(|version| version.route())
    }

    /// Whether an attempt of its start may have been on a proxy route.
    pub(super) fn has_tried_proxy(&self, history: &History<'_>) -> bool {
        let attempts = items(&self.told["failures"]).iter().chain([self.told]);
        attempts.map(|attempt| route_key(self.owner, text(&attempt["route"]))).any(|key| {
            let versions = history.store.record(&key).during(self.request.window);
            versions.filter_map(|version| version.route()).any(|route| via(route).0 == "proxy")
        })
    }

    pub(super) fn is_direct(&self) -> bool {
        self.told["route"] == DIRECT
    }

    pub(super) fn route_asked_for(&self) -> Option<&'a str> {
        self.request.body["route"].as_str()
    }

    pub(super) fn fallback(&self) -> Option<&'a str> {
        self.request.body["fallback"].as_str()
    }

    pub(super) fn profile(&self) -> Option<&'a str> {
        self.request.body["profile"].as_str()
    }

    pub(super) fn is_unattended(&self) -> bool {
        self.request.body["unattended"] == true
    }

    pub(super) fn is_agents(&self) -> bool {
        self.request.body["agent"].is_object()
    }

    pub(super) fn has_chromium(&self) -> bool {
        self.is_agents() && self.request.body["agent"]["browser"] != false
    }

    pub(super) fn has_command(&self) -> bool {
        !items(&self.request.body["command"]).is_empty()
    }

    /// The time in which it has started and nothing has happened that could end it.
    pub(super) fn surely_live(&self) -> Option<Window> {
        let live = Window::new(self.started?, self.causes.earliest());
        if live.from < live.until { Some(live) } else { None }
    }

    /// When its teardown has come to the last step, as far as the world can see.
    pub(super) fn last_seen(&self) -> Duration {
        if self.started.is_none() {
            return self.request.window.until;
        }
        let programs = [self.command, self.chromium].into_iter().flatten();
        programs.map(|program| program.span.until).max().unwrap_or(NEVER)
    }

    /// Such as "the run `nightly`".
    pub(super) fn name(&self) -> String {
        format!("the run `{}`", self.id)
    }
}
