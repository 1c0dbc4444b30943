//! `egress-gateway run` and `egress-gateway runs`

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use egress_gateway::ConfigSource;
use serde_json::{Value, json};

use super::control::{Embedded, Target, escaped, print};
use super::input::attachment;
use super::{Settings, Stop, approve};

#[derive(clap::Args)]
pub(super) struct Run {
    /// The route to leave by; `direct` is this machine's own address [default: the owner's only route]
    #[arg(long, value_name = "ROUTE")]
    route: Option<String>,
    /// Nobody is there to choose, so skip the run if it cannot start
    #[arg(long)]
    unattended: bool,
    /// Use this route instead of skipping the run
    #[arg(long, value_name = "ROUTE", requires = "unattended")]
    fallback: Option<String>,
    /// The logins that the command uses; one profile is never live on two routes at once
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Whose routes, profiles and local exceptions apply
    #[arg(long, value_name = "NAME", default_value = "anonymous")]
    owner: String,
    /// Append the audit log to this file [default: audit.jsonl in the data folder]
    #[arg(long, value_name = "FILE")]
    audit_log: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    agent: Agent,
    /// The command, which gets the proxy in https_proxy and http_proxy, or the broker in EGRESS_BROKER
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "For an agent")]
struct Agent {
    /// The command is an agent: give it the broker's tools and a browser, and not the proxy
    #[arg(long)]
    agent: bool,
    /// A site that the task is for; may be repeated [default: the profile's sites]
    #[arg(long, value_name = "ORIGIN", requires = "agent")]
    site: Vec<String>,
    /// Let every page load from here, such as 'https://*.cdn.example'; may be repeated
    #[arg(long, value_name = "ORIGIN", requires = "agent")]
    resources: Vec<String>,
    /// Let the agent read this file by its name; may be repeated
    #[arg(long, value_name = "FILE", requires = "agent")]
    attach: Vec<PathBuf>,
    /// Give what sites say only to a reader that has no tools, and references to the agent
    #[arg(long, requires = "agent")]
    reader: bool,
    /// Start no browser
    #[arg(long, requires = "agent")]
    no_browser: bool,
    /// Open the browser's DevTools, and so its cookies, to every user of this machine
    #[arg(long, value_name = "PORT", requires = "agent", conflicts_with = "no_browser")]
    devtools_port: Option<u16>,
}

#[derive(clap::Args)]
pub(super) struct Runs {
    /// How many to print
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: u32,
    #[command(flatten)]
    target: Target,
}

impl Run {
    pub(super) fn run(self) -> Result<ExitCode, Stop> {
        let Self {
            mut route,
            unattended,
            fallback,
            profile,
            owner,
            audit_log,
            settings,
            agent,
            command,
        } = self;
        let agent = agent.terms()?;
        let control = agent.as_ref().map(|_| approve::own_socket()).transpose()?;
        let gateway = Embedded::start(ConfigSource { audit_log, control, ..settings.into() })?;

        let is_attended = !unattended && io::stdin().is_terminal() && io::stderr().is_terminal();
        let started = loop {
            let request = json!({
                "route": route, "owner": owner, "profile": profile, "unattended": unattended, "fallback": fallback, "command": command, "agent": agent,
            });
            let answer = gateway.ask("POST /runs", &request.to_string());
            let Some(stop) = Stop::of_answer(&answer) else { break answer };
            let may_go_better = !matches!(
                answer["reason"].as_str(),
                None | Some(
                    "cancelled" | "command_failed" | "unknown_profile" | "browser_unusable"
                )
            );
            if !(is_attended && may_go_better) {
                return Err(stop);
            }
            eprintln!("{}", stop.message());
            route =
                choose(&gateway, route).ok_or_else(|| Stop::Refused("Cancelled.".to_owned()))?;
        };
        let id = started["id"].as_str().unwrap_or_default();
        exit_status(&gateway.ask(&format!("GET /runs/{id}?owner={}&wait", escaped(&owner)), ""))
    }
}

impl Agent {
    fn terms(self) -> Result<Option<Value>, Stop> {
        let Self { agent, site, resources, attach, reader, no_browser, devtools_port } = self;
        let mut files = BTreeMap::new();
        for path in attach {
            let (name, bytes) = attachment(&path)?;
            if files.insert(name.clone(), bytes).is_some() {
                return Err(Stop::BadInput(format!("error: two attached files are called {name}")));
            }
        }
        Ok(agent.then(|| json!({
            "sites": site, "resources": resources, "files": files, "reader": reader, "browser": !no_browser, "devtools_port": devtools_port,
        })))
    }
}

impl Runs {
    pub(super) fn run(self) -> Result<ExitCode, Stop> {
        let history = self.target.open()?.ask(&format!("GET /runs?limit={}", self.limit), "")?;
        print(format_args!("{history:#}")).map(|()| ExitCode::SUCCESS)
    }
}

/// The route to try next, or `None` to cancel (RUN-3).
fn choose(gateway: &Embedded, failed: Option<String>) -> Option<Option<String>> {
    loop {
        eprint!("[r]etry, use [a]nother route, or [c]ancel? ");
        match gateway.read_line()?.trim().to_lowercase().as_str() {
            "r" | "retry" => return Some(failed),
            "c" | "cancel" => return None,
            "a" | "another" => {
                eprint!("Route: ");
                return gateway.read_line().map(|name| Some(name.trim().to_owned()));
            }
            _ => {}
        }
    }
}

/// The command's own, if it came to its end.
fn exit_status(record: &Value) -> Result<ExitCode, Stop> {
    let cut_short = |why| Err(Stop::CannotWork(format!("error: the run was cut short: {why}")));
    match (record["ending"].as_str(), record["exit_status"].as_u64()) {
        (Some("lease_lost"), _) => cut_short("its lease could not be renewed"),
        (Some("daemon_exited"), _) => cut_short("tailscaled exited"),
        (Some("browser_exited"), _) => cut_short("its browser exited"),
        (_, Some(status)) => Ok(ExitCode::from(status as u8)),
        (_, None) => cut_short("its command does not exit"),
    }
}
