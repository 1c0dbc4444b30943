//! What the operator and the machine do to a gateway, between requests and in the middle of one.

use std::time::Duration;

use super::super::clock::{STEP, seconds};
use super::super::dice::Dice;
use super::super::draft::{expecting, together, wait};
use super::super::model::{Caller, Fate};
use super::grants::{Grant, Login};
use super::{Cost, Visit, World};

const DRAIN: u64 = 20;
const BAD_FILES: [&str; 6] = [
    "\"{ listen: '0.0.0.0:3128', monitor: '0.0.0.0:9464', control: /run/egress-gateway/control.sock }\"",
    "\"alow: [a.example]\"",
    "\"# nothing\"",
    "{ upstream: { proxy: \"http://localhost:3128\" } }",
    "{ local: [{ origin: \"http://10.0.0.5\", owner: anonymous, expires: \"2101-01-01T00:00:00Z\" }] }",
    "{ limits: { idle: 0s } }",
];

impl World {
    pub(super) fn reload(&mut self, dice: &mut Dice<'_>) {
        if dice.one_in(4) {
            return self.restart();
        }
        self.adopt(dice);
        self.model.now.blur(STEP);
        self.draft.step(format!("reload: {}", self.settings));
    }

    pub(super) fn restart(&mut self) {
        self.grants.iter_mut().for_each(|grant| grant.is_over = Some("grant_unknown"));
        self.model.names.forget_cache();
        self.model.now.blur(seconds(3));
        self.draft.step(format!("restart: {}", self.settings));
    }

    /// For a while, the lab's clients are not among those that are served.
    pub(super) fn shut_out(&mut self, dice: &mut Dice<'_>) {
        let visit = self.visit(dice);
        let ranges = dice.pick(&["[10.0.0.0/8]", "[192.0.2.0, 192.0.2.2/31]", "[\"::/0\"]", "[]"]);
        let get = format!("get: \"{}/\"{}", visit.target.typed, self.presenting(visit.login));
        self.draft.steps.extend([
            format!("reload: {{ clients: {ranges} }}"),
            expecting(&get, &["refused: client_not_allowed", "lookups: 0"]),
            format!("reload: {}", self.settings),
        ]);
        self.model.names.forget_cache();
        self.model.now.blur(3 * STEP);
    }

    /// None of these may change anything.
    pub(super) fn misconfigure(&mut self, dice: &mut Dice<'_>) {
        let step = match dice.below(6) {
            0 => expecting(
                dice.pick(&["monitor: GET /grants", "monitor: POST /reload"]),
                &["status: 404"],
            ),
            1 => format!("control: GET {}", dice.pick(&["/grants", "/metrics", "/health"])),
            _ => expecting(&format!("reload: {}", dice.pick(&BAD_FILES)), &["rejected: error"]),
        };
        self.model.now.blur(STEP);
        self.draft.step(step);
    }

    /// Something happens in the middle of a long transfer, which is cut if and only if that ends its authority.
    pub(super) fn interrupt(&mut self, dice: &mut Dice<'_>) {
        let (visit, length) = (self.visit(dice), dice.pick(&[10, 40]));
        let drip = format!("body: x, repeat: {}, every: 1s", length + 1);
        let deed = match dice.one_in(2) {
            true => {
                format!("request: {{ method: POST, url: \"{}/\", {drip} }}", visit.target.typed)
            }
            false => format!(
                "get: \"{}{}\"",
                visit.target.typed,
                self.draft.page(&visit.target.host(), &format!("{{ {drip} }}"))
            ),
        };
        let deed = format!("{deed}{}", self.presenting(visit.login));
        let (began, delay) = (self.model.now, Duration::from_millis(2500));
        let (fate, _) = self.decide(&visit, Cost { time: delay, bytes: 2048 });
        let is_under_way = self.model.has_tame_dns && self.model.outages.silent.is_empty();
        let needed_hello = self.needs_hello(&visit);
        self.model.now = began + delay;
        self.model.now.blur(STEP);
        let (mut event, mut is_cut, mut stops) = (Vec::new(), Some(false), false);
        match dice.below(5) {
            0 => {}
            1 | 2 if let Some(index) = visit.login.grant() => {
                event.extend(self.revocation(index, Duration::ZERO))
            }
            3 => {
                (is_cut, stops) = (Some(length > DRAIN + 3), true);
                event.push("{ stop: gateway }".to_owned());
            }
            _ => {
                let took_grants = self.model.policy.takes_grants;
                self.adopt(dice);
                is_cut = (took_grants == self.model.policy.takes_grants)
                    .then(|| !needed_hello && self.needs_hello(&visit));
                event.push(format!("{{ reload: {} }}", self.settings));
            }
        }
        let checks = match &fate {
            Fate::Served(at) if is_under_way => {
                let ending = is_cut.and_then(|is_cut| {
                    Some(
                        is_cut
                            || !self.stays_allowed(
                                &visit,
                                at,
                                seconds(length - 3),
                                seconds(length),
                            )?,
                    )
                });
                Vec::from_iter(
                    ending.map(|is_cut| {
                        format!("outcome: {}", if is_cut { "cut" } else { "served" })
                    }),
                )
            }
            other if is_under_way && deed.contains("POST") => other.checks_of_slow_upload(&[""]),
            other if is_under_way => other.checks(&[""]),
            _ => Vec::new(),
        };
        self.model.lose_count(&visit.target.origin);
        self.model.now.blur(seconds(length + 40 * u64::from(!is_under_way)));
        event.insert(0, wait(delay));
        self.draft.step(together(&[vec![expecting(&deed, &checks)], event]));
        if stops {
            self.restart();
        }
    }

    /// Whether a transfer is allowed throughout `longest`, or is refused by the end of `shortest`.
    fn stays_allowed(
        &mut self,
        visit: &Visit,
        addresses: &[std::net::IpAddr],
        shortest: Duration,
        longest: Duration,
    ) -> Option<bool> {
        let now = self.model.now;
        let mut fate_after = |delay, time| {
            self.model.now = now + delay;
            let fate =
                self.standing(visit.login, Cost { time, bytes: 0 }).err().unwrap_or_else(|| {
                    let caller = caller(&self.grants, visit.login, self.model.policy.takes_grants);
                    let origin = &visit.target.origin;
                    self.model
                        .before_lookup(origin, caller, time)
                        .unwrap_or_else(|| self.model.after_lookup(addresses, origin, caller))
                });
            self.model.now = now;
            fate
        };
        match fate_after(Duration::ZERO, longest) {
            Fate::Served(_) => Some(true),
            _ => matches!(fate_after(shortest, Duration::ZERO), Fate::Refused(_)).then_some(false),
        }
    }

    pub(super) fn needs_hello(&self, Visit { target, login }: &Visit) -> bool {
        target.origin.tls
            && self.model.needs_hello(
                &target.origin,
                caller(&self.grants, *login, self.model.policy.takes_grants),
            )
    }

    /// While the log or the listener is broken nothing is sent, and afterwards service comes back.
    pub(super) fn break_machine(&mut self, dice: &mut Dice<'_>) {
        let visit = self.visit(dice);
        let deed = format!("get: \"{}/\"", visit.target.typed);
        let (part, fault) =
            dice.pick(&[("log", "full"), ("log", "stalled"), ("accept", "failing")]);
        let (broken, mended) = (
            format!("{{ machine: {{ {part}: {fault} }} }}"),
            format!("{{ machine: {{ {part}: working }} }}"),
        );
        self.model.lose_count(&visit.target.origin);
        self.model.now.blur(seconds(3));
        if fault != "full" && (part == "accept" || dice.one_in(2)) {
            let held_up = self.client(&deed, &visit, Cost::default(), &["outcome: served"]);
            self.draft.steps.extend([
                broken,
                together(&[vec![held_up], vec![wait(Duration::from_millis(500)), mended]]),
            ]);
        } else {
            self.draft.step(broken);
            let mut has_other_refusal = false;
            for more in [&[][..], &["lookups: 0"]] {
                let (fate, _) = self.decide(&visit, Cost::default());
                let checks = [&["refused: audit_unavailable"][..], more].concat();
                let is_sure = matches!(fate, Fate::Served(_) | Fate::Failed);
                has_other_refusal |= !is_sure;
                self.draft.step(expecting(
                    &format!("{deed}{}", self.presenting(visit.login)),
                    &checks[..usize::from(is_sure) * checks.len()],
                ));
            }
            // The next gateway finds the line that the full disk tore. The lines that were waiting
            // are lost in the restart, so none may be one that the oracle would look for.
            if fault == "full" && !has_other_refusal && dice.one_in(3) {
                self.restart();
            }
            self.draft.step(mended);
        }
        self.draft.step(wait(seconds(1)));
        self.model.now.pass(seconds(1));
    }
}

pub(super) fn caller(grants: &[Grant], login: Login, takes_grants: bool) -> Caller<'_> {
    login.grant().filter(|_| takes_grants).map_or(Caller::ANONYMOUS, |index| grants[index].caller())
}
