//! A run's record, wherever it is shown: to its caller, in the store and in the log (RUN-3, RUN-6).

use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};

use super::conditions::MOMENT;
use super::endings::torn_down_by;
use super::locale::check_locale;
use super::run::Run;
use super::store::{RUNS, items, text};
use super::timeline::{NEVER, Window, done_by};
use super::{Findings, History, Verdict, require, require_equal};
use crate::scenario::TailnetFault;
use crate::trace::EventKind;

/// Those that are settled once the start is.
const OF_THE_START: [&str; 7] =
    ["route", "fell_back_from", "requested", "started", "locale", "browser_version", "failures"];
/// For how long the last save is repeated, less the time that a last try needs.
const LAST_SAVE: Duration = Duration::from_millis(4400);
const SAVE_PAUSE: Duration = Duration::from_millis(400);

pub(super) fn check(history: &History<'_>, runs: &[Run<'_>], findings: &mut Findings) {
    let logged = logged_stages(history);
    for run in runs {
        let step = run.request.step;
        let in_context = |place: &str, verdict: Verdict| {
            verdict.map_err(|why| format!("in the {place} of {}, {why}", run.name()))
        };
        if run.told["stage"].is_string() {
            let verdict = check_version(run.told, run.request.window.until, run, history);
            findings.require(step, in_context("answer to the start", verdict));
            findings.require(step, in_context("answer to the start", check_answer(run, history)));
        }
        for write in &run.records {
            let verdict = check_version(write.record, write.event.at, run, history);
            findings.require(step, in_context("stored record", verdict));
        }
        findings.require(step, is_stored(run, history));
        if runs.iter().filter(|other| other.id == run.id).count() == 1 {
            findings.require(step, is_logged(run, &logged, history));
        }
    }
}

/// What must be true of the record as it is at some moment.
pub(super) fn check_version(
    record: &Value,
    at: Duration,
    run: &Run<'_>,
    history: &History<'_>,
) -> Verdict {
    require_equal("id", text(&record["id"]), run.id)?;
    require_equal("owner", text(&record["owner"]), run.owner)?;
    require_equal("profile", &record["profile"], &run.profile().into())?;
    require_equal("unattended", &record["unattended"], &run.is_unattended().into())?;
    let is_dated = |name: &str, window: Window| {
        let dates = history.machine(run.gateway).calendar.dates(window);
        let date = humantime::parse_rfc3339(text(&record[name])).ok();
        let date = date.and_then(|date| date.duration_since(UNIX_EPOCH).ok());
        let dates = Window::new(dates.from - Duration::from_millis(1), dates.until);
        require(date.is_some_and(|date| dates.contains(date)), || {
            format!("{name} is {}, which is not when that happened", record[name])
        })
    };
    let start = run.request.window;
    is_dated("requested", Window::new(start.from, run.request.read_by))?;
    let stage = text(&record["stage"]);
    if stage == "starting" {
        return require_empty(record, &["started", "ended", "ending", "exit_status"]);
    }
    if run.told["stage"].is_string() {
        for name in OF_THE_START {
            require_equal(name, &record[name], &run.told[name])?;
        }
        require(
            items(&record["warnings"]).starts_with(items(&run.told["warnings"]))
                || at <= start.until
                || run.started.is_none(),
            || "a warning of the start is missing".to_owned(),
        )?;
    }
    if run.started.is_none() && run.request.answer.is_some() {
        let is_cancelled =
            items(&record["failures"]).last().is_some_and(|it| it["reason"] == "cancelled");
        let wanted = if run.is_unattended() && !is_cancelled { "skipped" } else { "not_started" };
        require_equal("stage", stage, wanted)?;
        require_empty(record, &["started", "exit_status"])?;
        return is_dated("ended", start);
    }
    let Some(started) = run.started else { return Ok(()) };
    is_dated("started", if run.has_command() { Window::new(started, started) } else { start })?;
    if stage == "running" {
        return require_empty(record, &["ended", "ending"]);
    }
    require_equal("stage", stage, "ended")?;
    let gone = if run.has_command() { run.last_seen() } else { run.causes.earliest() };
    is_dated("ended", Window::new(gone.min(at), at))?;
    require(gone <= at, || "it is ended, and the run is not".to_owned())?;
    require_equal(
        "exit_status",
        &record["exit_status"],
        &run.command.and_then(|it| it.exit_status).into(),
    )?;
    let endings = run.causes.possible_endings(at);
    require(endings.contains(&text(&record["ending"])), || {
        format!("ending should be {}, and is {}", endings.join(" or "), record["ending"])
    })?;
    check_last_warnings(record, at, run, history)
}

fn require_empty(record: &Value, names: &[&str]) -> Verdict {
    names.iter().try_for_each(|name| require_equal(name, &record[name], &Value::Null))
}

fn check_answer(run: &Run<'_>, history: &History<'_>) -> Verdict {
    let told = run.told;
    if run.started.is_none() {
        return require_empty(told, &["proxy_url", "broker"]);
    }
    // The proxy's login would let an agent act as its browser.
    let (given, withheld) =
        if run.is_agents() { ("broker", "proxy_url") } else { ("proxy_url", "broker") };
    require(!told[given].is_null(), || format!("{given} is missing"))?;
    require_empty(told, &[withheld])?;
    require(told["browser_version"].is_string() == run.has_chromium(), || {
        format!("browser_version is {}", told["browser_version"])
    })?;
    let warns =
        |words| items(&told["warnings"]).iter().any(|warning| text(warning).contains(words));
    let has_fallen_back = told["fell_back_from"].is_string();
    require(!has_fallen_back || warns("falls back"), || {
        "no warning tells of the fallback".to_owned()
    })?;
    check_locale(run, warns("could not be located"), history)
}

/// A step of the teardown that fails gives a warning, and nothing else does.
fn check_last_warnings(
    record: &Value,
    at: Duration,
    run: &Run<'_>,
    history: &History<'_>,
) -> Verdict {
    if run.told.is_null() {
        return Ok(());
    }
    let warnings = items(&record["warnings"]);
    let is_of_fallback = |warning: &&Value| text(warning).contains("nothing to fall back to");
    let added = warnings.iter().skip(items(&run.told["warnings"]).len());
    let added = Vec::from_iter(added.filter(|warning| !is_of_fallback(warning)));
    let ended = run.last_seen().max(run.causes.earliest()).min(at);
    for (has_failed, words) in failed_steps(run, at, history) {
        let has_warned = added.iter().any(|warning| text(warning).contains(words));
        require(!has_failed || has_warned, || format!("a warning with \"{words}\" is missing"))?;
    }
    let teardown = Window::new(run.causes.earliest().min(ended), at);
    let is_calm = super::endings::teardown_time(run.gateway, teardown, history)
        < Duration::from_secs(1)
        && history
            .conditions
            .store_clock
            .first_jump(Window::new(run.request.window.from, at))
            .is_none()
        && !["lease_lost", "daemon_exited"].contains(&text(&record["ending"]));
    require(!is_calm || added.is_empty(), || {
        format!("nothing went wrong in the teardown, and it warns: {}", added[0])
    })?;
    let Some(fallback) = run.fallback() else { return Ok(()) };
    let key = super::store::route_key(run.owner, fallback);
    let life = Window::new(run.request.window.from, at);
    let is_unknown = |version: &super::store::Version<'_>| {
        fallback != crate::scenario::DIRECT
            && !version.is_damaged()
            && version.route_at(&key).is_none()
    };
    let had_time = life.length() > MOMENT && !history.machine(run.gateway).has_store_trouble(life);
    let has_warned = warnings.iter().any(|warning| is_of_fallback(&warning));
    match history.store.record(&key).held(life, is_unknown) {
        super::timeline::Held::Never => {
            require(!has_warned, || "it warns of a fallback that exists".to_owned())
        }
        super::timeline::Held::Throughout if had_time => {
            require(has_warned, || "no warning says that the fallback does not exist".to_owned())
        }
        _ => Ok(()),
    }
}

/// For each step of a teardown, whether it surely failed, and some words of its warning.
fn failed_steps(run: &Run<'_>, at: Duration, history: &History<'_>) -> [(bool, &'static str); 4] {
    let logout = run.daemon.and_then(|daemon| daemon.logout_asked);
    let is_control_down = |asked: Duration| {
        history
            .conditions
            .tailnet
            .stayed(Window::around(asked, 2 * MOMENT), TailnetFault::ControlDown)
            && history.conditions.tailnet.stayed(Window::new(asked, at), TailnetFault::ControlDown)
    };
    let is_untouched = run.daemon.is_some_and(|daemon| daemon.hits.is_empty());
    [
        (is_untouched && logout.is_some_and(is_control_down), "log out"),
        (
            run.daemon.is_some_and(|daemon| super::keys::are_unsaved(daemon, at, history)),
            "not saved",
        ),
        (run.daemon.is_some_and(|daemon| daemon.span.until > at), "does not die"),
        (run.leases.iter().any(|lease| lease.span.until > at), "lease"),
    ]
}

/// The store gets the record of a run that has started, and the last record of any run.
fn is_stored(run: &Run<'_>, history: &History<'_>) -> Verdict {
    let machine = history.machine(run.gateway);
    let death = machine.lives[run.request.life].span.until;
    let was_killed = machine.lives[run.request.life].was_killed;
    let keys = Vec::from_iter(run.records.first().map(|write| write.key));
    let failures = history.write_failures(run.gateway, &keys);
    let require_stage = |by: Duration, stages: &[&str]| {
        let stored = run.records.iter().rfind(|write| write.event.at <= by);
        let stage = stored.map_or("missing", |write| text(&write.record["stage"]));
        require((was_killed && death <= by) || stages.contains(&stage), || {
            format!("the stored record of {} should be {}, and is {stage}", run.name(), stages[0])
        })
    };
    let is_calm = |window: Window| !failures.iter().any(|failure| failure.overlaps(window));
    let start = run.request.window;
    let Some(started) = run.started else {
        if run.request.answer.is_none() || !is_calm(start) {
            return Ok(());
        }
        return require_stage(start.until, &[text(&run.told["stage"])]);
    };
    if is_calm(Window::new(start.from, started + 2 * MOMENT)) {
        require_stage(started + 2 * MOMENT, &["running", "ended"])?;
    }
    if run.causes.latest() >= NEVER {
        return Ok(());
    }
    // Unless a signal ended its command, the world does not see when the teardown is over.
    let is_seen = run.command.is_some_and(|it| it.terminated.is_some());
    let over = if is_seen {
        run.last_seen()
    } else {
        torn_down_by(run.gateway, run.causes.latest(), history)
    };
    let saved_by = done_by(over, SAVE_PAUSE, &failures);
    if (is_seen && saved_by <= over + LAST_SAVE)
        || is_calm(Window::new(run.causes.earliest(), saved_by))
    {
        require_stage(saved_by, &["ended"])?;
    }
    Ok(())
}

/// The `run` lines of the logs.
fn logged_stages(history: &History<'_>) -> Vec<Value> {
    let lines = history.events.iter().filter_map(|event| match &event.kind {
        EventKind::Logged(line) if line.contains("\"stage\":") => serde_json::from_str(line).ok(),
        _ => None,
    });
    lines.collect()
}

fn is_logged(run: &Run<'_>, logged: &[Value], history: &History<'_>) -> Verdict {
    let life = &history.machine(run.gateway).lives[run.request.life];
    let whole = Window::new(Duration::ZERO, life.span.until);
    if !run.told["stage"].is_string() || !history.conditions.is_log_sound(whole) {
        return Ok(());
    }
    let mut wanted = vec![json!(["starting", run.route_asked_for(), run.owner])];
    let stages = match run.started {
        Some(_) => vec!["running", "ended"],
        None => vec![text(&run.told["stage"])],
    };
    wanted.extend(stages.into_iter().map(|stage| json!([stage, run.told["route"], run.owner])));
    let own = logged.iter().filter(|line| line["run"] == run.id);
    let found =
        Vec::from_iter(own.map(|line| json!([line["stage"], line["route"], line["owner"]])));
    if life.was_killed && run.started.is_some() && found.len() < wanted.len() {
        wanted.pop();
    }
    require_equal(&format!("the log of {}", run.name()), &Value::from(found), &wanted.into())
}

/// What `GET /runs` must list at a moment: newest first.
pub(super) fn listing(at: Duration, limit: usize, history: &History<'_>) -> Option<Vec<Value>> {
    let versions = history.store.under(RUNS).rev().map(|(_, versions)| *versions.at(at));
    let newest = versions.filter(|version| *version != super::store::Version::Absent).take(limit);
    let mut records = newest.map(|version| version.sound().cloned()).collect::<Option<Vec<_>>>()?;
    for record in &mut records {
        record.as_object_mut()?.remove("format");
    }
    Some(records)
}
