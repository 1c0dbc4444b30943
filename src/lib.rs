//! A forward proxy that keeps a browser agent off private networks.
//!
//! Each module uses only those above it.
//!
//! - [`host`]: traits for everything outside the program. `sync` is how tasks wait for each other.
//! - [`yaml`], [`policy`], [`config`]: strict YAML, pure decisions about origins, addresses and
//!   content, and the settings.
//! - `store`: records, leases and encrypted secrets.
//! - `failure`: why a run did not start.
//! - `net`: HTTP, DNS, dialling and Tailscale.
//! - `access`: who may use the proxy, and how far.
//! - `telemetry`: the audit log and the counters.
//! - `state`: what all tasks share, and reloading it.
//! - `proxy`: serves requests and tunnels.
//! - `agent`: an agent's tools, its browser and its logins.
//! - `run`: a run's start and teardown, and stored routes and profiles.
//! - [`control`]: the operator's interface.
//! - [`Gateway`]: puts it all together.
//! - [`os`]: implements [`host`] on a real machine.

mod access;
mod agent;
pub mod config;
pub mod control;
mod failure;
mod gateway;
pub mod host;
mod net;
pub mod os;
pub mod policy;
mod proxy;
mod run;
mod state;
mod store;
mod sync;
mod telemetry;
pub mod yaml;

pub use agent::broker::{Tool, ToolErrorKind};
pub use config::{Config, ConfigSource};
pub use gateway::Gateway;
pub use net::tailscale::guard;
pub use state::SetupError;
