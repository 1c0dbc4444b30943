//! Requests and tunnels. A request passes through these in order:
//!
//! 1. `listener` accepts its connection, and `session` reads its head.
//! 2. `admission` decides on it, and writes that to the log.
//! 3. `transfer` is the proof of that decision. It dials, and says when the bytes must stop.
//! 4. `forward` carries a plain request, and `tunnel` the bytes of a `CONNECT`.
//!
//! The gateway's own requests enter at step 2, from `internal`.

mod admission;
mod deadline;
mod forward;
mod hello;
mod internal;
mod listener;
mod plain_tunnel;
mod reply;
mod session;
mod transfer;
mod tunnel;

pub(crate) use admission::loggable_method;
pub(crate) use internal::{InternalRequest, RequestError, send_internal, would_admit};
pub(crate) use listener::serve_clients;
