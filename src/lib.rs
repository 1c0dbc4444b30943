//! A forward proxy that keeps a browser agent off private networks.
//!
//! - [`host`]: traits for everything outside the program. [`os`] implements them on a real machine.
//! - [`policy`]: pure decisions about origins and addresses.
//! - `route`: resolves a permitted name and dials a checked address.
//! - `proxy`: HTTP and `CONNECT` on the wire.
//! - [`Config`] holds the settings, which [`yaml`] reads; [`Gateway`] puts it all together.

mod config;
mod gateway;
pub mod host;
pub mod os;
pub mod policy;
mod proxy;
mod route;
pub mod yaml;

pub use config::Config;
pub use gateway::{Gateway, StartError};
