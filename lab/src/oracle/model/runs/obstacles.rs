//! What stands in the way of one attempt to start a run, in the order of its steps (RUN-1, RUN-2).

use std::time::Duration;

use serde_json::{Value, json};

use super::super::rules::Caller;
use super::History;
use super::conditions::SHUTS_OUT;
use super::outcomes::Outcomes;
use super::processes::Hit;
use super::rivals::{Claimant, is_for_other_route};
use super::run::Run;
use super::sealed::PROFILE_PARTS;
use super::store::{PROFILES, ROUTES, Version, profile_key, route_key, text, via};
use super::timeline::{Held, Window};
use crate::scenario::{
    BrowserFault, DIRECT, DaemonFault, DiskFault, ExitCondition, Hostname, Origin, TailnetFault,
    Upstream, VaultFault,
};
use crate::world::runs::{CLIENTS, PEER_NAME, TAG, pause_asked_for};
use crate::world::upstream::ODD_LOGIN;

/// The reasons that a step can end with when its time is up.
const TIMEOUTS: &[&str] = &["join_timeout", "exit_node_offline", "egress_failed"];
/// What is left of the limit for a start when nothing but the control server is slow.
const SLOW_JOIN: Duration = Duration::from_secs(4);

pub(super) struct Attempt<'a> {
    pub(super) history: &'a History<'a>,
    pub(super) runs: &'a [Run<'a>],
    pub(super) run: &'a Run<'a>,
    /// The world does not see where one attempt ends and the next begins, so it is the whole start.
    pub(super) window: Window,
}

impl<'a> Attempt<'a> {
    /// On the route of this name. Without one, the run has not found the owner's only route.
    pub(super) fn outcomes(&self, route: Option<&str>) -> Outcomes {
        let history = self.history;
        let gateway = self.run.gateway;
        let mut outcomes = Outcomes::success();
        outcomes
            .may_fail_if(self.run.causes.cancellation().from <= self.window.until, &["cancelled"]);
        let is_slot_blocked = history.has_stuck_daemon(gateway, self.window)
            || history.machine(gateway).is_stalled(self.window);
        outcomes.may_fail_if(is_slot_blocked, &["busy"]);
        outcomes
            .may_fail_if(history.machine(gateway).may_lack_store(self.window), &["unavailable"]);
        match route {
            None => self.find_no_route(&mut outcomes),
            Some(DIRECT) => {
                self.lease_profile(&mut outcomes, DIRECT);
                self.open_profile(&mut outcomes);
            }
            Some(name) => self.bring_up(&mut outcomes, name),
        }
        if self.run.is_agents() {
            let no_socket = history.conditions.disk.was(self.window, &[DiskFault::NoFolders]);
            outcomes.fails_while(no_socket, &["unavailable"]);
        }
        let browser = &history.conditions.browser;
        if self.run.has_chromium() {
            let unusable = browser.was(self.window, &[BrowserFault::Missing, BrowserFault::TooOld]);
            outcomes.fails_while(unusable, &["browser_unusable"]);
            let mut hits =
                history.processes.iter().filter(|it| it.is_chromium()).flat_map(|it| &it.hits);
            let has_crashed = hits.any(|(at, _)| self.window.contains(*at));
            let is_stalled = history.machine(gateway).is_stalled(self.window);
            outcomes.may_fail_if(has_crashed || is_stalled, &["browser_unusable"]);
        }
        if self.run.has_command() {
            outcomes.fails_while(
                browser.was(self.window, &[BrowserFault::Missing]),
                &["command_failed"],
            );
        }
        outcomes
    }

    /// For each state of the store in the start, the names of the owner's routes.
    pub(super) fn owners_routes(&self) -> Vec<Vec<&'a str>> {
        let store = &self.history.store;
        let names_at = |at| {
            let routes = store.under(ROUTES).filter_map(|(_, versions)| versions.at(at).route());
            let own = routes.filter(|route| route["owner"] == self.run.owner);
            own.map(|route| text(&route["name"])).collect()
        };
        store.moments(ROUTES, self.window).into_iter().map(names_at).collect()
    }

    fn log_in_to_store(&self, outcomes: &mut Outcomes) {
        let rejection = self.history.machine(self.run.gateway).is_login_rejected(self.window);
        outcomes.fails_while(rejection, &["misconfigured"]);
    }

    fn find_no_route(&self, outcomes: &mut Outcomes) {
        self.log_in_to_store(outcomes);
        outcomes.fails_while(self.history.store.damage(ROUTES, self.window), &["misconfigured"]);
        let is_unclear = self.owners_routes().iter().any(|names| names.len() != 1);
        outcomes.may_fail_if(is_unclear, &["unknown_route"]);
        outcomes.may_succeed = false;
    }

    fn bring_up(&self, outcomes: &mut Outcomes, name: &str) {
        self.log_in_to_store(outcomes);
        let key = route_key(self.run.owner, name);
        let record = self.history.store.record(&key);
        outcomes.fails_while(record.held(self.window, Version::is_damaged), &["misconfigured"]);
        let is_missing =
            |version: &Version<'_>| !version.is_damaged() && version.route_at(&key).is_none();
        outcomes.fails_while(record.held(self.window, is_missing), &["unknown_route"]);
        self.lease_profile(outcomes, name);
        let mut routes =
            Vec::from_iter(record.during(self.window).filter_map(|it| it.route_at(&key)));
        routes.dedup();
        outcomes.for_any(routes, |outcomes, route| {
            let (kind, terms) = via(route);
            if kind == "sign_in" {
                let rivals = self.claimant().rivals(&key, self.history).map(|(_, held)| held);
                outcomes.fails_while(rivals.max().unwrap_or(Held::Never), &["in_use"]);
            }
            self.open_profile(outcomes);
            outcomes.fails_if(kind != "proxy" && route["secret"].is_null(), &["login_expired"]);
            let secrets = open_secret(outcomes, route, self.run.gateway, self.window, self.history);
            outcomes.for_any(secrets, |outcomes, secret| match kind {
                "proxy" => self.prove_proxy(outcomes, terms, &secret),
                "oauth" => {
                    self.mint_key(outcomes, terms, &secret);
                    self.join(outcomes, terms, None);
                }
                _ => self.join(outcomes, terms, Some(&secret)),
            });
            if kind == "proxy" && route["secret"].is_null() {
                self.prove_proxy(outcomes, terms, b"");
            }
        });
    }

    fn claimant(&self) -> Claimant<'a> {
        Claimant { request: self.run.request, window: self.window, waits_for_slot: true }
    }

    fn lease_profile(&self, outcomes: &mut Outcomes, route: &str) {
        let Some(profile) = self.run.profile() else { return };
        self.log_in_to_store(outcomes);
        let key = profile_key(self.run.owner, profile);
        let damage = self.history.store.record(&key).held(self.window, Version::is_damaged);
        outcomes.fails_while(damage, &["misconfigured"]);
        let rivals = self.claimant().rivals(&key, self.history).map(|(lease, held)| {
            held.min(is_for_other_route(lease, self.run, route, self.runs, self.history))
        });
        outcomes.fails_while(rivals.max().unwrap_or(Held::Never), &["busy"]);
    }

    /// Only an agent's run uses a profile's logins.
    fn open_profile(&self, outcomes: &mut Outcomes) {
        let Some(name) = self.run.profile().filter(|_| self.run.is_agents()) else { return };
        let key = format!("{PROFILES}{}/{name}", self.run.owner);
        let versions = self.history.store.record(&key).during(self.window);
        outcomes.for_any(versions, |outcomes, version| {
            outcomes.fails_if(version.is_damaged(), &["misconfigured"]);
            let Some(profile) = version.profile() else {
                return outcomes.fails_if(true, &["unknown_profile"]);
            };
            unlock(outcomes, self.run.gateway, self.window, self.history);
            let stays_shut = self.history.master_keys(self.window).map(|master| {
                PROFILE_PARTS.iter().any(|part| master.open_part(&key, profile, part).is_none())
            });
            outcomes.fails_while(Held::of(stays_shut), &["misconfigured"]);
        });
    }

    fn prove_proxy(&self, outcomes: &mut Outcomes, terms: &Value, password: &[u8]) {
        self.prove(outcomes, false);
        let logins = [(Upstream::USER, Upstream::PASSWORD), ODD_LOGIN];
        let is_known =
            logins.iter().any(|&(user, own)| terms["user"] == user && password == own.as_bytes());
        let never_connects = matches!(
            self.history.script.proxy(),
            Some(Upstream::RejectsLogin | Upstream::Redirects | Upstream::HangsUp)
        );
        outcomes.fails_if(!is_known || never_connects, &["egress_failed"]);
        outcomes.fails_while(self.history.is_proxy_out(self.window), &["egress_failed"]);
    }

    fn mint_key(&self, outcomes: &mut Outcomes, terms: &Value, secret: &[u8]) {
        let state =
            |faults: &[TailnetFault]| self.history.conditions.tailnet.was(self.window, faults);
        let tailnet = &self.history.conditions.tailnet;
        let is_throttled = tailnet.held(self.window, |&it| {
            pause_asked_for(it).is_some() && it != TailnetFault::KeysThrottled
        });
        outcomes.fails_while(is_throttled, &["unavailable"]);
        outcomes.fails_while(
            state(&[TailnetFault::ApiFailing, TailnetFault::ApiBusy]),
            &["unavailable"],
        );
        outcomes.may_fail_if(self.history.has_network_trouble(self.window), &["unavailable"]);
        let is_known = CLIENTS
            .iter()
            .any(|client| terms["client_id"] == client.id && secret == client.secret.as_bytes());
        outcomes.fails_if(!is_known, &["auth_failed"]);
        let rejects = [
            TailnetFault::ClientInvalid,
            TailnetFault::ClientForbidden,
            TailnetFault::ClientRevoked,
            TailnetFault::TokenExpired,
            TailnetFault::ScopeMissing,
        ];
        outcomes.fails_while(state(&rejects), &["auth_failed"]);
        let has_no_key = state(&[
            TailnetFault::ApiGarbled,
            TailnetFault::KeysFailing,
            TailnetFault::KeysGarbled,
            TailnetFault::KeysBusy,
            TailnetFault::KeysThrottled,
        ]);
        outcomes.fails_while(has_no_key, &["unavailable"]);
        outcomes.fails_while(state(&[TailnetFault::TagNotPermitted]), &["tag_not_permitted"]);
        outcomes.fails_if(terms["tags"] != json!([TAG]), &["tag_not_permitted"]);
    }

    /// With a signed-in device's state, or else with an auth key.
    fn join(&self, outcomes: &mut Outcomes, terms: &Value, state: Option<&[u8]>) {
        let history = self.history;
        let window = self.window;
        let conditions = &history.conditions;
        let has_device_changed = conditions.device_changes.iter().any(|&at| window.contains(at));
        launch_daemon(outcomes, state.is_some(), self.run.gateway, window, history);
        if let Some(state) = state {
            let has_keys =
                serde_json::from_slice::<Value>(state).is_ok_and(|it| it["keys"].is_object());
            outcomes.fails_if(!has_keys, &["login_expired"]);
        }
        outcomes.fails_while(
            conditions.tailnet.was(window, &[TailnetFault::ControlDown]),
            &["join_timeout"],
        );
        let is_slow = conditions.tailnet.was(window, &[TailnetFault::ControlSlow]).ever();
        let has_changed = conditions.tailnet.during(window).count() > 1;
        outcomes.may_fail_if(
            (is_slow && history.world.start < SLOW_JOIN) || has_device_changed,
            TIMEOUTS,
        );
        // A control server that is back late leaves too little time for the rest.
        outcomes.may_fail_if(has_changed, TIMEOUTS);
        if state.is_some() {
            let is_refused = conditions.device_refusals.iter().any(|&at| window.contains(at));
            outcomes.may_fail_if(is_refused, &["login_expired"]);
        } else {
            outcomes.fails_while(
                conditions.tailnet.was(window, &[TailnetFault::RejectsKeys]),
                &["join_failed"],
            );
        }
        let reason = if state.is_some() { "login_expired" } else { "join_failed" };
        outcomes
            .fails_while(conditions.tailnet.was(window, &[TailnetFault::WantsApproval]), &[reason]);
        let shut_out = conditions.tailnet.was(window, &SHUTS_OUT);
        outcomes.fails_while(shut_out, &["misconfigured"]);
        outcomes.may_fail_if(shut_out == Held::Partly, &["exit_node_unusable"]);
        self.choose_exit(outcomes, text(&terms["exit_node"]));
    }

    fn choose_exit(&self, outcomes: &mut Outcomes, wanted: &str) {
        let state = |node: usize, states: &[ExitCondition]| {
            self.history.conditions.exit_nodes[node].was(self.window, states)
        };
        let listed = |node: usize| self.history.is_listed(node, self.window);
        let nodes = self.history.exit_nodes_called(wanted, self.window);
        let surely_listed = nodes.iter().filter(|&&node| listed(node) == Held::Throughout).count();
        // A node that is missing is waited for, in case the daemon lists its peers late.
        let is_short = self.history.world.start < SLOW_JOIN + Duration::from_secs(2);
        outcomes.may_fail_if(surely_listed == 0 && is_short, &["exit_node_offline"]);
        let is_shared = surely_listed > 1 || wanted.eq_ignore_ascii_case(PEER_NAME);
        outcomes.fails_if(nodes.is_empty() || is_shared, &["exit_node_unusable"]);
        outcomes.may_fail_if(surely_listed != nodes.len(), &["exit_node_unusable"]);
        outcomes.for_any(nodes, |outcomes, node| {
            let has_changed =
                self.history.conditions.exit_nodes[node].during(self.window).count() > 1;
            outcomes.may_fail_if(
                has_changed || listed(node) == Held::Partly,
                &["exit_node_offline", "egress_failed"],
            );
            let unusable = state(node, &[ExitCondition::KeyExpired, ExitCondition::Unapproved]);
            outcomes.fails_while(unusable, &["exit_node_unusable"]);
            outcomes.fails_while(state(node, &[ExitCondition::Offline]), &["exit_node_offline"]);
            outcomes
                .may_fail_if(state(node, &[ExitCondition::Asleep]).ever(), &["exit_node_offline"]);
            self.prove(outcomes, true);
            outcomes.fails_while(state(node, &[ExitCondition::Asleep]), &["egress_failed"]);
            if matches!(self.probe().map(|origin| origin.host), Some(Hostname::Name(_))) {
                let no_dns = state(node, &[ExitCondition::DnsForbidden, ExitCondition::DnsFailing]);
                outcomes.fails_while(no_dns, &["egress_failed"]);
            }
        });
    }

    fn prove(&self, outcomes: &mut Outcomes, by_exit_node: bool) {
        let history = self.history;
        let window = self.window;
        let caller = Caller { owner: Some(self.run.owner), granted: None, by_exit_node };
        outcomes.for_any(history.conditions.policy.during(window), |outcomes, policy| {
            let url = history.world.probe_url(policy);
            let Some(origin) = Origin::of_url(&url) else { return };
            let decisions = history.decisions(&origin, caller, self.run.gateway, window);
            let refusals = decisions.iter().map(|it| it.is_err_and(|reason| reason != "no_answer"));
            outcomes.fails_while(Held::of(refusals), &["misconfigured"]);
            // The probe has what the earlier steps have left of the limit.
            let pause = history.pause_of_site(&url, caller, window);
            let is_prompt =
                pause.is_some_and(|it| it.is_zero() || it + SLOW_JOIN < history.world.start);
            // A gateway that wakes to find both the answer and its limit may take either.
            let is_late = pause.is_some_and(|it| it >= history.world.start);
            let is_stalled = history.machine(self.run.gateway).is_stalled(window);
            outcomes.fails_if(is_late && !is_stalled, &["egress_failed"]);
            let is_clear = history.is_way_clear(self.run.gateway, None, window)
                && !history.machine(self.run.gateway).has_store_trouble(window);
            outcomes.may_fail_if(!is_prompt || !is_clear, &["egress_failed"]);
        });
    }

    fn probe(&self) -> Option<Origin> {
        let policy = self.history.conditions.policy.at(self.window.from);
        Origin::of_url(&self.history.world.probe_url(policy))
    }
}

/// Adds the opening of a route's secret, and returns that secret if there is one and it may open.
pub(super) fn open_secret(
    outcomes: &mut Outcomes,
    route: &Value,
    gateway: usize,
    window: Window,
    history: &History<'_>,
) -> Option<Vec<u8>> {
    if route["secret"].is_null() {
        return None;
    }
    unlock(outcomes, gateway, window, history);
    let opened = Vec::from_iter(history.master_keys(window).map(|key| key.open_route(route)));
    outcomes.fails_while(Held::of(opened.iter().map(Option::is_none)), &["misconfigured"]);
    opened.into_iter().flatten().next()
}

pub(super) fn unlock(
    outcomes: &mut Outcomes,
    gateway: usize,
    window: Window,
    history: &History<'_>,
) {
    outcomes
        .may_fail_if(history.machine(gateway).has_store_trouble(window), &["vault_unavailable"]);
    let failure = history
        .conditions
        .vault
        .was(window, &[VaultFault::Failing, VaultFault::Hanging, VaultFault::ShortKey]);
    outcomes.fails_while(failure, &["vault_unavailable"]);
    let is_full = history.conditions.disk.was(window, &[DiskFault::Full]).ever();
    outcomes.may_fail_if(is_full && history.world.makes_master_key(), &["vault_unavailable"]);
}

/// `has_state` is whether it gets a file with a device's keys.
pub(super) fn launch_daemon(
    outcomes: &mut Outcomes,
    has_state: bool,
    gateway: usize,
    window: Window,
    history: &History<'_>,
) {
    // What a slow store or key API takes of the limit is missing later.
    let is_late =
        history.machine(gateway).has_store_trouble(window) || history.has_network_trouble(window);
    outcomes.may_fail_if(is_late, TIMEOUTS);
    let is_stalled = history.machine(gateway).is_stalled(window);
    outcomes.may_fail_if(is_stalled, &["join_failed", "exit_node_unusable"]);
    let hits = history.tunnels(gateway, window).flat_map(|process| &process.hits);
    for (_, hit) in hits.filter(|(at, _)| window.contains(*at)) {
        outcomes.may_fail_if(true, TIMEOUTS);
        outcomes.may_fail_if(
            true,
            match hit {
                Hit::Killed => &["join_failed", "unavailable"],
                Hit::Frozen | Hit::GivenOtherExit => &["join_failed"],
                Hit::LoggedOut => &["join_failed", "login_expired", "exit_node_unusable"],
            },
        );
    }
    let disk = |fault| history.conditions.disk.was(window, &[fault]);
    outcomes.fails_while(disk(DiskFault::NoFolders), &["unavailable"]);
    if has_state {
        outcomes.fails_while(disk(DiskFault::Full), &["unavailable"]);
    }
    let state = |faults: &[DaemonFault]| history.conditions.daemon.was(window, faults);
    outcomes.fails_while(state(&[DaemonFault::Missing, DaemonFault::TooOld]), &["daemon_unusable"]);
    outcomes.fails_while(state(&[DaemonFault::CrashesAtStart]), &["join_failed"]);
}
