//! The simulated gateways' machines and processes.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use egress_gateway::host::{Child, Host, Signal};
use egress_mutants::Mutant;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use crate::addresses::TABLE;
use crate::net::Stage;
use crate::net::sim::{Machine, Process};
use crate::scenario::{Options, ProcessFault};
use crate::trace::{Actor, EventKind, RunEvent};

pub(crate) const CONFIG_FILE: &str = "/etc/egress-gateway/config.yaml";

/// A compilation of the gateway.
#[derive(Clone, Copy, Debug, Default)]
pub enum Build {
    /// The crate that ships.
    #[default]
    Shipped,
    /// The copy that holds the mutants, with one of them active or none.
    Woven(Option<&'static Mutant>),
}

impl Build {
    /// The one that is active.
    pub fn mutant(self) -> Option<&'static Mutant> {
        if let Self::Woven(mutant) = self { mutant } else { None }
    }
}

pub(crate) struct Gateways {
    build: Build,
    options: Options,
    all: Vec<Gateway>,
}

struct Gateway {
    machine: Arc<Machine>,
    /// The operator's shell on that machine.
    operator: Process,
    process: Mutex<Option<Process>>,
}

impl Gateways {
    pub(crate) fn new(count: usize, build: Build, options: Options) -> Self {
        let gateway = |index| {
            let machine = Arc::new(Machine::of_gateway(index, TABLE.gateway(index)));
            Gateway {
                operator: Process::start(Actor::Client, Arc::clone(&machine)),
                machine,
                process: Mutex::default(),
            }
        };
        Self { build, options, all: (0..count).map(gateway).collect() }
    }

    pub(crate) fn machines(&self) -> impl Iterator<Item = &Machine> {
        self.all.iter().map(|gateway| &*gateway.machine)
    }

    pub(crate) fn indices(&self) -> std::ops::Range<usize> {
        0..self.all.len()
    }

    pub(crate) fn operator(&self, index: usize) -> &Process {
        &self.all[index].operator
    }

    pub(crate) fn launch(&self, index: usize) {
        let process = Process::start(Actor::Gateway, Arc::clone(&self.all[index].machine));
        process.record(EventKind::Launched);
        let serving = self.start(&process).inspect_err(|error| process.report(error));
        *self.all[index].process() = Some(process.clone());
        process.clone().spawn(async move {
            if let Ok(serving) = serving {
                serving.await;
            }
            process.exit();
        });
    }

    pub(crate) fn signal(&self, index: usize, signal: Signal) {
        self.running(index).inspect(|process| process.signal(signal));
    }

    pub(crate) async fn stopped(&self, index: usize) {
        if let Some(process) = self.running(index) {
            process.exited().await;
        }
    }

    pub(crate) fn inject(&self, index: usize, fault: ProcessFault) {
        match (self.running(index), fault) {
            (Some(process), ProcessFault::Frozen) => {
                process.note(RunEvent::Frozen(true));
                process.freeze();
            }
            (Some(process), ProcessFault::Thawed) => {
                process.note(RunEvent::Frozen(false));
                process.thaw();
            }
            (
                Some(process),
                ProcessFault::Killed | ProcessFault::Restarted | ProcessFault::Rebooted,
            ) => {
                process.note(RunEvent::Killed);
                process.kill();
            }
            (Some(process), ProcessFault::Terminated) => process.signal(Signal::Stop),
            (None, _) => {}
        }
        if fault == ProcessFault::Rebooted {
            self.all[index].machine.reboot();
        }
        if matches!(fault, ProcessFault::Restarted | ProcessFault::Rebooted) {
            self.launch(index);
        }
    }

    fn running(&self, index: usize) -> Option<Process> {
        self.all[index].process().clone().filter(Process::is_alive)
    }

    fn start(&self, process: &Process) -> Result<BoxFuture<'static, ()>, String> {
        let options = self.options.clone();
        // The two compilations have types of the same names, and no trait in common.
        macro_rules! start {
            ($compilation:ident) => {{
                let modes = $compilation::config::GrantMode::NAMES;
                let mode = modes.into_iter().find(|&(name, _)| Some(name) == options.grants);
                let rules = options.allow.iter().map(|it| it.parse().expect("checked when loaded"));
                let source = $compilation::ConfigSource {
                    file: Some(CONFIG_FILE.into()),
                    listen: options.listen,
                    clients: options.clients,
                    control: options.control.map(Into::into),
                    audit_log: options.audit_log.map(Into::into),
                    grants: mode.map(|(_, mode)| mode),
                    allow: rules.collect(),
                    descriptors: options.descriptors,
                    is_embedded: options.embedded,
                };
                Ok($compilation::Gateway::start(process.clone(), source)
                    .map_err(|error| error.to_string())?
                    .serve()
                    .boxed())
            }};
        }
        match self.build {
            Build::Shipped => start!(egress_gateway),
            Build::Woven(mutant) => {
                egress_mutants::activate(mutant);
                start!(egress_mutants)
            }
        }
    }
}

impl Gateway {
    fn process(&self) -> MutexGuard<'_, Option<Process>> {
        self.process.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The main task of a guard process.
pub(crate) fn guard(build: Build, process: Process, folder: PathBuf) -> BoxFuture<'static, ()> {
    match build {
        Build::Shipped => async move { egress_gateway::guard(process, &folder).await }.boxed(),
        Build::Woven(_) => async move { egress_mutants::guard(process, &folder).await }.boxed(),
    }
}
