//! The command line.

mod approve;
mod check;
mod child;
mod control;
mod grant;
mod input;
mod profile;
mod route;
mod run;
mod serve;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};
use egress_gateway::ConfigSource;
use egress_gateway::policy::Rule;

/// A forward proxy that keeps a browser agent off private networks.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the proxy
    Serve(serve::Serve),
    /// Judge URLs without using the network
    Check(check::Check),
    /// Issue, list and revoke the grants of a running gateway
    Grant(grant::Grant),
    /// Add, list and remove the routes that runs leave by
    Route(route::Route),
    /// Store the logins, marked values and files that an agent's run may use
    Profile(profile::Profile),
    /// Run a command whose traffic leaves by one route, or not at all
    Run(Box<run::Run>),
    /// Answer an agent's requests for approval
    Approve(approve::Approve),
    /// Print the records of the latest runs
    Runs(run::Runs),
    #[command(hide = true)]
    Guard(child::Guard),
    #[command(hide = true)]
    Sweep(child::Sweep),
    #[command(hide = true)]
    TiedTo(child::TiedTo),
}

#[derive(Args)]
struct Settings {
    /// Read settings from this YAML file
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Allow only these origins, such as https://shop.example or 'https://*.shop.example'; may be repeated
    #[arg(long, value_name = "ORIGIN")]
    allow: Vec<Rule>,
}

/// Why a command stopped early, with the whole message.
enum Stop {
    Refused(String),
    BadInput(String),
    CannotWork(String),
}

pub(crate) fn run() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Serve(serve) => serve.run(),
        Command::Check(check) => check.run(),
        Command::Grant(grant) => grant.run(),
        Command::Route(route) => route.run(),
        Command::Profile(profile) => profile.run(),
        Command::Approve(approve) => approve.run(),
        Command::Run(run) => run.run(),
        Command::Runs(runs) => runs.run(),
        Command::Guard(guard) => guard.run(),
        Command::Sweep(sweep) => sweep.run(),
        Command::TiedTo(tied) => tied.run(),
    };
    outcome.unwrap_or_else(|stop| {
        eprintln!("{}", stop.message());
        ExitCode::from(match stop {
            Stop::Refused(_) => 1,
            Stop::BadInput(_) => 2,
            Stop::CannotWork(_) => 3,
        })
    })
}

impl From<Settings> for ConfigSource {
    fn from(Settings { config, allow }: Settings) -> Self {
        Self { file: config, allow, ..Self::default() }
    }
}

impl Stop {
    fn message(&self) -> &str {
        let (Self::Refused(message) | Self::BadInput(message) | Self::CannotWork(message)) = self;
        message
    }

    fn cannot_work(error: impl std::error::Error) -> Self {
        Self::CannotWork(format!("error: {error}"))
    }
}
