//! The command line.

mod check;
mod grant;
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
    BadInput(String),
    CannotWork(String),
}

pub(crate) fn run() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Serve(serve) => serve.run(),
        Command::Check(check) => check.run(),
        Command::Grant(grant) => grant.run(),
    };
    outcome.unwrap_or_else(|stop| {
        let (message, status) = match stop {
            Stop::BadInput(message) => (message, 2),
            Stop::CannotWork(message) => (message, 3),
        };
        eprintln!("{message}");
        ExitCode::from(status)
    })
}

impl From<Settings> for ConfigSource {
    fn from(Settings { config, allow }: Settings) -> Self {
        Self { file: config, allow, ..Self::default() }
    }
}

impl Stop {
    fn cannot_work(error: impl std::error::Error) -> Self {
        Self::CannotWork(format!("error: {error}"))
    }
}
