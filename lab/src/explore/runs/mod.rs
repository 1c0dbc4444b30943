//! Worlds in which several gateways share a store and a tailnet.

mod chaos;
mod leases;
mod recovery;
mod starts;
mod teardown;

use std::time::Duration;

use super::clock::{STEP, seconds};
use super::dice::{Dice, Move, Plan};
use super::draft::{Draft, expecting, map, texts, wait};
use super::model::{self, Caller, Fate, Model, Target};
use crate::scenario::Policy;

const MOVES: [Move<World>; 14] = [
    (5, World::start),
    (5, World::request),
    (3, World::start_despite_fault),
    (3, World::stop),
    (1, World::pause),
    (1, World::intrude),
    (2, World::drop_exit_node),
    (2, World::manage_routes),
    (3, World::lose_holder),
    (2, World::succeed_dead_holder),
    (2, World::end_without_store),
    (2, World::race),
    (2, World::interrupt_start),
    (2, World::chaos),
];
const GATEWAYS: [&str; 3] = ["a", "b", "c"];
const LEASE: Duration = seconds(600);

#[derive(Default)]
struct World {
    draft: Draft,
    model: Model,
    /// What each gateway is running.
    runs: [Option<Run>; GATEWAYS.len()],
    /// The exit node of the OAuth route, and how often that route has been replaced.
    shared: (&'static str, usize),
    /// The time zone that the lookup gives, and whether it warns; `None` without a lookup.
    lookup: Option<(&'static str, bool)>,
    runs_started: usize,
}

#[derive(Clone)]
struct Run {
    name: String,
    route: Route,
    /// Where sites see it from.
    exit: &'static str,
    /// Its profile's, if it has one: runs may share that only within a group.
    group: Option<String>,
    /// Its place among all starts, since a fault hits the latest program.
    number: usize,
    connection: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Route {
    SignIn,
    Oauth,
    Proxy,
    Direct,
}

pub(super) fn write(plan: &Plan, dice: &mut Dice<'_>) -> Draft {
    let mut world = World { shared: ("office", 0), ..World::default() };
    world.model.has_tame_dns = dice.below(2) == 0;
    let draft = &mut world.draft;
    draft.set("gateways", texts(GATEWAYS));
    draft.add(
        "tailnet",
        "exit_nodes: [{ name: mini, host_name: mac }, { name: office, host_name: mac }]".to_owned(),
    );
    let mut settings = vec!["probe: \"https://probe.a.example/\"".to_owned()];
    let answers = [
        ("{ body: '{\"timezone\":\"Europe/Berlin\"}' }", ("Europe/Berlin", false)),
        ("{ status: 429 }", ("UTC", true)),
        ("{ body: '{\"timezone\":\":/etc/shadow\"}' }", ("UTC", true)),
    ];
    let mut keys = Vec::new();
    match (dice.maybe(4, &answers), dice.one_in(3)) {
        (Some((page, lookup)), _) => {
            settings.push(format!(
                "locate: \"https://where.example{}\"",
                draft.page("where.example", page)
            ));
            world.lookup = Some(lookup);
        }
        (None, true) => {
            let policy = &mut Dice::new(&plan.policy);
            keys.extend(
                model::rules(policy)
                    .into_iter()
                    .filter(|key| !key.starts_with("allow:") && !key.starts_with("deny:")),
            );
            keys.extend(policy.one_in(3).then(|| model::exception(&["anonymous", "web"], policy)));
            if policy.one_in(3) {
                settings.clear();
                keys.push("allow: [\"https://probe.a.example\", a.example]".to_owned());
            }
        }
        (None, false) => {}
    }
    draft.set("runs", map(&settings));
    world.model.policy = Policy::of_text(&map(&keys));
    if !keys.is_empty() {
        draft.set("policy", map(&keys));
    }
    plan.play(&mut world, &MOVES);
    world.draft
}

impl Route {
    const ALL: [Self; 6] =
        [Self::SignIn, Self::SignIn, Self::Oauth, Self::Oauth, Self::Proxy, Self::Direct];

    fn name(self) -> &'static str {
        ["home", "shared", "managed", "direct"][self as usize]
    }

    fn has_daemon(self) -> bool {
        matches!(self, Self::SignIn | Self::Oauth)
    }
}

impl World {
    /// A route is in the scenario only if a step needs it.
    fn route(&mut self, route: Route) -> &'static str {
        let terms = match route {
            Route::SignIn => "{ sign_in: { exit_node: mini, time_zone: UTC } }",
            Route::Oauth => "{ oauth: { exit_node: n2CNTRL, time_zone: UTC } }",
            Route::Proxy => "{ proxy: { time_zone: UTC } }",
            Route::Direct => return route.name(),
        };
        self.draft.add("routes", format!("{}: {terms}", route.name()));
        route.name()
    }

    /// A run that is there, or else a new one, and its gateway.
    fn some_run(&mut self, routes: &[Route], dice: &mut Dice<'_>) -> (usize, Run) {
        let latest = self
            .runs
            .iter()
            .enumerate()
            .filter_map(|(gateway, run)| Some((gateway, run.clone()?)))
            .max_by_key(|(_, run)| run.number);
        let wanted = dice.pick(routes);
        match latest
            .filter(|(_, run)| routes.contains(&run.route) && run.number == self.runs_started)
        {
            Some(found) => found,
            None => (0, self.start_afresh(wanted, dice.one_in(3))),
        }
    }

    /// On the first gateway, with no other run beside it.
    fn start_afresh(&mut self, route: Route, has_profile: bool) -> Run {
        self.stop_all();
        let step = self.starting(0, route, has_profile, None, &[]);
        self.draft.step(step);
        self.runs[0].clone().expect("nothing is in its way")
    }

    fn stop_all(&mut self) {
        for run in self.runs.iter_mut().filter_map(Option::take) {
            self.draft.steps.push(format!("stop: {}", run.name));
            self.model.now.blur(STEP);
        }
    }

    /// What there must be, if nothing is starting or ending.
    fn census(&self) -> String {
        let runs = || self.runs.iter().flatten();
        let daemons = runs().filter(|run| run.route.has_daemon()).count();
        let leases = usize::from(runs().any(|run| run.route == Route::SignIn))
            + runs().filter(|run| run.group.is_some()).count();
        format!(
            "alive: {{ browsers: {}, daemons: {daemons}, folders: {daemons}, leases: {leases} }}",
            runs().count()
        )
    }

    fn request(&mut self, dice: &mut Dice<'_>) {
        let (gateway, run) = self.some_run(&Route::ALL, dice);
        let local = self
            .model
            .policy
            .local
            .first()
            .filter(|_| dice.one_in(2))
            .map(|local| Target::of(&local.origin.to_string()));
        let target = local.unwrap_or_else(|| self.model.target(&mut self.draft, dice));
        // To any other gateway, the first one's listeners are a public host like any other.
        if gateway != 0 && model::is_own_port(&target.origin) {
            return;
        }
        for _ in 0..1 + dice.below(2) {
            let step = self.requesting(&run, &target, dice.one_in(2));
            self.draft.step(step);
        }
    }

    fn requesting(&mut self, run: &Run, target: &Target, is_kept: bool) -> String {
        let caller = Caller { by_exit_node: run.route.has_daemon(), ..Caller::ANONYMOUS };
        let (fate, more) = self.model.decide(&target.origin, caller, Duration::ZERO);
        let exit = if fate == Fate::Served(Vec::new()) { "gateway" } else { run.exit };
        let connection = if is_kept && !target.origin.tls {
            format!(", connection: {}", run.connection)
        } else {
            String::new()
        };
        let logged = format!("audit: [{{ run: {} }}, {{ event: end }}]", run.name);
        let if_served = ["outcome: served".to_owned(), format!("seen_from: {exit}"), logged];
        // An earlier tunnel's end may be logged at any time.
        let checks = fate.checks(
            &if_served[..2 + usize::from(self.draft.steps.len() == 1 && !target.origin.tls)],
        );
        self.model.now.blur(STEP);
        expecting(
            &format!("get: \"{}/\", run: {}{connection}", target.typed, run.name),
            &[checks, more].concat(),
        )
    }

    /// A request that any sound run serves.
    fn proof(run: &Run) -> String {
        expecting(
            &format!("get: \"https://probe.a.example/\", run: {}", run.name),
            &["outcome: served".to_owned(), format!("seen_from: {}", run.exit)],
        )
    }

    /// However long it lasts, and whatever the calendars say, a run goes on.
    fn pause(&mut self, dice: &mut Dice<'_>) {
        let (_, run) = self.some_run(&Route::ALL, dice);
        let has_dates = !self.model.policy.local.is_empty();
        self.draft.steps.extend(
            dice.maybe(2, &["a: +1h", "a: -1h", "b: +1h"])
                .filter(|_| !has_dates)
                .map(|jump| format!("clock: {{ {jump} }}")),
        );
        self.wait(seconds(dice.pick(&[10, 301, 601, 1300])));
        self.draft.step(Self::proof(&run));
    }

    fn wait(&mut self, span: Duration) {
        self.model.now.pass(span);
        self.draft.step(wait(span));
    }

    /// Nobody else has a hold on a run or on its route.
    fn intrude(&mut self, dice: &mut Dice<'_>) {
        let run = self.start_afresh(dice.pick(&Route::ALL), false);
        let guessed = data_encoding::BASE64.encode(format!("{}:guess", run.name).as_bytes());
        self.draft.step(match dice.below(4) {
            0 => expecting("get: http://a.example/, run: none", &["refused: run_required"]),
            1 => expecting(&format!("get: http://a.example/, run: none, headers: {{ Proxy-Authorization: Basic {guessed} }}"), &["refused: no_route"]),
            2 => expecting(&format!("stop: {{ run: {}, owner: guest }}", run.name), &["status: 404"]),
            _ => expecting("control: DELETE /runs/another", &["status: 404"]),
        });
        self.draft.step(Self::proof(&run));
    }

    fn drop_exit_node(&mut self, dice: &mut Dice<'_>) {
        let is_wayward = dice.one_in(4);
        if is_wayward {
            self.draft.step("daemon: ignores_setting");
            self.start_afresh(Route::Oauth, false);
            self.draft.step("daemon: working");
        }
        let (_, run) = self.some_run(&[Route::SignIn, Route::Oauth], dice);
        let faults = [
            "offline",
            "deleted",
            "key_expired",
            "unapproved",
            "asleep",
            "dns_forbidden",
            "deleted_during_dial",
            "deleted_before_dial",
        ];
        // Against such a daemon, that moment is a known gap.
        let fault = dice.pick(&faults[..faults.len() - usize::from(is_wayward)]);
        let is_by_address = fault != "dns_forbidden" && self.model.policy.allow.is_none();
        let url = if is_by_address { "http://$(public)/" } else { "https://probe.a.example/" };
        let checks: &[&str] = match fault {
            "deleted_during_dial" => &["status: 502", "site_got: []"],
            "asleep" | "dns_forbidden" | "deleted_before_dial" => &["reached: []"],
            _ => &["reached: []", "body_contains: exit_node_lost"],
        };
        self.draft.steps.extend([
            format!("exit_node: {{ {}: {fault} }}", run.exit),
            expecting(&format!("get: \"{url}\", run: {}", run.name), checks),
            format!("exit_node: {{ {}: online }}", run.exit),
            Self::proof(&run),
        ]);
        self.model.now.blur(seconds(40));
        if is_wayward {
            self.stop_all();
        }
    }

    fn manage_routes(&mut self, dice: &mut Dice<'_>) {
        self.model.now.blur(seconds(5));
        match dice.below(6) {
            0 => {
                self.route(Route::Oauth);
                self.shared = (dice.pick(&["mini", "office"]), self.shared.1 + 1);
                let added = format!(
                    "add_route: {{ shared: {{ oauth: {{ exit_node: {}, time_zone: UTC }} }} }}",
                    self.shared.0
                );
                self.draft.steps.extend([
                    "remove_route: shared".to_owned(),
                    expecting(&added, &["body_contains: Any broader rule"]),
                ]);
            }
            1 => {
                self.some_run(&[Route::SignIn], dice);
                self.draft.step(expecting("remove_route: home", &["status: 409"]));
            }
            2 => {
                let name = self.route(Route::Proxy);
                self.draft
                    .step(expecting(&format!("add_route: {{ {name}: proxy }}"), &["status: 400"]));
            }
            3 => self.draft.step(expecting("monitor: GET /routes", &["status: 404"])),
            4 => {
                self.route(Route::Proxy);
                let name = self.draft.name("spare");
                let refused =
                    expecting(&format!("add_route: {{ {name}: proxy }}"), &["status: 409"]);
                self.draft.steps.extend([
                    "vault: other_key".to_owned(),
                    refused,
                    "vault: working".to_owned(),
                ]);
            }
            _ => self.misuse_route(dice),
        }
    }

    /// A route whose sealed device is another's, or whose exit node cannot be told from another.
    fn misuse_route(&mut self, dice: &mut Dice<'_>) {
        self.stop_all();
        let (home, run, spare) =
            (self.route(Route::SignIn), self.draft.name("r"), self.draft.name("spare"));
        let (owner, name, exit, reason) = dice.pick(&[
            ("anonymous", spare.as_str(), "mini", "misconfigured"),
            (&spare, home, "mini", "misconfigured"),
            ("anonymous", &spare, "mac", "exit_node_unusable"),
        ]);
        self.draft.step(format!(
            "add_route: {{ {owner}/{name}: {{ sign_in: {{ exit_node: {exit} }} }} }}"
        ));
        self.draft.steps.extend(
            (exit == "mini")
                .then(|| format!("copy_secret: {{ from: {home}, to: {owner}/{name} }}")),
        );
        self.draft.step(expecting(
            &format!("start: {{ run: {run}, route: {name}, owner: {owner} }}"),
            &[format!("not_started: {reason}")],
        ));
        self.draft.step(expecting(
            &format!("remove_route: {owner}/{name}"),
            &["body_contains: Remove the device"],
        ));
    }
}
