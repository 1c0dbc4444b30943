//! The command line.

mod approve;
mod check;
mod child;
mod control;
mod embedded;
mod grant;
mod input;
mod profile;
mod route;
mod run;
mod serve;
mod socket;
mod stop;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};
use egress_gateway::policy::Rule;
use egress_gateway::{ConfigSource, Tool};

use stop::Stop;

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
    /// Print an agent's tools, with the JSON Schema of each one's arguments
    Tools,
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

pub(crate) fn run() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Serve(serve) => serve.run(),
        Command::Check(check) => check.run(),
        Command::Grant(grant) => grant.run(),
        Command::Route(route) => route.run(),
        Command::Profile(profile) => profile.run(),
        Command::Approve(approve) => approve.run(),
        Command::Run(run) => run.run(),
        Command::Tools => print_tools(),
        Command::Runs(runs) => runs.run(),
        Command::Guard(guard) => guard.run(),
        Command::Sweep(sweep) => sweep.run(),
        Command::TiedTo(tied) => tied.run(),
    };
    outcome.unwrap_or_else(|stop| {
        eprintln!("{}", stop.message());
        stop.exit_code()
    })
}

impl From<Settings> for ConfigSource {
    fn from(Settings { config, allow }: Settings) -> Self {
        Self { file: config, allow, ..Self::default() }
    }
}

/// The broker's tools, as a list to give to a model.
fn print_tools() -> Result<ExitCode, Stop> {
    let tools = Vec::from_iter(Tool::ALL.iter().map(|tool| tool.described()));
    print_json(&serde_json::json!({ "tools": tools }))
}

fn print(text: impl std::fmt::Display) -> Result<(), Stop> {
    writeln!(io::stdout(), "{text}").map_err(Stop::cannot_work)
}

/// For a command whose whole result is JSON.
fn print_json(result: &serde_json::Value) -> Result<ExitCode, Stop> {
    print(format_args!("{result:#}"))?;
    Ok(ExitCode::SUCCESS)
}
