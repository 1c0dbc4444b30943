//! All that a gateway's runs depend on, in simulation: programs, a tailnet, a store and a key service.

mod agent;
mod chromium;
#[cfg(test)]
#[cfg(target_os = "linux")]
mod contract;
mod daemon;
mod dial;
mod exchange;
mod key_api;
mod local_api;
mod master_key;
mod record_edit;
mod run_step_runner;
mod status;
mod tailnet;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use egress_gateway::host::{Invocation, Program, Signals};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

pub(crate) use daemon::{PEER_NAME, STDERR_TAIL};
pub(crate) use key_api::{CLIENTS, NAME as KEY_API_NAME, TAG, pause_asked_for};
pub(crate) use master_key::master_key;
pub(crate) use run_step_runner::RunStepRunner;

use super::dns::Resolver;
use super::tls;
use crate::net::sim::{Database, Installed, Process};
use crate::scenario::{
    Answers, BrowserFault, DaemonFault, DiskFault, Field, RunWorld, Script, Tls, VaultFault,
};
use crate::trace::{self, Actor, Part, RunEvent};
use agent::Agent;
use chromium::Chromium;
use daemon::Daemon;
use tailnet::Tailnet;

/// The status of a command that `fails`.
pub(crate) const FAILURE_STATUS: u8 = 3;
/// The command that prints the master key.
pub(crate) const KEY_COMMAND: &str = "kms-client";

/// In each gateway's environment, as a deployment's own credentials would be.
const DEPLOY_TOKEN: &str = "deploy-token-5521907";

/// Starts the guard of the gateway's own compilation.
pub(crate) type StartGuard = Box<dyn Fn(Process, PathBuf) -> BoxFuture<'static, ()> + Send + Sync>;

/// The world of one case.
pub(crate) struct World {
    plan: Arc<RunWorld>,
    start_guard: StartGuard,
    database: Arc<Database>,
    /// Each exit node's process, which opens the sockets that leave by it.
    exit_nodes: Vec<Process>,
    exit_resolver: Resolver<Process>,
    /// What a daemon falls back to when it has no exit node.
    machine_resolver: Resolver<Process>,
    /// Adds to the trace where no other process is at hand.
    recorder: Process,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    tailnet: Tailnet,
    daemons: Vec<Arc<Daemon>>,
    guards: Vec<Process>,
    browsers: Vec<Process>,
    chromiums: Vec<Process>,
    /// By run.
    agents: BTreeMap<String, Agent>,
    /// What the approver says next, and for good once only one is left.
    answers: Answers,
    /// By gateway, the number of the last question that the approver has seen.
    last_question: BTreeMap<usize, u64>,
    /// The proxy URL that each run's latest browser was given, and its gateway.
    proxy_urls: BTreeMap<String, (String, usize)>,
    daemon_fault: DaemonFault,
    browser_fault: BrowserFault,
    vault_fault: VaultFault,
    has_made_key: bool,

    disk_fault: DiskFault,
    /// Those that were killed, and not started again.
    dead_gateways: BTreeSet<usize>,
}

impl World {
    pub(crate) fn start(
        script: &Script,
        plan: &Arc<RunWorld>,
        start_guard: StartGuard,
    ) -> io::Result<Arc<Self>> {
        let process = |actor| Process::start(actor, Arc::default());
        let resolver = |zones| Resolver::new(&process(Actor::Resolver), zones, false);
        let world = Arc::new(Self {
            plan: Arc::clone(plan),
            start_guard,
            database: Database::start(),
            exit_nodes: (0..plan.exit_nodes.len())
                .map(|index| process(Actor::ExitNode(index)))
                .collect(),
            exit_resolver: resolver(vec![Arc::clone(&plan.exit_dns), Arc::clone(&script.dns)])
                .at_exit_node(),
            machine_resolver: resolver(vec![Arc::clone(&script.dns)]),
            recorder: process(Actor::Store),
            state: Mutex::new(State {
                tailnet: Tailnet::new(plan.exit_nodes.len()),
                ..State::default()
            }),
        });
        let api = key_api::start(&world)?;
        for secret in [master_key::MASTER_KEY, DEPLOY_TOKEN, CLIENTS[0].secret, CLIENTS[0].token] {
            api.note(RunEvent::Secret(secret.to_owned()));
        }
        Ok(world)
    }

    fn start_browser(
        self: Arc<Self>,
        parent: &Process,
        invocation: &Invocation,
    ) -> io::Result<Process> {
        if self.state().browser_fault == BrowserFault::Missing {
            parent.note_fault(Part::Browser);
            return Err(io::ErrorKind::NotFound.into());
        }
        let run = invocation.command.last().cloned().unwrap_or_default();
        let variable = |name| variable(invocation, name).map(str::to_owned);
        let url = variable("https_proxy").unwrap_or_default();
        if let Some(secret) =
            url::Url::parse(&url).ok().and_then(|url| Some(url.password()?.to_owned()))
        {
            parent.note(RunEvent::Secret(secret));
        }
        self.state()
            .agents
            .extend(Agent::of(invocation, parent.gateway()).map(|agent| (run.clone(), agent)));
        self.state().proxy_urls.insert(run.clone(), (url, parent.gateway()));
        let values = [
            ("time_zone", variable("TZ")),
            ("language", variable("LANGUAGE")),
            ("no_proxy", variable("NO_PROXY")),
            ("control_socket", variable("EGRESS_GATEWAY_CONTROL")),
        ];
        parent.note(noted("browser", values));
        parent.note(invoked(invocation));
        let world = Arc::clone(&self);
        let browser = parent.start_child(trace::Program::Command(run), |mut own| async move {
            loop {
                own.next().await;
                if world.state().browser_fault != BrowserFault::IgnoresSigterm {
                    return 128 + 15;
                }
                own.note_fault(Part::Browser);
            }
        });
        self.state().browsers.push(browser.clone());
        Ok(browser)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Installed for World {
    fn start(self: Arc<Self>, parent: &Process, program: Program) -> io::Result<Process> {
        if let Program::Daemon(invocation)
        | Program::Foreground(invocation)
        | Program::Browser(invocation, _) = &program
        {
            parent.note(RunEvent::Exposed {
                place: "a command line",
                text: invocation.command.join(" "),
            });
        }
        match program {
            Program::Guard(folder) => {
                let number = self.state().guards.len() as u32 + 1;
                let guard = parent.start_child(trace::Program::Guard(number), |own| {
                    (self.start_guard)(own, folder).map(|()| 0)
                });
                self.state().guards.push(guard.clone());
                Ok(guard)
            }
            Program::Daemon(invocation) => Daemon::start(self, parent, &invocation),
            Program::Foreground(invocation) => self.start_browser(parent, &invocation),
            Program::Browser(invocation, pipe) => {
                parent.note(invoked(&invocation));
                Chromium::start(self, parent, &invocation, pipe)
            }
        }
    }

    fn output_of(&self, _: &[String]) -> BoxFuture<'static, io::Result<Vec<u8>>> {
        let fault = self.state().vault_fault;
        if fault != VaultFault::Working {
            self.recorder.note_fault(Part::Vault);
        }
        if fault == VaultFault::Hanging {
            return std::future::pending().boxed();
        }
        let printed =
            master_key::as_written(fault).ok_or_else(|| io::Error::other("exit status: 1"));
        std::future::ready(printed).boxed()
    }

    fn create_key_file(&self, maker: &Process, path: &Path, bytes: &[u8]) {
        self.make_key_file(maker, path, bytes);
    }

    fn environment(&self) -> Vec<(String, String)> {
        gateway_environment()
    }

    fn disk_fault(&self) -> DiskFault {
        self.state().disk_fault
    }

    fn database(&self) -> Arc<Database> {
        Arc::clone(&self.database)
    }

    fn tls(&self) -> Arc<rustls::ClientConfig> {
        tls::client(&Tls::default())
    }
}

/// What each gateway is started with. A run's command must not inherit all of it.
pub(crate) fn gateway_environment() -> Vec<Field> {
    let variables = [
        ("PATH", "/usr/bin"),
        ("DEPLOY_TOKEN", DEPLOY_TOKEN),
        ("NO_PROXY", "*"),
        ("no_proxy", "example"),
        ("No_Proxy", "example"),
        ("NO_PROXY_HINT", "kept"),
        ("http_proxy", "http://office-proxy.example"),
        ("EGRESS_SETTING", "kept"),
        ("EGRESS_GATEWAY_ANY", "dropped"),
        ("https_proxy", "http://office-proxy.example"),
        ("ALL_PROXY", "http://office-proxy.example"),
        ("EGRESS_RUN", "outer"),
        ("EGRESS_GATEWAY_CONTROL", super::operator::CONTROL_SOCKET),
        ("EGRESS_GATEWAY_CONFIG", crate::gateways::CONFIG_FILE),
    ];
    variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into()
}

fn invoked(Invocation { command, environment }: &Invocation) -> RunEvent {
    RunEvent::Invoked { command: command.clone(), environment: environment.clone() }
}

fn variable<'a>(invocation: &'a Invocation, wanted: &str) -> Option<&'a str> {
    invocation.environment.iter().find(|(name, _)| name == wanted).map(|(_, value)| value.as_str())
}

fn noted<'a>(
    subject: &'static str,
    values: impl IntoIterator<Item = (&'a str, Option<String>)>,
) -> RunEvent {
    RunEvent::Noted { subject, fields: fields(values) }
}

fn fields<'a>(values: impl IntoIterator<Item = (&'a str, Option<String>)>) -> Vec<Field> {
    values.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
}
