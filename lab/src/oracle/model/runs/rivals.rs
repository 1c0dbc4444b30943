//! Whether another holder's lease is in the way (LEA-1, LEA-5, RUN-4).

use super::History;
use super::conditions::MOMENT;
use super::leases::route_identity;
use super::requests::Request;
use super::run::Run;
use super::store::{Lease, route_key, text};
use super::timeline::{Held, Window};
use crate::scenario::{DIRECT, DiskFault};

/// Someone who wants a lease.
#[derive(Clone, Copy)]
pub(super) struct Claimant<'a> {
    pub(super) request: &'a Request<'a>,
    pub(super) window: Window,
    /// A run begins only when the runs before it in the slot are gone.
    pub(super) waits_for_slot: bool,
}

impl<'a> Claimant<'a> {
    /// The leases under a key that were in its way, and for how long each.
    pub(super) fn rivals(
        self,
        key: &str,
        history: &'a History<'a>,
    ) -> impl Iterator<Item = (&'a Lease<'a>, Held)> {
        let leases = history.store.leases.iter().filter(move |lease| lease.key == key);
        let weighed = leases.map(move |lease| {
            (lease, is_valid(lease, self.window, history).min(self.may_be_alive(lease, history)))
        });
        weighed.filter(|(_, held)| held.ever())
    }

    /// Whether the claimant lacks the proof that a lease's holder is dead.
    fn may_be_alive(self, lease: &Lease<'_>, history: &History<'_>) -> Held {
        if lease.gateway != self.request.gateway {
            return Held::Throughout;
        }
        let machine = history.machine(lease.gateway);
        let since = Window::new(lease.span.from, self.window.until);
        // A write that was on its way at a restart comes from the process before.
        let taken = Window::around(lease.span.from, MOMENT);
        let is_doubtful = machine.has_store_trouble(taken)
            || machine.reboots.iter().any(|&at| taken.contains(at));
        let life = machine.life_at(lease.span.from);
        // With a server as the store, a reboot looks like a clone of the machine's disk.
        if history.world.has_server {
            if machine.reboots.iter().any(|&at| lease.span.from < at && at <= self.window.from) {
                return Held::Throughout;
            }
            if is_doubtful && machine.reboots.iter().any(|&at| at <= since.from) {
                return Held::Partly;
            }
        }
        // Without its lock, or a look at it, a holder's death cannot be proved.
        let has_no_locks = |window| history.conditions.disk.was(window, &[DiskFault::NoLocks]);
        let taking =
            Window::new(lease.span.from.saturating_sub(history.world.start), lease.span.from);
        if has_no_locks(taking).ever() || has_no_locks(self.window).ever() {
            let is_certain =
                life != self.request.life && has_no_locks(self.window) == Held::Throughout;
            return if is_certain { Held::Throughout } else { Held::Partly };
        }
        if life != self.request.life {
            let died = machine.lives[life].span.until;
            let mut orphans = history.tunnels(lease.gateway, self.window);
            return Held::Partly.min(Held::of([orphans.any(|it| it.span.from <= died)]));
        }
        let is_stuck = history.has_stuck_daemon(lease.gateway, since);
        if self.waits_for_slot && !lease.is_of_sign_in() {
            return Held::Never;
        }
        // Its holder may be done, and have failed to release it.
        let may_be_left = is_stuck
            || machine.has_store_trouble(since)
            || history.store.damage(lease.key, since).ever();
        if may_be_left { Held::Partly } else { Held::Throughout }
    }
}

/// Whether a profile's lease was taken for another route than this one, which `direct` always is.
pub(super) fn is_for_other_route(
    lease: &Lease<'_>,
    run: &Run<'_>,
    route: &str,
    runs: &[Run<'_>],
    history: &History<'_>,
) -> Held {
    if route == DIRECT {
        return Held::Throughout;
    }
    let Some(holder) = holder_of(lease, runs) else { return Held::Partly };
    let has_started_with_it = holder.leases.iter().any(|own| std::ptr::eq(*own, lease));
    let theirs = match holder.route_asked_for() {
        Some(only) if holder.fallback().is_none() => only,
        _ if has_started_with_it && !holder.told.is_null() => text(&holder.told["route"]),
        _ => return Held::Partly,
    };
    if theirs != route {
        return Held::Throughout;
    }
    let key = route_key(run.owner, route);
    let identities = [holder, run].map(|run| route_identity(&key, run.request.window, history));
    match identities {
        [Some(theirs), Some(own)] => Held::of([theirs != own]),
        _ => Held::Partly,
    }
}

/// A lease names its holder, for the message of whoever it is in the way of.
fn holder_of<'r, 'a>(lease: &Lease<'_>, runs: &'r [Run<'a>]) -> Option<&'r Run<'a>> {
    let id = lease.name.strip_prefix("the run ")?.split(' ').next()?;
    let mut named = runs.iter().filter(|run| {
        run.id == id && run.gateway == lease.gateway && run.request.window.contains(lease.span.from)
    });
    let first = named.next();
    if named.next().is_none() { first } else { None }
}

/// Whether it was in the store and had not expired.
fn is_valid(lease: &Lease<'_>, window: Window, history: &History<'_>) -> Held {
    if !lease.span.overlaps(window) {
        return Held::Never;
    }
    let end = window.until.min(lease.span.until);
    let mut parts = Vec::new();
    if lease.span.from > window.from || lease.span.until <= window.until {
        parts.push(false);
    }
    for (index, &(event, expiry)) in lease.terms.iter().enumerate() {
        let until = lease.terms.get(index + 1).map_or(end, |(next, _)| next.at.min(end));
        let term = Window::new(event.at.max(window.from), until);
        if term.from <= term.until {
            let dates = history.conditions.store_clock.dates(term);
            parts.extend([dates.from < expiry, dates.until < expiry]);
        }
    }
    Held::of(parts)
}
