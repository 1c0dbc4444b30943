//! Plays one script in a fresh simulation, with the gateway in the middle.

use std::error::Error;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use egress_gateway::host::Host;
use egress_mutants::Mutant;

use crate::addresses::{PROXY_PORT, RESOLVER, TABLE};
use crate::net::sim::{Machine, Simulation};
use crate::scenario::Script;
use crate::trace::{Actor, Trace};
use crate::world::{browser, dns, site};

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
    let simulation = Simulation::new(setup.seed, script.outages.clone(), budget);
    let breakdown = run(&simulation, script, setup.build).err().map(|error| error.to_string());
    Recording { trace: simulation.into_trace(), breakdown }
}

fn run(simulation: &Simulation, script: &Script, build: Build) -> Result<(), Box<dyn Error>> {
    let resolver = Machine { addresses: vec![RESOLVER.ip()], files: Vec::new() };
    dns::start(&simulation.process(Actor::Resolver, resolver), Arc::clone(&script.dns))?;
    site::start(&simulation.process(Actor::Site, Machine::default()), Arc::clone(&script.sites))?;

    let files = vec![(
        "/etc/resolv.conf".into(),
        format!("nameserver {}\nsearch corp.example\n", RESOLVER.ip()),
    )];
    let gateway =
        simulation.process(Actor::Gateway, Machine { addresses: vec![TABLE.proxy().ip()], files });
    // The two compilations have types of the same names, and no trait in common.
    macro_rules! start {
        ($compilation:ident) => {{
            let mut config = $compilation::Config::from_yaml(&script.policy.settings)
                .map_err(|problem| format!("the gateway rejected its settings: {problem:?}"))?;
            config.listen = SocketAddr::from((Ipv4Addr::UNSPECIFIED, PROXY_PORT));
            gateway.spawn($compilation::Gateway::start(gateway.clone(), config)?.serve());
        }};
    }
    match build {
        Build::Shipped => start!(egress_gateway),
        Build::Woven(mutant) => {
            egress_mutants::activate(mutant);
            start!(egress_mutants);
        }
    }

    let browser = simulation.process(Actor::Browser, Machine::default());
    Ok(simulation.run(&browser, browser::perform(browser.clone(), Arc::clone(&script.steps)))?)
}
