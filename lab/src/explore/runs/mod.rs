//! Worlds in which gateways share a store and a tailnet.
//!
//! A start is costly, so a case has few moves, and a move plays a few rows of a table, which share
//! the set-up of their routes. A world has only the gateways, routes and settings that its moves ask for.
//!
//! A move heals each lasting fault that it causes. None leads to two daemons with one device's keys
//! in a way that docs/runs.md lists as a limit: by a store whose clock leaps ahead, a guard that is
//! stopped along with its gateway, or a daemon that outlives SIGKILL until its lease is over.

mod catalogue;
mod chaos;
mod clients;
mod close_calls;
mod control;
mod leases;
mod moments;
mod records;
mod routes;
mod secrets;
mod settings;
mod sign_ins;
mod starts;
mod store;
mod teardown;

use std::ops::Range;
use std::time::Duration;

use serde_json::{Map, Value, json};

use super::dice::{Dice, Move, Plan};
use super::draft::Draft;
use catalogue::{Kind, OWNERS, Route};

/// Each with the number of its rows, and how many of them one move plays. A move that is `first`
/// chooses settings which all others reckon with.
macro_rules! moves {
    (any { $($any:ident: $rows:literal / $batch:literal,)* }
     first { $($first:ident: $own_rows:literal / $own_batch:literal,)* }) => {
        &[
            $((usize::div_ceil($rows, $batch), |world, dice| world.play(World::$any, $batch, dice)),)*
            $((usize::div_ceil($own_rows, $own_batch), |world, dice| {
                if world.draft.steps.is_empty() {
                    world.play(World::$first, $own_batch, dice);
                }
            }),)*
        ]
    };
}

const MOVES: &[Move<World>] = moves! {
    any {
        start_any: 4 / 4,
        start_despite_fault: 57 / 5,
        fall_back: 16 / 6,
        heal_in_start: 7 / 3,
        choose_route: 2 / 1,
        start_browser: 5 / 3,
        hit_start: 34 / 5,
        hit_teardown: 17 / 5,
        interrupt_wait: 15 / 4,
        request: 3 / 1,
        hear_greeting: 1 / 1,
        intrude: 4 / 2,
        drop_exit_node: 8 / 1,
        end: 25 / 5,
        fail_one_request: 22 / 5,
        renew_keys: 3 / 1,
        contend: 12 / 4,
        pass_time: 6 / 1,
        lose_holder: 18 / 4,
        succeed_dead_holder: 10 / 1,
        take_route_from_holder: 6 / 1,
        race: 5 / 3,
        manage_routes: 15 / 1,
        post_routes: 7 / 1,
        use_login: 12 / 4,
        sign_in: 10 / 4,
        interrupt_sign_in: 7 / 7,
        sign_in_beside_run: 3 / 3,
        ask: 5 / 1,
        post_runs: 3 / 3,
        edit_record: 13 / 1,
        damage_record: 12 / 1,
        edit_profile: 4 / 1,
        change_profile: 2 / 2,
        reload: 3 / 1,
        chaos: 8 / 1,
        answer_late_and_fail: 4 / 4,
        answer_frozen_holder: 1 / 1,
        fence_holder_off: 2 / 1,
        wake_former_holder: 1 / 1,
        read_route_in_handover: 1 / 1,
        cancel_late_lease: 2 / 2,
        stop_in_brief_outage: 3 / 3,
        renew_keys_in_stop: 2 / 2,
        remove_route_late: 1 / 1,
        share_profile: 2 / 1,
        ask_at_each_gateway: 2 / 1,
        lose_lock_file: 2 / 2,
        ask_for_three_runs: 1 / 1,
        overtake_lost_write: 3 / 3,
        crash_in_outage: 1 / 1,
        share_an_id: 1 / 1,
        name_last_holder: 1 / 1,
        wait_for_slow_teardown: 1 / 1,
    }
    first {
        name_exit_node: 7 / 1,
        look_up_on_two_routes: 6 / 6,
        end_with_stuck_daemon: 7 / 1,
        end_in_outage: 14 / 7,
        change_master_key: 11 / 1,
        locate_exit: 17 / 1,
        change_probe: 12 / 1,
        use_short_lease: 4 / 1,
    }
};
const GATEWAYS: [&str; 5] = ["a", "b", "c", "d", "e"];
/// The `public` role. A request for an address needs no lookup, which costs most on a tailnet.
const SITE: &str = "93.184.216.34";
const DEFAULT_LEASE: Duration = Duration::from_secs(600);
const WORK: Option<&str> = Some("work");

struct World {
    draft: Draft,
    /// How many the moves have used.
    gateways: usize,
    lease: Duration,
    /// The limit for one attempt to start.
    start: Duration,
    /// The scenario's `runs`, but for those two.
    settings: Value,
    /// The host name of a third exit node, if there is one.
    spare_exit: Option<&'static str>,
    /// Whether a policy has had a local exception, which goes by the calendar.
    has_exceptions: bool,
    /// What the exit nodes answer for some names.
    exit_answers: Map<String, Value>,
    /// Whether a move has left the world unfit for another.
    is_over: bool,
    /// How many rows the present move plays, and those that are left once it has chosen them.
    batch: usize,
    rows: Option<Range<usize>>,
    /// Every run that has been asked for, whatever became of it.
    runs: Vec<Run>,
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
    let count = plan.world().pick(&[1, 1, 1, 2]);
    plan.keep_moves(count);
    plan.play(&mut world, MOVES);
    world.finish()
}

impl World {
    fn new(dice: &mut Dice) -> Self {
        Self {
            draft: Draft::default(),
            gateways: 1,
            // An outage that outlasts a short lease takes fewer tries.
            lease: Duration::from_secs(dice.pick(&[40, 40, 40, 120, 600])),
            start: Duration::from_secs(dice.pick(&[10, 7])),
            settings: json!({ "probe": format!("https://{SITE}/") }),
            spare_exit: None,
            has_exceptions: false,
            exit_answers: Map::new(),
            is_over: false,
            batch: 1,
            rows: None,
            runs: Vec::new(),
        }
    }

    fn play(&mut self, story: fn(&mut Self, &mut Dice), batch: usize, dice: &mut Dice) {
        // An earlier move may have taken the point from a row, so the row must not count as met.
        let mut unnoted = dice.clone();
        let dice = if self.draft.steps.is_empty() { dice } else { &mut unnoted };
        self.batch = batch;
        self.rows = None;
        while !self.is_over {
            story(self, dice);
            if self.rows.as_ref().is_none_or(Range::is_empty) {
                break;
            }
        }
    }

    /// The next of the rows that this move plays.
    #[track_caller]
    fn row<T: Clone>(&mut self, dice: &mut Dice, table: &[T]) -> T {
        if self.rows.is_none() {
            let first = dice.below(table.len().div_ceil(self.batch)) * self.batch;
            self.rows = Some(first..table.len().min(first + self.batch));
        }
        let index =
            self.rows.as_mut().and_then(Range::next).expect("a move stops after its last row");
        table[index].clone()
    }

    fn finish(mut self) -> Draft {
        // Or a live run would renew its leases all through the aftermath. The wait is for a late release.
        if self.lease < DEFAULT_LEASE {
            self.steps([wait(millis(11_500)), json!({ "stop": "gateway" })]);
        }
        let mut tailnet = catalogue::tailnet(self.spare_exit);
        if !self.exit_answers.is_empty() {
            tailnet["dns"] = self.exit_answers.into();
        }
        for (key, span, default) in [("lease", self.lease, 600), ("start", self.start, 10)] {
            if span.as_secs() != default {
                self.settings[key] = text(span).into();
            }
        }
        let is_shared = self.gateways > 1 || self.settings["store"] == "postgres";
        if is_shared && self.settings["master_key"] == "default" {
            self.settings["master_key"] = "file".into();
        }
        self.draft.set("gateways", &GATEWAYS[..self.gateways]);
        self.draft.set("tailnet", tailnet);
        self.draft.set("runs", self.settings);
        self.draft
    }

    fn end_case(&mut self) {
        self.is_over = true;
    }

    /// A run at the first gateway, which no other is in the way of.
    fn plan(&mut self, kind: Kind, profile: Option<&'static str>) -> Run {
        self.plan_on(Route::first(kind), profile)
    }

    fn plan_on(&mut self, route: Route, profile: Option<&'static str>) -> Run {
        self.stop_runs_at(&GATEWAYS[1..]);
        Run {
            name: self.draft.name("r"),
            gateway: GATEWAYS[0],
            route: self.declare(route),
            profile,
        }
    }

    /// A run that has just been asked for.
    fn started(&mut self, kind: Kind, profile: Option<&'static str>) -> Run {
        let run = self.plan(kind, profile);
        self.start(&run);
        run
    }

    fn stop_all(&mut self) {
        self.stop_runs_at(&GATEWAYS);
    }

    fn stop_runs_at(&mut self, gateways: &[&str]) {
        for gateway in gateways {
            if let Some(run) = self.runs.iter().rfind(|run| run.gateway == *gateway) {
                self.step(run.stop());
            }
        }
    }

    fn start(&mut self, run: &Run) {
        self.start_with(run, json!({}));
    }

    fn start_with(&mut self, run: &Run, terms: Value) {
        let step = self.starting(run, terms);
        self.step(step);
    }

    /// The step that starts a run, with some more terms.
    fn starting(&mut self, run: &Run, mut terms: Value) -> Value {
        self.runs.push(run.clone());
        terms["run"] = run.name.as_str().into();
        if terms["route"].is_null() {
            terms["route"] = run.route.name.into();
        }
        terms["profile"] = run.profile.into();
        if run.route.owner != OWNERS[0] {
            terms["owner"] = run.route.owner.into();
        }
        if run.gateway != GATEWAYS[0] {
            terms["gateway"] = run.gateway.into();
        }
        json!({ "start": terms })
    }

    /// A request for the same again, under a new name.
    fn again(&mut self, run: &Run) -> Run {
        Run { name: self.draft.name("r"), ..run.clone() }
    }

    /// The same at another gateway.
    fn elsewhere(&mut self, run: &Run) -> Run {
        self.at(usize::from(run.gateway == GATEWAYS[0]), run)
    }

    /// The same at the gateway with this index.
    fn at(&mut self, gateway: usize, run: &Run) -> Run {
        self.gateways = self.gateways.max(gateway + 1);
        Run { gateway: GATEWAYS[gateway], ..self.again(run) }
    }

    /// A request that any sound run serves.
    fn prove(&mut self, run: &Run) {
        self.step(run.proof());
    }

    fn control(&mut self, request: &str) {
        self.step(json!({ "control": request }));
    }

    fn post(&mut self, path: &str, body: &Value) {
        self.step(post(path, body));
    }

    fn wait(&mut self, span: Duration) {
        self.step(wait(span));
    }

    fn step(&mut self, step: Value) {
        self.draft.step(step);
    }

    fn steps(&mut self, steps: impl IntoIterator<Item = Value>) {
        self.draft.steps.extend(steps);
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
        self.get(&format!("http://{SITE}/"))
    }

    fn get(&self, url: &str) -> Value {
        json!({ "get": url, "run": self.name })
    }

    /// The same by the direct route, which is the cheapest way to want its profile.
    fn direct(self) -> Self {
        Self { route: Route { owner: self.route.owner, ..Route::first(Kind::Direct) }, ..self }
    }

    /// The step in which this happens to its gateway.
    fn gateway_is(&self, state: &str) -> Value {
        json!({ "gateway": { self.gateway: state } })
    }

    /// The step that gives a part of its world a fault, and the one that heals it.
    fn fault(&self, part: &str, fault: &str) -> [Value; 2] {
        let exit_node = self.route.exit_node;
        match part {
            "exit_node" => [fault, "online"].map(|state| json!({ part: { exit_node: state } })),
            "machine" => [fault, "working"].map(|state| json!({ part: { "log": state } })),
            "network" => [json!({ part: { "is": fault } }), json!({ part: "healthy" })],
            "gateway" => [fault, "thawed"].map(|state| self.gateway_is(state)),
            "store" => [store::fault(fault, self.gateway), json!({ part: "healthy" })],
            _ => [json!({ part: fault }), json!({ part: "working" })],
        }
    }
}

fn post(path: &str, body: &Value) -> Value {
    json!({ "control": format!("POST {path}"), "body": body.to_string() })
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
