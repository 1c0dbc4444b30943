//! `egress-gateway grant`

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use egress_gateway::control::GrantTerms;
use serde::Deserialize;

use super::socket::Socket;
use super::{Stop, print, print_json};

const REPLY_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub(super) struct Grant {
    /// The running gateway's control socket
    #[arg(long, value_name = "SOCKET", env = "EGRESS_GATEWAY_CONTROL", global = true)]
    control: Option<PathBuf>,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Issue a grant, and print it with its secret
    Issue {
        /// 1 to 16 exact origins, such as https://shop.example
        #[arg(value_name = "ORIGIN", required = true)]
        origins: Vec<String>,
        /// How long it lives, from 30s to 1h [default: 15m]
        #[arg(long, value_name = "TIME")]
        ttl: Option<humantime::Duration>,
        /// Whose local exceptions it may use
        #[arg(long, value_name = "NAME")]
        owner: Option<String>,
        /// Print only the proxy URL, for HTTPS_PROXY
        #[arg(long)]
        url: bool,
    },
    /// Print the live grants
    List,
    /// End a grant and cut its connections
    Revoke {
        /// The grant's id, or its proxy URL
        id: String,
    },
}

#[derive(Deserialize)]
struct Issued {
    proxy_url: String,
}

impl Grant {
    pub(super) fn run(self) -> Result<ExitCode, Stop> {
        let no_socket = || {
            Stop::BadInput(
                "error: name the gateway's socket with --control or EGRESS_GATEWAY_CONTROL"
                    .to_owned(),
            )
        };
        let socket =
            Socket { path: self.control.ok_or_else(no_socket)?, timeout: Some(REPLY_TIMEOUT) };
        match self.action {
            Action::Issue { origins, ttl, owner, url } => {
                let terms =
                    GrantTerms { origins, ttl_seconds: ttl.map(|ttl| ttl.as_secs()), owner };
                if !url {
                    return print_json(&socket.post("/grants", &terms)?);
                }
                let Issued { proxy_url } = socket.post("/grants", &terms)?;
                print(proxy_url).map(|()| ExitCode::SUCCESS)
            }
            Action::List => print_json(&socket.ask("GET /grants")?),
            Action::Revoke { id } => {
                print_json(&socket.ask(&format!("DELETE /grants/{}", grant_id(&id)?))?)
            }
        }
    }
}

/// The error does not repeat the text, which may hold the secret.
fn grant_id(text: &str) -> Result<&str, Stop> {
    let id = text.trim().trim_start_matches("http://").split(':').next().unwrap_or_default();
    let is_id = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    let advice = || Stop::BadInput("error: an id looks like g-0123456789abcdef".to_owned());
    is_id.then_some(id).ok_or_else(advice)
}
