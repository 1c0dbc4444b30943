//! What an operator says of a new route, and what makes that valid.

use serde::{Deserialize, Serialize};

use crate::policy::{Origin, Scheme};
use crate::run::locale::Locale;
use crate::run::name::Name;

const MAX_TEXT_LEN: usize = 16 * 1024;

/// A route to add. It has no `Debug`, because of the secret.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct RouteTerms {
    /// What runs call it.
    pub name: Name,
    /// Whose it is.
    #[serde(default)]
    pub owner: Name,
    /// What it leaves by.
    pub via: Via,
    /// The proxy's password, or the OAuth client's secret.
    pub secret: Option<String>,
    /// For runs whose exit cannot be located.
    #[serde(default)]
    pub locale: Locale,
}

/// What a route leaves by.
#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[expect(missing_docs, reason = "the fields are the options of `route add`")]
pub enum Via {
    /// An HTTP proxy.
    Proxy { url: String, user: Option<String> },
    /// An exit node, from a new node for each run.
    Oauth {
        exit_node: String,
        client_id: String,
        tags: Vec<String>,
        #[serde(default = "Via::default_api")]
        api: String,
        #[serde(default = "Via::default_login_server")]
        login_server: String,
    },
    /// An exit node, from one device that a person has signed in.
    SignIn {
        exit_node: String,
        #[serde(default = "Via::default_login_server")]
        login_server: String,
    },
}

impl Via {
    /// Tailscale's own.
    pub fn default_api() -> String {
        "https://api.tailscale.com".to_owned()
    }

    /// Tailscale's own.
    pub fn default_login_server() -> String {
        "https://controlplane.tailscale.com".to_owned()
    }
}

impl RouteTerms {
    pub(super) fn check(&self) -> Result<(), &'static str> {
        let require = |holds: bool, advice| holds.then_some(()).ok_or(advice);
        let scheme = |text: &str| Origin::exactly(text).map(|origin| origin.scheme());
        let is_text = |text: &str| {
            (1..=MAX_TEXT_LEN).contains(&text.trim().len()) && !text.contains(char::is_control)
        };
        require(!self.name.is_direct(), "`direct` is the built-in route; choose another name")?;
        require(
            self.locale.is_valid(),
            "a time zone looks like Europe/Berlin, and a language like de-DE",
        )?;
        require(
            self.secret.as_deref().is_none_or(is_text),
            "the secret must be one line of text, of at most 16 KiB",
        )?;
        let (exit_node, login_server) = match &self.via {
            Via::Proxy { url, user } => {
                require(
                    scheme(url) == Some(Scheme::Http),
                    "a proxy looks like http://proxy.example:8080, with no login in it",
                )?;
                require(
                    user.as_deref().is_none_or(|user| is_text(user) && !user.contains(':')),
                    "a proxy's user is text with no colon",
                )?;
                return require(
                    user.is_some() == self.secret.is_some(),
                    "a proxy's user and password go together",
                );
            }
            Via::Oauth { exit_node, client_id, tags, api, login_server } => {
                let is_tag = |tag: &String| tag.strip_prefix("tag:").is_some_and(is_text);
                require(
                    is_text(client_id) && self.secret.is_some(),
                    "an OAuth route needs its client's id and secret",
                )?;
                require(
                    !tags.is_empty() && tags.iter().all(is_tag),
                    "an OAuth route needs its client's tags, such as tag:egress",
                )?;
                require(
                    scheme(api) == Some(Scheme::Https),
                    "the API is an https origin, such as https://api.tailscale.com",
                )?;
                (exit_node, login_server)
            }
            Via::SignIn { exit_node, login_server } => {
                require(self.secret.is_none(), "a sign-in route takes no secret")?;
                (exit_node, login_server)
            }
        };
        require(
            is_text(exit_node),
            "name the exit node by its id, Tailscale address or host name",
        )?;
        require(
            scheme(login_server).is_some(),
            "the login server is an origin, such as https://controlplane.tailscale.com",
        )
    }
}
