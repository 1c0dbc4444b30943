//! Whoever takes a lease releases it when done, and goes on trying while the store fails (LEA-5).

use std::time::Duration;

use super::conditions::MOMENT;
use super::endings::torn_down_by;
use super::run::Run;
use super::store::Lease;
use super::timeline::{NEVER, Window, done_by, seconds};
use super::{Findings, History, Verdict, require, sign_ins};

/// The longest that a gateway pauses between two tries, and the time that one needs.
const RETRY_PAUSE: Duration = Duration::from_millis(5500);

const RELEASE_TIMEOUT: Duration = Duration::from_secs(5);
/// It makes no try that would begin this close to the limit.
const LAST_TRY: Duration = Duration::from_millis(700);

pub(super) fn check(history: &History<'_>, runs: &[Run<'_>], findings: &mut Findings) {
    for lease in &history.store.leases {
        findings.require(lease.terms[0].0.step, is_released(lease, runs, history));
    }
    for run in runs {
        findings.require(run.request.step, tries_to_release(run, history));
    }
}

/// The teardown itself repeats a release for 5 s, which is all that a gateway has if it is stopping.
fn tries_to_release(run: &Run<'_>, history: &History<'_>) -> Verdict {
    let Some(went_on) = run.command.and_then(|command| command.terminated) else { return Ok(()) };
    let keys = Vec::from_iter(run.leases.iter().map(|lease| lease.key));
    let failures = history.write_failures(run.gateway, &keys);
    let has_failed = |window: Window| failures.iter().any(|failure| failure.overlaps(window));
    let first_try = Window::around(went_on.saturating_sub(RELEASE_TIMEOUT), LAST_TRY);
    let has_tried = (has_failed(first_try) && has_failed(Window::around(went_on, LAST_TRY)))
        || history.machine(run.gateway).is_stalled(Window::new(first_try.from, went_on));
    let is_left = run.leases.iter().any(|lease| lease.span.until > went_on);
    let is_stuck = history.has_stuck_daemon(run.gateway, Window::new(first_try.from, went_on));
    require(!is_left || has_tried || is_stuck, || {
        format!("{} gave up the release of its leases in less than 5 s", run.name())
    })
}

fn is_released(lease: &Lease<'_>, runs: &[Run<'_>], history: &History<'_>) -> Verdict {
    let machine = history.machine(lease.gateway);
    let done = holder_done_by(lease, runs, history).max(lease.span.from + MOMENT);
    if done >= NEVER {
        return Ok(());
    }
    // A run's other lease may be the one that holds the release up.
    let own = history.store.leases.iter().filter(|other| other.token == lease.token);
    let keys = Vec::from_iter(own.map(|other| other.key));
    let failures = history.write_failures(lease.gateway, &keys);
    let last_term = lease.terms[lease.terms.len() - 1].0.at;
    let since = Window::new(last_term.saturating_sub(MOMENT), done);
    let has_failed = failures.iter().any(|failure| failure.overlaps(since));
    let deadline = if has_failed {
        done_by(done.saturating_sub(RETRY_PAUSE), 2 * RETRY_PAUSE, &failures)
    } else {
        done
    };
    let life =
        &machine.lives[machine.life_at(lease.span.from.saturating_sub(late_by(lease, history)))];
    let has_no_chance = (life.was_killed && life.span.until <= deadline)
        // A gateway that stops makes no later tries.
        || (has_failed && life.told_to_stop.is_some_and(|at| at <= deadline))
        || deadline >= last_term + history.world.lease
        || history.has_stuck_daemon(lease.gateway, Window::new(lease.span.from, done));
    require(lease.span.until <= deadline || has_no_chance, || {
        format!("the lease on {} had not been released by {}", lease.key, seconds(deadline))
    })
}

/// By when the run, the attempt or the sign-in that took a lease is over.
fn holder_done_by(lease: &Lease<'_>, runs: &[Run<'_>], history: &History<'_>) -> Duration {
    let sent =
        Window::new(lease.span.from.saturating_sub(late_by(lease, history)), lease.span.from);
    if lease.is_of_sign_in() {
        let windows = sign_ins::windows(history).filter(|window| window.overlaps(sent));
        return windows.map(|window| window.until).max().unwrap_or_default();
    }
    if let Some(run) =
        runs.iter().find(|run| run.leases.iter().any(|own| std::ptr::eq(*own, lease)))
    {
        let stopped = run.command.and_then(|command| command.terminated);
        return stopped.unwrap_or(torn_down_by(run.gateway, run.causes.latest(), history));
    }
    let starts =
        runs.iter().filter(|run| run.gateway == lease.gateway && run.request.window.overlaps(sent));
    let over = starts.map(|run| match run.request.answer {
        Some(_) => run.request.window.until,
        None => torn_down_by(run.gateway, run.causes.latest(), history),
    });
    over.max().unwrap_or_default()
}

/// For how long a fault of the store may have held up the write that took a lease.
fn late_by(lease: &Lease<'_>, history: &History<'_>) -> Duration {
    let failures = &history.machine(lease.gateway).store_failures;
    let first = failures.iter().find(|failure| failure.contains(lease.span.from));
    first.map_or(Duration::ZERO, |failure| lease.span.from - failure.from)
        + Duration::from_millis(1)
}
