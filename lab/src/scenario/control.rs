//! The control request, which shows that a gateway serves anything at all.

use std::sync::Arc;

use egress_gateway::yaml::{Problem, Source};

use super::{Outages, Policy, Script, step};

const ORIGIN: &str = "http://ok.example";

impl Script {
    /// An ordinary request in a world of its own, under this policy.
    pub fn control(policy: &Policy) -> Result<Self, Problem> {
        Self::control_at(policy, ORIGIN)
    }

    /// The same, to this origin. It is added to the allow list if there is one.
    pub fn control_at(policy: &Policy, origin: &str) -> Result<Self, Problem> {
        let (grant, login) = match policy.requires_grants {
            true => (format!("grant: {{ name: ok, origins: {origin} }}, "), "as: ok, "),
            false => (String::new(), ""),
        };
        let steps =
            Source::new("control", &format!("[{grant}{{ get: {origin}, {login}expect: served }}]"))
                .documents()?;
        Ok(Self {
            policy: Arc::new(policy.also_allowing(origin)?),
            dns: Arc::default(),
            hosts: Arc::default(),
            upstream: None,
            runs: None,
            seed: 0,
            canaries: Vec::new(),
            sites: Arc::default(),
            outages: Outages::default(),
            steps: Arc::new(step::steps(&steps[0])?),
        })
    }
}
