//! What a caller asks for when it starts a run.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::name::Name;
use crate::agent::profile::{Attachment, Mark};
use crate::policy::{Origin, Rule};

/// A run to start.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RunRequest {
    /// Without one, the gateway makes one up.
    pub id: Option<Name>,
    /// Whose routes, profiles and local exceptions apply.
    #[serde(default)]
    pub owner: Name,
    /// Without one, it is the owner's only route.
    pub route: Option<Name>,
    /// The logins that it uses.
    pub profile: Option<Name>,
    /// Whether nobody is there to choose or to approve.
    #[serde(default)]
    pub unattended: bool,
    /// The route to use if the first one fails.
    pub fallback: Option<Name>,
    /// Empty if the caller brings its own client.
    #[serde(default)]
    pub command: Vec<String>,
    /// With this, the run is an agent's, which has the broker and not the proxy.
    pub agent: Option<AgentTerms>,
}

/// What a caller gives an agent.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentTerms {
    /// Where the task is meant to go. Without any, the profile's sites.
    #[serde(default)]
    pub sites: Vec<Origin>,
    /// What every page may load from, besides its own origin.
    #[serde(default)]
    pub resources: Vec<Rule>,
    /// Files beside the profile's, by name.
    #[serde(default)]
    pub files: BTreeMap<String, Attachment>,
    /// Sensitive values beside the profile's.
    #[serde(default)]
    pub marks: Vec<Mark>,
    /// Whether content goes only to a reader, and references to the actor.
    #[serde(default)]
    pub reader: bool,
    /// Whether it has a browser, as it does by default.
    pub browser: Option<bool>,
    /// Opens the browser's DevTools on this port.
    pub devtools_port: Option<u16>,
}

impl RunRequest {
    /// The error says what is wrong with it.
    pub(crate) fn check(&self) -> Result<(), String> {
        if self.fallback.is_some() && !self.unattended {
            return Err(
                "only an unattended run falls back; otherwise its caller chooses".to_owned()
            );
        }
        self.agent.as_ref().map_or(Ok(()), |agent| Mark::check_all(&agent.marks))
    }
}
