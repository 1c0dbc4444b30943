//! The actors around the gateway. Each records what it sees.

mod browser;
mod client;
pub(crate) mod director;
pub(crate) mod dns;
mod link;
pub(crate) mod operator;
mod page;
mod request;
mod response;
pub(crate) mod runs;
pub(crate) mod site;
pub(crate) mod tls;
pub(crate) mod upstream;
