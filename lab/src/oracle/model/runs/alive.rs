//! After each step, nothing is alive but what a run or a sign-in still needs (RUN-1, RUN-5, TUN-4).

use std::time::Duration;

use super::endings::torn_down_by;
use super::processes::Hit;
use super::run::Run;
use super::timeline::{NEVER, Window};
use super::{Findings, History, sign_ins};
use crate::scenario::Field;
use crate::trace::{EventKind, RunEvent, field};

/// A time in which something may be alive, and what it may have.
struct Need {
    window: Window,
    has_tunnel: bool,
    has_broker: bool,
    programs: usize,
}

pub(super) fn check(history: &History<'_>, runs: &[Run<'_>], findings: &mut Findings) {
    let mut needs = Vec::from_iter(runs.iter().flat_map(|run| needs_of(run, history)));
    let tunnel = |window| Need { window, has_tunnel: true, has_broker: false, programs: 0 };
    needs.extend(sign_ins::windows(history).map(tunnel));
    for process in &history.processes {
        // The gateway waits for a daemon that will not die, and cannot wake a guard that is frozen.
        let is_stuck =
            process.is_daemon() && history.has_stuck_daemon(process.gateway, process.span);
        if is_stuck || (process.is_guard() && process.first_hit(Hit::Frozen).is_some()) {
            let gone = torn_down_by(process.gateway, process.span.until.min(NEVER), history);
            needs.push(tunnel(Window::new(process.span.from, gone)));
        }
    }
    for event in &history.events {
        if let EventKind::Run(_, RunEvent::Noted { subject: "alive", fields }) = &event.kind {
            for objection in excess(fields, event.at, &needs, history) {
                findings.add(event.step, objection);
            }
        }
    }
}

/// That of its start, which may try any route, and that of the run which it then is.
fn needs_of(run: &Run<'_>, history: &History<'_>) -> Vec<Need> {
    let has_broker = run.is_agents();
    let programs = usize::from(run.has_command()) + usize::from(run.has_chromium());
    let start = run.request.window;
    let over = match run.started {
        None if run.request.answer.is_some() => start.until,
        None => torn_down_by(run.gateway, start.until.max(run.causes.latest().min(NEVER)), history),
        Some(_) => {
            let told_over = history.requests.iter().filter(|request| {
                request.is_to_same_process(run.request)
                    && request.is("DELETE", &["runs", run.id], run.owner)
                    && request.answer.as_ref().is_some_and(|it| {
                        it.body["requested"] == run.told["requested"] && it.status == 200
                    })
            });
            let deadline = torn_down_by(run.gateway, run.causes.latest(), history);
            told_over.map(|request| request.window.until).fold(deadline, Duration::min)
        }
    };
    let starting = Window::new(start.from, run.started.unwrap_or(over));
    let running = Window::new(starting.until + Duration::from_nanos(1), over);
    vec![
        Need { window: starting, has_tunnel: true, has_broker, programs },
        Need { window: running, has_tunnel: run.daemon.is_some(), has_broker, programs },
    ]
}

fn excess(counts: &[Field], at: Duration, needs: &[Need], history: &History<'_>) -> Vec<String> {
    let mut tunnels = 0;
    let mut brokers = 0;
    let mut programs = 0;
    for need in needs.iter().filter(|need| need.window.contains(at)) {
        tunnels += usize::from(need.has_tunnel);
        brokers += usize::from(need.has_broker);
        programs += need.programs;
    }
    let mut limits = vec![("daemons", tunnels), ("guards", tunnels), ("browsers", programs)];
    // What a gateway that was killed leaves on the disk is removed when it is started again.
    let is_any_dead = history.conditions.machines.iter().any(|machine| {
        // The count may come just before a restart at the same instant.
        let moments = [at, at.saturating_sub(Duration::from_nanos(1))];
        let mut lives = moments.into_iter().map(|moment| &machine.lives[machine.life_at(moment)]);
        lives.any(|life| life.was_killed && life.span.until <= at)
    });
    // The gateway itself kills the guard of a daemon that does not die.
    let has_lost_guard = history.processes.iter().any(|it| {
        (it.is_guard() && !it.hits.is_empty())
            || (it.is_daemon() && it.killed.is_some_and(|killed| killed < it.span.until))
    });
    if !is_any_dead || (!has_lost_guard && !needs.iter().any(|need| need.has_broker)) {
        limits.push(("folders", tunnels + brokers));
    }
    let objection = |(kind, limit): (&str, usize)| {
        let count: usize = field(counts, kind)?.parse().ok()?;
        if count <= limit {
            return None;
        }
        Some(format!("there are {count} {kind}, and the runs and sign-ins need at most {limit}"))
    };
    limits.into_iter().filter_map(objection).collect()
}
