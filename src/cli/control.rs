//! How a command reaches the store: through a running gateway's socket, or in this process.

use std::path::PathBuf;

use egress_gateway::ConfigSource;
use egress_gateway::control::{
    AddedRoute, Change, Name, RemovedRoute, RouteId, RouteTerms, SignInProgress,
};
use serde_json::Value;

use super::Stop;
use super::embedded::Embedded;
use super::socket::Socket;

/// The options of a command that works on the store.
#[derive(clap::Args)]
pub(super) struct Target {
    /// Read `runs` from this YAML file, for a store or a master key other than this user's own
    #[arg(long, value_name = "FILE", global = true)]
    config: Option<PathBuf>,
    /// Ask the running gateway at this socket, and do not open the store
    #[arg(long, value_name = "SOCKET", global = true, conflicts_with = "config")]
    control: Option<PathBuf>,
}

/// Each method does what the `Operator`'s of that name does.
pub(super) enum Control {
    Socket(Socket),
    Embedded(Embedded),
}

impl Target {
    pub(super) fn open(self) -> Result<Control, Stop> {
        match self.control {
            // A sign-in waits for a person.
            Some(path) => Ok(Control::Socket(Socket { path, timeout: None })),
            None => Embedded::start(ConfigSource { file: self.config, ..ConfigSource::default() })
                .map(Control::Embedded),
        }
    }
}

impl Control {
    pub(super) fn history(&self, limit: u32) -> Result<Value, Stop> {
        match self {
            Self::Embedded(it) => Ok(it.block_on(it.operator.history(limit))?),
            Self::Socket(socket) => socket.ask(&format!("GET /runs?limit={limit}")),
        }
    }

    pub(super) fn routes(&self) -> Result<Value, Stop> {
        match self {
            Self::Embedded(it) => Ok(it.block_on(it.operator.routes())?),
            Self::Socket(socket) => socket.ask("GET /routes"),
        }
    }

    pub(super) fn add_route(&self, terms: RouteTerms) -> Result<AddedRoute, Stop> {
        match self {
            Self::Embedded(it) => Ok(it.block_on(it.operator.add_route(terms))?),
            Self::Socket(socket) => socket.post("/routes", &terms),
        }
    }

    pub(super) fn remove_route(&self, id: &RouteId) -> Result<RemovedRoute, Stop> {
        match self {
            Self::Embedded(it) => Ok(it.block_on(it.operator.remove_route(id))?),
            Self::Socket(socket) => {
                socket.ask(&format!("DELETE /routes/{}?owner={}", id.name, id.owner))
            }
        }
    }

    pub(super) fn start_sign_in(&self, id: &RouteId) -> Result<SignInProgress, Stop> {
        match self {
            Self::Embedded(it) => Ok(it.block_on(it.operator.start_sign_in(id))?),
            Self::Socket(socket) => socket.ask(&format!("POST {}", sign_in_path(id))),
        }
    }

    pub(super) fn finish_sign_in(&self, id: &RouteId) -> Result<SignInProgress, Stop> {
        match self {
            Self::Embedded(it) => Ok(it.block_on(it.operator.finish_sign_in(id))?),
            Self::Socket(socket) => socket.ask(&format!("GET {}&wait", sign_in_path(id))),
        }
    }

    pub(super) fn profiles(&self) -> Result<Value, Stop> {
        match self {
            Self::Embedded(it) => Ok(it.block_on(it.operator.profiles())?),
            Self::Socket(socket) => socket.ask("GET /profiles"),
        }
    }

    pub(super) fn change_profile(
        &self,
        owner: &Name,
        name: &Name,
        change: &Change,
    ) -> Result<Value, Stop> {
        match self {
            Self::Embedded(it) => Ok(it.block_on(it.operator.change_profile(owner, name, change))?),
            Self::Socket(socket) => socket.post(&format!("/profiles/{name}?owner={owner}"), change),
        }
    }

    pub(super) fn remove_profile(&self, owner: &Name, name: &Name) -> Result<Value, Stop> {
        match self {
            Self::Embedded(it) => Ok(it.block_on(it.operator.remove_profile(owner, name))?),
            Self::Socket(socket) => socket.ask(&format!("DELETE /profiles/{name}?owner={owner}")),
        }
    }
}

fn sign_in_path(RouteId { owner, name }: &RouteId) -> String {
    format!("/routes/{name}/sign-in?owner={owner}")
}
