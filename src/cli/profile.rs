//! `egress-gateway profile`

use std::path::PathBuf;
use std::process::ExitCode;

use egress_gateway::control::{Change, Credential, Mark};

use super::control::Target;
use super::input::{attachment, parse, parse_all, read_lossy_text, read_secret, read_text};
use super::{Stop, print_json};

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
    Change(ChangeOptions),
    /// Print every owner's profiles, without their secrets
    List,
    /// Remove a profile and all that it holds
    Remove { profile: String },
}

/// The first change makes the profile.
#[derive(clap::Subcommand)]
enum ChangeOptions {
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
        let Self { owner, target, action } = self;
        let owner = parse("--owner", &owner)?;
        let name = |text: &str| parse("the profile's name", text);
        print_json(&match action {
            Action::List => target.open()?.profiles()?,
            Action::Remove { profile } => {
                target.open()?.remove_profile(&owner, &name(&profile)?)?
            }
            Action::Change(options) => {
                let (profile, change) = options.read()?;
                target.open()?.change_profile(&owner, &name(&profile)?, &change)?
            }
        })
    }
}

impl ChangeOptions {
    /// The profile's name, and the change with the secrets and files that it needs.
    fn read(self) -> Result<(String, Change), Stop> {
        Ok(match self {
            Self::Cookies { profile, file, site } => {
                let sites = parse_all("--site", &site)?;
                (profile, Change::Cookies { sites, text: read_lossy_text(&file)? })
            }
            Self::Password { profile, page, user } => {
                let page = parse("--page", &page)?;
                (profile, Change::Password { page, user, password: read_secret(None)? })
            }
            Self::Totp { profile, site } => {
                (profile, Change::Totp { site: parse("--site", &site)?, key: read_secret(None)? })
            }
            Self::Credential { profile, name, site, method, path, header } => {
                let credential = Credential {
                    site: parse("--site", &site)?,
                    methods: method,
                    path,
                    scheme: header.is_none().then(|| "Bearer".to_owned()),
                    field: header.unwrap_or_else(|| "Authorization".to_owned()),
                    secret: read_secret(None)?.trim().to_owned(),
                };
                (profile, Change::Credential { name, credential })
            }
            Self::Mark { profile, recipient } => {
                let recipients = parse_all("--recipient", &recipient)?;
                let mark =
                    |value: &str| Mark { value: value.to_owned(), recipients: recipients.clone() };
                let text = read_text(None)?;
                let values =
                    text.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty());
                (profile, Change::Marks(values.map(mark).collect()))
            }
            Self::Attach { profile, file } => {
                let (name, bytes) = attachment(&file)?;
                (profile, Change::Attach { name, bytes })
            }
            Self::Detach { profile, name } => (profile, Change::Detach(name)),
            Self::Forget { profile, site } => (profile, Change::Forget(parse("the site", &site)?)),
        })
    }
}
