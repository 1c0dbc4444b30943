//! A signed-in device's renewed keys end up in the store, also after a save that failed (TUN-5).

use std::time::Duration;

use serde_json::Value;

use super::processes::{Hit, Process};
use super::sealed::secret_of;
use super::store::{ROUTES, Version};
use super::timeline::{Window, seconds};
use super::{Findings, History, Verdict, require};
use crate::trace::Event;

const SAVE_TIME: Duration = Duration::from_secs(1);
/// How long a teardown waits for a guard and then a daemon that do not die.
const KILL_TIME: Duration = Duration::from_secs(3);
/// How long a gateway may pause after the store has failed a save.
const MAX_PAUSE: Duration = Duration::from_secs(5);
/// For how long a teardown repeats its save, less the time that a last try needs.
const LAST_SAVE: Duration = Duration::from_millis(4500);

/// A device's keys, as the store got them.
struct Saved<'a> {
    at: Duration,
    key: &'a str,
    device: u64,
    generation: u64,
}

pub(super) fn check(history: &History<'_>, findings: &mut Findings) {
    let mut saves: Vec<Saved<'_>> = Vec::new();
    for write in history.store.writes.iter().filter(|write| write.key.starts_with(ROUTES)) {
        let Some(route) = Version::Sound(write.record).route() else { continue };
        if write.before.route().is_none_or(|old| old["secret"] == route["secret"]) {
            continue;
        }
        let at = write.event.at;
        let key = write.key;
        let Some((device, generation)) = keys_in(route) else {
            let mut daemons = history.processes.iter();
            let has_logged_out = daemons.any(|daemon| daemon.first_hit(Hit::LoggedOut).is_some());
            if secret_of(route).is_some() && !has_logged_out {
                findings.add(write.event.step, format!("{key} got a state without keys"));
            }
            continue;
        };
        let earlier = saves.iter().filter(|saved| saved.device == device);
        if earlier.clone().any(|saved| saved.generation > generation) {
            findings.add(write.event.step, format!("{key} got older keys than it had"));
        }
        saves.push(Saved { at, key, device, generation });
    }
    for daemon in history.processes.iter().filter(|it| it.is_daemon() && it.has_state_file()) {
        findings.require(daemon.step, starts_with_saved_keys(daemon, &saves));
        for &(event, device, generation) in &daemon.keys {
            let own = || saves.iter().filter(|saved| saved.device == device as u64);
            // A new device's first keys are saved by its sign-in, whose answer is judged.
            let Some(first) = own().next().filter(|first| first.at < event.at) else { continue };
            let saved = own().find(|saved| saved.generation >= u64::from(generation));
            let Some(deadline) = deadline(event, daemon, first.key, history) else { continue };
            if saved.is_none_or(|saved| saved.at > deadline) {
                let [renewed, deadline] = [event.at, deadline].map(seconds);
                let program = daemon.program;
                findings.add(
                    event.step,
                    format!(
                        "{program} got new keys at {renewed}, which were not saved by {deadline}"
                    ),
                );
            }
        }
    }
}

/// Keys that were renewed and never saved are lost. Those that were saved must not be.
fn starts_with_saved_keys(daemon: &Process<'_>, saves: &[Saved<'_>]) -> Verdict {
    let Some(&(_, device, generation)) = daemon.keys.first() else { return Ok(()) };
    let mut earlier = saves.iter().filter(|saved| saved.at < daemon.span.from);
    let Some(saved) = earlier.rfind(|saved| saved.device == device as u64) else { return Ok(()) };
    require(saved.generation <= u64::from(generation), || {
        let program = daemon.program;
        let newer = saved.generation;
        format!(
            "{program} was given key {generation} of its device, after key {newer} had been saved"
        )
    })
}

/// Whether the store had not got a signed-in device's last keys by this moment.
pub(super) fn are_unsaved(daemon: &Process<'_>, by: Duration, history: &History<'_>) -> bool {
    let (Some(first), Some(&(_, device, generation))) =
        (daemon.keys.first(), daemon.keys_until_killed().last())
    else {
        return false;
    };
    if !daemon.has_state_file()
        || first.2 == generation
        || daemon.first_hit(Hit::LoggedOut).is_some()
    {
        return false;
    }
    // Keys that are saved into an edited route may not open there.
    if history.store.edited.iter().any(|key| key.starts_with(ROUTES)) {
        return false;
    }
    let writes = history.store.writes.iter().filter(|write| write.event.at <= by);
    let mut saved = writes.filter_map(|write| keys_in(Version::Sound(write.record).route()?));
    !saved.any(|saved| saved.0 == device as u64 && saved.1 >= generation.into())
}

/// The device and the generation of the keys that a sign-in route holds.
pub(super) fn keys_in(route: &Value) -> Option<(u64, u64)> {
    let state: Value = serde_json::from_slice(&secret_of(route)?).ok()?;
    state["keys"]["device"].as_u64().zip(state["keys"]["generation"].as_u64())
}

/// By when keys that a daemon got at this event must be saved, unless faults left no chance.
fn deadline(
    event: &Event,
    daemon: &Process<'_>,
    key: &str,
    history: &History<'_>,
) -> Option<Duration> {
    let machine = history.machine(daemon.gateway);
    // A teardown saves nothing while it waits for the log, or for SIGKILL to work.
    let mut interruptions = history.write_failures(daemon.gateway, &[key]);
    if let Some(killed) = daemon.killed
        && (daemon.span.until > killed || history.has_hit_tunnel(daemon.gateway, daemon.span))
    {
        interruptions.push(Window::new(killed.saturating_sub(KILL_TIME), killed + KILL_TIME));
        interruptions.sort();
    }
    let is_log_sound =
        history.conditions.is_log_sound(Window::new(event.at, event.at + 2 * MAX_PAUSE));
    let save_time = if is_log_sound { SAVE_TIME } else { SAVE_TIME + KILL_TIME };
    let mut deadline = event.at + save_time;
    // The pauses grow with the time for which the store has been failing.
    let mut failing_since = None;
    let mut retried_by = Duration::ZERO;
    for failure in interruptions {
        if failure.from > deadline {
            break;
        }
        if failure.from > retried_by {
            failing_since = None;
        }
        let since = *failing_since.get_or_insert(failure.from);
        let pause = (failure.until.saturating_sub(since) / 8).min(MAX_PAUSE);
        retried_by = retried_by.max(failure.until + pause + save_time);
        deadline = deadline.max(retried_by);
    }
    let life = &machine.lives[daemon.life];
    let given_up = daemon.killed.unwrap_or(daemon.span.until) + LAST_SAVE;
    let is_after_teardown = daemon.killed.is_some_and(|killed| killed <= event.at);
    let span = Window::new(daemon.span.from, deadline);
    let has_no_chance = (life.was_killed && life.span.until <= deadline)
        || deadline > given_up
        || is_after_teardown
        || daemon.first_hit(Hit::LoggedOut).is_some_and(|at| at <= deadline)
        || is_fenced(key, daemon, span, history)
        // A sign-in keeps nothing of a daemon that it gives up.
        || (daemon.exit_chosen.is_none() && super::sign_ins::may_own(daemon, history));
    if has_no_chance { None } else { Some(deadline) }
}

/// Whether another holder took the route in this time, or someone changed it in the store.
fn is_fenced(key: &str, daemon: &Process<'_>, window: Window, history: &History<'_>) -> bool {
    let mut leases = history.store.leases.iter().filter(|lease| lease.key == key);
    let is_lost = leases.any(|lease| {
        let has_expired = history
            .conditions
            .store_clock
            .dates(Window::new(lease.span.until, lease.span.until))
            .from
            >= lease.expiry_at(lease.span.until);
        lease.gateway == daemon.gateway && window.contains(lease.span.until) && has_expired
    });
    let mut routes = history.store.record(key).during(window).filter(|it| !it.is_damaged());
    is_lost || routes.any(|version| version.route().and_then(secret_of).is_none())
}
