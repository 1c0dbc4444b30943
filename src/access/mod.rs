//! Who may use the proxy, and how far.
//!
//! - `grant`: a client's short-lived permission for a few origins.
//! - `binding`: a run's route and proxy login, as the proxy sees them.
//! - `browser_scope`: where an agent's Chromium may connect.
//! - `connections`: which client keeps its connection when a listener is full.

pub(crate) mod binding;
pub(crate) mod browser_scope;
pub(crate) mod connections;
pub(crate) mod grant;
