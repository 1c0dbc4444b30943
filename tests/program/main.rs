//! The real program on a real machine. Every socket here is on loopback.
#![expect(clippy::disallowed_methods, reason = "these tests are outside the seam")]

mod agents;
mod check;
mod clients;
mod harness;
mod operation;
mod runs;
mod serve;
mod strain;
