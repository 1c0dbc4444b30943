//! Starts: who gets a route or a profile, and how each fault must end.

use super::super::clock::seconds;
use super::super::dice::Dice;
use super::super::draft::{expecting, together, wait};
use super::{GATEWAYS, Route, Run, World};

/// Something that stops a start on these routes, what mends it, the reason, and whether it is retried.
pub(super) struct Obstacle(&'static str, &'static [Route], &'static str, bool);

const SEALED: &[Route] = &[Route::SignIn, Route::Oauth, Route::Proxy];
const TAILNET: &[Route] = &[Route::SignIn, Route::Oauth];
const OAUTH: &[Route] = &[Route::Oauth];
/// `NODE` stands for the route's exit node.
const OBSTACLES: [Obstacle; 21] = [
    Obstacle("exit_node: { NODE: offline }", TAILNET, "exit_node_offline", true),
    Obstacle("exit_node: { NODE: dns_failing }", TAILNET, "egress_failed", true),
    Obstacle("exit_node: { NODE: deleted }", TAILNET, "exit_node_unusable", false),
    Obstacle("exit_node: { NODE: unapproved }", TAILNET, "exit_node_unusable", false),
    Obstacle("vault: failing", SEALED, "vault_unavailable", true),
    Obstacle("vault: hanging", SEALED, "vault_unavailable", true),
    Obstacle("vault: other_key", SEALED, "misconfigured", false),
    Obstacle("tailnet: control_down", TAILNET, "join_timeout", true),
    Obstacle("tailnet: rejects_keys", OAUTH, "join_failed", true),
    Obstacle("tailnet: api_failing", OAUTH, "unavailable", true),
    Obstacle("tailnet: api_throttled", OAUTH, "unavailable", true),
    Obstacle("tailnet: api_quota_spent", OAUTH, "unavailable", false),
    Obstacle("tailnet: needs_flow_logs", TAILNET, "misconfigured", false),
    Obstacle("tailnet: locked", TAILNET, "misconfigured", false),
    Obstacle("tailnet: client_revoked", OAUTH, "auth_failed", false),
    Obstacle("tailnet: tag_not_permitted", OAUTH, "tag_not_permitted", false),
    Obstacle("daemon: crashes_at_start", TAILNET, "join_failed", true),
    Obstacle("daemon: too_old", TAILNET, "daemon_unusable", false),
    Obstacle("daemon: missing", TAILNET, "daemon_unusable", false),
    Obstacle("tailnet: devices_expired", &[Route::SignIn], "login_expired", false),
    Obstacle("store: loses_writes", &[Route::SignIn], "unavailable", true),
];
const ANY_START: &str = "at_most: 2m";

impl Obstacle {
    /// What the failure must repeat from the daemon or the key API.
    fn quote(&self) -> Option<&'static str> {
        match self.0 {
            "tailnet: control_down" => Some("fetch control key"),
            "tailnet: api_failing" => Some("down for maintenance"),
            "tailnet: client_revoked" => Some("no client has the secret"),
            "tailnet: needs_flow_logs" => Some("requires logging"),
            "tailnet: locked" => Some("locked out"),
            _ => None,
        }
    }

    /// How long the start takes to fail.
    fn time(&self) -> &'static str {
        match self.0 {
            "tailnet: api_throttled" => "at_least: 20s, at_most: 2m",
            "tailnet: needs_flow_logs" => "at_most: 5s",
            _ => ANY_START,
        }
    }
}

impl World {
    pub(super) fn start(&mut self, dice: &mut Dice<'_>) {
        let (gateway, route, has_profile) =
            (dice.below(GATEWAYS.len()), dice.pick(&Route::ALL), dice.one_in(2));
        let fallback = dice.maybe(4, &Route::ALL).filter(|&fallback| fallback != route);
        let step = self.starting(gateway, route, has_profile, fallback, &[]);
        self.draft.step(step);
    }

    pub(super) fn start_despite_fault(&mut self, dice: &mut Dice<'_>) {
        self.stop_all();
        let obstacle = &OBSTACLES[dice.below(OBSTACLES.len())];
        let route = dice.pick(obstacle.1);
        let fallback =
            dice.maybe(2, &[Route::Proxy, Route::Direct]).filter(|&fallback| fallback != route);
        // Only its schedule may send a run to a route that merely exists.
        dice.one_in(3).then(|| self.route(Route::Proxy));
        let node = self.exit_of(route);
        let (fault, subject) =
            (obstacle.0.replace("NODE", node), obstacle.0.split(':').next().unwrap_or_default());
        let start = self.starting(0, route, false, fallback, std::slice::from_ref(obstacle));
        let mended = match subject {
            "exit_node" => format!("exit_node: {{ {node}: online }}"),
            "store" => "store: healthy".to_owned(),
            _ if obstacle.2 == "login_expired" => "sign_in: home".to_owned(),
            _ => format!("{subject}: working"),
        };
        self.draft.steps.extend([fault, start, mended]);
        self.model.now.blur(seconds(90));
    }

    /// The step, with what must come of it. The model takes the run that results.
    pub(super) fn starting(
        &mut self,
        gateway: usize,
        route: Route,
        has_profile: bool,
        fallback: Option<Route>,
        obstacles: &[Obstacle],
    ) -> String {
        self.runs[gateway] = None;
        self.runs_started += 1;
        self.model.names.forget_cache();
        self.model.now.blur(seconds(4));
        let (name, is_unattended) =
            (self.draft.name("r"), fallback.is_some() || self.runs_started.is_multiple_of(2));
        let mut terms =
            format!("run: {name}, route: {}, gateway: {}", self.route(route), GATEWAYS[gateway]);
        terms.extend(
            [
                has_profile.then(|| ", profile: work".to_owned()),
                is_unattended.then(|| ", unattended: true".to_owned()),
            ]
            .into_iter()
            .flatten(),
        );
        terms.extend(fallback.map(|fallback| format!(", fallback: {}", self.route(fallback))));
        let (mut failures, mut last) = (Vec::new(), route);
        for tried in [route].into_iter().chain(fallback) {
            last = tried;
            let group = has_profile.then(|| self.group_of(tried, &name));
            let blocked = obstacles
                .iter()
                .find(|obstacle| obstacle.1.contains(&tried))
                .map(|obstacle| (obstacle.2, obstacle.3));
            match self
                .held_by_another(tried, group.as_ref())
                .map(|reason| (reason, true))
                .or(blocked)
            {
                Some((reason, is_retried)) => {
                    failures.extend([reason; 2].into_iter().take(1 + usize::from(is_retried)))
                }
                None => {
                    let connection = format!("to-{}", GATEWAYS[gateway]);
                    self.runs[gateway] = Some(Run {
                        name: name.clone(),
                        route: tried,
                        exit: self.exit_of(tried),
                        group,
                        number: self.runs_started,
                        connection,
                    });
                    break;
                }
            }
        }
        let mut checks = vec![self.census()];
        let stage = match (&self.runs[gateway], failures.last()) {
            (None, Some(reason)) => {
                let met = obstacles.iter().find(|obstacle| obstacle.1.contains(&last));
                checks.push(format!("not_started: {reason}"));
                checks
                    .extend(met.and_then(Obstacle::quote).map(|it| format!("body_contains: {it}")));
                checks.push(format!("elapsed: {{ {} }}", met.map_or(ANY_START, Obstacle::time)));
                if is_unattended { "skipped" } else { "not_started" }
            }
            _ => {
                checks.extend(self.of_sound_start(last));
                "running"
            }
        };
        let fell_back_from = if last == route { "absent" } else { route.name() };
        let failures = if failures.is_empty() { "absent".to_owned() } else { failures.join(", ") };
        checks.push(format!("record: {{ id: {name}, stage: {stage}, route: {}, fell_back_from: {fell_back_from}, failures: \"{failures}\" }}", last.name()));
        expecting(&format!("start: {{ {terms} }}"), &checks)
    }

    fn of_sound_start(&self, route: Route) -> Vec<String> {
        let zone = if route == Route::Direct {
            "absent"
        } else {
            self.lookup.map_or("UTC", |(zone, _)| zone)
        };
        let mut checks = vec![format!("browser: {{ time_zone: {zone}, no_proxy: absent }}")];
        checks.extend(
            (route != Route::Direct).then(|| format!("seen_from: {}", self.exit_of(route))),
        );
        checks.extend(route.has_daemon().then(|| "daemon: { uploads_logs: false, listens: false, accepts_routes: false, accepts_connections: false }".to_owned()));
        checks.extend(
            (route == Route::Oauth)
                .then(|| "key: { reusable: false, ephemeral: true, seconds: 300 }".to_owned()),
        );
        checks
    }

    fn held_by_another(&self, route: Route, group: Option<&String>) -> Option<&'static str> {
        let others = || self.runs.iter().flatten();
        let is_busy = group.is_some_and(|own| {
            others().any(|other| other.group.as_ref().is_some_and(|theirs| theirs != own))
        });
        let is_in_use = route == Route::SignIn && others().any(|other| other.route == route);
        is_busy.then_some("busy").or(is_in_use.then_some("in_use"))
    }

    fn group_of(&self, route: Route, run: &str) -> String {
        match route {
            Route::Direct => run.to_owned(),
            Route::Oauth => format!("shared{}", self.shared.1),
            _ => route.name().to_owned(),
        }
    }

    fn exit_of(&self, route: Route) -> &'static str {
        ["mini", self.shared.0, "upstream", "gateway"][route as usize]
    }

    /// A cancel or a new request comes at some moment of a start, or what the start waits for is slow.
    pub(super) fn interrupt_start(&mut self, dice: &mut Dice<'_>) {
        self.stop_all();
        let route = dice.pick(TAILNET);
        let first = if route == Route::SignIn { "lease_asked" } else { "key_minted" };
        let moment = dice.pick(&[first, "daemon_started", "joined", "exit_chosen", "dialling"]);
        let (old, name, node) = (self.draft.name("r"), self.route(route), self.exit_of(route));
        let start = |more: &str| format!("start: {{ run: {old}, route: {name}{more} }}");
        let awaiting = format!("{{ await: {moment} }}");
        match dice.below(6) {
            0 | 1 => {
                let replaced =
                    expecting(&start(""), &["one_of: [started, not_started: cancelled]"]);
                let new = self.starting(0, dice.pick(&Route::ALL), false, None, &[]);
                self.draft.step(together(&[vec![replaced], vec![awaiting, new]]));
            }
            2 => {
                let cancelled = expecting(
                    &start(", unattended: true, fallback: direct"),
                    &["not_started: cancelled", "elapsed: { at_most: 5s }"],
                );
                self.draft.steps.extend([
                    format!("exit_node: {{ {node}: offline }}"),
                    together(&[
                        vec![cancelled],
                        vec![
                            format!(
                                "{{ await: {} }}",
                                dice.pick(&[first, "daemon_started", "joined"])
                            ),
                            format!("{{ stop: {old} }}"),
                        ],
                    ]),
                    expecting(
                        &format!("exit_node: {{ {node}: online }}"),
                        &[self.census(), "record: { fell_back_from: absent }".to_owned()],
                    ),
                ]);
            }
            3 => {
                let (patient, late) = (
                    self.starting(0, route, false, None, &[]),
                    format!("{{ exit_node: {{ {node}: online }} }}"),
                );
                self.draft.steps.extend([
                    format!("exit_node: {{ {node}: offline }}"),
                    together(&[vec![patient], vec![wait(seconds(6)), late]]),
                ]);
            }
            4 => self.draft.step(expecting(&start(", fallback: direct"), &["status: 400"])),
            _ => {
                let (slow, mended) = dice.pick(&[
                    ("tailnet: control_slow", "tailnet: working"),
                    ("store: loses_one_reply", "store: healthy"),
                ]);
                let start = self.starting(0, route, false, None, &[]);
                self.draft.steps.extend([slow.to_owned(), start, mended.to_owned()]);
            }
        }
        self.model.now.blur(seconds(20));
    }
}
