//! The stored routes: adding, listing and removing them (TUN-6).

use secrecy::{ExposeSecret, SecretSlice};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::locale::Locale;
use super::{Name, RouteId, Runs};

use crate::failure::{Failure, Kind};
use crate::host::Host;
use crate::net::tailscale::Keys;
use crate::policy::{Origin, Scheme};
use crate::store::lease::{Leased, OtherHolder};
use crate::store::records::StoreError;
use crate::store::vault::{Place, Sealed};

const MAX_TEXT_LEN: usize = 16 * 1024;
const MAX_LISTED: u32 = 100_000;
/// Clear of the port that a machine's own tailscaled uses.
const DEVICE_PORTS: std::ops::Range<u16> = 42_000..60_000;

/// What an operator asks for. It has no `Debug`, because of the secret.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RouteTerms {
    name: Name,
    #[serde(default)]
    owner: Name,
    via: Via,
    /// The proxy's password, or the OAuth client's secret.
    secret: Option<String>,
    #[serde(default)]
    locale: Locale,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Via {
    Proxy {
        url: String,
        user: Option<String>,
    },
    Oauth {
        exit_node: String,
        client_id: String,
        tags: Vec<String>,
        #[serde(default = "usual_api")]
        api: String,
        #[serde(default = "usual_login_server")]
        login_server: String,
    },
    SignIn {
        exit_node: String,
        #[serde(default = "usual_login_server")]
        login_server: String,
    },
}

#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct StoredRoute {
    #[serde(flatten)]
    pub(super) id: RouteId,
    /// Tells it from an earlier route of the same name.
    serial: u32,
    pub(super) via: Via,
    pub(super) locale: Locale,
    /// A password, a client's secret, or a signed-in device's state.
    pub(super) secret: Option<Sealed>,
}

/// A removed route leaves its record behind, empty, so that no late write can bring it back.
type Entry = Leased<Option<StoredRoute>>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum CatalogueError {
    #[error("{0}")]
    Invalid(String),
    #[error("there is a route of this name already; remove it first")]
    Exists,
    #[error(
        "a run or a sign-in is using the route; remove it when that has ended. It is held by {0}."
    )]
    InUse(OtherHolder),
    #[error("{}", .0.message)]
    Failed(Failure),
}

impl<H: Host> Runs<H> {
    pub(super) async fn route(&self, id: &RouteId) -> Result<StoredRoute, Failure> {
        let entry: Entry = self.records.read(&id.key()).await?;
        entry.content.filter(|route| route.is_at(id)).ok_or_else(|| unknown(id))
    }

    /// Of every owner, in order.
    pub(crate) async fn routes(&self) -> Result<Vec<StoredRoute>, StoreError> {
        let entries: Vec<Entry> = self.records.list(RouteId::PREFIX, MAX_LISTED).await?;
        Ok(entries.into_iter().rev().filter_map(|entry| entry.content).collect())
    }

    pub(crate) async fn add_route(&self, terms: RouteTerms) -> Result<StoredRoute, CatalogueError> {
        terms.check().map_err(|advice| CatalogueError::Invalid(advice.to_owned()))?;
        let RouteTerms { name, owner, via, secret, locale } = terms;
        let serial = self.host().random() as u32;
        let mut route =
            StoredRoute { id: RouteId { owner, name }, serial, via, locale, secret: None };
        if let Some(secret) = secret {
            let vault = self.vault_for_sealing().await?;
            route.secret = Some(vault.seal(self.host(), route.place(), secret.as_bytes()));
        }
        let add = |entry: &mut Entry, _| match &entry.content {
            Some(other) if other.serial != serial => Err(CatalogueError::Exists),
            _ => {
                entry.content.get_or_insert_with(|| route.clone());
                Ok(())
            }
        };
        self.records.update(&route.id.key(), add).await?;
        Ok(route)
    }

    pub(crate) async fn remove_route(&self, id: &RouteId) -> Result<StoredRoute, CatalogueError> {
        self.give_up_sign_in(id).await;
        let route = self.route(id).await?;
        let remove = |entry: &mut Entry, now| {
            entry.evict(now, &self.liveness);
            if let Some(other_holder) = entry.other_holder(now) {
                return Err(CatalogueError::InUse(other_holder));
            }
            entry.content.take_if(|stored| stored.serial == route.serial);
            Ok(())
        };
        self.records.update(&id.key(), remove).await?;
        Ok(route)
    }

    /// The owner's only route. Never `direct`: a store that is empty by mistake must not send a run
    /// out from this machine.
    pub(super) async fn only_route(&self, owner: &Name) -> Result<Name, Failure> {
        let routes = self.routes().await?;
        let own = routes.iter().filter(|route| route.id.owner == *owner);
        match Vec::from_iter(own.map(|route| &route.id.name))[..] {
            [only] => Ok(only.clone()),
            [] => Err(Kind::UnknownRoute.because(
                "There is no route. Add one with `egress-gateway route add`, or leave from this machine with `--route direct`.",
            )),
            ref several => Err(Kind::UnknownRoute.because(format_args!(
                "Choose a route with --route: {} or direct.",
                Vec::from_iter(several.iter().map(|name| name.as_str())).join(", ")
            ))),
        }
    }
}

impl RouteTerms {
    fn check(&self) -> Result<(), &'static str> {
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

impl StoredRoute {
    /// Without its secret.
    pub(crate) fn described(&self) -> Value {
        let Self { id, via, locale, .. } = self;
        let mut description =
            json!({ "name": id.name, "owner": id.owner, "via": via, "locale": locale });
        if let Via::SignIn { .. } = via {
            description["device"] = self.device_name().into();
            description["signed_in"] = self.secret.is_some().into();
        }
        description
    }

    /// What its tailnet must be told, and what that leaves open.
    pub(crate) fn needs(&self) -> Vec<String> {
        let broader = "Grants only add access. Any broader rule in the tailnet's policy still applies to this route's nodes.";
        match &self.via {
            Via::Proxy { .. } => Vec::new(),
            Via::Oauth { tags, .. } => {
                let owners: serde_json::Map<_, _> =
                    tags.iter().map(|tag| (tag.clone(), json!(["autogroup:admin"]))).collect();
                let grants = json!([{ "src": tags, "dst": ["autogroup:internet"], "ip": ["*"] }]);
                vec![
                    format!(
                        "The OAuth client needs the `auth_keys` scope, for writing, with {}.",
                        tags.join(", ")
                    ),
                    format!(
                        "Each tag needs an owner in the tailnet's policy: \"tagOwners\": {}",
                        json!(owners)
                    ),
                    format!("Grant it the internet and nothing else: \"grants\": {grants}"),
                    broader.to_owned(),
                ]
            }
            Via::SignIn { .. } => vec![
                format!(
                    "The device {} will have all the permissions of the user who approves it.",
                    self.device_name()
                ),
                "That user needs a grant to autogroup:internet, and should have no other."
                    .to_owned(),
                broader.to_owned(),
            ],
        }
    }

    /// What is left to do by hand once it has been removed.
    pub(crate) fn leaves(&self) -> Vec<String> {
        Vec::from_iter(match &self.via {
            Via::Proxy { .. } => None,
            Via::Oauth { client_id, .. } => {
                Some(format!("Revoke the OAuth client {client_id} if nothing else uses it."))
            }
            Via::SignIn { .. } if self.secret.is_none() => None,
            Via::SignIn { .. } => Some(format!(
                "Remove the device {} in the tailnet's admin console.",
                self.device_name()
            )),
        })
    }

    /// A route that was removed and added again may lead somewhere else.
    pub(super) fn identity(&self) -> String {
        format!("{}/{}", self.id.name, self.serial)
    }

    pub(super) fn device_name(&self) -> String {
        format!("egress-device-{:08x}", self.serial)
    }

    pub(super) fn device_keys<'a>(&self, state: Option<&'a SecretSlice<u8>>) -> Keys<'a> {
        let port = DEVICE_PORTS.start + (self.serial as usize % DEVICE_PORTS.len()) as u16;
        Keys::InFile { state: state.map(ExposeSecret::expose_secret), port }
    }

    /// A whole record that was copied to another key is not that key's route.
    pub(super) fn is_at(&self, id: &RouteId) -> bool {
        self.id.key() == id.key()
    }

    pub(super) fn place(&self) -> Place<'_> {
        let (Via::Proxy { url: service, .. }
        | Via::Oauth { api: service, .. }
        | Via::SignIn { login_server: service, .. }) = &self.via;
        Place { owner: self.id.owner.as_str(), name: self.id.name.as_str(), service }
    }
}

pub(super) fn endpoint(text: &str) -> Result<Origin, Failure> {
    Origin::exactly(text).ok_or_else(|| {
        Kind::Misconfigured.because("The stored route is damaged. Remove it and add it again.")
    })
}

pub(super) fn unknown(id: &RouteId) -> Failure {
    Kind::UnknownRoute.because(format_args!(
        "The owner {} has no route called {}. See `egress-gateway route list`.",
        id.owner, id.name
    ))
}

fn usual_api() -> String {
    "https://api.tailscale.com".to_owned()
}

fn usual_login_server() -> String {
    "https://controlplane.tailscale.com".to_owned()
}

impl From<Failure> for CatalogueError {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<StoreError> for CatalogueError {
    fn from(error: StoreError) -> Self {
        Self::Failed(error.into())
    }
}
