//! What the health check and the metrics must show.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::Gateway;
use super::connection::Connection;
use super::deadline::require;
use super::places::Places;

use super::socket::Moment;
use crate::trace::SyscallKind;

/// How long a failure to accept shows.
const ACCEPT_FAILURE_SHOWS: Duration = Duration::from_secs(1);
const OF_REQUESTS: [&str; 4] =
    ["allowed_total", "refused_total", "sent_bytes_total", "received_bytes_total"];

/// What requests have added to the counters.
pub(super) struct Counts {
    /// Each sample's name, its amount, and the first and last time at which that was added.
    added: Vec<(String, u64, Duration, Duration)>,
    /// From then on, not all of it is known.
    known_until: Duration,
}

pub(super) struct State<'a> {
    pub(super) gateway: &'a Gateway<'a>,
    pub(super) connections: &'a [Connection<'a>],
    pub(super) places: &'a Places,
    pub(super) counts: &'a Counts,
}

impl Counts {
    pub(super) fn new() -> Self {
        Self { added: Vec::new(), known_until: Moment::NEVER.at }
    }

    pub(super) fn add(&mut self, sample: String, amount: u64, from: Duration, until: Duration) {
        self.added.push((sample, amount, from, until));
    }

    pub(super) fn lose_track(&mut self, from: Duration) {
        self.known_until = self.known_until.min(from);
    }
}

impl State<'_> {
    /// The lists that it may give. A signal of this very instant may not have been handled yet.
    pub(super) fn problems(&self, now: Moment) -> Vec<Vec<&'static str>> {
        let life = self.gateway.life;
        let last_failure = self.accept_failures(now).last();
        let stop = life.stop_signals.first().filter(|&&stop| stop < now);
        let list = |is_draining, is_full| {
            let checks = [
                ("audit_unavailable", self.gateway.log.is_broken(now)),
                (
                    "cannot_accept",
                    last_failure.is_some_and(|it| now.at < it.at + ACCEPT_FAILURE_SHOWS),
                ),
                ("draining", is_draining),
                ("too_many_connections", is_full),
            ];
            Vec::from_iter(
                checks.iter().filter(|(_, applies)| *applies).map(|(problem, _)| *problem),
            )
        };
        let draining = match stop {
            Some(stop) if now.at <= life.awake(stop.at) => vec![false, true],
            _ => vec![stop.is_some()],
        };
        let is_full = self.places.full_at.contains(&now);
        let mut lists = Vec::from_iter(draining.iter().map(|&it| list(it, is_full)));
        if self.places.in_doubt_at.contains(&now) {
            lists.extend(draining.iter().map(|&it| list(it, false)));
        }
        lists
    }

    pub(super) fn check_metrics(&self, text: &str, now: Moment) -> Result<(), String> {
        let samples = text.lines().filter_map(|line| {
            let (name, value) = line.strip_prefix("egress_")?.rsplit_once(' ')?;
            Some((name, value.parse::<u64>().ok()?))
        });
        let shown = BTreeMap::from_iter(samples);
        let wanted = self.samples(now);
        // A run's own requests are counted too.
        let knows_requests =
            now.at < self.counts.known_until && self.gateway.life.script.runs.is_none();
        let names =
            BTreeSet::from_iter(shown.keys().copied().chain(wanted.keys().map(String::as_str)));
        for name in names {
            let (least, most) = wanted.get(name).copied().unwrap_or_default();
            let value = shown.get(name).copied().unwrap_or_default();
            let is_open_ended =
                !knows_requests && OF_REQUESTS.iter().any(|it| name.starts_with(it));
            require(least <= value && (value <= most || is_open_ended), || {
                format!("the metric {name} had to be {least}, but was {value}")
            })?;
        }
        Ok(())
    }

    /// The least and the most that each may be.
    fn samples(&self, now: Moment) -> BTreeMap<String, (u64, u64)> {
        let life = self.gateway.life;
        let mut samples = BTreeMap::<_, (u64, u64)>::new();
        for (name, amount, from, until) in &self.counts.added {
            let (least, most) = samples.entry(name.clone()).or_default();
            *least += if *until < now.at { *amount } else { 0 };
            *most += if *from <= now.at { *amount } else { 0 };
        }
        let is_open = |(connection, place): &(&Connection<'_>, &super::places::Place)| {
            let opened = connection.pipe.opened();
            let closed = connection.pipe.closed();
            (opened..closed).contains(&now)
                && !place.is_turned_away
                && life.lets_in(connection.pipe)
        };
        let reloads = |is_valid| {
            life.reloads
                .iter()
                .filter(|it| it.moment < now && it.number.is_some() == is_valid)
                .count()
        };
        let revision = life.revision(now);
        let exact = [
            ("reloads_total{result=\"accepted\"}", reloads(true)),
            ("reloads_total{result=\"rejected\"}", reloads(false)),
            ("accept_errors_total", self.accept_failures(now).count()),
            ("connections", self.connections.iter().zip(&self.places.all).filter(is_open).count()),
            ("connection_limit", revision.policy.limits.connections),
            ("grants", self.gateway.live_grants(now).count()),
            ("revision", revision.number),
        ];
        samples.extend(exact.map(|(name, value)| (name.to_owned(), (value as u64, value as u64))));
        let problems = self.problems(now);
        let healthy =
            (problems.iter().all(Vec::is_empty).into(), problems.iter().any(Vec::is_empty).into());
        samples.insert("healthy".to_owned(), healthy);
        samples
    }

    fn accept_failures(&self, now: Moment) -> impl Iterator<Item = Moment> {
        let failures = self
            .gateway
            .life
            .machine_calls
            .iter()
            .filter(|it| it.kind == SyscallKind::AcceptFailed);
        failures.map(|call| call.moment).take_while(move |&moment| moment < now)
    }
}
