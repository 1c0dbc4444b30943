//! The actors around the gateway. Each records what it sees.

pub(crate) mod browser;
mod client;
pub(crate) mod dns;
mod page;
mod response;
pub(crate) mod site;
mod tls;
