//! A second compilation of the gateway's sources, with faults that can be switched on.
//!
//! The rows are in `catalogue/`, and `build/` weaves them in. `Config` and `Gateway` here are the
//! copy's; `host`, `os` and `yaml` are the real crate's, so one simulator serves both.

mod coverage;
mod switch;

pub use coverage::paths_during;
pub use switch::{CATALOGUE, Mutant, activate, reached_during};

include!(concat!(env!("OUT_DIR"), "/gateway.rs"));
