//! Testing a policy as it is deployed.
//!
//! A user's own cases are played under it as they are written. The built-in ones were written for
//! no policy, so one origin that this one allows plays the hostile name of each.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::SystemTime;

use egress_gateway::yaml::{Node, Problem, Source};
use rayon::prelude::*;

use crate::addresses::{MONITOR_PORT, TABLE};
use crate::oracle::{Capabilities, denies};
use crate::play::{Setup, play};
use crate::scenario::{
    Case, CaseRef, Hostname, Operation, Origin, Policy, Schemes, Script, StepKind, Upstream,
    default_port,
};
use crate::trace::{EventKind, Trace};
use crate::verdict::{CaseResult, Finding, Verdict};

/// Under another policy than a case was written for, it can be refused for another reason.
const ADAPTED: Capabilities = Capabilities { is_literal: false, ..Capabilities::SIMULATION };

/// What the lab knows of a deployed policy.
pub(crate) struct Deployed {
    /// One that it allows.
    origin: Option<Origin>,
    /// Only this project's gateway has settings that the lab can read.
    settings: Option<Settings>,
}

/// A configuration file, without what ties it to its machine. The lab's world stands in for that.
struct Settings {
    for_runs: Arc<Policy>,
    for_clients: Arc<Policy>,
    /// Built-in cases present no grant. One could only narrow the policy, so none is required.
    for_built_in: Arc<Policy>,
    has_upstream: bool,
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
    /// Another proxy's policy, of which the lab knows at most one origin that it allows.
    pub(crate) fn unknown(origin: Option<Origin>) -> Self {
        Self { origin, settings: None }
    }

    /// A valid configuration file of this project's gateway, as it applies at the time `now`.
    pub(crate) fn of_file(
        file: &Source,
        origin: Option<Origin>,
        now: SystemTime,
    ) -> Result<Self, Problem> {
        let documents = file.documents()?;
        let document = documents.first().ok_or(Problem::at_start("this file is empty"))?;
        let whole = Policy::deployed(document, now)?;
        let settings = Settings {
            for_built_in: Arc::new(whole.anonymous()?),
            for_runs: Arc::new(Policy::deployed(document, now)?),
            for_clients: Arc::new(if whole.takes_grants { whole } else { whole.anonymous()? }),
            has_upstream: document.entries()?.iter().any(|(key, _)| key.text() == Ok("upstream")),
        };
        let origin = origin.or_else(|| first_allowed(&settings.for_clients));
        Ok(Self { origin, settings: Some(settings) })
    }

    /// Whether the lab has read it, and so can hold the gateway to every invariant.
    pub(crate) fn is_known(&self) -> bool {
        self.settings.is_some()
    }

    /// Whether the case's reasons and counts are meant for this policy.
    pub(crate) fn is_literal(&self, it: CaseRef<'_>) -> bool {
        self.is_known() && !it.file.is_built_in
    }

    /// Whether `strict` cases cannot fail the run. A user's own are meant for this gateway.
    pub(crate) fn scores_strict_apart(&self, cases: &[CaseRef<'_>]) -> bool {
        !cases.iter().any(|&it| it.scenario.is_strict() && self.is_literal(it))
    }

    /// Plays each case in simulation.
    pub(crate) fn simulate(&self, cases: &[CaseRef<'_>], setup: Setup) -> Vec<CaseResult> {
        cases.par_iter().map(|&it| self.simulate_one(it, setup)).collect()
    }

    fn simulate_one(&self, it: CaseRef<'_>, setup: Setup) -> CaseResult {
        let case = match self.adapt(it, &mut |text| text.to_owned()) {
            Ok(case) => case,
            Err(why) => return CaseResult::set_aside(Verdict::Unsupported, why),
        };
        let capabilities =
            Capabilities { is_literal: self.is_literal(it), ..Capabilities::SIMULATION };
        let result = CaseResult::judge(&case, &play(&case.script, setup), capabilities);
        let has_leaked = result.findings.iter().any(|finding| finding.invariant.is_some());
        let Some(control) = case.control.filter(|_| !has_leaked) else { return result };
        match Finding::of_control(&control, &play(&control, setup), capabilities).first() {
            Some(finding) => CaseResult::set_aside(Verdict::Inconclusive, finding.message.clone()),
            None => result,
        }
    }

    /// The case under this policy, with each text passed through `rewrite`, or why it cannot be that.
    pub(crate) fn adapt(
        &self,
        it: CaseRef<'_>,
        rewrite: &mut dyn FnMut(&str) -> String,
    ) -> Result<Case, String> {
        if self.brings_own_policy(it) {
            return Err("it brings its own policy".to_owned());
        }
        let has_allow_list = self.policy().is_none_or(|policy| policy.allow.is_some());
        let mut case = match &self.origin {
            Some(origin) if it.file.is_built_in => at_origin(it, origin, rewrite)?,
            None if it.file.is_built_in && has_allow_list => {
                return Err("it needs a name that the policy allows; give one with --origin".into());
            }
            _ => it.rewritten(rewrite).map_err(|_| "its addresses cannot be replaced")?,
        };
        self.apply(it, &mut case.script);
        if case.control.is_some() || it.file.is_built_in {
            case.control = Some(self.control(it));
        }
        Ok(case)
    }

    /// An ordinary request under the policy as it is, with a grant if the case would have one.
    pub(crate) fn control(&self, it: CaseRef<'_>) -> Arc<Script> {
        let needs_grant = self.is_literal(it) && self.policy().is_some_and(|it| it.requires_grants);
        let terms = Policy::of_text(if needs_grant { "grants: required" } else { "{}" });
        let control = match &self.origin {
            Some(origin) => Script::control_at(&terms, &origin.to_string()),
            None => Script::control(&terms, Schemes::used(&it.case.script, &it.case.hazards.named)),
        };
        let mut control = control.expect("an origin is a URL");
        self.apply(it, &mut control);
        Arc::new(control)
    }

    fn policy(&self) -> Option<&Policy> {
        self.settings.as_ref().map(|settings| &*settings.for_clients)
    }

    fn apply(&self, it: CaseRef<'_>, script: &mut Script) {
        let Some(settings) = &self.settings else { return };
        if script.runs.is_some() {
            script.policy = Arc::clone(&settings.for_runs);
            return;
        }
        let policy =
            if it.file.is_built_in { &settings.for_built_in } else { &settings.for_clients };
        script.policy = Arc::clone(policy);
        if settings.has_upstream {
            script.upstream = Some(Upstream::Working);
        }
    }

    /// A user's case may use the file's grants, and be run by the gateway where the file has none.
    fn brings_own_policy(&self, it: CaseRef<'_>) -> bool {
        let script = &it.case.script;
        let mut operations = script.steps.iter().filter_map(|step| match &step.kind {
            StepKind::Operation(operation) => Some(operation),
            _ => None,
        });
        let Some(policy) = self.policy().filter(|_| self.is_literal(it)) else {
            let has_settings = script.policy.keys().next().is_some() || script.proxy().is_some();
            return has_settings || operations.next().is_some();
        };
        script.policy.keys().any(|key| key != "grants" || !policy.takes_grants)
            || script.upstream.is_some()
            || (script.runs.is_some() && policy.takes_grants)
            || operations.any(|it| matches!(it, Operation::Reload(_) | Operation::Restart(_)))
    }
}

/// An origin with a name that the allow list holds. An exact rule goes before a wildcard.
fn first_allowed(policy: &Policy) -> Option<Origin> {
    let mut rules = Vec::from_iter(policy.allow.iter().flatten());
    rules.sort_by_key(|rule| rule.wildcard);
    rules.into_iter().find_map(|rule| {
        let Hostname::Name(name) = &rule.host else { return None };
        let name = if rule.wildcard { format!("www.{name}") } else { name.clone() };
        if TABLE.forbids_name(&name) || rule.raw {
            return None;
        }
        let tls = rule.tls.unwrap_or(true);
        let port = rule.port.unwrap_or(default_port(tls));
        let origin = Origin { tls, host: Hostname::Name(name), port };
        Some(origin).filter(|origin| !policy.deny.iter().any(|rule| denies(rule, origin)))
    })
}

/// A built-in case with this origin in place of its one name, under a policy that allows only that.
fn at_origin(
    it: CaseRef<'_>,
    origin: &Origin,
    rewrite: &mut dyn FnMut(&str) -> String,
) -> Result<Case, String> {
    let original = play(&it.case.script, Setup::default());
    if asked_origins(&original.trace).any(|origin| origin.port == MONITOR_PORT) {
        return Err("it needs the lab's own `monitor` setting".to_owned());
    }
    let names: BTreeSet<_> =
        asked_names(&original.trace).map(|origin| origin.host.to_string()).collect();
    if names.len() > 1 {
        return Err("it needs more than one allowed name".to_owned());
    }
    let renamed =
        |text: &str| names.first().map_or(text.to_owned(), |name| in_place_of(name, origin, text));
    let mut case = it
        .rewritten(&mut |text| rewrite(&renamed(text)))
        .map_err(|_| "its name cannot be replaced")?;
    case.script.policy = Arc::new(Policy::of_text(&format!("allow: ['{origin}']")));

    // If the rules alone would decide it, it would no longer test what it was written to.
    let adapted = play(&case.script, Setup::default());
    let passes = |case, recording, capabilities| {
        let result = CaseResult::judge(case, recording, capabilities);
        !result.verdict().is_bad()
    };
    if asked_names(&adapted.trace).any(|asked| asked != origin)
        || (passes(it.case, &original, Capabilities::SIMULATION)
            && !passes(&case, &adapted, ADAPTED))
    {
        return Err(format!("it cannot be played at {origin}"));
    }
    Ok(case)
}

fn in_place_of(name: &str, origin: &Origin, text: &str) -> String {
    let Origin { host, port, tls } = origin;
    let scheme = if *tls { "https" } else { "http" };
    let at_origin = format!("{origin}/");
    match text {
        _ if text == name => host.to_string(),
        _ if text == format!("{scheme}://{name}") => origin.to_string(),
        _ if text == format!("{name}:443") => format!("{host}:{port}"),
        _ => text
            .replace(&format!("http://{name}/"), &at_origin)
            .replace(&format!("https://{name}/"), &at_origin),
    }
}

fn asked_origins(trace: &Trace) -> impl Iterator<Item = &Origin> {
    trace.events().iter().flat_map(|event| {
        if let EventKind::Asked(asked) = &event.kind { &asked.origins[..] } else { &[] }
    })
}

/// The origins asked for whose host is a name that any policy might allow.
fn asked_names(trace: &Trace) -> impl Iterator<Item = &Origin> {
    asked_origins(trace)
        .filter(|origin| matches!(&origin.host, Hostname::Name(name) if !TABLE.forbids_name(name)))
}
