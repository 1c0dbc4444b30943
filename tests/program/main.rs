//! The real program on a real machine. Every socket here is on loopback.
#![expect(clippy::disallowed_methods, reason = "these tests are outside the seam")]

mod agents;
mod check;
mod clients;
mod harness;
mod leases;
mod operation;
#[path = "../outside/postgres.rs"]
mod postgres;
mod runs;
mod serve;
mod signals;
mod stores;
mod strain;
