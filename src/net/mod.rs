//! How bytes leave the gateway.
//!
//! - `http`: HTTP/1.1 messages on a stream.
//! - `tailscale`: one `tailscaled`, its guard process, its local API and its keys.
//! - `route`: resolves a permitted name and dials a checked address: directly, by an upstream proxy
//!   or by an exit node.

pub(crate) mod http;
pub(crate) mod route;
pub(crate) mod tailscale;
