//! `egress-gateway profile`

use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::{Value, json};

use super::Stop;
use super::control::{Target, escaped, print};
use super::input::{attachment, read_lossy_text, read_secret, read_text};

#[derive(clap::Args)]
pub(super) struct Profile {
    /// Whose profile it is
    #[arg(long, value_name = "NAME", default_value = "anonymous", global = true)]
    owner: String,
    #[command(flatten)]
    target: Target,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    #[command(flatten)]
    Change(Change),
    /// Print every owner's profiles, without their secrets
    List,
    /// Remove a profile and all that it holds
    Remove { profile: String },
}

/// The first change makes the profile.
#[derive(clap::Subcommand)]
enum Change {
    /// Import the cookies of some sites from a cookies.txt, a JSON array or Playwright's storage state
    Cookies {
        profile: String,
        file: PathBuf,
        /// A site whose cookies are kept, such as https://shop.example; may be repeated
        #[arg(long, value_name = "ORIGIN", required = true)]
        site: Vec<String>,
    },
    /// Store a site's password, read from standard input
    Password {
        profile: String,
        /// The page with the sign-in form
        #[arg(long, value_name = "URL")]
        page: String,
        /// The name that goes with the password
        #[arg(long, value_name = "NAME")]
        user: String,
    },
    /// Store the key for a site's one-time codes, read from standard input
    Totp {
        profile: String,
        /// A site that has a password
        #[arg(long, value_name = "ORIGIN")]
        site: String,
    },
    /// Store an API token, read from standard input, that an agent can use by name and never see
    Credential {
        profile: String,
        /// What an agent calls it
        name: String,
        /// The one origin that gets it
        #[arg(long, value_name = "ORIGIN")]
        site: String,
        /// A method that may use it; may be repeated
        #[arg(long, value_name = "METHOD", default_value = "GET")]
        method: Vec<String>,
        /// Only this path, and those below it, may use it
        #[arg(long, value_name = "PATH", default_value = "/")]
        path: String,
        /// Send it alone in this header, and not as `Authorization: Bearer`
        #[arg(long, value_name = "NAME")]
        header: Option<String>,
    },
    /// Mark values as sensitive, one on each line of standard input
    Mark {
        profile: String,
        /// An origin that may receive them; may be repeated
        #[arg(long, value_name = "ORIGIN")]
        recipient: Vec<String>,
    },
    /// Store a copy of a file, which the profile's runs can read by its name
    Attach { profile: String, file: PathBuf },
    /// Remove an attached file
    Detach { profile: String, name: String },
    /// Remove a site, with its cookies, password and credentials
    Forget { profile: String, site: String },
}

impl Profile {
    pub(super) fn run(self) -> Result<ExitCode, Stop> {
        let path = |profile: &str| {
            format!("/profiles/{}?owner={}", escaped(profile), escaped(&self.owner))
        };
        let (request, body) = match self.action {
            Action::List => ("GET /profiles".to_owned(), String::new()),
            Action::Remove { profile } => (format!("DELETE {}", path(&profile)), String::new()),
            Action::Change(change) => {
                let (profile, change) = change.into_json()?;
                (format!("POST {}", path(&profile)), change.to_string())
            }
        };
        print(format_args!("{:#}", self.target.open()?.ask(&request, &body)?))
            .map(|()| ExitCode::SUCCESS)
    }
}

impl Change {
    fn into_json(self) -> Result<(String, Value), Stop> {
        Ok(match self {
            Self::Cookies { profile, file, site } => {
                (profile, json!({ "cookies": { "sites": site, "text": read_lossy_text(&file)? } }))
            }
            Self::Password { profile, page, user } => (
                profile,
                json!({ "password": { "page": page, "user": user, "password": read_secret(None)? } }),
            ),
            Self::Totp { profile, site } => {
                (profile, json!({ "totp": { "site": site, "key": read_secret(None)? } }))
            }
            Self::Credential { profile, name, site, method, path, header } => {
                let (field, scheme) = header
                    .map_or(("Authorization".to_owned(), Some("Bearer")), |name| (name, None));
                let secret = read_secret(None)?;
                let credential = json!({ "site": site, "methods": method, "path": path, "field": field, "scheme": scheme, "secret": secret.trim() });
                (profile, json!({ "credential": { "name": name, "credential": credential } }))
            }
            Self::Mark { profile, recipient } => {
                let text = read_text(None)?;
                let values =
                    text.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty());
                (
                    profile,
                    json!({ "marks": Vec::from_iter(values.map(|value| json!({ "value": value, "recipients": recipient }))) }),
                )
            }
            Self::Attach { profile, file } => {
                let (name, bytes) = attachment(&file)?;
                (profile, json!({ "attach": { "name": name, "bytes": bytes } }))
            }
            Self::Detach { profile, name } => (profile, json!({ "detach": name })),
            Self::Forget { profile, site } => (profile, json!({ "forget": site })),
        })
    }
}
