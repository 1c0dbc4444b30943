//! Plays one script in a fresh simulation, with the gateway in the middle.

use std::error::Error;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use egress_gateway::host::{Host, Signal};
use egress_mutants::Mutant;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::Notify;

use crate::addresses::{PROXY_PORT, TABLE};
use crate::net::sim::{Machine, Process, Simulation};
use crate::net::{Rig, Stage};
use crate::oracle::Standard;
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
    simulate(script, setup, None)
}

/// The same, with this configuration file whatever the script says.
pub fn play_deployed(script: &Script, setup: Setup, config: &str) -> Recording {
    simulate(script, setup, Some(config))
}

fn simulate(script: &Script, setup: Setup, deployed: Option<&str>) -> Recording {
    let budget = STEP_BUDGET + STEP_BUDGET_PER_STEP * script.steps.len() as u64;
    let simulation = Simulation::new(setup.seed, script.outages.clone(), services(script), budget);
    let breakdown =
        run(&simulation, script, setup.build, deployed).err().map(|error| error.to_string());
    Recording { trace: simulation.into_trace(), breakdown }
}

fn run(
    simulation: &Simulation,
    script: &Script,
    build: Build,
    deployed: Option<&str>,
) -> Result<(), Box<dyn Error>> {
    let process = |actor| {
        let machine = match actor {
            Actor::Resolver => Machine::at(TABLE.resolver().ip()),
            Actor::Upstream => Machine::at(TABLE.upstream().ip()),
            _ => Machine::default(),
        };
        Process::start(actor, Arc::new(machine))
    };
    start_world(script, Standard::SIMULATION, process)?;
    let machine = Machine::at(TABLE.proxy().ip());
    machine.write_file(
        "/etc/resolv.conf",
        format!("nameserver {}\nsearch corp.example\n", TABLE.resolver().ip()),
    );
    machine.write_file("/etc/hosts", hosts_file(script));
    machine.write_file(upstream::PASSWORD_FILE, format!("{}\n", upstream::PASSWORD));
    machine.write_file(CONFIG_FILE, deployed.unwrap_or_default().to_owned());
    let rig = SimRig {
        machine: Arc::new(machine),
        build,
        is_deployed: deployed.is_some(),
        running: Arc::default(),
    };
    let browser = process(Actor::Browser);
    Ok(simulation.run(&browser, director::perform(browser.clone(), rig, script))?)
}

/// Starts the actors that the gateway reaches, each on the stage that `stage_of` gives it.
pub(crate) fn start_world<S: Stage>(
    script: &Script,
    standard: Standard,
    stage_of: impl Fn(Actor) -> S,
) -> io::Result<()> {
    dns::start(&stage_of(Actor::Resolver), Arc::clone(&script.dns), !standard.is_ours)?;
    site::start(&stage_of(Actor::Site), Arc::clone(&script.sites))?;
    script
        .upstream
        .map_or(Ok(()), |behaviour| upstream::start(&stage_of(Actor::Upstream), behaviour))
}

/// The endpoints that the world sets up for the gateway's own use.
pub(crate) fn services(script: &Script) -> Vec<SocketAddr> {
    [TABLE.resolver()].into_iter().chain(script.upstream.map(|_| TABLE.upstream())).collect()
}

pub(crate) fn hosts_file(script: &Script) -> String {
    let listed = script
        .hosts
        .iter()
        .flat_map(|(name, addresses)| addresses.iter().map(move |ip| format!("{ip} {name}\n")));
    listed
        .chain(script.upstream.map(|_| format!("{} {}\n", TABLE.upstream().ip(), upstream::NAME)))
        .collect()
}

struct SimRig {
    machine: Arc<Machine>,
    build: Build,
    is_deployed: bool,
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
        if !self.is_deployed {
            self.machine.write_file(CONFIG_FILE, text);
        }
    }

    fn launch(&self) {
        let process = Process::start(Actor::Gateway, Arc::clone(&self.machine));
        process.record(What::Launched);
        let serving = start_gateway(&process, self.build, self.is_deployed)
            .inspect_err(|error| process.report(error));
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

fn start_gateway(
    process: &Process,
    build: Build,
    is_deployed: bool,
) -> Result<BoxFuture<'static, ()>, String> {
    let listen = is_deployed.then_some((Ipv4Addr::UNSPECIFIED, PROXY_PORT).into());
    // The two compilations have types of the same names, and no trait in common.
    macro_rules! start {
        ($compilation:ident) => {{
            let source = $compilation::ConfigSource {
                file: Some(CONFIG_FILE.into()),
                listen,
                ..Default::default()
            };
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
