//! `egress-gateway route`

use std::path::PathBuf;
use std::process::ExitCode;

use egress_gateway::yaml::printable;
use serde_json::{Value, json};

use super::Stop;
use super::control::{Control, Target, escaped, print};
use super::input::read_secret;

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
        let path =
            |name: &str, rest| format!("/routes/{}{rest}?owner={}", escaped(name), escaped(&owner));
        match action {
            Action::Add(add) => {
                let terms = add.terms(&owner)?;
                let control = target.open()?;
                let answer = control.ask("POST /routes", &terms.to_string())?;
                print_advice(&format!("Added the route {}.", add.name), &answer)?;
                if answer["route"]["signed_in"] == false {
                    sign_in(&control, &path(&add.name, "/sign-in")).inspect_err(|_| {
                        eprintln!("To finish, run `egress-gateway route sign-in {}`.", add.name);
                    })?;
                }
            }
            Action::SignIn { name } => sign_in(&target.open()?, &path(&name, "/sign-in"))?,
            Action::List => print(format_args!("{:#}", target.open()?.ask("GET /routes", "")?))?,
            Action::Remove { name } => {
                let answer = target.open()?.ask(&format!("DELETE {}", path(&name, "")), "")?;
                print_advice(&format!("Removed the route {name}."), &answer)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Add {
    fn terms(&self, owner: &str) -> Result<Value, Stop> {
        let Self { name, exit_node, oauth_client, tag, login_server, api, proxy, user, .. } = self;
        let (kind, mut via) = match (proxy, oauth_client) {
            (Some(url), _) => ("proxy", json!({ "url": url, "user": user })),
            (None, Some(id)) => (
                "oauth",
                json!({ "exit_node": exit_node, "client_id": id, "tags": tag, "api": api, "login_server": login_server }),
            ),
            (None, None) => {
                ("sign_in", json!({ "exit_node": exit_node, "login_server": login_server }))
            }
        };
        via.as_object_mut().into_iter().for_each(|via| via.retain(|_, value| !value.is_null()));
        let secret = oauth_client
            .as_ref()
            .or(user.as_ref())
            .map(|_| read_secret(self.secret_file.as_deref()))
            .transpose()?;
        // A client secret that ends in a space was pasted with one.
        let secret =
            secret.as_deref().map(|text| if oauth_client.is_some() { text.trim() } else { text });
        let locale = json!({ "time_zone": self.time_zone, "language": self.language });
        Ok(
            json!({ "name": name, "owner": owner, "via": { kind: via }, "secret": secret, "locale": locale }),
        )
    }
}

fn sign_in(control: &Control, path: &str) -> Result<(), Stop> {
    if let Some(url) = control.ask(&format!("POST {path}"), "")?["approval_url"].as_str() {
        print(format_args!("Approve the device within 10 minutes, at:\n\n  {}\n", printable(url)))?;
        control.ask(&format!("GET {path}&wait"), "")?;
    }
    print("The device is signed in.")
}

fn print_advice(done: &str, answer: &Value) -> Result<(), Stop> {
    print(done)?;
    let advice = answer["advice"].as_array().into_iter().flatten().filter_map(Value::as_str);
    advice.into_iter().try_for_each(|line| print(format_args!("- {}", printable(line))))
}
