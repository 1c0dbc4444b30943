//! Grants: issuing them, presenting them, and their three ways to end.

use std::ops::Range;
use std::time::Duration;

use super::super::clock::{Moment, STEP, seconds};
use super::super::dice::Dice;
use super::super::draft::{expecting, quoted, texts};
use super::super::model::{Caller, Fate, Target};
use super::{Cost, World};
use crate::scenario::Origin;

pub(super) const BUDGET: u64 = 100 * 1024;
/// More than the heads and the TLS of one request.
const OVERHEAD: u64 = 3 * 1024;
/// How long the gateway remembers a grant that has ended.
const REMEMBERED: Duration = seconds(60);

pub(super) struct Grant {
    name: String,
    owner: &'static str,
    pub(super) origins: Vec<Origin>,
    pub(super) ends: Moment,
    /// Why it is refused, if not for its age.
    pub(super) is_over: Option<&'static str>,
    used: Range<u64>,
}

/// By index.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Login {
    None,
    Grant(usize),
    /// The first grant's id with the second's secret.
    Forged,
}

impl Grant {
    pub(super) fn caller(&self) -> Caller<'_> {
        Caller { owner: self.owner, granted: Some(&self.origins), by_exit_node: false }
    }
}

impl Login {
    pub(super) fn grant(self) -> Option<usize> {
        if let Self::Grant(index) = self { Some(index) } else { None }
    }
}

impl World {
    pub(super) fn login(&self, dice: &mut Dice<'_>) -> Login {
        match (dice.below(8), self.grants.len()) {
            (0, _) | (_, 0) => Login::None,
            (7, 2..) => Login::Forged,
            (_, count) => Login::Grant(count - 1 - dice.below(count.min(2))),
        }
    }

    /// What follows a client's deed in its step.
    pub(super) fn presenting(&self, login: Login) -> String {
        match login {
            Login::None => String::new(),
            Login::Grant(index) => format!(", as: {}", self.grants[index].name),
            Login::Forged => {
                format!(", as: {{ id: {}, secret: {} }}", self.grants[0].name, self.grants[1].name)
            }
        }
    }

    pub(super) fn standing(&self, login: Login, cost: Cost) -> Result<(), Fate> {
        self.standing_at(self.model.now, login, cost)
    }

    pub(super) fn standing_at(&self, now: Moment, login: Login, cost: Cost) -> Result<(), Fate> {
        let grant = match login {
            _ if !self.model.policy.takes_grants => return Ok(()),
            Login::None if self.model.policy.requires_grants => {
                return Err(Fate::Refused("grant_required"));
            }
            Login::None => return Ok(()),
            Login::Forged => return Err(Fate::Refused("grant_unknown")),
            Login::Grant(index) => &self.grants[index],
        };
        let is_remembered = now.is_past(grant.ends + REMEMBERED, Duration::ZERO) == Some(false);
        match (
            grant.is_over,
            now.is_past(grant.ends, cost.time),
            grant.used.end + cost.bytes + OVERHEAD < BUDGET,
        ) {
            (Some(reason @ "grant_unknown"), ..) | (Some(reason), Some(false), true) => {
                Err(Fate::Refused(reason))
            }
            (None, Some(true), true) if is_remembered => Err(Fate::Refused("grant_expired")),
            (None, Some(false), true) => Ok(()),
            (None, Some(false), false) if grant.used.start > BUDGET => {
                Err(Fate::Refused("budget_spent"))
            }
            _ => Err(Fate::Unknown),
        }
    }

    pub(super) fn charge(&mut self, login: Login, fate: &Fate, cost: Cost) {
        if let (Some(index), true, Fate::Served(_) | Fate::Unknown) =
            (login.grant(), self.model.policy.takes_grants, fate)
        {
            let used = &mut self.grants[index].used;
            used.start += if *fate == Fate::Unknown { 0 } else { cost.bytes };
            used.end += cost.bytes + OVERHEAD;
        }
    }

    pub(super) fn grant(&mut self, dice: &mut Dice<'_>) {
        let (name, ttl, owner) = (
            self.draft.name("g"),
            dice.pick(&[900, 30, 60, 3600]),
            dice.pick(&["web", "web", "x\"}\n"]),
        );
        let mut origins = Vec::from_iter(
            (0..1 + dice.below(3)).map(|_| self.model.target(&mut self.draft, dice).origin),
        );
        origins.extend(
            self.model
                .policy
                .local
                .iter()
                .filter(|_| dice.one_in(2))
                .map(|local| local.origin.clone()),
        );
        let too_many = texts((0..17).map(|number| format!("http://{number}.a.example")));
        let wrong = [
            "origins: http://a.example, ttl: 29s",
            "origins: http://a.example, ttl: 3601s",
            "origins: []",
            "origins: \"http://a.example/path\"",
            &format!("origins: {too_many}"),
        ];
        let step = match (self.model.policy.takes_grants, dice.maybe(6, &wrong)) {
            (false, _) => expecting(
                &format!("grant: {{ name: {name}, origins: http://a.example }}"),
                &["status: 409"],
            ),
            (true, Some(terms)) => {
                expecting(&format!("grant: {{ name: {name}, {terms} }}"), &["status: 400"])
            }
            (true, None) => {
                let step = format!(
                    "grant: {{ name: {name}, origins: {}, ttl: {ttl}s, owner: {} }}",
                    texts(&origins),
                    quoted(owner)
                );
                let mut ends = self.model.now + seconds(ttl);
                ends.blur(STEP);
                self.grants.push(Grant { name, owner, origins, ends, is_over: None, used: 0..0 });
                step
            }
        };
        self.model.now.blur(STEP);
        self.draft.step(step);
    }

    pub(super) fn revoke(&mut self, dice: &mut Dice<'_>) {
        let step =
            self.login(dice).grant().and_then(|index| self.revocation(index, Duration::ZERO));
        self.draft.steps.extend(step);
    }

    /// `None` unless the grant is sure to be live after `delay`.
    pub(super) fn revocation(&mut self, index: usize, delay: Duration) -> Option<String> {
        let is_live = self.model.policy.takes_grants
            && self.standing(Login::Grant(index), Cost { time: delay, bytes: 0 }).is_ok();
        self.model.now.blur(STEP);
        is_live.then(|| {
            self.grants[index].is_over = Some("grant_revoked");
            format!("{{ revoke: {} }}", self.grants[index].name)
        })
    }

    /// A transfer of more than half the budget.
    pub(super) fn spend(&mut self, dice: &mut Dice<'_>) {
        let (visit, bytes) = (self.visit(dice), dice.pick(&[BUDGET * 6 / 10, 2 * BUDGET]));
        let Target { typed, .. } = &visit.target;
        let deed = match dice.one_in(2) {
            true => format!("request: {{ method: PUT, url: \"{typed}/\", size: {bytes} }}"),
            false => format!(
                "get: \"{typed}{}\"",
                self.draft.page(&visit.target.host(), &format!("{{ size: {bytes} }}"))
            ),
        };
        let grant = visit.login.grant().filter(|_| self.model.policy.takes_grants);
        let Some(index) = grant.filter(|&index| self.grants[index].used.start + bytes > BUDGET)
        else {
            let step = self.client(
                &deed,
                &visit,
                Cost { time: Duration::ZERO, bytes },
                &["outcome: served"],
            );
            self.model.now.blur(seconds(1));
            return self.draft.step(step);
        };
        let (fate, _) = self.decide(&visit, Cost::default());
        self.charge(visit.login, &fate, Cost { time: Duration::ZERO, bytes });
        self.model.now.blur(seconds(1));
        let checks = fate
            .checks(&["outcome: cut", "audit: [{ verdict: allow }, { outcome: budget_spent }]"]);
        self.draft
            .step(expecting(&format!("{deed}{}", self.presenting(Login::Grant(index))), &checks));
    }
}
