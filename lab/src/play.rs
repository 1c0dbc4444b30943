//! Plays one script in a fresh simulation, with the gateway in the middle.

use std::error::Error;
use std::fs::File;
use std::io;
use std::sync::Arc;

use egress_gateway::host::Signal;

pub use crate::gateways::Build;

use crate::addresses::TABLE;
use crate::gateways::{self, CONFIG_FILE, Gateways};
use crate::net::sim::{Installed, Machine, Process, Simulation};

use crate::scenario::{Fault, Script, Step, StepKind};
use crate::trace::{Actor, Trace, pcap};
use crate::world::runs::{RunStepRunner, World};
use crate::world::{self, Subject, machine_files, step_runner};

const STEP_BUDGET: u64 = 5_000_000;
const STEP_BUDGET_PER_STEP: u64 = 2_000;

/// Which gateway is played, and under which schedule.
#[derive(Clone, Copy, Debug, Default)]
pub struct Setup {
    /// Varies latency, segment boundaries and the order of tasks.
    pub seed: u64,
    /// The gateway.
    pub build: Build,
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
    let simulation = simulation(script, setup);
    let breakdown = run(&simulation, script, setup.build).err().map(|error| error.to_string());
    Recording { trace: simulation.into_trace(), breakdown }
}

/// Plays a script, and writes what its sockets carry to a file, as packets.
pub fn capture(script: &Script, setup: Setup, file: &File) -> io::Result<()> {
    let simulation = simulation(script, setup);
    let writer = pcap::Writer::new(file.try_clone()?)?;
    simulation.capturing(writer, || drop(run(&simulation, script, setup.build)))
}

fn simulation(script: &Script, setup: Setup) -> Simulation {
    let budget = STEP_BUDGET + STEP_BUDGET_PER_STEP * script.steps.len() as u64;
    let lanes = |step: &Step| match &step.kind {
        StepKind::Together(lanes) => lanes.len(),
        _ => 1,
    };
    let clients = script.steps.iter().map(lanes).max().unwrap_or(1);
    let seed = setup.seed ^ script.seed;
    Simulation::for_clients(clients, seed, script.outages.clone(), script.services(), budget)
}

fn run(simulation: &Simulation, script: &Script, build: Build) -> Result<(), Box<dyn Error>> {
    let process = |actor| {
        let machine = match actor {
            Actor::Resolver => Machine::at(TABLE.resolver().ip()),
            Actor::Upstream => Machine::at(TABLE.upstream().ip()),
            _ => Machine::default(),
        };
        Process::start(actor, Arc::new(machine))
    };
    world::start(script, true, process)?;
    let count = script.runs.as_ref().map_or(1, |plan| plan.gateways.len());
    let gateways = Arc::new(Gateways::new(count, build, script.options.clone()));
    let start_guard = Box::new(move |process, folder| gateways::guard(build, process, folder));
    let world =
        script.runs.as_ref().map(|plan| World::start(script, plan, start_guard)).transpose()?;
    for machine in gateways.machines() {
        for (path, text) in machine_files(script) {
            machine.write_file(path, text);
        }
        machine.set_variables(world::resolver_variables(script));
        world.clone().inspect(|world| {
            machine.install(Arc::downgrade(world) as std::sync::Weak<dyn Installed>)
        });
    }
    let run_step_runner =
        world.map(|world| RunStepRunner::new(world, Arc::clone(&gateways), script));
    let browser = process(Actor::Client);
    browser.change_network(&script.network);
    let subject = SimSubject { gateways, run_step_runner, browser: browser.clone() };
    Ok(simulation.run(&browser, step_runner::perform(browser.clone(), subject, script))?)
}

/// What the operator does, it does to every gateway.
struct SimSubject {
    gateways: Arc<Gateways>,
    run_step_runner: Option<RunStepRunner>,
    browser: Process,
}

impl Subject for SimSubject {
    fn write_config(&self, text: String) {
        self.gateways.machines().for_each(|machine| machine.write_file(CONFIG_FILE, text.clone()));
    }

    fn launch(&self) {
        self.gateways.indices().for_each(|index| self.gateways.launch(index));
    }

    fn signal(&self, signal: Signal) {
        self.gateways.indices().for_each(|index| self.gateways.signal(index, signal));
    }

    async fn stopped(&self) {
        for index in self.gateways.indices() {
            self.gateways.stopped(index).await;
        }
    }

    fn impair(&self, fault: Fault) {
        self.gateways.machines().for_each(|machine| machine.impair(fault));
    }

    fn shift_clock(&self, is_ahead: bool, by: std::time::Duration) {
        self.gateways.machines().for_each(|machine| machine.shift_clock(is_ahead, by));
    }

    fn simulator(&self) -> Option<&Process> {
        Some(&self.browser)
    }

    fn run_step_runner(&self) -> Option<&RunStepRunner> {
        self.run_step_runner.as_ref()
    }
}
