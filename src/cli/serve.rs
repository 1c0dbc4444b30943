//! `egress-gateway serve`

use std::net::SocketAddr;
use std::process::ExitCode;

use egress_gateway::Gateway;
use egress_gateway::os::Os;

use super::{Settings, Stop};

#[derive(clap::Args)]
pub(super) struct Serve {
    /// Listen here; port 0 picks a free one [default: 127.0.0.1:3128]
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
    #[command(flatten)]
    settings: Settings,
}

impl Serve {
    pub(super) fn run(self) -> Result<ExitCode, Stop> {
        let mut config = self.settings.load()?;
        config.listen = self.listen.unwrap_or(config.listen);
        let runtime = tokio::runtime::Runtime::new().map_err(Stop::cannot_work)?;
        let _context = runtime.enter();
        let gateway = Gateway::start(Os::default(), config).map_err(Stop::cannot_work)?;
        eprintln!("listening on {}", gateway.address());
        // On a worker, so that an accepted connection is not handed from one thread to another.
        runtime.block_on(runtime.spawn(gateway.serve())).map_err(Stop::cannot_work)?;
        Ok(ExitCode::SUCCESS)
    }
}
