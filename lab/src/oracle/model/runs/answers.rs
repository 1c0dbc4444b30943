//! Each answer of the control interface about routes, sign-ins and runs (CAP-5, RTE-3).

use serde_json::Value;

use super::conditions::MOMENT;
use super::endings::torn_down_by;
use super::outcomes::Outcomes;
use super::requests::{Answer, Query, Request, is_name};
use super::run::{Run, asks_for_run};
use super::store::{RUNS, items, text};
use super::terms::is_valid_run;
use super::timeline::{Held, Window, seconds};
use super::{Findings, History, Verdict, profiles, records, require, routes, sign_ins, starts};

/// These stand for the answers that have a status and no reason.
pub(super) const INVALID: &str = "status 400";
pub(super) const NOT_FOUND: &str = "status 404";
const DEFAULT_LIMIT: u32 = 100;

/// A request that was answered.
#[derive(Clone, Copy)]
pub(super) struct Asking<'a> {
    pub(super) history: &'a History<'a>,
    pub(super) request: &'a Request<'a>,
    pub(super) answer: &'a Answer,
}

pub(super) fn check<'a>(history: &'a History<'a>, runs: &'a [Run<'a>], findings: &mut Findings) {
    for request in &history.requests {
        let verdict = match &request.answer {
            Some(answer) => Asking { history, request, answer }.check(runs),
            None => may_go_unanswered(request, history),
        };
        findings.require(request.step, verdict);
    }
}

fn may_go_unanswered(request: &Request<'_>, history: &History<'_>) -> Verdict {
    let machine = history.machine(request.gateway);
    let life = &machine.lives[request.life];
    let is_going =
        life.span.until.min(life.told_to_stop.unwrap_or(life.span.until)) <= request.window.until;
    let is_stalled = machine.is_stalled(request.window);
    require(is_going || is_stalled, || format!("`{}` got no answer", request.label))
}

impl<'a> Asking<'a> {
    fn check(self, runs: &'a [Run<'a>]) -> Verdict {
        let request = self.request;
        if request.is_at_monitor {
            return self.require_failure(NOT_FOUND);
        }
        let Some(query) = &request.query else { return self.require_failure(INVALID) };
        match (request.method, &request.path[..]) {
            ("GET" | "DELETE", ["runs", name])
            | ("DELETE", ["routes", name])
            | ("GET" | "POST", ["routes", name, "sign-in"])
                if !is_name(name) =>
            {
                self.require_failure(INVALID)
            }
            ("POST", ["runs"]) => self.start(runs),
            ("GET", ["runs"]) => self.list_runs(query),
            ("GET" | "DELETE", ["runs", id]) => self.show_run(id, query, runs),
            ("GET", ["routes"]) => routes::list(self),
            ("POST", ["routes"]) => routes::add(self),
            ("DELETE", ["routes", name]) => routes::remove(self, &query.owner, name),
            ("GET" | "POST", ["routes", name, "sign-in"]) => sign_ins::check(self, query, name),
            (_, ["profiles", ..]) => profiles::check(self, query),
            _ => self.require_failure(NOT_FOUND),
        }
    }

    /// Those of a request that uses the store, before any other stage.
    pub(super) fn outcomes(self) -> Outcomes {
        let mut outcomes = Outcomes::success();
        self.use_store(&mut outcomes);
        outcomes
    }

    pub(super) fn use_store(self, outcomes: &mut Outcomes) {
        let machine = self.history.machine(self.request.gateway);
        let window = self.request.window;
        outcomes.may_fail_if(machine.may_lack_store(window), &["unavailable"]);
        outcomes.fails_while(machine.is_login_rejected(window), &["misconfigured"]);
    }

    /// Judges the status and the reason, and says whether the request succeeded.
    pub(super) fn ends_as(self, outcomes: &Outcomes, successes: &[u16]) -> Result<bool, String> {
        let label = self.request.label;
        let Answer { status, body } = self.answer;
        let has_succeeded = successes.contains(status);
        let by_status = format!("status {status}");
        let reason = body["reason"].as_str().unwrap_or(&by_status);
        outcomes.allow(&format!("`{label}`"), if has_succeeded { None } else { Some(reason) })?;
        let fitting = match reason {
            _ if has_succeeded || body["reason"].is_null() => *status,
            "unknown_route" | "unknown_profile" => 404,
            "unavailable" | "vault_unavailable" => 503,
            _ => 409,
        };
        require(*status == fitting, || {
            format!("`{label}` failed with {reason}, and its status is {status}, not {fitting}")
        })?;
        require(has_succeeded || body["error"].is_string(), || {
            format!("`{label}` failed, and does not say why")
        })?;
        Ok(has_succeeded)
    }

    pub(super) fn require_failure(self, reason: &'static str) -> Verdict {
        let mut outcomes = Outcomes::success();
        outcomes.fails_if(true, &[reason]);
        self.ends_as(&outcomes, &[200, 201, 202]).map(drop)
    }

    fn start(self, runs: &[Run<'_>]) -> Verdict {
        if let Some(run) = runs.iter().find(|run| std::ptr::eq(run.request, self.request)) {
            return starts::check(run, runs, self.history);
        }
        let body = &self.request.body;
        require(!is_valid_run(body) || body["agent"].is_object(), || {
            format!("a valid request for a run was refused: {}", self.answer.body["error"])
        })?;
        self.require_failure(INVALID)
    }

    fn list_runs(self, query: &Query) -> Verdict {
        let limit = query.limit.unwrap_or(DEFAULT_LIMIT) as usize;
        let moments = self.history.store.moments(RUNS, self.request.window);
        let listings =
            Vec::from_iter(moments.into_iter().map(|at| records::listing(at, limit, self.history)));
        let mut outcomes = self.outcomes();
        outcomes.fails_while(Held::of(listings.iter().map(Option::is_none)), &["misconfigured"]);
        if !self.ends_as(&outcomes, &[200])? {
            return Ok(());
        }
        let listed = items(&self.answer.body["runs"]);
        let ids =
            |records: &[Value]| Value::from_iter(records.iter().map(|record| record["id"].clone()));
        require(listings.iter().flatten().any(|stored| stored == listed), || {
            let stored =
                listings.iter().flatten().next().map(|stored| ids(stored)).unwrap_or_default();
            format!(
                "`{}` should list the records of {stored} as they are stored, and lists {}",
                self.request.label,
                ids(listed)
            )
        })?;
        require(
            listed.is_sorted_by(|newer, older| {
                text(&newer["requested"]) >= text(&older["requested"])
            }),
            || format!("`{}` does not list the newest first: {}", self.request.label, ids(listed)),
        )
    }

    /// Only the gateway's latest run is found, and only by its owner.
    fn show_run(self, id: &str, query: &Query, runs: &[Run<'_>]) -> Verdict {
        let request = self.request;
        let here = Vec::from_iter(runs.iter().filter(|run| {
            run.request.is_to_same_process(request) && !request.precedes(run.request)
        }));
        let is_certain = |other: &Request<'_>| {
            asks_for_run(other) && other.answer.is_some() && other.precedes(request)
        };
        let is_replaced = |run: &Run<'_>| {
            here.iter()
                .any(|later| run.request.precedes(later.request) && is_certain(later.request))
        };
        let latest = Vec::from_iter(here.iter().filter(|run| !is_replaced(run)));
        let is_meant = |run: &Run<'_>| run.id == id && run.owner == query.owner;
        let may_be_none = !here.iter().any(|run| is_certain(run.request));
        let misses = latest
            .iter()
            .map(|run| !is_meant(run))
            .chain(Vec::from_iter(may_be_none.then_some(true)));
        let mut outcomes = Outcomes::success();
        outcomes.fails_while(Held::of(misses), &[NOT_FOUND]);
        if !self.ends_as(&outcomes, &[200])? {
            return Ok(());
        }
        let record = &self.answer.body;
        let is_shown = |run: &&&&Run<'_>| {
            is_meant(run) && (run.told.is_null() || run.told["requested"] == record["requested"])
        };
        let run = latest
            .iter()
            .find(is_shown)
            .ok_or_else(|| format!("`{}` shows another run", request.label))?;
        let in_answer = |why| format!("in the answer to `{}`, {why}", request.label);
        records::check_version(record, request.window.until, run, self.history)
            .map_err(in_answer)?;
        let is_over = !["starting", "running"].contains(&text(&record["stage"]));
        let waits = request.method == "DELETE" || query.waits;
        require(is_over || !waits, || in_answer("the run is not over".to_owned()))?;
        let life = Window::new(run.request.window.from, request.window.until);
        let may_lag = self.history.machine(request.gateway).has_store_trouble(life)
            || self.history.store.damage(RUNS, life).ever();
        let stored = run.records.iter().rfind(|write| write.event.at <= life.until);
        let is_stored = stored.is_some_and(|write| write.record["stage"] == record["stage"]);
        // Without an answer to its start, the model may not know which record is the run's.
        require(is_stored || !waits || may_lag || run.told.is_null(), || {
            in_answer("the run is over, and its last record is not stored".to_owned())
        })?;
        let machine = self.history.machine(request.gateway);
        let mut deadline = machine.notices(request.read_by);
        if waits {
            let cut = run.causes.latest().max(request.read_by).min(request.window.until);
            let over = torn_down_by(request.gateway, cut, self.history) + 20 * MOMENT;
            let is_save_slow = machine.has_store_trouble(Window::new(cut, over))
                || self.history.store.damage(RUNS, Window::new(cut, over)).ever();
            deadline =
                if is_save_slow { torn_down_by(request.gateway, over, self.history) } else { over };
        }
        require(request.window.until <= deadline, || {
            format!("`{}` was answered after {}", request.label, seconds(request.window.length()))
        })
    }
}
