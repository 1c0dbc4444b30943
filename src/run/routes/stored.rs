//! One route as the store holds it.

use secrecy::{ExposeSecret, SecretSlice};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Via;
use crate::net::tailscale::Keys;
use crate::run::locale::Locale;
use crate::run::name::RouteId;
use crate::store::vault::{Place, Sealed};

/// Clear of the port that a machine's own tailscaled uses.
const DEVICE_PORTS: std::ops::Range<u16> = 42_000..60_000;

#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct StoredRoute {
    #[serde(flatten)]
    pub(crate) id: RouteId,
    /// Tells it from an earlier route of the same name.
    pub(super) serial: u32,
    pub(crate) via: Via,
    pub(crate) locale: Locale,
    /// A password, a client's secret, or a signed-in device's state.
    pub(crate) secret: Option<Sealed>,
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
    pub(crate) fn setup_advice(&self) -> Vec<String> {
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
    pub(crate) fn removal_advice(&self) -> Vec<String> {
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
    pub(crate) fn identity(&self) -> String {
        format!("{}/{}", self.id.name, self.serial)
    }

    pub(crate) fn device_name(&self) -> String {
        format!("egress-device-{:08x}", self.serial)
    }

    pub(crate) fn device_keys<'a>(&self, state: Option<&'a SecretSlice<u8>>) -> Keys<'a> {
        let port = DEVICE_PORTS.start + (self.serial as usize % DEVICE_PORTS.len()) as u16;
        Keys::InFile { state: state.map(ExposeSecret::expose_secret), port }
    }

    /// A whole record that was copied to another key is not that key's route.
    pub(crate) fn is_at(&self, id: &RouteId) -> bool {
        self.id.key() == id.key()
    }

    pub(crate) fn place(&self) -> Place<'_> {
        let (Via::Proxy { url: service, .. }
        | Via::Oauth { api: service, .. }
        | Via::SignIn { login_server: service, .. }) = &self.via;
        Place { owner: self.id.owner.as_str(), name: self.id.name.as_str(), service }
    }
}
