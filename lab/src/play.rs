//! Plays one script in a fresh simulation, with the gateway in the middle.

use std::error::Error;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use egress_gateway::host::{Host, Signal};
use egress_mutants::Mutant;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::Notify;

use crate::addresses::TABLE;
use crate::net::sim::{Machine, Process, Simulation};
use crate::net::{Rig, Stage};
use crate::scenario::{Fault, Script};
use crate::trace::{Actor, Trace, What};
use crate::world::{director, dns, site, upstream};

const STEP_BUDGET: u64 = 5_000_000;
const STEP_BUDGET_PER_STEP: u64 = 2_000;
const CONFIG_FILE: &str = "/etc/egress-gateway/config.yaml";

/// Which gateway is played, and under which schedule.
#[derive(Clone, Copy, Debug, Default)]
pub struct Setup {
    /// Varies latency, segment boundaries and the order of tasks.
    pub seed: u64,
    /// The gateway.
    pub build: Build,
}

/// A compilation of the gateway.
#[derive(Clone, Copy, Debug, Default)]
pub enum Build {
    /// The crate that ships.
    #[default]
    Shipped,
    /// The copy that holds the mutants, with one of them active or none.
    Woven(Option<&'static Mutant>),
}

/// What playing a script left behind.
#[derive(Debug)]
pub struct Recording {
    /// What happened.
    pub trace: Trace,
    /// Why it stopped early, if it did.
    pub breakdown: Option<String>,
}

/// Plays a script to its end.
pub fn play(script: &Script, setup: Setup) -> Recording {
    let budget = STEP_BUDGET + STEP_BUDGET_PER_STEP * script.steps.len() as u64;
    let services =
        [TABLE.resolver()].into_iter().chain(script.upstream.map(|_| TABLE.upstream())).collect();
    let simulation = Simulation::new(setup.seed, script.outages.clone(), services, budget);
    let breakdown = run(&simulation, script, setup.build).err().map(|error| error.to_string());
    Recording { trace: simulation.into_trace(), breakdown }
}

fn run(simulation: &Simulation, script: &Script, build: Build) -> Result<(), Box<dyn Error>> {
    let process = |actor, machine| Process::start(actor, Arc::new(machine));
    dns::start(
        &process(Actor::Resolver, Machine::at(TABLE.resolver().ip())),
        Arc::clone(&script.dns),
    )?;
    site::start(&process(Actor::Site, Machine::default()), Arc::clone(&script.sites))?;
    if let Some(behaviour) = script.upstream {
        upstream::start(&process(Actor::Upstream, Machine::at(TABLE.upstream().ip())), behaviour)?;
    }
    let rig = SimRig { machine: Arc::new(gateway_machine(script)), build, running: Arc::default() };
    let browser = process(Actor::Browser, Machine::default());
    Ok(simulation.run(&browser, director::perform(browser.clone(), rig, script))?)
}

fn gateway_machine(script: &Script) -> Machine {
    let machine = Machine::at(TABLE.proxy().ip());
    machine.write_file(
        "/etc/resolv.conf",
        format!("nameserver {}\nsearch corp.example\n", TABLE.resolver().ip()),
    );
    let listed = script
        .hosts
        .iter()
        .flat_map(|(name, addresses)| addresses.iter().map(move |ip| format!("{ip} {name}\n")));
    let service =
        script.upstream.map(|_| format!("{} {}\n", TABLE.upstream().ip(), upstream::NAME));
    machine.write_file("/etc/hosts", listed.chain(service).collect());
    machine.write_file(upstream::PASSWORD_FILE, format!("{}\n", upstream::PASSWORD));
    machine
}

struct SimRig {
    machine: Arc<Machine>,
    build: Build,
    running: Arc<Running>,
}

#[derive(Default)]
struct Running {
    process: Mutex<Option<Process>>,
    exit: Notify,
}

impl Running {
    fn process(&self) -> MutexGuard<'_, Option<Process>> {
        self.process.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Rig for SimRig {
    fn write_config(&self, text: String) {
        self.machine.write_file(CONFIG_FILE, text);
    }

    fn launch(&self) {
        let process = Process::start(Actor::Gateway, Arc::clone(&self.machine));
        process.record(What::Launched);
        let serving =
            start_gateway(&process, self.build).inspect_err(|error| process.report(error));
        let running = Arc::clone(&self.running);
        *running.process() = Some(process.clone());
        process.clone().spawn(async move {
            if let Ok(serving) = serving {
                serving.await;
            }
            process.exit();
            *running.process() = None;
            running.exit.notify_waiters();
        });
    }

    fn signal(&self, signal: Signal) {
        if let Some(process) = &*self.running.process() {
            process.signal(signal);
        }
    }

    async fn stopped(&self) {
        let exit = self.running.exit.notified();
        if self.running.process().is_some() {
            exit.await;
        }
    }

    fn impair(&self, fault: Fault) {
        self.machine.impair(fault);
    }
}

fn start_gateway(process: &Process, build: Build) -> Result<BoxFuture<'static, ()>, String> {
    // The two compilations have types of the same names, and no trait in common.
    macro_rules! start {
        ($compilation:ident) => {{
            let source =
                $compilation::ConfigSource { file: Some(CONFIG_FILE.into()), ..Default::default() };
            Ok($compilation::Gateway::start(process.clone(), source)
                .map_err(|error| error.to_string())?
                .serve()
                .boxed())
        }};
    }
    match build {
        Build::Shipped => start!(egress_gateway),
        Build::Woven(mutant) => {
            egress_mutants::activate(mutant);
            start!(egress_mutants)
        }
    }
}
