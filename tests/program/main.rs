//! The real program on a real machine. Every socket here is on loopback, or sealed in a namespace.
#![expect(clippy::disallowed_methods, reason = "these tests are outside the seam")]

mod agents;
mod audit;
mod broker_limits;
mod check;
mod clients;
mod content;
mod crowds;
mod harness;
mod leases;
mod operation;
#[path = "../outside/postgres.rs"]
mod postgres;
mod resolver;
mod runs;
mod serve;
mod signals;
mod stores;
mod strain;
