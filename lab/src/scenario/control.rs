//! The control requests, which show that a gateway serves anything at all.

use std::sync::Arc;

use egress_gateway::yaml::{Problem, Source};

use super::hazard::{Hazard, Mention};
use super::{Action, Outages, Policy, Script, Step, StepKind, step_reader};

/// Which of plain HTTP and tunnels are used. A gateway can refuse all of one and serve the other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Schemes {
    http: bool,
    https: bool,
}

impl Schemes {
    /// Those that a case's clients use, and those of the pages that they browse. A case with no
    /// client counts as using http.
    pub(crate) fn used(script: &Script, hazards: &[Arc<Hazard>]) -> Self {
        let mut used = Self::of_steps(script.steps.iter());
        let browses = script
            .steps
            .iter()
            .any(|step| matches!(step.kind, StepKind::Client { action: Action::Browse(_), .. }));
        if browses {
            let is_linked = |is_https| {
                hazards.iter().any(|hazard| hazard.mentions.contains(&Mention::Scheme { is_https }))
            };
            used.http |= is_linked(false);
            used.https |= is_linked(true);
        }
        used.http |= !used.https;
        used
    }

    pub(super) fn of_steps<'a>(steps: impl Iterator<Item = &'a Step>) -> Self {
        let mut schemes = Self::default();
        for step in steps {
            match &step.kind {
                StepKind::Client { action, .. } if action.is_tunnelled() => schemes.https = true,
                StepKind::Client { .. } => schemes.http = true,
                _ => {}
            }
        }
        schemes
    }

    pub(super) fn without(self, other: Self) -> Self {
        Self { http: self.http && !other.http, https: self.https && !other.https }
    }

    pub(super) fn is_empty(self) -> bool {
        !self.http && !self.https
    }
}

impl Script {
    /// An ordinary request with each of these schemes, in a world of its own under this policy.
    pub fn control(policy: &Policy, schemes: Schemes) -> Result<Self, Problem> {
        let mut origins = Vec::new();
        if schemes.http {
            origins.push("http://ok.example");
        }
        if schemes.https {
            origins.push("https://ok.example");
        }
        Self::control_at_each(policy, &origins)
    }

    /// One such request, to this origin.
    pub fn control_at(policy: &Policy, origin: &str) -> Result<Self, Problem> {
        Self::control_at_each(policy, &[origin])
    }

    /// The origins are added to the allow list if there is one.
    fn control_at_each(policy: &Policy, origins: &[&str]) -> Result<Self, Problem> {
        let mut steps = Vec::new();
        let mut login = "";
        if policy.requires_grants {
            steps.push(format!("grant: {{ name: ok, origins: [{}] }}", origins.join(", ")));
            login = "as: ok, ";
        }
        steps.extend(origins.iter().map(|url| format!("{{ get: {url}, {login}expect: served }}")));
        let steps = Source::new("control", &format!("[{}]", steps.join(", "))).documents()?;
        Ok(Self {
            policy: Arc::new(policy.also_allowing(origins)?),
            dns: Arc::default(),
            hosts: Arc::default(),
            resolver_options: Vec::new(),
            name_servers: vec![super::NameServer::Working],
            options: super::Options::default(),
            upstream: None,
            runs: None,
            seed: 0,
            canaries: Vec::new(),
            sites: Arc::default(),
            outages: Outages::default(),
            network: Vec::new(),
            steps: Arc::new(step_reader::steps(&steps[0])?),
        })
    }
}
