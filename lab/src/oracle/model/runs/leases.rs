//! Each lease is written for its whole length and renewed in time, and keeps a profile on one route
//! (LEA-1 to LEA-3, RUN-4).

use std::time::Duration;

use super::conditions::MOMENT;
use super::processes::{Hit, Process};
use super::run::Run;
use super::store::{Lease, ROUTES, Write, route_key, text};
use super::timeline::{NEVER, Window, done_by, seconds};
use super::{Findings, History, Verdict, require};

pub(super) fn check(history: &History<'_>, runs: &[Run<'_>], findings: &mut Findings) {
    for daemon in history.processes.iter().filter(|it| it.is_daemon() && it.has_state_file()) {
        findings.require(daemon.step, ends_with_its_lease(daemon, history));
    }
    for lease in &history.store.leases {
        findings.require(lease.terms[0].0.step, has_whole_terms(lease, history));
        findings.require(lease.terms[0].0.step, has_new_token(lease, history));
        if lease.is_of_sign_in() {
            findings.require(lease.terms[0].0.step, is_renewed_for_sign_in(lease, history));
        }
    }
    for (index, run) in runs.iter().enumerate().filter(|(_, run)| run.started.is_some()) {
        let step = run.request.step;
        findings.require(step, has_its_leases(run));
        for (lease, &lapse) in run.leases.iter().zip(&run.lapses) {
            findings.require(step, is_renewed(lease, lapse, run, history));
            findings.require(step, outlasts_daemon(lease, lapse, run));
        }
        for other in &runs[..index] {
            findings.require(step, keep_profile_on_one_route(run, other, history));
        }
    }
}

/// For each lease of a run, from when the run may give it up for lost, and by when it must.
pub(super) fn lapses(run: &Run<'_>, history: &History<'_>) -> Vec<Window> {
    if run.leases.is_empty() {
        return Vec::new();
    }
    let failures = write_failures(run, history);
    run.leases.iter().map(|lease| lapse(lease, run, &failures, history)).collect()
}

fn lapse(lease: &Lease<'_>, run: &Run<'_>, failures: &[Window], history: &History<'_>) -> Window {
    let length = history.world.lease;
    let margin = length / 20;
    let is_confirmed = |at: &Duration| {
        !failures.iter().any(|failure| failure.overlaps(Window::around(*at, MOMENT)))
    };
    let counted_from = |at: Duration| at.saturating_sub(MOMENT) + length - margin;
    let mut window = Window::new(counted_from(run.request.window.from), deadline(lease, history));
    for at in lease.terms.iter().map(|(event, _)| event.at).filter(is_confirmed) {
        // A renewal that is confirmed after the deadline comes too late.
        if at == lease.span.from || at + MOMENT < window.from {
            window.from = counted_from(at);
        }
    }

    // Others go by the store's calendar, so a jump of it can fence the holder off at any time.
    if let Some(jump) =
        history.conditions.store_clock.first_jump(Window::new(run.request.window.from, NEVER))
    {
        let last = lease.terms[lease.terms.len() - 1].0.at;
        let is_fenced = lease.span.until < NEVER
            && time_left(lease.expiry_at(NEVER), lease.span.until, history).is_zero();
        window.until = window.until.max(last + length - margin);
        if is_fenced {
            // The holder finds out at its next renewal.
            window.from = window.from.min(jump);
            let next_renewal = renewal_due(last, failures, length).max(lease.span.until);
            window.until = window.until.min(done_by(next_renewal, length / 60, failures));
        }
    }
    window.from = window.from.min(window.until);
    window
}

/// The end of the first term that was not renewed in time, less the holder's margin.
fn deadline(lease: &Lease<'_>, history: &History<'_>) -> Duration {
    let length = history.world.lease;
    for (index, &(event, expiry)) in lease.terms.iter().enumerate() {
        let next = lease.terms.get(index + 1).map_or(NEVER, |(next, _)| next.at);
        let deadline =
            event.at + time_left(expiry, event.at, history).min(length).saturating_sub(length / 20);
        if deadline + MOMENT < next {
            return deadline;
        }
    }
    NEVER
}

/// Tells a route from an earlier or a later one of its name. `None` if it changed in the window.
pub(super) fn route_identity(key: &str, window: Window, history: &History<'_>) -> Option<usize> {
    let is_added = |write: &&Write<'_>| {
        write.key == key && write.before.route().is_none() && write.record["content"].is_object()
    };
    let additions = || history.store.writes.iter().enumerate().filter(|(_, write)| is_added(write));
    let (index, last) = additions().rfind(|(_, write)| write.event.at <= window.until)?;
    if last.event.at < window.from { Some(index) } else { None }
}

fn write_failures(run: &Run<'_>, history: &History<'_>) -> Vec<Window> {
    history.write_failures(run.gateway, &Vec::from_iter(run.leases.iter().map(|lease| lease.key)))
}

fn time_left(expiry: Duration, at: Duration, history: &History<'_>) -> Duration {
    expiry.saturating_sub(history.conditions.store_clock.dates(Window::new(at, at)).from)
}

fn has_whole_terms(lease: &Lease<'_>, history: &History<'_>) -> Verdict {
    let length = history.world.lease;
    for &(event, expiry) in &lease.terms {
        // It counts from when the store was read, which a fault can put long before the write.
        let just_before = Window::new(event.at.saturating_sub(MOMENT), event.at);
        let is_late = history.machine(lease.gateway).has_store_trouble(just_before);
        let read = if is_late { Window::new(Duration::ZERO, event.at) } else { just_before };
        let dates = history.conditions.store_clock.dates(read);
        // An expiry is in whole milliseconds.
        let dates = Window::new(dates.from - Duration::from_millis(1), dates.until);
        require(dates.contains(expiry.saturating_sub(length)), || {
            let left = seconds(time_left(expiry, event.at, history));
            format!(
                "the lease on {} was written for {left}, and not {}",
                lease.key,
                seconds(length)
            )
        })?;
    }
    Ok(())
}

fn has_its_leases(run: &Run<'_>) -> Verdict {
    let has_device = run.daemon.is_some_and(|daemon| daemon.has_state_file());
    let needed = usize::from(run.profile().is_some()) + usize::from(has_device);
    require(run.leases.len() == needed, || {
        format!("{} needs {needed} leases, and started with {}", run.name(), run.leases.len())
    })
}

/// After three tenths of its length, and soon again whenever that has failed.
fn renewal_due(written: Duration, failures: &[Window], length: Duration) -> Duration {
    // The pause begins when the last of the holder's leases is confirmed.
    let pause_from = done_by(written, MOMENT, failures);
    done_by(pause_from + length * 3 / 10 - 2 * MOMENT, length / 60 + 4 * MOMENT, failures)
}

/// A sign-in can wait for a person for as long as a lease lasts.
fn is_renewed_for_sign_in(lease: &Lease<'_>, history: &History<'_>) -> Verdict {
    let failures = history.write_failures(lease.gateway, &[lease.key]);
    let due = renewal_due(lease.terms[lease.terms.len() - 1].0.at, &failures, history.world.lease);
    let life = Window::new(lease.span.from, due);
    let daemons = history.tunnels(lease.gateway, life).filter(|it| it.is_daemon());
    let is_needed = daemons.last().is_some_and(|daemon| {
        let is_own = daemon.exit_chosen.is_none() && super::sign_ins::may_own(daemon, history);
        is_own
            && daemon.span.from >= life.from
            && daemon.told_to_end().unwrap_or(daemon.span.until) > due
    });
    let has_trouble = failures.iter().any(|failure| failure.overlaps(life));
    require(!is_needed || has_trouble || lease.span.until <= due, || {
        format!("a sign-in had not renewed its lease on {} by {}", lease.key, seconds(due))
    })
}

fn is_renewed(lease: &Lease<'_>, lapse: Window, run: &Run<'_>, history: &History<'_>) -> Verdict {
    let length = history.world.lease;
    let failures = write_failures(run, history);
    let needed_until = run.causes.latest().min(run.last_seen()).min(lease.span.until);
    let programs = [run.command, run.daemon].into_iter().flatten();
    let needed_until = programs.filter_map(|it| it.told_to_end()).fold(needed_until, Duration::min);
    for (index, (event, _)) in lease.terms.iter().enumerate() {
        let next = lease.terms.get(index + 1).map_or(NEVER, |(next, _)| next.at);
        let due = renewal_due(event.at, &failures, length);
        let may_have_lapsed = lapse.from <= due && due > event.at + length / 2;
        require(next.min(needed_until) <= due || may_have_lapsed, || {
            let name = run.name();
            let key = lease.key;
            let last = seconds(event.at);
            format!(
                "{name} wrote its lease on {key} at {last}, and had not renewed it by {}",
                seconds(due)
            )
        })?;
    }
    Ok(())
}

/// The guard kills the daemon at the deadline, whatever the gateway is doing.
fn outlasts_daemon(lease: &Lease<'_>, lapse: Window, run: &Run<'_>) -> Verdict {
    let Some((daemon, guard)) = run.daemon.zip(run.guard) else { return Ok(()) };
    if guard.first_hit(Hit::Frozen).is_some() || guard.first_hit(Hit::Killed).is_some() {
        return Ok(());
    }
    let deadline = lapse.until + MOMENT;
    require(daemon.killed.unwrap_or(daemon.span.until) <= deadline, || {
        let name = run.name();
        let key = lease.key;
        let deadline = seconds(deadline);
        format!(
            "the lease of {name} on {key} was running out at {deadline}, and its daemon lived on"
        )
    })
}

/// The same holds for the daemon of a sign-in, and of a start that does not come to an end.
fn ends_with_its_lease(daemon: &Process<'_>, history: &History<'_>) -> Verdict {
    let is_guard_hit =
        history.tunnels(daemon.gateway, daemon.span).any(|it| it.is_guard() && !it.hits.is_empty());
    let ended = daemon.killed.unwrap_or(daemon.span.until);
    if is_guard_hit || has_clock_jumped(ended, history) {
        return Ok(());
    }
    let held = history.store.leases.iter().filter(|lease| {
        lease.gateway == daemon.gateway
            && lease.key.starts_with(ROUTES)
            && lease.span.contains(daemon.span.from)
    });
    let deadline = held.map(|lease| deadline(lease, history)).max().unwrap_or_default();
    require(ended <= deadline + MOMENT, || {
        format!(
            "{} had a device's keys at {}, and no lease for that",
            daemon.program,
            seconds(ended)
        )
    })
}

/// A release may come late, and must then not end a later attempt's lease (LEA-4).
fn has_new_token(lease: &Lease<'_>, history: &History<'_>) -> Verdict {
    let mut same = history.store.leases.iter().filter(|it| it.token == lease.token);
    let Some(earlier) = same.find(|it| it.span.until < lease.span.from) else { return Ok(()) };
    // A holder that was held up may have been evicted between two of its own writes.
    let since = Window::new(earlier.span.from, lease.span.from);
    let may_be_evicted = history.machine(lease.gateway).has_store_trouble(since)
        || has_clock_jumped(since.until, history);
    require(may_be_evicted, || {
        format!("the lease on {} was taken with the token of a former holder", lease.key)
    })
}

fn has_clock_jumped(by: Duration, history: &History<'_>) -> bool {
    history.conditions.store_clock.first_jump(Window::new(Duration::ZERO, by)).is_some()
}

fn keep_profile_on_one_route(run: &Run<'_>, other: &Run<'_>, history: &History<'_>) -> Verdict {
    let Some(profile) = run.profile() else { return Ok(()) };
    let Some((own, others)) = run.surely_live().zip(other.surely_live()) else { return Ok(()) };
    let is_shared = (other.owner, other.profile()) == (run.owner, Some(profile));
    if !is_shared || !own.overlaps(others) || run.told.is_null() || other.told.is_null() {
        return Ok(());
    }
    let identity = |run: &Run<'_>| {
        route_identity(&route_key(run.owner, text(&run.told["route"])), run.request.window, history)
    };
    let is_one_route = !run.is_direct()
        && run.told["route"] == other.told["route"]
        && identity(run).zip(identity(other)).is_none_or(|(own, others)| own == others);
    require(is_one_route, || {
        format!(
            "the profile {profile} was live on two routes, in {} and {}",
            other.name(),
            run.name()
        )
    })
}
