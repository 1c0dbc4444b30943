//! What an agent works with, in place of the proxy.
//!
//! - `broker`: its tools, and the decision on each use of one.
//! - `chromium`: the browser that those tools drive.
//! - `profile`: the logins that they may use.
//! - `json_size`: how much memory JSON takes, for the broker's budget.

pub(crate) mod broker;
pub(crate) mod chromium;
mod json_size;
pub(crate) mod profile;
