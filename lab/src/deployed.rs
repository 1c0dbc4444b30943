//! Testing a policy as it is deployed. The lab never alters it: one origin that it allows plays
//! the control, and the hostile name of each case.

use std::collections::BTreeSet;
use std::sync::Arc;

use egress_gateway::yaml::{Node, Problem};
use rayon::prelude::*;

use crate::addresses::{MONITOR_PORT, TABLE};
use crate::oracle::Standard;
use crate::play::{Setup, play, play_deployed};
use crate::scenario::{Case, CaseRef, Deed, Hostname, Origin, Policy, Script};
use crate::trace::{Trace, What};
use crate::verdict::{CaseResult, Finding, Verdict};

/// Our reasons do not apply, because the lab does not know the deployed rules.
const STANDARD: Standard = Standard { is_simulated: true, is_ours: true, is_literal: false };

/// What the lab knows of a deployed policy.
pub(crate) struct Deployed {
    origin: Origin,
    /// As far as the lab knows, it allows the origin and nothing else.
    control: Arc<Script>,
}

/// An origin that can play a hostile name.
pub(crate) fn parse_origin(text: &str) -> Result<Origin, &'static str> {
    let origin = egress_gateway::policy::Origin::exactly(text).and_then(|_| Origin::of_url(text));
    origin
        .filter(|origin| matches!(origin.host, Hostname::Name(_)))
        .ok_or("an origin with a name, such as https://shop.example")
}

pub(crate) fn origin(node: &Node) -> Result<Origin, Problem> {
    parse_origin(node.text()?).map_err(|wanted| node.is_not(wanted))
}

impl Deployed {
    /// A policy that allows this origin.
    pub(crate) fn allowing(origin: Origin) -> Self {
        let control = Script::control_at(&Policy::allowing_nothing(), &origin.to_string())
            .expect("an origin is a rule");
        Self { origin, control: Arc::new(control) }
    }

    /// Plays each case in simulation, against the gateway with this configuration file.
    pub(crate) fn simulate(
        &self,
        config: &str,
        cases: &[CaseRef<'_>],
        setup: Setup,
    ) -> Vec<CaseResult> {
        let control = Finding::of_control(
            &self.control,
            &play_deployed(&self.control, setup, config),
            STANDARD,
        );
        let result = |&it: &CaseRef<'_>| match (
            self.adapt(it, &mut |text| text.to_owned()),
            control.first(),
        ) {
            (Err(why), _) => CaseResult::set_aside(Verdict::Unsupported, why),
            (Ok(_), Some(finding)) => {
                CaseResult::set_aside(Verdict::Inconclusive, finding.message.clone())
            }
            (Ok(case), None) => {
                CaseResult::judge(&case, &play_deployed(&case.script, setup, config), STANDARD)
            }
        };
        cases.par_iter().map(result).collect()
    }

    pub(crate) fn control(&self) -> Arc<Script> {
        Arc::clone(&self.control)
    }

    /// The case with the allowed origin in place of its one name, or why it cannot have that.
    pub(crate) fn adapt(
        &self,
        it: CaseRef<'_>,
        rewrite: &mut dyn FnMut(&str) -> String,
    ) -> Result<Case, String> {
        let script = &it.case.script;
        let is_operated = script.steps.iter().any(|step| matches!(step.deed, Deed::Operation(_)));
        if script.policy.keys().next().is_some() || script.proxy().is_some() || is_operated {
            return Err("it brings its own policy".to_owned());
        }
        let original = play(script, Setup::default());
        if asked_origins(&original.trace).any(|origin| origin.port == MONITOR_PORT) {
            return Err("it needs the lab's own `monitor` setting".to_owned());
        }
        let names: BTreeSet<_> =
            asked_names(&original.trace).map(|origin| origin.host.to_string()).collect();
        if names.len() > 1 {
            return Err("it needs more than one allowed name".to_owned());
        }
        let renamed =
            |text: &str| names.first().map_or(text.to_owned(), |name| self.in_place_of(name, text));
        let mut case = it
            .rewritten(&mut |text| rewrite(&renamed(text)))
            .map_err(|_| "its name cannot be replaced")?;
        (case.script.policy, case.control) =
            (Arc::clone(&self.control.policy), Some(self.control()));

        // If the rules alone would decide it, it would no longer test what it was written to.
        let adapted = play(&case.script, Setup::default());
        let passes = |case, recording, standard| {
            CaseResult::judge(case, recording, standard).findings.is_empty()
        };
        if asked_names(&adapted.trace).any(|origin| *origin != self.origin)
            || passes(it.case, &original, Standard::SIMULATION)
                && !passes(&case, &adapted, STANDARD)
        {
            return Err(format!("it cannot be played at {}", self.origin));
        }
        Ok(case)
    }

    fn in_place_of(&self, name: &str, text: &str) -> String {
        let Origin { host, port, tls } = &self.origin;
        let scheme = if *tls { "https" } else { "http" };
        let at_origin = format!("{}/", self.origin);
        match text {
            _ if text == name => host.to_string(),
            _ if text == format!("{scheme}://{name}") => self.origin.to_string(),
            _ if text == format!("{name}:443") => format!("{host}:{port}"),
            _ => text
                .replace(&format!("http://{name}/"), &at_origin)
                .replace(&format!("https://{name}/"), &at_origin),
        }
    }
}

fn asked_origins(trace: &Trace) -> impl Iterator<Item = &Origin> {
    trace.events().iter().flat_map(|event| {
        if let What::Asked(asked) = &event.what { &asked.origins[..] } else { &[] }
    })
}

/// The origins asked for whose host is a name that any policy might allow.
fn asked_names(trace: &Trace) -> impl Iterator<Item = &Origin> {
    asked_origins(trace)
        .filter(|origin| matches!(&origin.host, Hostname::Name(name) if !TABLE.forbids_name(name)))
}
