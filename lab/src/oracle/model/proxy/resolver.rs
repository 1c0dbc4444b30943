//! Where a request's addresses must come from: the hosts file, its route's cache, a lookup that is
//! under way, or one of its own (DST-10).

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::time::Duration;

use super::connection::{Connection, Transfer};
use super::deadline::{Cause, require};
use super::life::Life;
use super::lookup::{Lookup, MAX_AT_EXIT_NODE};
use super::query::{Query, Reply};
use super::request::Request;
use super::socket::{Call, Moment};
use crate::scenario::{Hostname, Upstream};
use crate::trace::{SyscallKind, Transport};

/// Of the lookups of its name, only so many before and after a request can bear on it.
const NEARBY: usize = 16;
/// With this many names, the cache may have been emptied.
const MAX_NAMES: usize = 10_000;

/// The lookups of one process, by name and in the order of their starts.
pub(super) struct Resolver(BTreeMap<String, Vec<Made>>);

struct Made {
    lookup: Lookup,
    /// The begin of the client's request that made it, and that request's route. `None` for one of
    /// the gateway's own requests.
    by: Option<(Moment, Route)>,
}

/// The moment from which a revision or a run has had its cache.
type Route = Moment;

/// The addresses that a request may get, and when.
pub(super) struct Found {
    pub(super) addresses: Vec<IpAddr>,
    pub(super) when: Cause,
}

impl Resolver {
    pub(super) fn of(life: &Life<'_>, connections: &[Connection<'_>]) -> Self {
        let mut resolver = Self(BTreeMap::new());
        let mut client_tasks = BTreeSet::new();
        for transfer in connections.iter().flat_map(|connection| &connection.transfers) {
            client_tasks.extend(transfer.calls.last().map(|call| call.task));
            resolver.add_clients(life, transfer);
        }
        for (_, calls) in life.calls_by_task.iter().filter(|(task, _)| !client_tasks.contains(task))
        {
            resolver.add_gateways(life, calls);
        }
        for made in resolver.0.values_mut() {
            made.sort_by_key(|made| made.lookup.start);
        }
        resolver
    }

    fn add_clients(&mut self, life: &Life<'_>, transfer: &Transfer<'_>) -> Option<()> {
        let request = transfer.request.as_ref().ok()?;
        let Hostname::Name(name) = &request.origin.as_ref()?.host else { return None };
        let mut queries = queries(life, transfer.calls);
        queries.retain(|query| query.question.as_ref().is_none_or(|(asked, _)| asked == name));
        // A connection that was never made may have been for the upstream proxy's name.
        let is_proxy_looked_up = life.script.upstream.is_some_and(Upstream::is_looked_up);
        if is_proxy_looked_up && life.script.hosts.contains_key(name) {
            queries.retain(|query| query.question.is_some());
        }
        let mut start = queries.first()?.start;
        if queries[0].transport == Transport::Tailnet {
            start = transfer.calls.iter().find(|call| call.kind == SyscallKind::Dialled)?.moment;
        }
        let made = Made {
            lookup: Lookup::of(life, start, queries),
            by: Some((transfer.begin, route_of(request))),
        };
        self.0.entry(name.clone()).or_default().push(made);
        Some(())
    }

    /// A run's probe and its broker share its clients' cache.
    fn add_gateways(&mut self, life: &Life<'_>, calls: &[Call]) {
        let mut groups = Vec::<(String, Vec<Query>)>::new();
        for query in queries(life, calls) {
            let Some((name, _)) = query.question.clone() else { continue };
            if Upstream::CANDIDATES.contains(&&*name) {
                continue;
            }
            let is_open = |earlier: &[Query]| {
                let same = earlier.iter().filter(|it| it.question == query.question);
                let is_answered = same.clone().any(|it| matches!(it.reply, Reply::Answer(_)));
                let tries = same.filter(|it| !matches!(it.reply, Reply::Truncated)).count();
                !is_answered && tries < 2 && query.start.at < earlier[0].start.at + MAX_AT_EXIT_NODE
            };
            match groups.iter_mut().rfind(|(other, _)| *other == name) {
                Some((_, earlier)) if is_open(earlier) => earlier.push(query),
                _ => groups.push((name, vec![query])),
            }
        }
        for (name, queries) in groups {
            let lookup = Lookup::of(life, queries[0].start, queries);
            self.0.entry(name).or_default().push(Made { lookup, by: None });
        }
    }

    /// What a request for this name may get. With no addresses to get, it must be cut short by the
    /// time that is returned too.
    pub(super) fn resolve(
        &self,
        life: &Life<'_>,
        request: &Request<'_>,
        name: &str,
        begin: Moment,
    ) -> Result<(Vec<Found>, Duration), String> {
        let all = self.0.get(name).map_or(&[][..], Vec::as_slice);
        let next = all.partition_point(|made| made.lookup.start < begin);
        let nearby = &all[next.saturating_sub(NEARBY)..all.len().min(next + NEARBY)];
        let route = route_of(request);
        let own = nearby.iter().find(|made| made.by == Some((begin, route))).map(|it| &it.lookup);
        let is_shared = |made: &&Made| match made.by {
            Some((other, theirs)) => other != begin && theirs == route,
            None => request.run.is_some_and(|run| run.asked_at < made.lookup.start),
        };
        let others = Vec::from_iter(nearby.iter().filter(is_shared));
        let at_once = |addresses| Found { addresses, when: life.due("", begin.at) };

        let by_exit_node = request.caller().by_exit_node;
        if let Some(listed) = life.script.hosts.get(name).filter(|_| !by_exit_node) {
            require(own.is_none(), || format!("{name} is in the hosts file, but was looked up"))?;
            return Ok((vec![at_once(listed.clone())], begin.at));
        }

        let mut found = Vec::new();
        let cached =
            others.iter().filter(|it| it.lookup.end < begin && it.lookup.kept_until().is_some());
        let mut cached = Vec::from_iter(cached);
        cached.sort_by_key(|made| made.lookup.end);
        for (age, made) in cached.iter().rev().enumerate() {
            let is_fresh = made.lookup.kept_until().is_some_and(|until| begin.at < until);
            if is_fresh {
                found.push(at_once(made.lookup.addresses()));
            }
            if made.by.is_some() && is_fresh && age == 0 && self.0.len() < MAX_NAMES {
                require(own.is_none(), || {
                    format!("{name} had to come from the cache, but was looked up")
                })?;
                return Ok((found, begin.at));
            }
            if made.by.is_some() {
                break;
            }
        }

        let under_way = Vec::from_iter(others.iter().filter(|it| it.lookup.end > begin));
        if let Some(own) = own {
            check_own(life, own, begin, &under_way, name)?;
            return Ok((own.found(life, begin), own.end.at));
        }
        // When the request that makes a lookup goes, one of those that wait begins it again.
        let mut waits_until = begin.at;
        for Made { lookup, .. } in &under_way {
            if by_exit_node || lookup.start.at <= life.awake(waits_until) {
                waits_until = waits_until.max(lookup.end.at);
                if !lookup.is_stale(begin) {
                    found.extend(lookup.found(life, begin));
                }
                if !lookup.is_finished {
                    found.extend(
                        under_way.iter().filter_map(|made| made.lookup.kept_at(life, lookup.end)),
                    );
                }
            }
        }
        if by_exit_node {
            let when =
                life.due_between("", begin.at, life.after_waits(waits_until, MAX_AT_EXIT_NODE));
            found.push(Found { addresses: Vec::new(), when });
        }
        Ok((found, waits_until))
    }
}

impl Lookup {
    /// What the cache has of it, for a request that is about to begin another lookup again.
    fn kept_at(&self, life: &Life<'_>, moment: Moment) -> Option<Found> {
        let is_kept = self.end < moment && moment.at < self.kept_until()?;
        is_kept.then(|| Found { addresses: self.addresses(), when: life.due("", moment.at) })
    }

    fn found(&self, life: &Life<'_>, begin: Moment) -> Vec<Found> {
        if !self.is_finished {
            return Vec::new();
        }
        let addresses = self.addresses();
        let mut when = life.due("", self.end.at.max(begin.at));
        if self.is_at_exit_node && (!self.has_both_families() || addresses.is_empty()) {
            let latest = life.after_waits(when.until, MAX_AT_EXIT_NODE);
            when = life.due_between("", self.start.at.max(begin.at), latest);
        }
        vec![Found { addresses, when }]
    }
}

fn check_own(
    life: &Life<'_>,
    own: &Lookup,
    begin: Moment,
    under_way: &[&&Made],
    name: &str,
) -> Result<(), String> {
    own.objection.clone().map_or(Ok(()), Err)?;
    let takes_over = under_way.iter().any(|made| life.is_on_time(made.lookup.end.at, own.start.at));
    if takes_over || (own.is_at_exit_node && own.start.at > begin.at) {
        return Ok(());
    }
    require(own.start.at == begin.at, || {
        format!("{name} had to be looked up at once, but was at {}", own.start)
    })?;
    let had_to_share = under_way.iter().any(|Made { lookup, by }| {
        let is_first_leader = by.is_some_and(|(asked, _)| asked.at == lookup.start.at);
        is_first_leader && lookup.start < begin && !lookup.is_stale(begin)
    });
    require(!had_to_share, || {
        format!("it had to share the lookup of {name} that was under way, but made another")
    })
}

fn route_of(request: &Request<'_>) -> Route {
    request.run.map_or(request.revision.from, |run| run.from)
}

fn queries(life: &Life<'_>, calls: &[Call]) -> Vec<Query> {
    let dials = calls.iter().filter(|call| call.kind == SyscallKind::Dialled);
    dials.filter_map(|call| Query::of(&life.pipes[&call.socket])).collect()
}
