//! `egress-lab serve-mutant`: a faulty gateway on real sockets, which `run --subject --mutant` starts.

use std::net::SocketAddr;
use std::path::PathBuf;

use egress_gateway::os::Os;
use egress_mutants::{ConfigSource, Gateway, Mutant};

use super::{Status, Stop};

/// It takes the place of `egress-gateway`, so it takes the words that follow that.
#[derive(clap::Args)]
pub(super) struct ServeMutant {
    #[arg(value_parser = super::mutant)]
    mutant: &'static Mutant,
    #[arg(value_parser = ["serve"])]
    command: String,
    #[arg(long)]
    config: Option<PathBuf>,
    #[arg(long)]
    listen: Option<SocketAddr>,
}

impl ServeMutant {
    pub(super) fn run(self) -> Result<Status, Stop> {
        if !crate::subject::seal::has_only_loopback()? {
            return Err(Stop::Usage("a faulty gateway runs only inside the lab's seal; use `run --subject FILE --mutant ID`".to_owned()));
        }
        // The mutant is active on this thread only.
        egress_mutants::activate(Some(self.mutant));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async {
            let source =
                ConfigSource { file: self.config, listen: self.listen, ..ConfigSource::default() };
            let gateway = Gateway::start(Os::default(), source)
                .map_err(|error| Stop::Input(error.to_string()))?;
            gateway.serve().await;
            Ok::<_, Stop>(Status::Sound)
        })
    }
}
