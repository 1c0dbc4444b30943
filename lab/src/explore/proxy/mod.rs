//! Worlds with one gateway and no runs: policies, DNS, grants, the wire, and the operator.

mod crowds;
mod grants;
mod operator;
mod wire;

use std::time::Duration;

use super::clock::{Moment, STEP, seconds};
use super::dice::{Dice, Move, Plan};
use super::draft::{Draft, expecting, map, quoted, texts, together, wait};
use super::model::{self, Caller, Fate, Model, Target};
use crate::addresses::TABLE;
use crate::scenario::{Origin, Policy};
use grants::{Grant, Login};

const MOVES: [Move<World>; 20] = [
    (6, World::request),
    (3, World::repeat),
    (1, World::share_lookup),
    (1, World::browse),
    (1, World::at_once),
    (3, World::pause),
    (3, World::grant),
    (1, World::revoke),
    (2, World::spend),
    (2, World::reload),
    (1, World::misconfigure),
    (3, World::interrupt),
    (1, World::break_machine),
    (4, World::exchange),
    (2, World::malformed),
    (2, World::tunnel),
    (2, World::plain_tunnel),
    (2, World::test_patience),
    (1, World::crowd),
    (1, World::shut_out),
];
/// Under a grant, and between requests.
const IDLE: Duration = seconds(30);
const ANSWER_UNDER_GRANT: Duration = seconds(15);
/// Both limits, for a request without a grant.
const SILENCE_WITHOUT_GRANT: Duration = seconds(600);

#[derive(Default)]
struct World {
    draft: Draft,
    model: Model,
    /// The policy in force.
    settings: String,
    /// What `upstream` says, if there is one.
    upstream: Option<&'static str>,
    grants: Vec<Grant>,
    last_visit: Option<Visit>,
    /// Where the one named connection was last served, if that is sure, for whom, and when.
    kept: Option<(Option<Origin>, Login, Moment)>,
}

/// Where a client goes, and as whom.
#[derive(Clone)]
struct Visit {
    target: Target,
    login: Login,
}

/// How long a request takes, and about how many bytes it moves.
#[derive(Clone, Copy, Default)]
struct Cost {
    time: Duration,
    bytes: u64,
}

pub(super) fn write(plan: &Plan, dice: &mut Dice<'_>) -> Draft {
    let mut world = World::default();
    world.model.has_tame_dns = dice.below(3) == 0;
    world.upstream = dice.maybe(6, &["working", "working", "adds_framing", "rejects_login"]);
    world.upstream.inspect(|&behaviour| world.draft.set("upstream", behaviour));
    let outages = &mut world.model.outages;
    for (key, hosts) in [("down", &mut outages.down), ("silent", &mut outages.silent)] {
        if let Some(role) = dice.maybe(8, &["public2", "public6", "public", "upstream"]) {
            hosts.extend(TABLE.role(role));
            world.draft.set(key, role);
        }
    }
    world.model.names.choose_options(&mut world.draft, dice);
    world.adopt(&mut Dice::new(&plan.policy));
    if !world.settings.trim_matches(['{', ' ', '}']).is_empty() {
        world.draft.set("policy", world.settings.clone());
    }
    if world.model.policy.takes_grants {
        world.grant(&mut Dice::new(&plan.grant));
    }
    plan.play(&mut world, &MOVES);
    world.draft
}

impl World {
    /// Makes up a policy, and puts it in force in the model.
    fn adopt(&mut self, dice: &mut Dice<'_>) {
        let grants = dice.maybe(2, &["optional", "required"]);
        let mut keys = if dice.one_in(2) { model::rules(dice) } else { Vec::new() };
        keys.extend(
            grants.map(|mode| {
                format!("grants: {mode}, limits: {{ grant_bytes: {} }}", grants::BUDGET)
            }),
        );
        keys.extend(dice.one_in(4).then(|| {
            model::exception(&["anonymous", "web"][..1 + usize::from(grants.is_some())], dice)
        }));
        self.settings = map(&keys);
        self.model.policy = Policy::of_text(&self.settings);
        self.model.names.forget_cache();
    }

    /// Often where the last one went, or where a grant or an exception leads.
    fn visit(&mut self, dice: &mut Dice<'_>) -> Visit {
        let login = self.login(dice);
        let granted = login.grant().map(|index| dice.pick(&self.grants[index].origins));
        let local = self.model.policy.local.first().map(|local| local.origin.clone());
        let target = match (dice.below(4), granted, local, &self.last_visit) {
            (0..=2, Some(origin), ..) | (1, _, Some(origin), _) => Target::of(&origin.to_string()),
            (2, .., Some(last)) => last.target.clone(),
            _ => self.model.target(&mut self.draft, dice),
        };
        self.model.introduce(&target, &mut self.draft, dice);
        self.last_visit.insert(Visit { target, login }).clone()
    }

    fn visit_by(&mut self, tls: bool, dice: &mut Dice<'_>) -> Visit {
        let visit = self.visit(dice);
        Visit { target: visit.target.with_scheme(tls), ..visit }
    }

    /// The request's fate, and what else can be said of it. Time passes as if it were made.
    fn decide(&mut self, Visit { target, login }: &Visit, cost: Cost) -> (Fate, Vec<String>) {
        let began = self.model.now;
        let (mut fate, mut more) = match self.standing(*login, cost) {
            Ok(()) => {
                let grant = login
                    .grant()
                    .filter(|_| self.model.policy.takes_grants)
                    .map(|index| &self.grants[index]);
                self.model.decide(
                    &target.origin,
                    grant.map_or(Caller::ANONYMOUS, Grant::caller),
                    cost.time,
                )
            }
            Err(fate) => (fate, Vec::new()),
        };
        let outages = &self.model.outages;
        let upstream_is_out = [&outages.down, &outages.silent]
            .iter()
            .any(|hosts| hosts.contains(&TABLE.upstream().ip()));
        if self.upstream.is_some_and(|upstream| upstream == "rejects_login" || upstream_is_out)
            && (fate == Fate::Failed || matches!(&fate, Fate::Served(at) if !at.is_empty()))
        {
            fate = Fate::Failed;
            self.model.now.blur(seconds(16));
        }
        // A slow lookup or dial may have taken it past the end of its authority.
        if self.standing(*login, cost).is_err() && self.standing_at(began, *login, cost).is_ok() {
            fate = Fate::Unknown;
        }
        if fate == Fate::Unknown {
            more.clear();
            self.model.lose_count(&target.origin);
            self.model.now.blur(cost.time + seconds(40));
        } else if let Fate::Served(_) = fate {
            self.model.now.pass(cost.time);
        }
        self.charge(*login, &fate, cost);
        self.model.now.blur(STEP);
        (fate, more)
    }

    /// A client's step, with what the model expects of it.
    fn client(
        &mut self,
        deed: &str,
        visit: &Visit,
        cost: Cost,
        if_served: &[impl AsRef<str>],
    ) -> String {
        let (fate, more) = self.decide(visit, cost);
        expecting(
            &format!("{deed}{}", self.presenting(visit.login)),
            &[fate.checks(if_served), more].concat(),
        )
    }

    fn request(&mut self, dice: &mut Dice<'_>) {
        let visit = self.visit(dice);
        self.get(&visit, dice);
    }

    /// Caches, pools and rebinding show only when one thing is asked for again.
    fn repeat(&mut self, dice: &mut Dice<'_>) {
        let mut visit = self.visit(dice);
        for _ in 0..2 + dice.below(2) {
            self.get(&visit, dice);
            if dice.one_in(3) {
                self.pause(dice);
            }
            if dice.one_in(4) {
                visit.login = self.login(dice);
            }
        }
    }

    fn get(&mut self, visit: &Visit, dice: &mut Dice<'_>) {
        let Target { origin, typed } = &visit.target;
        let mut deed =
            format!("get: \"{typed}/{}\"", dice.maybe(4, &["?code=canary123"]).unwrap_or_default());
        let mut if_served = vec!["outcome: served".to_owned()];
        let is_kept = !origin.tls && dice.one_in(2);
        let before = self.kept.take_if(|_| is_kept);
        let (mut fate, more) = self.decide(visit, Cost::default());
        if is_kept {
            deed += ", connection: kept";
            // The gateway may close an idle connection just as the request sets off.
            if before.as_ref().is_some_and(|(_, _, used)| {
                self.model.now.is_past(*used + IDLE, Duration::ZERO).is_none()
            }) {
                self.model.lose_count(origin);
                fate = Fate::Unknown;
            }
            let is_other = before.is_some_and(|(last, login, _)| {
                last.is_some_and(|last| {
                    last != *origin || login != visit.login && self.model.policy.takes_grants
                })
            });
            if_served.extend(
                (is_other && matches!(&fate, Fate::Served(at) if at.len() == 1))
                    .then(|| "sockets: 1".to_owned()),
            );
            self.kept = Some((
                matches!(fate, Fate::Served(_)).then(|| origin.clone()),
                visit.login,
                self.model.now,
            ));
        }
        if let Fate::Served(at) = &fate
            && let [only] = at[..]
        {
            if_served.push(format!("reached: {}", texts([only])));
        }
        let mut checks = fate.checks(&if_served);
        checks.extend(more.into_iter().filter(|_| fate != Fate::Unknown));
        checks.extend(
            (fate == Fate::Refused("private_destination"))
                .then(|| format!("never_shown: {}", TABLE.role_address("lan"))),
        );
        self.draft.step(expecting(&format!("{deed}{}", self.presenting(visit.login)), &checks));
    }

    /// A page that embeds another, or redirects to it.
    fn browse(&mut self, dice: &mut Dice<'_>) {
        let first = self.visit_by(false, dice);
        let second = Visit { target: self.model.target(&mut self.draft, dice), login: first.login };
        let onward = format!("{}/", second.target.typed);
        let page = if dice.one_in(2) {
            format!("{{ redirect: \"{onward}\" }}")
        } else {
            format!("{{ html: \"<img src='{onward}'>\" }}")
        };
        let url = format!("{}{}", first.target.typed, self.draft.page(&first.target.host(), &page));
        let (fate, _) = self.decide(&first, Cost::default());
        let then = match fate {
            Fate::Served(_) => self.decide(&second, Cost::default()).0,
            _ => Fate::Unknown,
        };
        if then == Fate::Unknown {
            self.decide_nothing(&second);
        }
        let loads = [(url.as_str(), fate), (&onward, then)]
            .map(|(url, fate)| (quoted(url), fate.checks(&["outcome: served"])));
        let loads = Vec::from_iter(
            loads
                .iter()
                .filter(|(_, checks)| !checks.is_empty())
                .map(|(url, checks)| format!("{url}: {}", map(checks))),
        );
        let checks =
            Vec::from_iter((!loads.is_empty()).then(|| format!("loaded: {}", map(&loads))));
        self.draft.step(expecting(
            &format!("browse: \"{url}\"{}", self.presenting(first.login)),
            &checks,
        ));
    }

    /// For a request that may or may not be made.
    fn decide_nothing(&mut self, visit: &Visit) {
        self.model.lose_count(&visit.target.origin);
        self.charge(visit.login, &Fate::Unknown, Cost::default());
        self.model.now.blur(seconds(40));
    }

    /// One client must not wait for another.
    fn at_once(&mut self, dice: &mut Dice<'_>) {
        let lanes = [seconds(5), Duration::ZERO, Duration::ZERO].map(|delay| {
            let visit = self.visit(dice);
            self.model.lose_count(&visit.target.origin);
            let path = self
                .draft
                .page(&visit.target.host(), &format!("{{ delay: {}s }}", delay.as_secs()));
            let (before, cost) = (self.model.now, Cost { time: seconds(5), bytes: 0 });
            let (fate, _) = self.decide(&visit, cost);
            let is_prompt = delay.is_zero()
                && before.is_past(before + cost.time, Duration::ZERO) == Some(false)
                && self.model.has_tame_dns
                && self.model.outages.silent.is_empty();
            let if_served = ["outcome: served", "elapsed: { at_most: 1s }"];
            self.model.now = before;
            let deed =
                format!("get: \"{}{path}\"{}", visit.target.typed, self.presenting(visit.login));
            vec![expecting(&deed, &fate.checks(&if_served[..1 + usize::from(is_prompt)]))]
        });
        self.model.now.blur(seconds(45));
        self.draft.step(together(&lanes));
    }

    /// A crowd on a new name makes one lookup, so nobody gets the name's second answer.
    fn share_lookup(&mut self, dice: &mut Dice<'_>) {
        let name = format!("{}.example", self.draft.name("cold"));
        let target = Target::of(&format!("http://{name}"));
        let before_lookup = self.model.before_lookup(&target.origin, Caller::ANONYMOUS, STEP);
        let is_open = before_lookup.is_none() && !self.model.policy.takes_grants;
        if !is_open {
            return self.request(dice);
        }
        // The first answer is refused and the second is not, so no site takes part.
        self.draft.add("dns", format!("{name}: {{ first: metadata, then: public, ttl: 60 }}"));
        let deed = format!("clients: 5, get: \"http://{name}/\"");
        self.draft.step(expecting(&deed, &["refused: private_destination"]));
        self.model.now.blur(5 * STEP);
    }

    fn pause(&mut self, dice: &mut Dice<'_>) {
        let ends = self
            .model
            .policy
            .local
            .iter()
            .map(|local| Moment::default() + local.ends.min(seconds(20)));
        let mut deadlines = Vec::from_iter(
            self.grants
                .iter()
                .map(|grant| grant.ends)
                .chain(ends)
                .chain(self.model.names.deadlines()),
        );
        deadlines.extend(self.kept.as_ref().map(|(_, _, used)| *used + IDLE));
        deadlines
            .retain(|&deadline| self.model.now.is_past(deadline, Duration::ZERO) != Some(true));
        let span = if deadlines.is_empty() {
            seconds(dice.pick(&[1, 6, 61]))
        } else {
            self.model.now.near(dice.pick(&deadlines), dice)
        };
        self.model.now.pass(span);
        self.draft.step(wait(span));
    }
}
