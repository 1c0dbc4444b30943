//! Worlds in which gateways share a store and a tailnet.
//!
//! A move heals each lasting fault that it causes. None leads to two daemons with one device's keys
//! in a way that docs/runs.md lists as a limit: by a store whose clock leaps ahead, a guard that is stopped along with its gateway, or a daemon that
//! outlives SIGKILL until its lease is over.

mod catalogue;
mod chaos;
mod clients;
mod close_calls;
mod control;
mod leases;
mod records;
mod starts;
mod teardown;

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::dice::{Dice, Move, Plan};
use super::draft::Draft;
use super::policies::{self, Target};
use catalogue::{Kind, OWNERS, Route};

const MOVES: [Move<World>; 25] = [
    (5, World::start_any),
    (5, World::request),
    (4, World::contend),
    (5, World::start_despite_fault),
    (2, World::interrupt_start),
    (4, World::end),
    (1, World::end_with_stuck_daemon),
    (2, World::intrude),
    (2, World::drop_exit_node),
    (2, World::pass_time),
    (3, World::lose_holder),
    (2, World::succeed_dead_holder),
    (2, World::race),
    (3, World::renew_keys),
    (3, World::manage_routes),
    (2, World::sign_in),
    (3, World::post_route),
    (3, World::ask),
    (3, World::edit_record),
    (2, World::damage_record),
    (1, World::reload),
    (3, World::chaos),
    (6, World::close_call),
    (2, World::look_up_on_two_routes),
    (1, World::start_browser),
];
const GATEWAYS: [&str; 5] = ["a", "b", "c", "d", "e"];
const PROBE_HOST: &str = "probe.example";

struct World {
    draft: Draft,
    gateways: &'static [&'static str],
    lease: Duration,
    /// The limit for one attempt to start.
    start: Duration,
    /// Where clients go besides the probe's host.
    targets: Vec<Target>,
    /// Whether a policy has had a local exception, which goes by the calendar.
    has_exceptions: bool,
    /// What the exit nodes answer for some names.
    exit_answers: Map<String, Value>,
    /// Whether the probe depends on the policy, which the lab cannot follow through a reload.
    has_fixed_policy: bool,
    /// Every run that has been asked for, whatever became of it.
    runs: Vec<Run>,
    /// The latest, unless a move has ended it.
    current: Option<Run>,
}

/// A request for a run.
#[derive(Clone)]
struct Run {
    name: String,
    gateway: &'static str,
    route: Route,
    profile: Option<&'static str>,
}

pub(super) fn generate(plan: &mut Plan) -> Draft {
    let mut world = World::new(plan.world());
    let mut tailnet = catalogue::tailnet(plan.world());
    plan.play(&mut world, &MOVES);
    if !world.exit_answers.is_empty() {
        tailnet["dns"] = world.exit_answers.into();
    }
    world.draft.set("tailnet", tailnet);
    world.draft
}

impl World {
    fn new(dice: &mut Dice) -> Self {
        let mut world = Self {
            draft: Draft::default(),
            gateways: &GATEWAYS[..dice.pick(&[2, 2, 3, 5, 1])],
            lease: Duration::from_secs(dice.pick(&[600, 600, 600, 120, 40])),
            start: Duration::from_secs(dice.pick(&[10, 10, 7])),
            targets: vec![Target::any(dice), Target::loopback(dice), Target::any(dice)],
            has_exceptions: false,
            exit_answers: Map::new(),
            has_fixed_policy: false,
            runs: Vec::new(),
            current: None,
        };
        world.draft.set("gateways", world.gateways);
        let mut settings = world.settings(dice);
        let mut policy = Value::Null;
        match dice.below(12) {
            0..=2 => policy = world.policy(dice),
            // The probe is then the first exact https origin that is allowed.
            3 => {
                settings["probe"] = Value::Null;
                world.has_fixed_policy = true;
                policy = json!({ "allow": ["*.a.example", "http://b.example", "https://probe.example:8443", PROBE_HOST, "where.example"] });
            }
            // These do not apply at an exit node.
            4 => {
                policy =
                    json!({ "allow_ranges": ["192.168.0.0/16", "100.64.0.0/10"], "nat64": true })
            }
            _ => {}
        }
        world.draft.set("runs", settings);
        world.draft.set("policy", policy);
        world
    }

    /// The scenario's `runs`.
    fn settings(&mut self, dice: &mut Dice) -> Value {
        let probes = [
            json!({ "status": 503 }),
            json!({ "status": 302, "headers": { "Location": "/" } }),
            json!({ "delay": "2s" }),
            json!({ "status": 403 }),
            json!({ "raw": "not HTTP\r\n\r\n" }),
            json!({ "delay": "11s" }),
        ];
        let path =
            dice.maybe(6, &probes).map_or("/".to_owned(), |page| self.draft.page(PROBE_HOST, page));
        let located = |answer: Value| json!({ "body": answer.to_string() });
        let berlin = json!({ "timezone": "Europe/Berlin", "languages": "de-DE,en" });
        let lookups = [
            located(berlin.clone()),
            located(json!({ "timezone": "Etc/GMT+3", "languages": "" })),
            located(json!({ "languages": "fr" })),
            located(json!({ "timezone": ":/etc/shadow" })),
            located(json!({ "timezone": "/etc/shadow" })),
            located(json!({ "timezone": "Europe/../../x" })),
            located(json!({ "timezone": "Asia/Tokyo", "languages": "../ja" })),
            located(json!({ "timezone": "A".repeat(65) })),
            json!({ "status": 429 }),
            json!({ "body": berlin.to_string(), "delay": "2s" }),
            json!({ "body": berlin.to_string(), "delay": "4s" }),
        ];
        let lookup = dice.maybe(3, &lookups).map(|page| self.draft.page("where.example", page));
        let unless_default =
            |span: Duration, default| (span.as_secs() != default).then(|| text(span));
        json!({
            "probe": format!("https://{PROBE_HOST}{path}"),
            "locate": lookup.map(|path| format!("https://where.example{path}")),
            "lease": unless_default(self.lease, 600),
            "start": unless_default(self.start, 10),
        })
    }

    /// It mostly lets the probe through.
    fn policy(&mut self, dice: &mut Dice) -> Value {
        let mut policy = policies::rules(&self.targets, dice);
        if let Some(allowed) = policy["allow"].as_array_mut()
            && !dice.one_in(8)
        {
            allowed.extend([json!(PROBE_HOST), json!("where.example")]);
        }
        if dice.one_in(12) {
            policy["deny"] = json!([dice.pick(&[PROBE_HOST, "where.example"])]);
        }
        if dice.one_in(2) {
            let exception = policies::exception(&self.targets[1], dice.pick(&OWNERS), dice);
            policy["local"] = json!([exception]);
            self.has_exceptions = true;
        }
        policy
    }

    fn reload(&mut self, dice: &mut Dice) {
        if self.has_fixed_policy {
            return;
        }
        let run = self.some_run(&Kind::ALL, dice);
        let policy = self.policy(dice);
        self.step(json!({ dice.pick(&["reload", "reload", "restart"]): policy }));
        self.prove(&run);
        self.request(dice);
    }

    /// The current run if its route is of one of these kinds, or else a new one.
    fn some_run(&mut self, kinds: &[Kind], dice: &mut Dice) -> Run {
        match self.current.clone() {
            Some(run) if kinds.contains(&run.route.kind) => run,
            _ => self.fresh_run(kinds, dice),
        }
    }

    /// One that has just been asked for, and that no other run is likely to be in the way of.
    fn fresh_run(&mut self, kinds: &[Kind], dice: &mut Dice) -> Run {
        let run = self.plan_run(kinds, dice);
        self.make_way(&run);
        self.start(&run);
        run
    }

    fn plan_run(&mut self, kinds: &[Kind], dice: &mut Dice) -> Run {
        let gateway = if dice.one_in(3) { dice.pick(self.gateways) } else { self.gateways[0] };
        let route = self.route(kinds, dice);
        let profile = dice.maybe(2, &["work", "work", "work2"]);
        Run { name: self.draft.name("r"), gateway, route, profile }
    }

    /// Stops the latest run of each other gateway, if it wants the same route or profile.
    fn make_way(&mut self, run: &Run) {
        for &gateway in self.gateways.iter().filter(|&&gateway| gateway != run.gateway) {
            let Some(other) = self.runs.iter().rfind(|other| other.gateway == gateway) else {
                continue;
            };
            if other.route == run.route || other.profile.is_some() && other.profile == run.profile {
                self.step(other.stop());
            }
        }
    }

    fn start(&mut self, run: &Run) {
        let step = self.starting(run, json!({}));
        self.step(step);
    }

    /// The step that starts a run, with some more terms.
    fn starting(&mut self, run: &Run, mut terms: Value) -> Value {
        self.runs.push(run.clone());
        self.current = Some(run.clone());
        terms["run"] = run.name.as_str().into();
        if terms["route"].is_null() {
            terms["route"] = run.route.name.into();
        }
        terms["profile"] = run.profile.into();
        if run.route.owner != OWNERS[0] {
            terms["owner"] = run.route.owner.into();
        }
        if run.gateway != self.gateways[0] {
            terms["gateway"] = run.gateway.into();
        }
        json!({ "start": terms })
    }

    /// A request for the same again, under a new name.
    fn again(&mut self, run: &Run) -> Run {
        Run { name: self.draft.name("r"), ..run.clone() }
    }

    /// The same at another gateway, if there is one.
    fn elsewhere(&mut self, run: &Run, dice: &mut Dice) -> Run {
        let mut others = self.gateways.to_vec();
        others.retain(|&gateway| gateway != run.gateway);
        let gateway = if others.is_empty() { run.gateway } else { dice.pick(&others) };
        Run { gateway, ..self.again(run) }
    }

    /// A request that any sound run serves.
    fn prove(&mut self, run: &Run) {
        self.step(run.proof());
    }

    fn wait(&mut self, span: Duration) {
        self.step(wait(span));
    }

    fn step(&mut self, step: Value) {
        self.draft.step(step);
    }
}

impl AsMut<Draft> for World {
    fn as_mut(&mut self) -> &mut Draft {
        &mut self.draft
    }
}

impl Run {
    fn stop(&self) -> Value {
        json!({ "stop": self.name })
    }

    fn proof(&self) -> Value {
        json!({ "get": format!("http://{PROBE_HOST}/"), "run": self.name })
    }

    /// The step in which this happens to its gateway.
    fn gateway_is(&self, state: &str) -> Value {
        json!({ "gateway": { self.gateway: state } })
    }
}

fn wait(span: Duration) -> Value {
    json!({ "wait": text(span) })
}

fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

fn text(span: Duration) -> String {
    humantime::format_duration(span).to_string()
}
