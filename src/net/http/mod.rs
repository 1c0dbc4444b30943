//! HTTP/1.1 messages on a stream, for the proxy, the routes and the control socket.
//!
//! Heads are parsed by httparse and written out again, and bodies are framed anew. So neither
//! side ever sees framing that the other wrote.

mod async_io;
mod body;
mod client;
mod fields;
mod hop;
mod message;
mod server;
mod wire;

pub(crate) use body::{Framing, Reframer};
pub(crate) use client::{Answer, Client, DefaultRoom, Room, message};
pub(crate) use fields::is_token;
pub(crate) use hop::HopFilter;
pub(crate) use message::{HeadError, Request, Response};
pub(crate) use server::{BodyError, Reply, read_body, read_request, reply_head};
pub(crate) use wire::{Incoming, Wire};
