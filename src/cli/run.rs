//! `egress-gateway run` and `egress-gateway runs`

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use egress_gateway::ConfigSource;
use egress_gateway::control::{AgentTerms, Ending, FailureKind, Name, Record, RunRequest};

use super::control::Target;
use super::embedded::Embedded;
use super::input::{attachment, parse, parse_all};
use super::{Settings, Stop, approve, print_json};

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
        let mut request = RunRequest {
            id: None,
            owner: parse("--owner", &self.owner)?,
            route: parse_all("--route", &self.route)?.pop(),
            profile: parse_all("--profile", &self.profile)?.pop(),
            unattended: self.unattended,
            fallback: parse_all("--fallback", &self.fallback)?.pop(),
            command: self.command,
            agent: self.agent.into_terms()?,
        };
        let control = if request.agent.is_some() { Some(approve::own_socket()?) } else { None };
        let gateway = Embedded::start(ConfigSource {
            audit_log: self.audit_log,
            control,
            ..self.settings.into()
        })?;

        let is_attended =
            !self.unattended && io::stdin().is_terminal() && io::stderr().is_terminal();
        loop {
            let error = match gateway.block_on(gateway.operator.start_run(request.clone())) {
                Ok(run) => return exit_status(&gateway.block_on(run.ended())),
                Err(error) => error,
            };
            if !is_attended || !error.reason.is_some_and(may_go_better) {
                return Err(error.into());
            }
            eprintln!("{}", Stop::from(error).message());
            request.route = choose(&gateway, request.route)?;
        }
    }
}

impl Agent {
    fn into_terms(self) -> Result<Option<AgentTerms>, Stop> {
        if !self.agent {
            return Ok(None);
        }
        let mut files = BTreeMap::new();
        for path in self.attach {
            let (name, bytes) = attachment(&path)?;
            if files.insert(name.clone(), bytes).is_some() {
                return Err(Stop::BadInput(format!("error: two attached files are called {name}")));
            }
        }
        Ok(Some(AgentTerms {
            sites: parse_all("--site", &self.site)?,
            resources: parse_all("--resources", &self.resources)?,
            files,
            marks: Vec::new(),
            reader: self.reader,
            browser: Some(!self.no_browser),
            devtools_port: self.devtools_port,
        }))
    }
}

impl Runs {
    pub(super) fn run(self) -> Result<ExitCode, Stop> {
        print_json(&self.target.open()?.history(self.limit)?)
    }
}

/// Whether another try or another route could help.
fn may_go_better(reason: FailureKind) -> bool {
    reason.is_of_the_route() || reason == FailureKind::UnknownRoute
}

/// Asks the user for the route to try next (RUN-3).
fn choose(gateway: &Embedded, failed: Option<Name>) -> Result<Option<Name>, Stop> {
    let cancelled = || Stop::Refused("Cancelled.".to_owned());
    let ask = |prompt| {
        eprint!("{prompt}");
        gateway.read_line().ok_or_else(cancelled)
    };
    loop {
        match ask("[r]etry, use [a]nother route, or [c]ancel? ")?.trim().to_lowercase().as_str() {
            "r" | "retry" => return Ok(failed),
            "c" | "cancel" => return Err(cancelled()),
            "a" | "another" => return parse("the route's name", ask("Route: ")?.trim()).map(Some),
            _ => {}
        }
    }
}

/// The command's own, if it came to its end.
fn exit_status(record: &Record) -> Result<ExitCode, Stop> {
    let cut_short = |why| Stop::CannotWork(format!("error: the run was cut short: {why}"));
    match record.ending {
        Some(Ending::LeaseLost) => Err(cut_short("its lease could not be renewed")),
        Some(Ending::DaemonExited) => Err(cut_short("tailscaled exited")),
        Some(Ending::BrowserExited) => Err(cut_short("its browser exited")),
        Some(Ending::Finished | Ending::Stopped | Ending::Replaced | Ending::Shutdown) | None => {
            let status =
                record.exit_status.ok_or_else(|| cut_short("its command does not exit"))?;
            Ok(ExitCode::from(status))
        }
    }
}
