//! Who gives up a place when every one is taken, by the manual's four rules (CAP-6).

use std::collections::BTreeMap;
use std::time::Duration;

use super::Gateway;
use super::connection::{Connection, Transfer};
use super::log::WRITE_TIMEOUT;
use super::silence::Silence;
use super::socket::{Call, Moment, Pipe};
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
    /// Those of them at which one may have been idle.
    pub(super) in_doubt_at: Vec<Moment>,
}

#[derive(Clone, Copy)]
enum Change<'a> {
    Accepted,
    Spoke,
    Asked(Option<&'a str>, &'a Origin),
    Rested,
    /// More has passed than the trace keeps.
    LostTrack,
    Closed,
    /// The operator asks whether the gateway is full.
    Looked,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Unused,
    Waiting,
    Busy,
    /// Waiting or busy. What the gateway did stands.
    Unknown,
}

struct Holder<'a> {
    phase: Phase,
    /// That of its last allowed request.
    grant: Option<&'a str>,
    origin: Option<&'a Origin>,
    silence: Silence,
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
        let all = vec![free; connections.len()];
        let places = Self { all, full_at: Vec::new(), in_doubt_at: Vec::new() };
        if gateway.life.revisions.iter().all(|it| connections.len() < it.policy.limits.connections)
        {
            return places;
        }
        let mut changes = Vec::from_iter(looks.iter().map(|&moment| (moment, 0, Change::Looked)));
        let mut holders = Vec::new();
        for (index, connection) in connections.iter().enumerate() {
            let own = changes_of(gateway, connection);
            let is_progress =
                |change: &Change<'_>| matches!(change, Change::Accepted | Change::Asked(..));
            let starts = own.iter().filter(|(_, change)| is_progress(change)).map(|it| it.0);
            let silence = Silence::of(connection, starts.collect());
            holders.push(Holder { phase: Phase::Unused, grant: None, origin: None, silence });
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
            changes.push((end_of_work(transfer), Change::Rested));
        }
    }
    if !connection.is_known {
        let lost = end_of_record(connection);
        changes.retain(|&(moment, _)| moment <= lost);
        changes.push((lost, Change::LostTrack));
    }
    changes.push((connection.pipe.closed(), Change::Closed));
    changes.retain(|&(moment, _)| moment != Moment::NEVER);
    changes
}

/// A request that has failed is over, whether or not its client takes the response that says so.
fn end_of_work(transfer: &Transfer<'_>) -> Moment {
    let client = transfer.client;
    let end = transfer.end.min(client.next(transfer.begin, Call::is_goodbye));
    let sites_closed = transfer.uses.last().map_or(transfer.begin, |used| used.leg.pipe.closed());
    end.min(transfer.next_word(sites_closed))
}

/// When it first moved a byte that the trace does not keep.
fn end_of_record(connection: &Connection<'_>) -> Moment {
    let uses = connection.transfers.last().into_iter().flat_map(|transfer| &transfer.uses);
    let pipes = uses.map(|used| used.leg.pipe).chain([connection.pipe]);
    pipes.map(Pipe::kept_until).min().unwrap_or(Moment::NEVER)
}

impl Holder<'_> {
    fn is_surely_idle(&self, now: Moment) -> bool {
        match self.phase {
            Phase::Unused => true,
            Phase::Waiting => self.silence.shortest(now) >= GRACE,
            Phase::Busy | Phase::Unknown => false,
        }
    }

    fn may_be_idle(&self, now: Moment) -> bool {
        match self.phase {
            Phase::Unused => true,
            Phase::Waiting | Phase::Unknown => self.silence.longest(now) >= GRACE,
            Phase::Busy => false,
        }
    }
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
            Change::LostTrack => self.holders[index].phase = Phase::Unknown,
            Change::Closed => self.remove(index),
            Change::Looked => self.look(now),
        }
    }

    fn look(&mut self, now: Moment) {
        let holders = || self.placed.iter().map(|&index| &self.holders[index]);
        if self.placed.len() < self.limit(now) || holders().any(|it| it.is_surely_idle(now)) {
            return;
        }
        if holders().any(|it| it.may_be_idle(now)) {
            self.places.in_doubt_at.push(now);
        }
        self.places.full_at.push(now);
    }

    fn accept(&mut self, now: Moment, index: usize) {
        if self.make_room(now) {
            return self.placed.push(index);
        }
        // Its request cannot earn it a place from its own address's waiting connections.
        let is_own_and_waiting = |&other: &usize| {
            let is_waiting = match self.holders[other].phase {
                Phase::Unused | Phase::Waiting => true,
                Phase::Busy => false,
                Phase::Unknown => self.was_answered_unread(now, index),
            };
            is_waiting && self.client(other) == self.client(index)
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
        self.placed.iter().copied().find(|&index| {
            let holder = &self.holders[index];
            holder.is_surely_idle(now) || (holder.may_be_idle(now) && self.has_left(now, index))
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
            let is_too_recent = |&index: &usize| !self.is_silent(now, index, GRACE);
            if candidates.iter().any(is_too_recent) {
                candidates.retain(|it| !is_too_recent(it) && self.has_left(now, *it));
            }
        }
        if candidates.is_empty() {
            let limit = self.gateway.life.revision(now).policy.limits.idle;
            candidates = self.quietest(now, &self.placed);
            candidates.retain(|&index| self.is_silent(now, index, limit));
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

    /// Each that may have been silent for the longest.
    fn quietest(&self, now: Moment, among: &[usize]) -> Vec<usize> {
        let silence = |index: usize| &self.holders[index].silence;
        let to_beat = among.iter().map(|&index| silence(index).shortest(now)).max();
        among
            .iter()
            .copied()
            .filter(|&index| Some(silence(index).longest(now)) >= to_beat)
            .collect()
    }

    /// A grant, or otherwise an address.
    fn client(&self, index: usize) -> String {
        let address = || self.connections[index].pipe.peer().to_string();
        self.holders[index].grant.map_or_else(address, str::to_owned)
    }

    /// Whether the gateway closed it at this moment, or as soon as the log had its refusal.
    fn has_left(&self, now: Moment, index: usize) -> bool {
        let Gateway { life, log, .. } = self.gateway;
        let Connection { pipe, transfers, .. } = &self.connections[index];
        let closed = pipe.closed().min(life.end).at;
        let reason = transfers.last().and_then(Transfer::stated_reason);
        let awake = life.awake(now.at);
        let has_waited_for_log = reason == Some("too_many_connections")
            && log.was_held_up(now.at, awake)
            && closed <= life.awake(awake + WRITE_TIMEOUT);
        life.is_on_time(now.at, closed) || has_waited_for_log
    }

    /// Whether the gateway turned it away on its arrival, as soon as the log had that.
    fn was_answered_unread(&self, now: Moment, index: usize) -> bool {
        let life = self.gateway.life;
        let latest = life.awake(life.awake(now.at) + WRITE_TIMEOUT);
        let first = self.connections[index].pipe.calls.get(1);
        first.is_some_and(|call| !call.is_read() && call.moment.at <= latest)
    }

    /// Where that is in doubt, what the gateway did stands.
    fn is_silent(&self, now: Moment, index: usize, span: Duration) -> bool {
        let silence = &self.holders[index].silence;
        silence.shortest(now) >= span || (silence.longest(now) >= span && self.has_left(now, index))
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
