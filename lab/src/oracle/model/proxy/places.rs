//! Who gives up a place when every one is taken, by the manual's four rules (CAP-6).

use std::collections::BTreeMap;
use std::time::Duration;

use super::Gateway;
use super::connection::{Connection, Transfer};

use super::socket::{Call, Moment};
use crate::scenario::Origin;
use crate::trace::SyscallKind;

/// A connection that has spoken keeps its place through a pause this short.
const GRACE: Duration = Duration::from_millis(500);
/// So many may be open beyond the limit, while their requests are awaited.
const MAX_PROVISIONAL: usize = 256;

/// What became of one connection's place.
#[derive(Clone)]
pub(super) struct Place {
    pub(super) is_turned_away: bool,
    /// [`Moment::NEVER`] if it kept its place.
    pub(super) evicted: Moment,
    /// The begins of its requests for which there was none.
    pub(super) refused_at: Vec<Moment>,
}

pub(super) struct Places {
    /// One for each connection.
    pub(super) all: Vec<Place>,
    /// Those of the moments that were asked about at which every place was taken and none idle.
    pub(super) full_at: Vec<Moment>,
}

#[derive(Clone, Copy)]
enum Change<'a> {
    Accepted,
    Spoke,
    Asked(Option<&'a str>, &'a Origin),
    Rested,
    Closed,
    /// The operator asks whether the gateway is full.
    Looked,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Unused,
    Waiting,
    Busy,
}

struct Holder<'a> {
    phase: Phase,
    /// That of its last allowed request.
    grant: Option<&'a str>,
    origin: Option<&'a Origin>,
    progress: Vec<Moment>,
}

struct Table<'a> {
    gateway: &'a Gateway<'a>,
    connections: &'a [Connection<'a>],
    holders: Vec<Holder<'a>>,
    /// Both are in the order of arrival.
    placed: Vec<usize>,
    provisional: Vec<usize>,
    places: Places,
}

impl Places {
    pub(super) fn of<'a>(
        gateway: &'a Gateway<'a>,
        connections: &'a [Connection<'a>],
        looks: &[Moment],
    ) -> Self {
        let free = Place { is_turned_away: false, evicted: Moment::NEVER, refused_at: Vec::new() };
        let places = Self { all: vec![free; connections.len()], full_at: Vec::new() };
        if gateway.life.revisions.iter().all(|it| connections.len() < it.policy.limits.connections)
        {
            return places;
        }
        let mut changes = Vec::from_iter(looks.iter().map(|&moment| (moment, 0, Change::Looked)));
        let mut holders = Vec::new();
        for (index, connection) in connections.iter().enumerate() {
            let own = changes_of(gateway, connection);
            let mut progress = Vec::from_iter(connection.transfers.iter().flat_map(progress_of));
            let is_progress =
                |change: &Change<'_>| matches!(change, Change::Accepted | Change::Asked(..));
            progress.extend(own.iter().filter(|(_, change)| is_progress(change)).map(|it| it.0));
            progress.sort();
            holders.push(Holder { phase: Phase::Unused, grant: None, origin: None, progress });
            changes.extend(own.into_iter().map(|(moment, change)| (moment, index, change)));
        }
        changes.sort_by_key(|&(moment, ..)| moment);
        let mut table = Table {
            gateway,
            connections,
            holders,
            placed: Vec::new(),
            provisional: Vec::new(),
            places,
        };
        for (moment, index, change) in changes {
            table.apply(moment, index, change);
        }
        table.places
    }
}

fn changes_of<'a>(
    gateway: &Gateway<'_>,
    connection: &'a Connection<'a>,
) -> Vec<(Moment, Change<'a>)> {
    let accepted = connection.pipe.opened();
    if !gateway.life.lets_in(connection.pipe) {
        return Vec::new();
    }
    let mut changes = vec![(accepted, Change::Accepted)];
    for transfer in &connection.transfers {
        changes.push((transfer.first_byte, Change::Spoke));
        let Ok(request) = &transfer.request else { continue };
        let is_runs_refusal = transfer.calls.iter().all(|call| call.kind != SyscallKind::Dialled)
            && matches!(
                transfer.stated_reason(),
                Some("no_route" | "out_of_reach" | "sensitive_value")
            );
        let passes =
            gateway.refusal_by_rules(request, transfer.begin).is_none() && !is_runs_refusal;
        if let (Some(origin), true) = (&request.origin, passes) {
            changes.push((
                transfer.begin,
                Change::Asked(request.grant.map(|it| it.id.as_str()), origin),
            ));
        }
        let is_tunnel = transfer.opened().is_some() && !transfer.is_plain_tunnel;
        if !is_tunnel {
            changes.push((
                transfer.end.min(connection.pipe.next(transfer.begin, Call::is_goodbye)),
                Change::Rested,
            ));
        }
    }
    changes.push((connection.pipe.closed(), Change::Closed));
    changes.retain(|&(moment, _)| moment != Moment::NEVER);
    changes
}

/// A refusal is no progress.
fn progress_of(transfer: &Transfer<'_>) -> Vec<Moment> {
    let Some(first) = transfer.uses.first().filter(|_| !transfer.is_plain_tunnel) else {
        return Vec::new();
    };
    let end = transfer.uses.last().map_or(Moment::NEVER, |used| used.leg.pipe.closed());
    let is_own = transfer.stated_reason().is_some();
    let calls = transfer
        .calls
        .iter()
        .filter(|call| call.moment >= first.start && (!is_own || call.moment < end));
    calls
        .filter(|call| matches!(call.kind, SyscallKind::Wrote(_)))
        .map(|call| call.moment)
        .collect()
}

impl<'a> Table<'a> {
    fn apply(&mut self, now: Moment, index: usize, change: Change<'a>) {
        match change {
            Change::Accepted => self.accept(now, index),
            Change::Spoke | Change::Rested => self.holders[index].phase = Phase::Waiting,
            Change::Asked(grant, origin) => {
                let holder = &mut self.holders[index];
                holder.phase = Phase::Busy;
                holder.grant = grant;
                holder.origin = Some(origin);
                if self.provisional.contains(&index) {
                    self.find_place(now, index);
                }
            }
            Change::Closed => self.remove(index),
            Change::Looked => {
                if self.placed.len() >= self.limit(now) && self.oldest_idle(now).is_none() {
                    self.places.full_at.push(now);
                }
            }
        }
    }

    fn accept(&mut self, now: Moment, index: usize) {
        if self.make_room(now) {
            return self.placed.push(index);
        }
        // Its request cannot earn it a place from its own address's waiting connections.
        let is_own_and_waiting = |&other: &usize| {
            self.holders[other].phase != Phase::Busy && self.client(other) == self.client(index)
        };
        if self.placed.iter().all(is_own_and_waiting) {
            self.places.all[index].is_turned_away = true;
            return;
        }
        if self.provisional.len() >= MAX_PROVISIONAL {
            self.evict(now, self.provisional[0]);
        }
        self.provisional.push(index);
    }

    fn find_place(&mut self, now: Moment, index: usize) {
        if !self.make_room(now) {
            let Some(victim) = self.victim_for(now, index) else {
                return self.places.all[index].refused_at.push(now);
            };
            self.evict(now, victim);
        }
        self.remove(index);
        self.placed.insert(self.placed.partition_point(|&other| other < index), index);
    }

    /// The first rule.
    fn make_room(&mut self, now: Moment) -> bool {
        while self.placed.len() >= self.limit(now) {
            let Some(idle) = self.oldest_idle(now) else { return false };
            self.evict(now, idle);
        }
        true
    }

    fn oldest_idle(&self, now: Moment) -> Option<usize> {
        self.placed.iter().copied().find(|&index| match self.holders[index].phase {
            Phase::Unused => true,
            Phase::Waiting => self.silence(now, index) >= GRACE,
            Phase::Busy => false,
        })
    }

    /// The other three.
    fn victim_for(&self, now: Moment, asker: usize) -> Option<usize> {
        let client = |index: usize| self.client(index);
        let origin =
            |index: usize| self.holders[index].origin.map(Origin::to_string).unwrap_or_default();
        let mut candidates = self.quietest_of_largest(now, &self.placed, asker, client);
        if candidates.is_empty() {
            let own = Vec::from_iter(
                self.placed.iter().copied().filter(|&it| client(it) == client(asker)),
            );
            candidates = self.quietest_of_largest(now, &own, asker, origin);
            // Of two groups of one size, either may have been looked at.
            let is_too_recent = |&index: &usize| self.silence(now, index) < GRACE;
            if candidates.iter().any(is_too_recent) {
                candidates.retain(|it| !is_too_recent(it) && self.has_left(now, *it));
            }
        }
        if candidates.is_empty() {
            let limit = self.gateway.life.revision(now).policy.limits.idle;
            candidates = self.quietest(now, &self.placed);
            candidates.retain(|&index| self.silence(now, index) >= limit);
        }
        // Where the rules leave a choice, the gateway's stands.
        candidates.iter().find(|&&index| self.has_left(now, index)).or(candidates.first()).copied()
    }

    /// None, unless the largest group holds at least two more than the asker's.
    fn quietest_of_largest(
        &self,
        now: Moment,
        among: &[usize],
        asker: usize,
        group_of: impl Fn(usize) -> String,
    ) -> Vec<usize> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for &index in among {
            groups.entry(group_of(index)).or_default().push(index);
        }
        let own = groups.get(&group_of(asker)).map_or(0, Vec::len);
        let largest = groups.values().map(Vec::len).max().unwrap_or(0).max(own + 2);
        groups
            .values()
            .filter(|it| it.len() == largest)
            .flat_map(|it| self.quietest(now, it))
            .collect()
    }

    fn quietest(&self, now: Moment, among: &[usize]) -> Vec<usize> {
        let longest = among.iter().map(|&index| self.silence(now, index)).max();
        among.iter().copied().filter(|&index| Some(self.silence(now, index)) == longest).collect()
    }

    /// A grant, or otherwise an address.
    fn client(&self, index: usize) -> String {
        let address = || self.connections[index].pipe.peer().to_string();
        self.holders[index].grant.map_or_else(address, str::to_owned)
    }

    fn has_left(&self, now: Moment, index: usize) -> bool {
        let closed = self.connections[index].pipe.closed();
        self.gateway.life.is_on_time(now.at, closed.at)
    }

    fn silence(&self, now: Moment, index: usize) -> Duration {
        let progress = &self.holders[index].progress;
        let earlier = &progress[..progress.partition_point(|&then| then <= now)];
        earlier.last().map_or(Duration::ZERO, |then| now.at - then.at)
    }

    fn limit(&self, now: Moment) -> usize {
        self.gateway.life.revision(now).policy.limits.connections
    }

    fn evict(&mut self, now: Moment, index: usize) {
        self.places.all[index].evicted = now;
        self.remove(index);
    }

    fn remove(&mut self, index: usize) {
        self.placed.retain(|&other| other != index);
        self.provisional.retain(|&other| other != index);
    }
}
