//! Takes the steps that are about runs: as an operator on the control socket, or as a fault.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use egress_gateway::host::{Host, System};
use serde_json::{Value, json};

use super::agent::Turn;
use super::daemon::STUCK_FOR;
use super::{CLIENTS, FAILURE_STATUS, World, fields, key_api};
use crate::addresses::{PROXY_PORT, TABLE};
use crate::gateways::Gateways;
use crate::net::Stage;
use crate::net::sim::Process;
use crate::scenario::{
    BrowserFault, CanaryKind, Field, Flaw, Origin, ProcessFault, Profile, Route, RouteId,
    RunStepKind, Script, Start, StoreFault, TailnetFault, UNNAMED, Via,
};
use crate::trace::{Asked, Part, Purpose, Response, RunEvent};
use crate::world::client::Credentials;
use crate::world::{operator, upstream};

const MAX_AWAIT: Duration = Duration::from_secs(3600);

pub(crate) struct RunStepRunner {
    world: Arc<World>,
    gateways: Arc<Gateways>,
    internal_origins: Vec<Origin>,
    /// What each agent's run is told is sensitive.
    marks: Vec<Value>,
    /// The gateway and the owner of each run's latest start.
    starts: Mutex<BTreeMap<String, (usize, String)>>,
}

impl RunStepRunner {
    pub(crate) fn new(world: Arc<World>, gateways: Arc<Gateways>, script: &Script) -> Self {
        let marked = script
            .canaries
            .iter()
            .filter(|canary| matches!(canary.kind, CanaryKind::Marked { .. }));
        Self {
            internal_origins: world.plan.internal_origins(&script.policy),
            marks: marked.map(|canary| json!({ "value": canary.as_marked(), "recipients": texts(&canary.may_reach) })).collect(),
            world,
            gateways,
            starts: Mutex::default(),
        }
    }

    pub(crate) async fn set_up(&self) {
        let require = |answer: Option<Response>, what: String| {
            if answer.as_ref().is_none_or(|answer| answer.status >= 300) {
                let said = answer
                    .map_or("no answer came".to_owned(), |answer| answer.body.text().into_owned());
                self.operator(0)
                    .note(RunEvent::NotApplicable(format!("{what} could not be added: {said}")));
            }
        };
        self.write_key_files().expect("the first key is text");
        for route in &self.world.plan.routes {
            require(self.add_route(route).await, format!("the route `{}`", route.id.name));
        }
        for Profile { name, changes, .. } in &self.world.plan.profiles {
            for change in changes {
                require(
                    self.ask(0, &format!("POST /profiles/{name}"), change.clone()).await,
                    format!("the profile `{name}`"),
                );
            }
        }
        self.operator(0).settle().await;

        self.operator(0).note(RunEvent::SetUp);
    }

    /// A fault takes no time, so that it can follow an `await` at the same instant.
    pub(crate) async fn take(&self, kind: &RunStepKind) {
        match kind {
            RunStepKind::Start(start) => self.start(start).await,
            RunStepKind::Stop { run, owner } => {
                let started =
                    self.starts.lock().unwrap_or_else(PoisonError::into_inner).get(run).cloned();
                let (gateway, own) = started.unwrap_or((0, "anonymous".to_owned()));
                self.ask(
                    gateway,
                    &format!("DELETE /runs/{run}?owner={}", owner.as_ref().unwrap_or(&own)),
                    Value::Null,
                )
                .await;
            }
            RunStepKind::AddRoute(route) => drop(self.add_route(route).await),
            RunStepKind::RemoveRoute(id) => {
                drop(self.ask(0, &format!("DELETE {}", path(id, "")), Value::Null).await)
            }
            RunStepKind::SignIn(id) => drop(self.sign_in(id).await),
            RunStepKind::Agent { run, role, calls, strangers, cancel } => {
                let gateway = self.world.state().agents.get(run).map(|agent| agent.gateway);
                match gateway.map(|gateway| self.operator(gateway)) {
                    Some(stage) => {
                        let turn = Turn { world: &self.world, stage, run };
                        let _crowd = turn.strangers(*strangers).await;
                        turn.act(calls, *role, *cancel).await;
                    }
                    None => self
                        .operator(0)
                        .note(RunEvent::NotApplicable(format!("the run `{run}` has not started"))),
                }
            }
            RunStepKind::Await(moment) => {
                let stage = self.operator(0);
                if stage
                    .within(
                        MAX_AWAIT,
                        stage.next_run_event(|run_event| run_event.moment() == Some(moment)),
                    )
                    .await
                    .is_none()
                {
                    stage.note(RunEvent::NotApplicable(format!(
                        "`{moment}` did not come within an hour"
                    )));
                }
                return;
            }
            fault => {
                if let Err(why) = self.inject(fault) {
                    self.operator(0).note(RunEvent::NotApplicable(why));
                }
                return;
            }
        }
        self.operator(0).settle().await;
    }

    /// What a client of this run presents, and where. `None` if the run never had a browser.
    pub(crate) fn credentials(&self, run: &str) -> Option<Credentials> {
        let (name, flaw) = run.split_once('/').unwrap_or((run, ""));
        let (url, gateway) = self.world.state().proxy_urls.get(name).cloned()?;
        let url = url::Url::parse(&url).ok()?;
        let proxy = (TABLE.gateway(gateway), PROXY_PORT).into();
        let id = if flaw == "other_id" { "other" } else { url.username() };
        let secret = match Flaw::NAMES.iter().find(|(word, _)| *word == flaw) {
            Some((_, flaw)) => flaw.apply(url.password()?),
            None => url.password()?.to_owned(),
        };
        Some(Credentials::of_run(run, proxy, &format!("{id}:{secret}")))
    }

    pub(crate) fn take_census(&self) {
        self.operator(0).note(RunEvent::Noted { subject: "alive", fields: self.census() });
    }

    /// So that no gateway has an excuse not to stop.
    pub(crate) fn heal(&self) {
        for gateway in 0..self.world.plan.gateways.len() {
            self.world.database.impair(gateway, StoreFault::Healthy, None, 0);
            self.gateways.inject(gateway, ProcessFault::Thawed);
        }
        self.world.state().guards.iter().for_each(Process::thaw);
        self.world.state().tailnet.impair(TailnetFault::Working);
    }

    /// Leases are left out, because the store's writes show what became of each.
    pub(crate) async fn count_what_is_left(&self) {
        let stage = self.operator(0);
        // A guard that has just been thawed has yet to find its gateway gone.
        stage.settle().await;
        let is_dying = self.world.state().daemons.iter().any(|daemon| daemon.process.is_dying());
        if is_dying {
            stage.sleep(2 * STUCK_FOR).await;
        }
        // What a gateway that was killed leaves on its disk, its next start removes. The model
        // judges what a guard must remove sooner.
        let dead = std::mem::take(&mut self.world.state().dead_gateways);
        for gateway in dead {
            self.operator(gateway).remove_abandoned_folders();
        }
        let mut counts = self.census();
        counts.retain(|(name, _)| name != "devices" && name != "leases");
        stage.note(RunEvent::LeftOver(counts));
    }

    async fn start(&self, start: &Start) {
        let Start { run, route, profile, unattended, fallback, .. } = start;
        let gateway = self.world.plan.gateway(start.gateway.as_deref());
        self.starts
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(run.clone(), (gateway, route.owner.clone()));
        let agent = start.agent.as_ref().map(|terms| {
            let mut agent = Value::from(terms.rest.clone());
            let own_marks = terms.rest.get("marks").and_then(Value::as_array).into_iter().flatten();
            agent["marks"] = self.marks.iter().chain(own_marks).cloned().collect();
            agent["sites"] = json!(texts(&terms.sites));
            agent
        });
        let name = if route.name == UNNAMED { None } else { Some(&route.name) };
        let request = json!({
            "id": run, "owner": route.owner, "route": name, "profile": profile,
            "unattended": unattended, "fallback": fallback, "command": ["browser", run], "agent": agent,
        });
        let asked = Asked {
            origins: self.internal_origins.clone(),
            ..Asked::new("POST /runs", Purpose::Start)
        };
        self.send(gateway, asked, request).await;
    }

    /// The answer is the sign-in's if that failed.
    async fn add_route(&self, Route { id, via, time_zone, language }: &Route) -> Option<Response> {
        let (terms, secret) = match via {
            Via::Proxy => (
                json!({ "proxy": { "url": upstream::url(), "user": crate::scenario::Upstream::USER } }),
                Some(crate::scenario::Upstream::PASSWORD),
            ),
            Via::Oauth(exit) => (
                json!({ "oauth": { "exit_node": exit, "client_id": CLIENTS[0].id, "tags": [key_api::TAG] } }),
                Some(CLIENTS[0].secret),
            ),
            Via::SignIn(exit) => (json!({ "sign_in": { "exit_node": exit } }), None),
        };
        let locale = json!({ "time_zone": time_zone, "language": language });
        let route = json!({ "name": id.name, "owner": id.owner, "via": terms, "secret": secret, "locale": locale });
        let added = self.ask(0, "POST /routes", route).await?;
        if added.status != 201 || !matches!(via, Via::SignIn(_)) {
            return Some(added);
        }
        self.sign_in(id).await.map(|signed| if signed.status == 200 { added } else { signed })
    }

    async fn sign_in(&self, id: &RouteId) -> Option<Response> {
        let stage = self.operator(0);
        let path = path(id, "/sign-in");
        let announce = |is_on| {
            stage.machine().set_signing_in(is_on);
            stage.note(RunEvent::SigningIn(is_on));
        };
        announce(true);
        let mut answer = self.ask(0, &format!("POST {path}"), Value::Null).await;
        if answer.as_ref().is_some_and(|answer| {
            answer.status == 202 && answer.body.text().contains("https://login.")
        }) {
            answer = self.ask(0, &format!("GET {path}&wait"), Value::Null).await;
        }
        announce(false);
        answer
    }

    async fn ask(&self, gateway: usize, request: &str, body: Value) -> Option<Response> {
        self.send(gateway, Asked::new(request, Purpose::Control), body).await
    }

    async fn send(&self, gateway: usize, asked: Asked, body: Value) -> Option<Response> {
        let text = if body.is_null() { String::new() } else { body.to_string() };
        operator::ask(self.operator(gateway), asked, &text, false).await
    }

    fn inject(&self, fault: &RunStepKind) -> Result<(), String> {
        let World { plan, database, .. } = &*self.world;
        let latest = |all: Vec<Process>| all.into_iter().rfind(Process::is_alive);
        match fault {
            RunStepKind::CopySecret { from, to, with_route } => {
                self.world.copy_secret(from, to, *with_route)?
            }
            RunStepKind::EditRecord(edit) => self.world.edit_record(edit)?,
            RunStepKind::ExitNode(name, condition) => {
                let index = plan
                    .exit_nodes
                    .iter()
                    .position(|node| node.name == *name)
                    .ok_or("there is no such node")?;
                self.world.state().tailnet.set_exit(index, *condition, self.operator(0).now());
            }
            RunStepKind::Tailnet(fault) => self.world.state().tailnet.impair(*fault),
            RunStepKind::Approver(answers) => self.world.state().answers.clone_from(answers),
            RunStepKind::Disk(fault) => self.world.state().disk_fault = *fault,
            RunStepKind::Vault(fault) => {
                self.world.state().vault_fault = *fault;
                if plan.key_file.is_some() {
                    self.write_key_files()?;
                    self.operator(0).note_fault(Part::Vault);
                }
            }
            RunStepKind::Daemon(fault) => {
                let daemon = self
                    .world
                    .state()
                    .daemons
                    .iter()
                    .rfind(|daemon| daemon.process.is_alive())
                    .cloned();
                if fault.acts_at_once() {
                    daemon.as_ref().ok_or("no daemon is running")?;
                } else {
                    self.world.state().daemon_fault = *fault;
                }
                daemon.inspect(|daemon| daemon.behave(*fault, &self.world));
            }
            RunStepKind::Guard(fault) => {
                let guard =
                    latest(self.world.state().guards.clone()).ok_or("no guard is running")?;
                match fault {
                    ProcessFault::Frozen => guard.freeze(),
                    ProcessFault::Thawed => guard.thaw(),
                    _ => guard.kill(),
                }
            }
            RunStepKind::Browser(fault @ (BrowserFault::Exits | BrowserFault::Fails)) => {
                let browsers = self.world.state().browsers.clone();
                let status = if *fault == BrowserFault::Exits { 0 } else { FAILURE_STATUS };
                latest(browsers).ok_or("no browser is running")?.end(status);
            }
            RunStepKind::Browser(BrowserFault::Crashes) => {
                let chromiums = self.world.state().chromiums.clone();
                latest(chromiums).ok_or("no Chromium is running")?.end(139);
            }
            RunStepKind::Browser(fault) => self.world.state().browser_fault = *fault,
            RunStepKind::Store { gateway: name, fault, on, after } => {
                let is_meant = |&gateway: &usize| {
                    name.as_ref().is_none_or(|name| plan.gateways[gateway] == *name)
                };
                for gateway in (0..plan.gateways.len()).filter(is_meant) {
                    database.impair(gateway, *fault, *on, *after);
                    self.operator(gateway)
                        .note(RunEvent::StoreImpaired(*fault != StoreFault::Healthy));
                }
            }
            RunStepKind::Gateway(name, fault) => {
                let gateway = plan.gateway(name.as_deref());
                if matches!(fault, ProcessFault::Restarted | ProcessFault::Rebooted) {
                    self.world.state().last_question.remove(&gateway);
                    self.world.state().dead_gateways.remove(&gateway);
                } else if *fault == ProcessFault::Killed {
                    self.world.state().dead_gateways.insert(gateway);
                }
                if *fault == ProcessFault::Rebooted {
                    self.cut_power(gateway);
                }
                self.gateways.inject(gateway, *fault);
            }
            RunStepKind::Clock { gateway: Some(name), is_ahead, by } => {
                self.operator(plan.gateway(Some(name))).machine().shift_clock(*is_ahead, *by);
            }
            RunStepKind::Clock { gateway: None, is_ahead, by } => {
                database.machine().shift_clock(*is_ahead, *by)
            }
            _ => unreachable!("the other deeds are no faults"),
        }
        Ok(())
    }

    fn write_key_files(&self) -> Result<(), &'static str> {
        self.gateways
            .indices()
            .try_for_each(|gateway| self.world.write_key_file(self.operator(gateway)))
    }

    /// Ends a machine's processes at once, so that none can tidy up.
    fn cut_power(&self, gateway: usize) {
        self.gateways.inject(gateway, ProcessFault::Killed);
        let state = self.world.state();
        let daemons = state.daemons.iter().map(|daemon| &daemon.process);
        let processes = Vec::from_iter(daemons.chain(&state.guards).cloned());
        drop(state);
        for process in processes.iter().filter(|process| process.gateway() == gateway) {
            process.end(128 + 9);
        }
    }

    fn census(&self) -> Vec<Field> {
        let leases = self.world.database.live_leases();
        let state = self.world.state();
        let alive = |all: &[Process]| all.iter().filter(|process| process.is_alive()).count();
        let machines =
            (0..self.world.plan.gateways.len()).map(|gateway| self.operator(gateway).machine());
        let counts = [
            ("daemons", state.daemons.iter().filter(|daemon| daemon.process.is_alive()).count()),
            ("guards", alive(&state.guards)),
            ("browsers", alive(&state.browsers) + alive(&state.chromiums)),
            ("leases", leases),
            ("folders", machines.map(|machine| machine.folder_count()).sum()),
            ("devices", state.tailnet.device_count()),
        ];
        fields(counts.map(|(name, count)| (name, Some(count.to_string()))))
    }

    fn operator(&self, gateway: usize) -> &Process {
        self.gateways.operator(gateway)
    }
}

fn texts(origins: &[Origin]) -> Vec<String> {
    origins.iter().map(ToString::to_string).collect()
}

fn path(id: &RouteId, rest: &str) -> String {
    format!("/routes/{}{rest}?owner={}", id.name, id.owner)
}
