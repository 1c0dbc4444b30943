//! `egress-gateway serve`

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::process::ExitCode;

use egress_gateway::config::GrantMode;
use egress_gateway::os::Os;
use egress_gateway::{ConfigSource, Gateway, SetupError};
use ipnet::IpNet;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::runtime::Runtime;

use super::{Settings, Stop};

#[derive(clap::Args)]
pub(super) struct Serve {
    /// Listen here; port 0 picks a free one [default: 127.0.0.1:3128]
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
    /// Serve only clients in these ranges; off loopback, this or required grants are needed
    #[arg(long, value_name = "RANGE,...", value_delimiter = ',', value_parser = client_range)]
    clients: Vec<IpNet>,
    /// Serve the control interface on this Unix socket
    #[arg(long, value_name = "SOCKET")]
    control: Option<PathBuf>,
    /// Append the audit log to this file [default: standard output]
    #[arg(long, value_name = "FILE")]
    audit_log: Option<PathBuf>,
    /// Whether clients present grants: off, optional or required [default: off]
    #[arg(long, value_name = "MODE", value_parser = grant_mode)]
    grants: Option<GrantMode>,
    #[command(flatten)]
    settings: Settings,
}

impl Serve {
    pub(super) fn run(self) -> Result<ExitCode, Stop> {
        let Self { listen, clients, control, audit_log, grants, settings } = self;
        let source =
            ConfigSource { listen, clients, control, audit_log, grants, ..settings.into() };
        let (runtime, gateway) = start(source)?;
        // On a worker, so that an accepted connection is not handed from one thread to another.
        runtime.block_on(runtime.spawn(gateway.serve())).map_err(Stop::cannot_work)?;
        Ok(ExitCode::SUCCESS)
    }
}

pub(super) fn start(source: ConfigSource) -> Result<(Runtime, Gateway<Os>), Stop> {
    // A tunnel takes two descriptors, and the usual soft limit is 1,024. If this fails, it stays.
    let most = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most });
    let source = ConfigSource { descriptors: getrlimit(Resource::Nofile).current, ..source };

    let runtime = Runtime::new().map_err(Stop::cannot_work)?;
    let os = if source.is_embedded { Os::wrapper } else { Os::default };
    let gateway = runtime.block_on(async { Gateway::start(os(), source) });
    match gateway {
        Ok(gateway) => Ok((runtime, gateway)),
        Err(error @ (SetupError::Config(_) | SetupError::Store(_))) => {
            Err(Stop::BadInput(error.to_string()))
        }
        Err(error) => Err(Stop::CannotWork(error.to_string())),
    }
}

fn client_range(text: &str) -> Result<IpNet, &'static str> {
    const WANTED: &str = "use an address, or a range from its first address, such as 10.1.0.0/16";
    let address = text.split_once('/').map_or(text, |(address, _)| address);
    let address: IpAddr = address.parse().map_err(|_| WANTED)?;
    let range = if text.contains('/') { text.parse().map_err(|_| WANTED)? } else { address.into() };
    if IpNet::network(&range) == address.to_canonical() { Ok(range) } else { Err(WANTED) }
}

fn grant_mode(text: &str) -> Result<GrantMode, &'static str> {
    GrantMode::NAMES
        .iter()
        .find(|(name, _)| *name == text)
        .map(|&(_, mode)| mode)
        .ok_or("use off, optional or required")
}
