//! A forward proxy that keeps a browser agent off private networks.
//!
//! - [`host`]: traits for everything outside the program. [`os`] implements them on a real machine.
//! - [`policy`]: pure decisions about origins and addresses.
//! - `route`: resolves a permitted name and dials a checked address.
//! - `proxy`: requests and tunnels, on the messages of `http`.
//! - `grant`, `audit`, `metrics`: short-lived authority, the record, and counters.
//! - `control`: the operator's socket. `state` is what all of these share, and `sync` how they wait.
//! - [`config`]: the settings, which [`yaml`] reads. [`Gateway`] puts it all together.

mod audit;
pub mod config;
mod control;
mod gateway;
mod grant;
pub mod host;
mod http;
mod metrics;
pub mod os;
pub mod policy;
mod proxy;
mod route;
mod state;
mod sync;
pub mod yaml;

pub use config::{Config, ConfigSource};
pub use gateway::Gateway;
pub use state::SetupError;
