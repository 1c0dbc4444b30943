//! The operator: writes the configuration, sends signals and uses the control socket.

use std::collections::BTreeMap;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use egress_gateway::host::{Signal, Stream};
use egress_gateway::yaml::Value;
use serde_json::json;

use super::Subject;
use super::client::{Credentials, attempt};
use super::runs::{KEY_COMMAND, RunStepRunner};
use super::{callers, response, upstream};
use crate::addresses::{MONITOR_PORT, PROXY_PORT};
use crate::net::{Io, Stage};
use crate::scenario::{
    Endpoint, Fault, LogState, Login, Operation, Options, Origin, Policy, RunWorld, Script,
    Settings, Upstream, settings_text,
};
use crate::trace::{Asked, EventKind, Got, Grant, Purpose, Response, Trouble};

pub(super) use crate::scenario::CONTROL_SOCKET;

const DEFAULT_GRANT_LIFETIME: Duration = Duration::from_secs(900);
/// Enough for a signal to be handled, and too short for any packet.
const INSTANT: Duration = Duration::from_micros(1);

pub(crate) struct Operator<S, R> {
    stage: S,
    subject: R,
    first_policy: Arc<Policy>,
    upstream: Option<Upstream>,
    options: Options,
    runs: Option<Arc<RunWorld>>,
    /// Each grant's id and secret, by its name in the scenario.
    grants: Mutex<BTreeMap<String, (String, String)>>,
}

impl<S: Stage, R: Subject> Operator<S, R> {
    pub(super) fn new(stage: S, subject: R, script: &Script) -> Self {
        Self {
            stage,
            subject,
            first_policy: Arc::clone(&script.policy),
            upstream: script.upstream,
            options: script.options.clone(),
            runs: script.runs.clone(),
            grants: Mutex::default(),
        }
    }

    pub(super) async fn start(&self) {
        self.subject.write_config(self.valid_file(&self.first_policy));
        self.subject.launch();
        if let Some(run_step_runner) = self.run_step_runner() {
            run_step_runner.set_up().await;
        }
    }

    /// Mends the machine, so that the gateway has no excuse, and stops it.
    pub(super) async fn finish(&self) {
        self.subject.impair(Fault::Log(LogState::Working));
        self.run_step_runner().inspect(|run_step_runner| run_step_runner.heal());
        self.stop_and_wait().await;
        if let Some(run_step_runner) = self.run_step_runner() {
            run_step_runner.count_what_is_left().await;
        }
    }

    pub(super) fn run_step_runner(&self) -> Option<&RunStepRunner> {
        self.subject.run_step_runner()
    }

    pub(super) async fn operate(&self, operation: &Operation, step: usize) {
        match operation {
            Operation::Grant { name, origins, ttl, owner } => {
                self.grant(name, origins, *ttl, owner.as_deref()).await
            }
            Operation::Revoke(name) => {
                let response =
                    self.ask(&format!("DELETE /grants/{}", self.issued(name).0), "", false).await;
                if response.is_some_and(|response| response.status == 200) {
                    self.stage.record(EventKind::Revoked(name.clone()));
                }
            }
            Operation::Ask { request, body, at_monitor } => {
                drop(self.ask(&self.with_ids(request), body, *at_monitor).await)
            }
            Operation::Callers(these) => callers::call(&self.stage, these).await,
            Operation::Reload(settings) => {
                self.change(settings, step, || self.subject.signal(Signal::Reload)).await
            }
            Operation::Restart(settings) => {
                self.stop_and_wait().await;
                self.change(settings, step, || self.subject.launch()).await;
            }
            Operation::Stop => self.subject.signal(Signal::Stop),
            Operation::Machine(fault) => self.subject.impair(*fault),
            Operation::Clock { is_ahead, by } => self.subject.shift_clock(*is_ahead, *by),
        }
        self.stage.settle().await;
    }

    pub(super) fn credentials(&self, login: Option<&Login>) -> Option<Credentials> {
        let Some(login) = login else {
            return self.subject.proxy_login().map(|own| Credentials::new(None, own));
        };
        let id = self.issued(&login.id).0;
        let secret = self.issued(&login.secret).1;
        let secret = login.flaw.map_or(secret.clone(), |flaw| flaw.apply(&secret));
        Some(Credentials::new(Some(login.clone()), &format!("{id}:{secret}")))
    }

    /// A grant that the gateway declined has an id and a secret all the same.
    fn issued(&self, name: &str) -> (String, String) {
        let grants = self.grants.lock().unwrap_or_else(PoisonError::into_inner);
        grants.get(name).cloned().unwrap_or_else(|| ("never-issued".to_owned(), "none".to_owned()))
    }

    /// With each grant's id in place of its name in braces.
    fn with_ids(&self, request: &str) -> String {
        let grants = self.grants.lock().unwrap_or_else(PoisonError::into_inner);
        let mut request = request.to_owned();
        for (name, (id, _)) in grants.iter() {
            request = request.replace(&format!("{{{name}}}"), id);
        }
        request
    }

    async fn grant(
        &self,
        name: &str,
        origins: &[String],
        ttl: Option<Duration>,
        owner: Option<&str>,
    ) {
        let terms = json!({ "origins": origins, "ttl_seconds": ttl.map(|ttl| ttl.as_secs()), "owner": owner });
        let Some(response) = self.ask("POST /grants", &terms.to_string(), false).await else {
            return;
        };
        let issued: serde_json::Value =
            serde_json::from_str(&response.body.text()).unwrap_or_default();
        let (Some(id), Some(secret)) = (issued["id"].as_str(), issued["secret"].as_str()) else {
            return;
        };
        self.grants
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(name.to_owned(), (id.to_owned(), secret.to_owned()));
        // The terms are the scenario's, whatever the gateway says that it granted.
        self.stage.record(EventKind::Granted(Grant {
            name: name.to_owned(),
            id: id.to_owned(),
            secret: secret.to_owned(),
            origins: origins.iter().filter_map(|origin| Origin::of_url(origin)).collect(),
            owner: owner.map(str::to_owned),
            ends: self.stage.now() + ttl.unwrap_or(DEFAULT_GRANT_LIFETIME),
        }));
    }

    async fn ask(&self, request: &str, body: &str, at_monitor: bool) -> Option<Response> {
        ask(&self.stage, Asked::new(request, Purpose::Control), body, at_monitor).await
    }

    async fn change(&self, settings: &Settings, step: usize, apply: impl FnOnce() + Send) {
        self.subject.write_config(match settings {
            Settings::Valid(policy) => self.valid_file(policy),
            Settings::Invalid(node) => match &node.value {
                Value::Text(whole_file) => whole_file.to_string(),
                _ => self.config_file(&with_clients(settings_text(node)), &self.first_policy),
            },
        });
        apply();
        self.stage.sleep(INSTANT).await;
        if let Settings::Valid(_) = settings {
            self.stage.record(EventKind::InForce(step));
        }
    }

    async fn stop_and_wait(&self) {
        self.subject.signal(Signal::Stop);
        self.stage.within(S::PACE.timeout, self.subject.stopped()).await;
    }

    /// It lists no clients if the gateway can do without a list.
    fn valid_file(&self, policy: &Policy) -> String {
        if policy.requires_grants || self.runs.is_some() {
            return self.config_file(&policy.settings, policy);
        }
        self.config_file(&with_clients(policy.settings.clone()), policy)
    }

    /// The scenario's settings, and those that tie the gateway to the world.
    fn config_file(&self, settings: &str, policy: &Policy) -> String {
        let route = match &self.runs {
            Some(runs) => runs.settings(policy, KEY_COMMAND),
            None => self.upstream.map(upstream::settings).unwrap_or_default(),
        };
        // Where an option replaces a key, the file's value would not work.
        let host = if self.options.listen.is_some() { "127.0.0.1" } else { "0.0.0.0" };
        let control =
            if self.options.control.is_some() { "/run/unused.sock" } else { CONTROL_SOCKET };
        format!(
            "{settings}listen: {host}:{PROXY_PORT}\nmonitor: 0.0.0.0:{MONITOR_PORT}\ncontrol: {control}\n{route}"
        )
    }
}

/// Every client is served, unless the settings say otherwise.
fn with_clients(settings: String) -> String {
    if settings.lines().any(|line| line.starts_with("\"clients\":")) {
        return settings;
    }
    settings + "clients: [0.0.0.0/0, '::/0']\n"
}

/// One request on the control socket of the stage's gateway, or at the monitor's address.
pub(super) async fn ask(
    stage: &impl Stage,
    asked: Asked,
    body: &str,
    at_monitor: bool,
) -> Option<Response> {
    let message = format!(
        "{} HTTP/1.1\r\nHost: gateway\r\nContent-Length: {}\r\n\r\n{body}",
        asked.label,
        body.len()
    );
    let asked = Asked { body: body.to_owned(), ..asked };
    let mut got = Got::default();
    let asking = async {
        let at = if at_monitor { Endpoint::Monitor } else { Endpoint::Control };
        let stream = callers::connect(stage, at).await?;
        stream.write_all(message.as_bytes()).await?;
        got.responses.push(response::read(&mut Io::new(stream), "GET").await?);
        Ok::<_, Trouble>(())
    };
    got.trouble = attempt(stage, asked, asking).await;
    let response = got.responses.first().cloned();
    stage.record(EventKind::Got(got));
    response
}
