//! The reference model: what a sound gateway does with everything that it is asked.
//!
//! It follows a trace, and is written from the promises and the manual, never from the gateway's
//! code. Where a fault or a race leaves several outcomes open, it allows each of them.

mod agent;
mod proxy;
pub(super) mod rules;
mod runs;

use super::{Capabilities, Violation};
use crate::scenario::Script;
use crate::trace::Trace;

pub(super) fn check(trace: &Trace, script: &Script, _: Capabilities) -> Vec<Violation> {
    let parts: [fn(&Trace, &Script) -> Vec<Violation>; _] = [
        // The proxy, and the operator's grants and settings.
        proxy::check,
        // Routes, leases and runs.
        runs::check,
        // Agents.
        agent::check,
    ];
    parts.iter().flat_map(|check| check(trace, script)).collect()
}
