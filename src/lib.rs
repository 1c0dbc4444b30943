//! A forward proxy that keeps a browser agent off private networks.
//!
//! - [`host`]: traits for everything outside the program. [`os`] implements them on a real machine.
//! - [`policy`]: pure decisions about origins, addresses and content.
//! - `route`: resolves a permitted name and dials a checked address.
//! - `proxy`: requests and tunnels, on the messages of `http`.
//! - `connections`: who keeps a place when a listener is full.
//! - `grant`, `audit`, `metrics`: short-lived authority, the record, and counters.
//! - `run`: the slot, a run's start and teardown, and stored routes. Its `binding` is what the proxy
//!   sees of it, and `failure` why it did not start.
//! - `broker`: an agent's tools and the decisions on them. `browser` drives Chromium for it, and
//!   `profile` is the logins that it may use, and `reach` what the proxy lets that browser do.
//! - `json`: how much memory JSON takes, for the broker's budget.
//! - `tunnel`, `lease`, `vault`, `records`: the Tailscale daemon, leases, sealed secrets and the store.
//!   `liveness` proves that a lease's holder is dead.
//! - `control`: the operator's socket. `state` is what all of these share, and `sync` how they wait.
//! - [`config`]: the settings, which [`yaml`] reads. [`Gateway`] puts it all together.

mod audit;
mod binding;
mod broker;
mod browser;
pub mod config;
mod connections;
mod control;
mod failure;
mod gateway;
mod grant;
pub mod host;
mod http;
mod json;
mod lease;
mod liveness;
mod metrics;
pub mod os;
pub mod policy;
mod profile;
mod proxy;
mod reach;
mod records;
mod route;
mod run;
mod state;
mod sync;
mod tunnel;
mod vault;
pub mod yaml;

pub use config::{Config, ConfigSource};
pub use control::Operator;
pub use gateway::Gateway;
pub use state::SetupError;
pub use tunnel::guard;
