//! What can end a run. Nothing else may, and each of them must, in good time (RUN-5, LEA-3).

use std::time::Duration;

use super::conditions::MOMENT;
use super::processes::{Hit, Process};
use super::requests::Request;
use super::run::{Run, asks_for_run};
use super::timeline::{Held, NEVER, Window, done_by, seconds};
use super::{Findings, History, Verdict, require};
use crate::scenario::{BrowserFault, DaemonFault, TailnetFault};
use crate::world::runs::FAILURE_STATUS;

/// Not an ending that a record can have: the gateway was killed.
const KILLED: &str = "killed";
/// These also cancel a start.
const OPERATORS: [&str; 3] = ["stopped", "replaced", "shutdown"];
/// Between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);
const QUICK_TEARDOWN: Duration = Duration::from_millis(400);
/// A logout, SIGTERM, a guard that does not answer, and SIGKILL.
const SLOW_DAEMON: Duration = Duration::from_secs(7);
/// Two saves and a release.
const SLOW_STORE: Duration = Duration::from_secs(15);
pub(super) const MAX_TEARDOWN: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct Causes(Vec<Cause>);

struct Cause {
    ending: &'static str,
    earliest: Duration,
    /// By when the gateway must have acted on it, or `NEVER` if it need not.
    latest: Duration,
}

impl Causes {
    pub(super) fn of(run: &Run<'_>, history: &History<'_>) -> Self {
        let mut causes = Self::default();
        let machine = history.machine(run.gateway);
        let life = &machine.lives[run.request.life];
        if let Some(at) = life.told_to_stop {
            causes.add("shutdown", at, machine.notices(at));
        }
        if life.was_killed {
            causes.add(KILLED, life.span.until, life.span.until);
        }
        for other in history.requests.iter().filter(|it| it.is_to_same_process(run.request)) {
            if other.is("DELETE", &["runs", run.id], run.owner) {
                causes.add_request("stopped", other, run);
            } else if asks_for_run(other) && !std::ptr::eq(other, run.request) {
                causes.add_request("replaced", other, run);
            }
        }
        if let Some(started) = run.started {
            causes.add_programs(run, started, history);
            causes.add_leases(run, history);
        }
        causes
    }

    /// Before this, nothing can have ended the run.
    pub(super) fn earliest(&self) -> Duration {
        self.0.iter().map(|cause| cause.earliest).min().unwrap_or(NEVER)
    }

    /// By this, its egress is cut.
    pub(super) fn latest(&self) -> Duration {
        self.0.iter().map(|cause| cause.latest).min().unwrap_or(NEVER)
    }

    /// From when its start may be cancelled, and by when it must be.
    pub(super) fn cancellation(&self) -> Window {
        let mut window = Window::new(NEVER, NEVER);
        for cause in self.0.iter().filter(|cause| OPERATORS.contains(&cause.ending)) {
            window.from = window.from.min(cause.earliest);
            window.until = window.until.min(cause.latest);
        }
        window
    }

    /// The first cause stands, so these are the ones that may have been first.
    pub(super) fn possible_endings(&self, by: Duration) -> Vec<&'static str> {
        let first = self.0.iter().filter(|cause| cause.earliest <= by.min(self.latest()));
        first.map(|cause| cause.ending).filter(|&ending| ending != KILLED).collect()
    }

    fn add(&mut self, ending: &'static str, earliest: Duration, latest: Duration) {
        self.0.push(Cause { ending, earliest, latest });
    }

    fn add_request(&mut self, ending: &'static str, other: &Request<'_>, run: &Run<'_>) {
        if other.precedes(run.request) {
            return;
        }
        let is_certain = run.request.precedes(other) && other.answer.is_some();
        self.add(ending, other.window.from, if is_certain { other.read_by } else { NEVER });
    }

    fn add_programs(&mut self, run: &Run<'_>, started: Duration, history: &History<'_>) {
        // What happens late in a start is noticed once the run has started.
        let noticed = |at: Duration| history.machine(run.gateway).notices(at.max(started));
        if let Some(command) =
            run.command.filter(|it| matches!(it.exit_status, Some(0 | FAILURE_STATUS)))
        {
            self.add("finished", command.span.until, noticed(command.span.until));
        }
        if let Some(at) = run.chromium.and_then(|chromium| chromium.first_hit(Hit::Killed)) {
            self.add("browser_exited", at, noticed(at));
        }
        let Some((daemon, guard)) = run.daemon.zip(run.guard) else { return };
        let frozen = guard.first_hit(Hit::Frozen);
        for at in [daemon, guard].into_iter().filter_map(|process| process.first_hit(Hit::Killed)) {
            // The gateway looks ten times a second whether a daemon without a guard still listens.
            let gone = daemon.span.until.max(at) + Duration::from_millis(100);
            self.add("daemon_exited", at, if frozen.is_some() { NEVER } else { noticed(gone) });
        }
        // A guard that has missed renewals kills the daemon when it is thawed.
        if let Some(at) = frozen.filter(|_| !run.leases.is_empty()) {
            self.add(
                "daemon_exited",
                at.max(run.request.window.from + history.world.lease / 2),
                NEVER,
            );
        }
    }

    fn add_leases(&mut self, run: &Run<'_>, history: &History<'_>) {
        for (lease, lapse) in run.leases.iter().zip(&run.lapses) {
            self.add("lease_lost", lapse.from, history.machine(run.gateway).notices(lapse.until));
            // The guard has the same deadline.
            if run.daemon.is_some()
                && history
                    .machine(run.gateway)
                    .is_stalled(Window::new(lease.span.from, lapse.until))
            {
                self.add("daemon_exited", lapse.from, NEVER);
            }
        }
    }
}

pub(super) fn check(history: &History<'_>, runs: &[Run<'_>], findings: &mut Findings) {
    for run in runs.iter().filter(|run| run.started.is_some()) {
        let step = run.request.step;
        findings.require(step, is_not_ended_early(run));
        findings.require(step, is_ended_in_time(run, history));
        for program in [run.command, run.chromium].into_iter().flatten() {
            findings.require(step, gets_its_grace(program, NEVER, history));
        }
        if let Some(daemon) = run.daemon {
            let lapses = run.lapses.iter().map(|lapse| lapse.from);
            findings.require(step, gets_its_grace(daemon, lapses.min().unwrap_or(NEVER), history));
        }
    }
}

/// By when a teardown that begins at this moment is over.
pub(super) fn torn_down_by(gateway: usize, from: Duration, history: &History<'_>) -> Duration {
    let allowed = teardown_time(gateway, Window::new(from, from + MAX_TEARDOWN), history);
    let stalls = &history.machine(gateway).stalls;
    let deadline = done_by(from, allowed, stalls);
    if deadline == from + allowed { deadline } else { done_by(from, MAX_TEARDOWN, stalls) }
}

/// How long one teardown in this window may take. Only a part that has a fault is waited for.
pub(super) fn teardown_time(gateway: usize, window: Window, history: &History<'_>) -> Duration {
    let conditions = &history.conditions;
    let slow_control = [TailnetFault::ControlDown, TailnetFault::ControlSlow];
    let is_daemon_slow = conditions
        .daemon
        .was(window, &[DaemonFault::IgnoresSigterm, DaemonFault::OutlivesScript])
        .ever()
        || conditions.tailnet.was(window, &slow_control).ever()
        || history.has_hit_tunnel(gateway, window)
        || history.has_stuck_daemon(gateway, window);
    let is_store_slow = history.machine(gateway).has_store_trouble(window)
        || history.store.damage("", window) != Held::Never;
    let waits = [
        (is_daemon_slow, SLOW_DAEMON),
        (is_store_slow, SLOW_STORE),
        (conditions.browser.was(window, &[BrowserFault::IgnoresSigterm]).ever(), GRACE),
        // A connection's last line waits for the log.
        (!conditions.is_log_sound(window), GRACE),
    ];
    let needed = waits.into_iter().filter(|(is_needed, _)| *is_needed);
    QUICK_TEARDOWN + needed.map(|(_, wait)| wait).sum::<Duration>()
}

fn is_not_ended_early(run: &Run<'_>) -> Verdict {
    let programs = [run.command, run.chromium, run.daemon, run.guard].into_iter().flatten();
    let ends = programs.map(|program| program.told_to_end().unwrap_or(program.span.until));
    let first = ends.chain(run.leases.iter().map(|lease| lease.span.until)).min().unwrap_or(NEVER);
    require(first >= run.causes.earliest(), || {
        format!("{} was torn down at {}, and nothing had ended it", run.name(), seconds(first))
    })
}

fn is_ended_in_time(run: &Run<'_>, history: &History<'_>) -> Verdict {
    let cut = run.causes.latest();
    if cut >= NEVER {
        return Ok(());
    }
    let deadline = torn_down_by(run.gateway, cut, history);
    let late = Window::new(run.request.window.from, deadline);
    let is_stuck = history.has_stuck_daemon(run.gateway, late);
    // Only its gateway can kill a guard that is frozen.
    let is_orphan = run.guard.is_some_and(|guard| guard.first_hit(Hit::Frozen).is_some())
        && history.machine(run.gateway).lives[run.request.life].was_killed;
    let tunnel = if is_stuck || is_orphan { [None, None] } else { [run.daemon, run.guard] };
    for program in [run.command, run.chromium].into_iter().chain(tunnel).flatten() {
        require(program.span.until <= deadline, || {
            let name = run.name();
            let program = program.program;
            let cut = seconds(cut);
            format!("{name} had to end at {cut}, and {program} still ran at {}", seconds(deadline))
        })?;
    }
    Ok(())
}

/// A program is asked to stop before it is killed, unless the lease is running out.
fn gets_its_grace(process: &Process<'_>, lapse: Duration, history: &History<'_>) -> Verdict {
    let Some(killed) = process.killed.filter(|&killed| killed < lapse) else { return Ok(()) };
    let machine = history.machine(process.gateway);
    let before = Window::new(killed.saturating_sub(GRACE), killed);
    let life = &machine.lives[process.life];
    if life.span.until <= killed
        || machine.is_stalled(before)
        || history.has_hit_tunnel(process.gateway, before)
    {
        return Ok(());
    }
    let grace = killed.saturating_sub(process.terminated.unwrap_or(killed));
    require(grace + MOMENT >= GRACE, || {
        format!("{} got SIGKILL {} after SIGTERM, and not 2 s", process.program, seconds(grace))
    })
}
