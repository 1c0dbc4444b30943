//! Shares a listener's limited places, so that no one client can take them all (CAP-6).
//!
//! Nothing is closed while there is room. At the limit, a new connection takes the place of one
//! that has no request. Failing that, it is read provisionally, because only its request tells
//! whose it is, and may then take a place from a client that holds more.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::config::Limits;
use crate::host::Stream;
use crate::net::http::Wire;
use crate::policy::{Origin, Refusal};
use crate::sync::{Latch, locked};

/// A connection that has spoken keeps its place through a pause this short.
const GRACE: Duration = Duration::from_millis(500);
const MAX_PROVISIONAL: usize = 256;

/// The open connections of one listener.
#[derive(Default)]
pub(crate) struct Connections(Mutex<Table>);

/// Both maps are in the order of arrival.
#[derive(Default)]
struct Table {
    last_id: u64,
    placed: BTreeMap<u64, Arc<Connection>>,
    provisional: BTreeMap<u64, Arc<Connection>>,
}

/// What one connection is doing. Its task keeps this up to date, and closes it once it is evicted.
pub(crate) struct Connection {
    id: u64,
    pub(crate) peer: Option<SocketAddr>,
    activity: Mutex<Activity>,
    last_progress_nanos: AtomicU64,
    is_provisional: AtomicBool,
    pub(crate) evicted: Latch,
}

#[derive(Clone, Copy)]
struct Activity {
    phase: Phase,
    /// A hash of its last request's grant, or else of its peer's address.
    client: u64,
    /// A hash of its last request's origin.
    origin: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// It has sent nothing that counts.
    Unused,
    /// It has spoken, and has no allowed request in progress.
    Waiting,
    Busy,
}

impl Connections {
    /// A place for a new connection, if one is free or can be freed.
    pub(crate) fn enter(
        &self,
        peer: Option<SocketAddr>,
        limit: usize,
        now: Duration,
    ) -> Option<Arc<Connection>> {
        let mut table = locked(&self.0);
        if !table.make_room(limit, now) {
            return None;
        }
        let connection = table.new_connection(peer, now);
        table.placed.insert(connection.id, Arc::clone(&connection));
        Some(connection)
    }

    /// Lets a connection without a place send its request, if that could earn it one.
    pub(crate) fn enter_provisionally(
        &self,
        peer: Option<SocketAddr>,
        now: Duration,
    ) -> Option<Arc<Connection>> {
        let mut table = locked(&self.0);
        let client = client_key(None, peer);
        let mut activities = table.placed.values().map(|other| other.activity());
        if activities.all(|other| other.phase != Phase::Busy && other.client == client) {
            return None;
        }
        if table.provisional.len() >= MAX_PROVISIONAL
            && let Some((_, oldest)) = table.provisional.pop_first()
        {
            oldest.evicted.set();
        }
        let connection = table.new_connection(peer, now);
        connection.is_provisional.store(true, Relaxed);
        table.provisional.insert(connection.id, Arc::clone(&connection));
        Some(connection)
    }

    /// Marks a connection as busy with a request, and finds it a place if it has none yet.
    pub(crate) fn begin_request(
        &self,
        connection: &Arc<Connection>,
        grant: Option<&str>,
        origin: &Origin,
        limits: &Limits,
        now: Duration,
    ) -> Result<(), Refusal> {
        if connection.evicted.is_set() {
            return Err(Refusal::TooManyConnections);
        }
        let client = client_key(grant, connection.peer);
        let activity = Activity { phase: Phase::Busy, client, origin: key(origin) };
        connection.note_progress(now);
        *locked(&connection.activity) = activity;
        if !connection.is_provisional.load(Relaxed) {
            return Ok(());
        }
        let mut table = locked(&self.0);
        if !table.make_room(limits.connections, now) {
            let victim = table.victim_for(activity, limits.idle, now);
            table.evict(victim.ok_or(Refusal::TooManyConnections)?);
        }
        table.provisional.remove(&connection.id);
        table.placed.insert(connection.id, Arc::clone(connection));
        connection.is_provisional.store(false, Relaxed);
        Ok(())
    }

    pub(crate) fn leave(&self, connection: &Connection) {
        let mut table = locked(&self.0);
        table.placed.remove(&connection.id);
        table.provisional.remove(&connection.id);
    }

    /// Whether every place is in use, so that a new connection could be refused.
    pub(crate) fn is_full(&self, limit: usize, now: Duration) -> bool {
        let table = locked(&self.0);
        table.placed.len() >= limit && table.oldest_idle(now).is_none()
    }
}

impl Table {
    fn new_connection(&mut self, peer: Option<SocketAddr>, now: Duration) -> Arc<Connection> {
        self.last_id += 1;
        let connection = Connection { id: self.last_id, ..Connection::without_place(peer) };
        connection.note_progress(now);
        Arc::new(connection)
    }

    /// Evicts idle connections until a place is free, and says whether one is.
    fn make_room(&mut self, limit: usize, now: Duration) -> bool {
        while self.placed.len() >= limit {
            let Some(idle) = self.oldest_idle(now) else { return false };
            self.evict(idle);
        }
        true
    }

    fn oldest_idle(&self, now: Duration) -> Option<u64> {
        self.placed.values().find(|connection| connection.is_idle(now)).map(|idle| idle.id)
    }

    /// Which connection gives way to a request, when none is idle.
    fn victim_for(&self, request: Activity, long_silence: Duration, now: Duration) -> Option<u64> {
        let all = || self.placed.values().map(Arc::as_ref);
        if let Some(victim) = quietest_of_largest_group(all(), request, |it| it.client) {
            return Some(victim.id);
        }
        // Programs that share an address, as on loopback, differ only in where they go. They may
        // also be one program, so a transfer that is moving is left alone.
        let same_client = all().filter(|other| other.activity().client == request.client);
        if let Some(victim) = quietest_of_largest_group(same_client, request, |it| it.origin)
            && victim.silence(now) >= GRACE
        {
            return Some(victim.id);
        }
        let quietest = all().max_by_key(|connection| connection.silence(now))?;
        if quietest.silence(now) >= long_silence { Some(quietest.id) } else { None }
    }

    fn evict(&mut self, id: u64) {
        if let Some(connection) = self.placed.remove(&id) {
            connection.evicted.set();
        }
    }
}

/// `None` unless the largest group, after giving up a place, would still hold as many as the
/// request's own. So two groups never take a place back and forth.
fn quietest_of_largest_group<'a>(
    connections: impl Iterator<Item = &'a Connection>,
    request: Activity,
    group_of: fn(Activity) -> u64,
) -> Option<&'a Connection> {
    let mut groups = BTreeMap::<u64, Vec<&Connection>>::new();
    for connection in connections {
        groups.entry(group_of(connection.activity())).or_default().push(connection);
    }
    let own_size = groups.get(&group_of(request)).map_or(0, Vec::len);
    let largest = groups.into_values().max_by_key(Vec::len)?;
    if largest.len() < own_size + 2 {
        return None;
    }
    largest.into_iter().min_by_key(|connection| connection.last_progress_nanos.load(Relaxed))
}

impl Connection {
    /// One that is only to be told why it is not served.
    pub(crate) fn without_place(peer: Option<SocketAddr>) -> Self {
        let activity = Activity { phase: Phase::Unused, client: client_key(None, peer), origin: 0 };
        Self {
            id: 0,
            peer,
            activity: Mutex::new(activity),
            last_progress_nanos: AtomicU64::new(0),
            is_provisional: AtomicBool::new(false),
            evicted: Latch::default(),
        }
    }

    /// It has begun a request's head, or its request is over. Neither counts as progress, so a
    /// place cannot be held with slow heads or refused requests.
    pub(crate) fn mark_waiting(&self) {
        locked(&self.activity).phase = Phase::Waiting;
    }

    pub(crate) fn mark_busy(&self) {
        locked(&self.activity).phase = Phase::Busy;
    }

    /// It may be evicted at once.
    pub(crate) fn mark_unused(&self) {
        locked(&self.activity).phase = Phase::Unused;
    }

    /// Lets it be evicted once its peer has closed it, and completes when it is.
    pub(crate) async fn evicted_once_closed(&self, wire: &mut Wire<impl Stream>) {
        wire.discard_input().await;
        self.mark_unused();
        self.evicted.wait().await;
    }

    pub(crate) fn is_unused(&self) -> bool {
        self.activity().phase == Phase::Unused
    }

    pub(crate) fn note_progress(&self, now: Duration) {
        self.last_progress_nanos.store(now.as_nanos() as u64, Relaxed);
    }

    fn is_idle(&self, now: Duration) -> bool {
        match self.activity().phase {
            Phase::Unused => true,
            Phase::Waiting => self.silence(now) >= GRACE,
            Phase::Busy => false,
        }
    }

    fn silence(&self, now: Duration) -> Duration {
        now.saturating_sub(Duration::from_nanos(self.last_progress_nanos.load(Relaxed)))
    }

    fn activity(&self) -> Activity {
        *locked(&self.activity)
    }
}

fn client_key(grant: Option<&str>, peer: Option<SocketAddr>) -> u64 {
    match grant {
        Some(grant) => key(grant),
        None => key(peer.map(|peer| peer.ip())),
    }
}

/// A hash spares each request a copy of its origin. A collision only makes two groups one.
fn key(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: Duration = Duration::ZERO;

    /// A request that arrives at a listener with four places.
    fn request(all: &Connections, peer: &str, url: &str) -> Result<Arc<Connection>, Refusal> {
        let peer = peer.parse().ok();
        let limits = Limits { connections: 4, ..Limits::default() };
        let entered = all.enter(peer, 4, START).or_else(|| all.enter_provisionally(peer, START));
        let connection = entered.ok_or(Refusal::TooManyConnections)?;
        all.begin_request(&connection, None, &Origin::of_url(url)?, &limits, START)?;
        Ok(connection)
    }

    #[test]
    fn second_address_gets_half_of_the_places_and_no_more() {
        let all = Connections::default();
        let first = [(); 4].map(|()| request(&all, "10.0.0.1:1", "http://a.example").unwrap());
        let outcomes = [(); 3].map(|()| request(&all, "10.0.0.2:1", "http://a.example").map(drop));
        assert_eq!(outcomes, [Ok(()), Ok(()), Err(Refusal::TooManyConnections)]);
        assert_eq!(first.map(|it| it.evicted.is_set()), [true, true, false, false]);
    }

    #[test]
    fn unfinished_heads_keep_out_only_their_own_address() {
        let all = Connections::default();
        for _ in 0..4 {
            all.enter("10.0.0.1:1".parse().ok(), 4, START).unwrap().mark_waiting();
        }
        let outcome = |peer| request(&all, peer, "http://a.example").map(drop);
        assert_eq!(outcome("10.0.0.1:2"), Err(Refusal::TooManyConnections));
        assert_eq!(outcome("10.0.0.2:1"), Ok(()));
    }

    #[test]
    fn provisional_connections_are_bounded_and_the_oldest_goes() {
        let all = Connections::default();
        request(&all, "10.0.0.1:1", "http://a.example").unwrap();
        let crowd: Vec<_> =
            (0..=MAX_PROVISIONAL).map(|_| all.enter_provisionally(None, START).unwrap()).collect();
        assert!(crowd[0].evicted.is_set());
        assert!(!crowd[1].evicted.is_set());
    }
}
