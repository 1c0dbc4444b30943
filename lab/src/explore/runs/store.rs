//! The store fails one request, or is away while keys are saved and leases are released.

use serde_json::{Value, json};

use super::catalogue::Kind::{self, Direct, SignIn};
use super::{DEFAULT_LEASE, WORK, World, millis, wait};
use crate::explore::dice::Dice;

/// A run's writes to its route are the taking of the lease, two saves, a renewal and the release.
const SINGLE_FAULTS: [(&str, Kind); 22] = [
    ("loses_one_reply on route", SignIn),
    ("loses_one_reply on route after 2", SignIn),
    ("loses_one_reply on route after 3", SignIn),
    ("loses_one_reply on route after 4", SignIn),
    ("loses_one_reply on lease", Direct),
    ("loses_one_reply on lease after 1", Direct),
    ("loses_one_reply on lease after 2", Direct),
    ("loses_one_reply on run", Direct),
    ("loses_one_write on route", SignIn),
    ("loses_one_write on route after 2", SignIn),
    ("loses_one_write on lease", Direct),
    ("loses_one_write on lease after 1", Direct),
    ("loses_one_write on lease after 2", Direct),
    ("loses_one_write on run after 1", Direct),
    ("refuses_once on route", SignIn),
    ("refuses_once on route after 1", SignIn),
    ("refuses_once on route after 5", SignIn),
    ("refuses_once on route after 7", SignIn),
    ("refuses_once on lease", Direct),
    ("refuses_once on lease after 2", SignIn),
    ("refuses_once on lease after 4", Direct),
    ("refuses_once on run after 2", Direct),
];
/// A fault, for how many milliseconds it lasts from the stop of a run, and that run's kind.
const OUTAGES: [(&str, u64, Kind); 14] = [
    ("refusing on route", 2000, SignIn),
    ("refusing on lease", 2000, SignIn),
    ("refusing on route", 14_000, SignIn),
    ("refusing on lease", 14_000, SignIn),
    ("refusing on run", 4000, Direct),
    ("refusing on run", 7000, Direct),
    ("refusing", 4400, Direct),
    ("refusing", 30_000, Direct),
    ("refusing", 400_000, Direct),
    ("rejects_login", 8000, Direct),
    ("unreachable", 25_000, SignIn),
    ("loses_writes", 1000, SignIn),
    ("loses_replies", 7000, Direct),
    ("late_writes 7s", 1000, Direct),
];
/// A fault, and the milliseconds after each renewal of a device's keys under it.
const RENEWALS: [(&str, &[u64]); 11] = [
    ("healthy", &[1200]),
    ("healthy", &[101, 1200]),
    ("healthy", &[300, 300, 300]),
    ("refusing", &[300]),
    ("refusing", &[300, 9000]),
    ("unreachable", &[5000]),
    ("loses_writes", &[300]),
    ("loses_replies", &[150, 150]),
    ("slow 1500ms", &[2000, 1500]),
    ("late_writes 2s", &[300, 300]),
    ("late_writes 7s", &[300, 4500]),
];

impl World {
    pub(super) fn fail_one_request(&mut self, dice: &mut Dice) {
        let (fault, kind) = self.row(dice, &SINGLE_FAULTS);
        self.stop_all();
        let run = self.plan(kind, WORK);
        let [causing, healing] = run.fault("store", fault);
        self.step(causing);
        self.start(&run);
        if kind == SignIn {
            self.steps([wait(millis(200)), json!({ "daemon": "renews_keys" })]);
        }
        self.steps([wait(self.lease * 40 / 100), run.stop(), healing]);
    }

    pub(super) fn end_in_outage(&mut self, dice: &mut Dice) {
        let (fault, length, kind) = self.row(dice, &OUTAGES);
        self.lease = DEFAULT_LEASE;
        let run = self.started(kind, WORK);
        let [causing, healing] = run.fault("store", fault);
        self.steps([wait(millis(200)), causing]);
        if kind == SignIn && !fault.contains(" on ") {
            self.step(json!({ "daemon": "renews_keys" }));
        }
        self.step(json!({ "together": [[run.stop()], [wait(millis(length)), healing]] }));
        self.wait(millis(12_000));
    }

    /// A run keeps the master key that it started with.
    pub(super) fn renew_keys(&mut self, dice: &mut Dice) {
        let run = self.started(SignIn, None);
        self.steps([wait(millis(200)), json!({ "vault": "failing" })]);
        for &(fault, pauses) in dice.pick(&Vec::from_iter(RENEWALS.chunks(4))) {
            let [causing, healing] = run.fault("store", fault);
            self.step(causing);
            for &pause in pauses {
                self.steps([json!({ "daemon": "renews_keys" }), wait(millis(pause))]);
            }
            self.steps([healing, wait(millis(9000))]);
        }
        self.step(json!({ "vault": "working" }));
    }
}

/// The step for words such as `slow 5s` or `refusing on route after 2`.
pub(super) fn fault(words: &str, gateway: &str) -> Value {
    let mut words = Vec::from_iter(words.split(' '));
    if words.len() % 2 == 1 {
        words.insert(0, "is");
    }
    let mut terms = json!({ "for": gateway });
    for pair in words.chunks(2) {
        terms[pair[0]] = pair[1].into();
    }
    json!({ "store": terms })
}

/// Some fault of the way to the store.
pub(super) fn any_fault(dice: &mut Dice) -> &'static str {
    dice.pick(&[
        "unreachable",
        "refusing",
        "loses_writes",
        "loses_replies",
        "slow 1500ms",
        "slow 5s",
        "late_writes 2s",
        "late_writes 7s",
    ])
}
