//! What the store held at each moment, and each lease in it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::Value;

use super::timeline::{Held, NEVER, Timeline, Window};
use crate::trace::{Event, EventKind, RunEvent};

pub(super) const ROUTES: &str = "route/";
pub(super) const PROFILES: &str = "logins/";
pub(super) const RUNS: &str = "run/";

#[derive(Default)]
pub(super) struct Store<'a> {
    records: BTreeMap<&'a str, Timeline<Version<'a>>>,
    never_written: Timeline<Version<'a>>,
    /// Those of the gateways, in order.
    pub(super) writes: Vec<Write<'a>>,
    pub(super) leases: Vec<Lease<'a>>,
    /// The keys of the records that someone else has changed.
    pub(super) edited: BTreeSet<&'a str>,
}

/// What is under one key.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Version<'a> {
    #[default]
    Absent,
    Sound(&'a Value),
    Damaged,
}

pub(super) struct Write<'a> {
    pub(super) event: &'a Event,
    pub(super) gateway: usize,
    pub(super) key: &'a str,
    pub(super) before: Version<'a>,
    pub(super) record: &'a Value,
}

/// One holder's entry in one record.
pub(super) struct Lease<'a> {
    pub(super) key: &'a str,
    pub(super) token: &'a str,
    /// What it calls its holder.
    pub(super) name: &'a str,
    pub(super) gateway: usize,
    /// From when it was written until it was removed, which may be long after it expired.
    pub(super) span: Window,
    /// Its taking and each renewal, with the expiry by the store's calendar.
    pub(super) terms: Vec<(&'a Event, Duration)>,
}

impl<'a> Store<'a> {
    pub(super) fn of(events: &[&'a Event]) -> Self {
        let mut store = Self::default();
        for &event in events {
            match &event.kind {
                EventKind::Run(gateway, RunEvent::Written { key, record }) => {
                    let versions = store.records.entry(key).or_default();
                    let before = *versions.last();
                    versions.set(event.at, Version::Sound(record));
                    let write = Write { event, gateway: *gateway, key, before, record };
                    store.follow_leases(&write);
                    store.writes.push(write);
                }
                EventKind::Run(_, RunEvent::Edited { key, record }) => {
                    store.edited.insert(key);
                    let version = record.as_ref().map_or(Version::Damaged, Version::Sound);
                    store.records.entry(key).or_default().set(event.at, version);
                }
                _ => {}
            }
        }
        store
    }

    pub(super) fn record(&self, key: &str) -> &Timeline<Version<'a>> {
        self.records.get(key).unwrap_or(&self.never_written)
    }

    /// In the order of their keys.
    pub(super) fn under(
        &self,
        prefix: &str,
    ) -> impl DoubleEndedIterator<Item = (&'a str, &Timeline<Version<'a>>)> {
        let all = self.records.iter().map(|(key, versions)| (*key, versions));
        all.filter(move |(key, _)| key.starts_with(prefix))
    }

    /// The start of a window, and each moment in it at which one of these records changed.
    pub(super) fn moments(&self, prefix: &str, window: Window) -> Vec<Duration> {
        let changes = self.under(prefix).flat_map(|(_, versions)| versions.spans(window).skip(1));
        changes.map(|(span, _)| span.from).chain([window.from]).collect()
    }

    /// Whether any of these records was damaged.
    pub(super) fn damage(&self, prefix: &str, window: Window) -> Held {
        let each =
            self.under(prefix).map(|(_, versions)| versions.held(window, Version::is_damaged));
        each.max().unwrap_or(Held::Never)
    }

    fn follow_leases(&mut self, write: &Write<'a>) {
        let Some(holders) = write.record["holders"].as_array() else { return };
        let mut new = Vec::from_iter(holders);
        let is_open = |lease: &&mut Lease<'_>| lease.key == write.key && lease.span.until == NEVER;
        for lease in self.leases.iter_mut().filter(is_open) {
            match new.extract_if(.., |holder| holder["token"] == lease.token).last() {
                Some(holder) if expiry(holder) == lease.expiry_at(NEVER) => {}
                Some(holder) => lease.terms.push((write.event, expiry(holder))),
                None => lease.span.until = write.event.at,
            }
        }
        self.leases.extend(new.into_iter().map(|holder| Lease {
            key: write.key,
            token: text(&holder["token"]),
            name: text(&holder["name"]),
            gateway: write.gateway,
            span: Window::new(write.event.at, NEVER),
            terms: vec![(write.event, expiry(holder))],
        }));
    }
}

impl<'a> Version<'a> {
    pub(super) fn is_damaged(&self) -> bool {
        matches!(self, Self::Damaged)
    }

    pub(super) fn sound(self) -> Option<&'a Value> {
        if let Self::Sound(record) = self { Some(record) } else { None }
    }

    /// The route in it, unless that has been removed.
    pub(super) fn route(self) -> Option<&'a Value> {
        Some(&self.sound()?["content"]).filter(|route| route.is_object())
    }

    /// The same, unless it was copied here from another key.
    pub(super) fn route_at(self, key: &str) -> Option<&'a Value> {
        self.route().filter(|route| route_key(text(&route["owner"]), text(&route["name"])) == key)
    }

    pub(super) fn profile(self) -> Option<&'a Value> {
        Some(&self.sound()?["profile"]).filter(|profile| profile.is_object())
    }
}

impl Lease<'_> {
    /// By the store's calendar, as it stood at that moment.
    pub(super) fn expiry_at(&self, moment: Duration) -> Duration {
        let written = self.terms.partition_point(|(event, _)| event.at <= moment);
        self.terms[written.saturating_sub(1)].1
    }

    pub(super) fn is_of_sign_in(&self) -> bool {
        self.name.starts_with("a sign-in")
    }
}

pub(super) fn route_key(owner: &str, name: &str) -> String {
    format!("{ROUTES}{owner}/{name}")
}

/// That of a profile's lease, which is apart from its logins.
pub(super) fn profile_key(owner: &str, name: &str) -> String {
    format!("profile/{owner}/{name}")
}

/// A route's kind, and its terms.
pub(super) fn via(route: &Value) -> (&str, &Value) {
    let first = route["via"].as_object().and_then(|via| via.iter().next());
    first.map_or(("", &Value::Null), |(kind, terms)| (kind, terms))
}

/// Empty for anything but a string.
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Empty for anything but an array.
pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn expiry(holder: &Value) -> Duration {
    Duration::from_millis(holder["expires_ms"].as_u64().unwrap_or(0))
}
