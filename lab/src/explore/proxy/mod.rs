//! Worlds with one gateway, and mostly no runs: policies, DNS, grants, the wire, and the operator.

mod bodies;
mod control;
mod crowds;
mod faulty_files;
mod grants;
mod log;
mod lookups;
mod messages;
mod operator;
mod options;
mod phases;
mod requests;
mod settings;
mod timing;
mod tunnels;
mod under_run;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::dice::{Dice, Move, Plan};
use super::draft::Draft;
use super::names;
use super::policies::{self, NAMES, Target};

const MOVES: [Move<World>; 59] = [
    (4, World::request),
    (4, World::repeat),
    (3, World::keep_alive),
    (2, World::share_lookup),
    (2, World::probe_address),
    (2, World::probe_rule),
    (1, World::browse),
    (2, World::pause),
    (4, World::exchange),
    (3, World::odd_response),
    (3, World::odd_request),
    (2, World::malformed),
    (4, World::tunnel),
    (3, World::plain_tunnel),
    (3, World::test_timeouts),
    (5, World::interrupt),
    (1, World::stop_reading),
    (1, World::answer_half_closed),
    (2, World::outlive_exception),
    (2, World::grant),
    (2, World::forge_login),
    (2, World::end_grant),
    (1, World::hand_over),
    (2, World::spend),
    (1, World::odd_terms),
    (2, World::reload),
    (2, World::misconfigure),
    (2, World::ask_operator),
    (3, World::break_log),
    (1, World::break_listener),
    (1, World::break_network),
    (2, World::crowd),
    (2, World::take_turns),
    (3, World::show_rules),
    (2, World::show_ranges),
    (1, World::show_exceptions),
    (3, World::upset_every_phase),
    (2, World::time_every_phase),
    (2, World::ask_in_tunnel),
    (2, World::upset_many),
    (2, World::override_file),
    (1, World::list_clients),
    (1, World::move_log),
    (1, World::fail_to_start),
    (1, World::open_up),
    (1, World::name_grant),
    (1, World::call_oddly),
    (2, World::outlive_ttl),
    (1, World::answer_at_length),
    (1, World::fail_over),
    (1, World::ask_odd_servers),
    (1, World::leave_by_upstream),
    (1, World::greet),
    (2, World::answer_early),
    (2, World::hang_up),
    (2, World::drip_request),
    (1, World::speak_unasked),
    (1, World::change_need_of_hello),
    (1, World::outlive_calendar),
];

/// Who may have a local exception.
const OWNERS: [&str; 3] = ["anonymous", "web", "web2"];

struct World {
    draft: Draft,
    /// Where most requests go. Policies and grants are made to fit them.
    targets: Vec<Target>,
    /// The policy that was last written.
    policy: Value,
    grants: Vec<Grant>,
    last_visit: Option<Visit>,
    /// Present if the gateway manages runs.
    run: Option<under_run::Run>,
    /// The gateway's command line.
    options: Value,
    has_faulty_file: bool,
    /// The hosts under `down` and under `silent`.
    outages: BTreeMap<&'static str, Vec<String>>,
}

#[derive(Clone)]
struct Grant {
    name: String,
    targets: Vec<Target>,
}

/// Where a client goes, and as whom.
#[derive(Clone)]
struct Visit {
    target: Target,
    /// What stands under `as`, or null.
    login: Value,
}

pub(super) fn generate(plan: &mut Plan) -> Draft {
    let mut world = World::new(plan.world());
    if world.run.is_some() {
        plan.keep_moves(under_run::MAX_MOVES);
        plan.play(&mut world, &under_run::MOVES);
    } else {
        plan.play(&mut world, &MOVES);
    }
    if plan.world().one_in(2) {
        world.draft.step(json!({ "monitor": "GET /metrics" }));
    }
    world.draft
}

impl AsMut<Draft> for World {
    fn as_mut(&mut self) -> &mut Draft {
        &mut self.draft
    }
}

impl World {
    fn new(dice: &mut Dice) -> Self {
        let mut draft = Draft::default();
        let first = Target::any(dice);
        let mut targets =
            vec![first.with_scheme(false), first.with_scheme(true), first.neighbour(dice)];
        if dice.one_in(3) {
            targets.push(Target::loopback(dice));
        }
        for name in NAMES.into_iter().filter(|&name| targets.iter().any(|it| it.host == name)) {
            if dice.one_in(2) {
                names::invent(name, &mut draft, dice);
            }
        }
        names::choose_options(&mut draft, dice);

        let mut world = Self {
            draft,
            targets,
            policy: Value::Null,
            grants: Vec::new(),
            last_visit: None,
            run: None,
            options: Value::Null,
            has_faulty_file: false,
            outages: BTreeMap::new(),
        };
        let hosts = ["public2", "public6", "93.184.216.35", "public2", "public6", "loopback"];
        if let Some(host) = dice.maybe(4, &hosts) {
            world.put_out(dice.pick(&["down", "silent"]), host);
        }
        if dice.one_in(6) {
            world.begin_under_run(dice);
            return world;
        }
        let upstreams = ["working", "working", "adds_framing", "short_name", "rejects_login"];
        world.draft.set("upstream", dice.maybe(6, &upstreams));
        if let Some(key) = dice.maybe(24, &["down", "silent"]) {
            world.put_out(key, "upstream");
        }
        world.policy = world.any_policy(dice);
        world.draft.set("policy", world.policy.clone());
        if world.takes_grants() {
            world.grant(dice);
            world.grant(dice);
        }
        world
    }

    fn any_policy(&self, dice: &mut Dice) -> Value {
        let mut policy = policies::rules(&self.targets, dice);
        policy["grants"] = dice.maybe(2, &["optional", "required"]).into();
        if let Some(target) = self.targets.get(3) {
            let owners = if policy["grants"].is_null() && self.run.is_none() {
                &OWNERS[..1]
            } else {
                &OWNERS
            };
            let served = [target.clone(), target.neighbour(dice), target.clone()];
            let count = 1 + dice.below(3);
            let entries =
                served[..count].iter().map(|it| policies::exception(it, dice.pick(owners), dice));
            policy["local"] = entries.collect();
        }
        policy["clients"] =
            dice.maybe(8, &[json!(["192.0.2.1"]), json!(["10.0.0.0/8", "192.0.2.0/24"])]).into();
        policy["limits"] = json!({
            "idle": dice.maybe(5, &["8s", "40s"]),
            "answer": dice.maybe(6, &["4s", "20s"]),
            "connect": dice.maybe(6, &["2s", "400ms"]),
            "head": dice.maybe(6, &["3s"]),
            "drain": dice.maybe(3, &["2s", "6s", "24h"]),
            "grant_bytes": dice.maybe(2, &[grants::BUDGET, 2 * grants::BUDGET]),
        });
        policy
    }

    /// Adds a host to `down` or to `silent`.
    fn put_out(&mut self, key: &'static str, host: &str) {
        let hosts = self.outages.entry(key).or_default();
        hosts.push(host.to_owned());
        self.draft.set(key, hosts.clone());
    }

    fn takes_grants(&self) -> bool {
        !self.policy["grants"].is_null()
    }

    /// Mostly one that can be served.
    fn visit(&mut self, dice: &mut Dice) -> Visit {
        let needs_grant = self.policy["grants"] == "required";
        let is_anonymous = dice.one_in(if needs_grant { 10 } else { 3 });
        let grant = if is_anonymous { None } else { self.some_grant(dice) };
        let usual = grant.as_ref().map_or(&self.targets, |grant| &grant.targets);
        let target = match (dice.below(12), &self.last_visit) {
            (0, _) => Target::any(dice),
            (1, _) => dice.pick(usual).neighbour(dice),
            (2 | 3, Some(last)) => return last.clone(),
            _ => dice.pick(usual),
        };
        let visit = Visit { target, login: grant.map(|grant| grant.name).into() };
        self.last_visit = Some(visit.clone());
        visit
    }

    fn visit_by(&mut self, tls: bool, dice: &mut Dice) -> Visit {
        let visit = self.visit(dice);
        Visit { target: visit.target.with_scheme(tls), ..visit }
    }

    /// One of the last two.
    fn some_grant(&self, dice: &mut Dice) -> Option<Grant> {
        self.grants.iter().rev().nth(dice.below(self.grants.len().min(2))).cloned()
    }

    /// Gives the visit's site a new page, and returns its URL.
    fn page(&mut self, visit: &Visit, response: Value) -> String {
        visit.target.origin() + &self.path(visit, response)
    }

    /// The same, and returns its path. Two spellings of one host would be two entries of `sites`.
    fn path(&mut self, visit: &Visit, response: Value) -> String {
        let host = url::Host::parse(&visit.target.host)
            .map_or(visit.target.host.clone(), |it| it.to_string());
        self.draft.page(&host, response)
    }

    fn act(&mut self, visit: &Visit, step: Value) {
        self.draft.step(visit.presenting(step));
    }
}

impl Visit {
    fn presenting(&self, mut step: Value) -> Value {
        step["as"] = self.login.clone();
        step
    }

    /// A step that gets its site's first page.
    fn get(&self) -> Value {
        self.presenting(json!({ "get": format!("{}/", self.target.origin()) }))
    }
}

/// The same step, on a connection that stays open.
fn on(connection: &str, mut step: Value) -> Value {
    step["connection"] = connection.into();
    step
}

fn wait(millis: u64) -> Value {
    json!({ "wait": format!("{millis}ms") })
}
