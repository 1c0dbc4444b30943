//! The broker's memory budget (CAP-7): its shares, what work costs, and the pool that pays for it.

pub(super) mod cost;
mod limits;
mod pool;

pub(super) use limits::Limits;
pub(crate) use limits::browser_message_limit;
pub(super) use pool::{Claim, Pool};
