//! `egress-gateway route`

use std::path::PathBuf;
use std::process::ExitCode;

use egress_gateway::control::{Locale, Name, RouteId, RouteTerms, Via};
use egress_gateway::yaml::printable;

use super::control::{Control, Target};
use super::input::{parse, read_secret};
use super::{Stop, print, print_json};

#[derive(clap::Args)]
pub(super) struct Route {
    /// Whose route it is
    #[arg(long, value_name = "NAME", default_value = "anonymous", global = true)]
    owner: String,
    #[command(flatten)]
    target: Target,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add a route. With --exit-node and no --oauth-client, sign a device in for it
    Add(Box<Add>),
    /// Sign a route's device in again, as after its key has expired
    SignIn {
        /// The route
        name: String,
    },
    /// Print every owner's routes, without their secrets
    List,
    /// Remove a route and its secret
    Remove {
        /// The route
        name: String,
    },
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("via").required(true).args(["exit_node", "proxy"]))]
#[command(group = clap::ArgGroup::new("login").args(["oauth_client", "user"]))]
struct Add {
    /// What runs call it
    name: String,
    /// Leave by this Tailscale exit node: its node id, Tailscale address or host name
    #[arg(long, value_name = "NODE")]
    exit_node: Option<String>,
    /// Join with this OAuth client, so that runs can be parallel; its secret is read from standard input
    #[arg(long, value_name = "ID", requires = "tag", conflicts_with = "proxy")]
    oauth_client: Option<String>,
    /// A tag of the OAuth client, such as tag:egress; may be repeated
    #[arg(long, value_name = "TAG", requires = "oauth_client")]
    tag: Vec<String>,
    /// The tailnet's control server [default: https://controlplane.tailscale.com]
    #[arg(long, value_name = "URL", conflicts_with = "proxy")]
    login_server: Option<String>,
    /// The API that makes keys [default: https://api.tailscale.com]
    #[arg(long, value_name = "URL", requires = "oauth_client")]
    api: Option<String>,
    /// Leave by this HTTP proxy, such as http://proxy.example:8080
    #[arg(long, value_name = "URL")]
    proxy: Option<String>,
    /// Log in to the proxy as this user; the password is read from standard input
    #[arg(long, value_name = "NAME", conflicts_with = "exit_node")]
    user: Option<String>,
    /// Read the secret or the password from this file instead
    #[arg(long, value_name = "FILE", requires = "login")]
    secret_file: Option<PathBuf>,
    /// The time zone for runs whose exit cannot be located, such as Europe/Berlin
    #[arg(long, value_name = "ZONE")]
    time_zone: Option<String>,
    /// Likewise the language, such as de-DE
    #[arg(long, value_name = "TAG")]
    language: Option<String>,
}

impl Route {
    pub(super) fn run(self) -> Result<ExitCode, Stop> {
        let Self { owner, target, action } = self;
        let owner: Name = parse("--owner", &owner)?;
        let id = |name: &str| {
            parse("the route's name", name).map(|name| RouteId { owner: owner.clone(), name })
        };
        match action {
            Action::Add(options) => add(id(&options.name)?, *options, target)?,
            Action::SignIn { name } => sign_in(&target.open()?, &id(&name)?)?,
            Action::List => return print_json(&target.open()?.routes()?),
            Action::Remove { name } => {
                let removed = target.open()?.remove_route(&id(&name)?)?;
                print_advice(&format!("Removed the route {name}."), &removed.advice)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Add {
    fn into_terms(self, RouteId { owner, name }: RouteId) -> Result<RouteTerms, Stop> {
        let read_secret = || read_secret(self.secret_file.as_deref());
        // clap requires one unless there is a proxy.
        let exit_node = self.exit_node.unwrap_or_default();
        let login_server = self.login_server.unwrap_or_else(Via::default_login_server);
        let mut secret = None;
        let via = match (self.proxy, self.oauth_client) {
            (Some(url), _) => {
                if self.user.is_some() {
                    secret = Some(read_secret()?);
                }
                Via::Proxy { url, user: self.user }
            }
            (None, Some(client_id)) => {
                // A client secret that ends in a space was pasted with one.
                secret = Some(read_secret()?.trim().to_owned());
                let api = self.api.unwrap_or_else(Via::default_api);
                Via::Oauth { exit_node, client_id, tags: self.tag, api, login_server }
            }
            (None, None) => Via::SignIn { exit_node, login_server },
        };
        let locale = Locale { time_zone: self.time_zone, language: self.language };
        Ok(RouteTerms { name, owner, via, secret, locale })
    }
}

fn add(id: RouteId, options: Add, target: Target) -> Result<(), Stop> {
    let terms = options.into_terms(id.clone())?;
    let has_device = matches!(terms.via, Via::SignIn { .. });
    let control = target.open()?;
    let added = control.add_route(terms)?;
    print_advice(&format!("Added the route {}.", id.name), &added.advice)?;
    if has_device && let Err(stop) = sign_in(&control, &id) {
        eprintln!("To finish, run `egress-gateway route sign-in {}`.", id.name);
        return Err(stop);
    }
    Ok(())
}

fn sign_in(control: &Control, id: &RouteId) -> Result<(), Stop> {
    if let Some(url) = control.start_sign_in(id)?.approval_url {
        print(format_args!(
            "Approve the device within 10 minutes, at:\n\n  {}\n",
            printable(&url)
        ))?;
        control.finish_sign_in(id)?;
    }
    print("The device is signed in.")
}

fn print_advice(done: &str, advice: &[String]) -> Result<(), Stop> {
    print(done)?;
    advice.iter().try_for_each(|line| print(format_args!("- {}", printable(line))))
}
