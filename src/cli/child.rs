//! The hidden commands by which this program starts its own children.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use egress_gateway::host::System;
use egress_gateway::os::{Os, become_tied_to};

use super::Stop;

#[derive(clap::Args)]
pub(super) struct Guard {
    folder: PathBuf,
}

#[derive(clap::Args)]
pub(super) struct Sweep {
    folder: PathBuf,
}

#[derive(clap::Args)]
pub(super) struct TiedTo {
    parent: i32,
    pipe: Option<PathBuf>,
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

impl Guard {
    pub(super) fn run(self) -> Result<ExitCode, Stop> {
        // A terminal's Ctrl-C or Ctrl-Z must reach neither the guard nor its daemon.
        rustix::process::setsid().map_err(Stop::cannot_work)?;
        // One thread, because the daemon is tied to the thread that starts it.
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(Stop::cannot_work)?;
        runtime.block_on(async { egress_gateway::guard(Os::default(), &self.folder).await });
        Ok(ExitCode::SUCCESS)
    }
}

impl Sweep {
    /// Removes the folder once its own input ends.
    pub(super) fn run(self) -> Result<ExitCode, Stop> {
        io::copy(&mut io::stdin(), &mut io::sink()).map_err(Stop::cannot_work)?;
        Os::default().remove_folder(&self.folder).map_err(Stop::cannot_work)?;
        Ok(ExitCode::SUCCESS)
    }
}

impl TiedTo {
    pub(super) fn run(self) -> Result<ExitCode, Stop> {
        let Err(error) = become_tied_to(self.parent, self.pipe.as_deref(), &self.command);
        eprintln!("error: cannot run {}: {error}", self.command[0].display());
        // As a shell says that a command could not be run.
        Ok(ExitCode::from(126))
    }
}
