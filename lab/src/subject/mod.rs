//! Runs the scenarios against a real proxy, on real sockets, in a namespace with no way out.
#![expect(clippy::disallowed_methods, reason = "this is the lab's real side")]

mod dependencies;
mod fit;
mod mentions;
mod process;
mod profile;
mod real_subject;
pub(crate) mod seal;
mod template;

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use rayon::prelude::*;

pub(crate) use dependencies::Dependencies;
pub(crate) use fit::without_suffixes;
pub(crate) use profile::Profile;

use crate::deployed::Deployed;
use crate::net::real::{Real, Witness};
use crate::oracle::Capabilities;
use crate::play::Recording;
use crate::scenario::{CaseRef, Schemes, Script};
use crate::trace::{Actor, BodyPool};
use crate::verdict::{CaseResult, Finding, Kind, Verdict};
use crate::world::{self, step_runner};
use fit::Fitted;
use process::Running;
use real_subject::RealSubject;

/// Before a subject is stopped, so that what it does late is still seen.
const LONG_LOOK: Duration = Duration::from_secs(1);
const SHORT_LOOK: Duration = Duration::from_millis(10);
/// A run has time for this many, spread evenly. A subject that is late tends to be so every time.
const LONG_LOOKS: usize = 6;

/// Why a subject cannot be tested any further.
#[derive(Debug, thiserror::Error)]
enum SubjectError {
    #[error("the subject `{name}` {what}\n{output}")]
    Broken { name: String, what: String, output: String },
    #[error("the lab could not run the subject: {0}")]
    Machine(#[from] io::Error),
}

/// A subject, and what has been learnt of it so far.
struct Session<'a> {
    profile: &'a Profile,
    capabilities: Capabilities,
    /// What was wrong with the control request, by its settings, its schemes and whether it is
    /// for cases that are judged literally.
    controls: BTreeMap<(String, Schemes, bool), Vec<Finding>>,
}

/// What came of testing one subject.
pub(crate) struct Outcome {
    /// One for each case.
    pub results: Vec<CaseResult>,
    /// Whether the subject broke down for good. The cases that were left have the verdict `error`.
    pub was_abandoned: bool,
}

/// Plays and judges each case. The process must be sealed.
pub(crate) fn run(
    _: &seal::Sealed,
    profile: &Profile,
    deployed: Option<&Deployed>,
    cases: &[CaseRef<'_>],
) -> Outcome {
    let is_ours = profile.is_ours && deployed.is_none_or(Deployed::is_known);
    let is_literal = is_ours && deployed.is_none();
    let capabilities = Capabilities { is_simulated: false, is_ours, is_literal };
    let fitted: Vec<_> = cases
        .par_iter()
        .enumerate()
        .map(|(number, &it)| fit::fit(it, number, profile, deployed, capabilities))
        .collect();
    let mut results = BTreeMap::new();
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (index, (it, fitted)) in cases.iter().zip(fitted).enumerate() {
        match fitted {
            Err(why) => {
                drop(results.insert(index, CaseResult::set_aside(Verdict::Unsupported, why)))
            }
            // Cases share one life of the subject if their names cannot be mistaken for each other's.
            Ok(fitted) => groups
                .entry((&it.case.script.policy.settings, fitted.suffix.is_none().then_some(index)))
                .or_default()
                .push((index, fitted)),
        }
    }
    let mut session = Session { profile, capabilities, controls: BTreeMap::new() };
    let stride = groups.len().div_ceil(LONG_LOOKS);
    let mut breakdown = None;
    for (number, ((settings, _), group)) in groups.into_iter().enumerate() {
        let look =
            if number % stride == 0 { LONG_LOOK } else { SHORT_LOOK * group.len().min(10) as u32 };
        let (indices, fitted): (Vec<_>, Vec<_>) = group.into_iter().unzip();
        // Each further start could take the whole of `start_limit`, so none is tried.
        if breakdown.is_none() {
            match session.judge_group(settings, &fitted, look) {
                Ok(judged) => results.extend(indices.iter().copied().zip(judged)),
                Err(error) => breakdown = Some(error.to_string()),
            }
        }
        if let Some(cause) = &breakdown {
            results.extend(indices.into_iter().map(|index| (index, not_played(cause))));
        }
    }
    let mut results: Vec<_> = results.into_values().collect();
    profile.excuse(cases, &mut results);
    Outcome { results, was_abandoned: breakdown.is_some() }
}

fn not_played(cause: &str) -> CaseResult {
    let mut result = CaseResult::set_aside(Verdict::Error, cause.to_owned());
    result.findings.push(Finding::new(Kind::Breakdown, cause.to_owned()));
    result
}

impl Session<'_> {
    fn judge_group(
        &mut self,
        settings: &str,
        group: &[Fitted],
        look: Duration,
    ) -> Result<Vec<CaseResult>, SubjectError> {
        let key = |fitted: &Fitted| (settings.to_owned(), fitted.schemes, fitted.is_literal);
        for fitted in group {
            if !self.controls.contains_key(&key(fitted)) {
                let findings = self.control(&fitted.control)?;
                self.controls.insert(key(fitted), findings);
            }
        }
        let mut recordings = Vec::new();
        while recordings.len() < group.len() {
            let rest: Vec<_> = group[recordings.len()..]
                .iter()
                .map(|fitted| (&fitted.case.script, Some(fitted)))
                .collect();
            recordings.extend(self.play_in_one_life(&rest, look)?);
        }
        Ok(group
            .iter()
            .zip(&recordings)
            .map(|(fitted, recording)| self.judge(fitted, recording, &self.controls[&key(fitted)]))
            .collect())
    }

    fn judge(&self, fitted: &Fitted, recording: &Recording, control: &[Finding]) -> CaseResult {
        let capabilities = Capabilities { is_literal: fitted.is_literal, ..self.capabilities };
        let mut result = CaseResult::judge(&fitted.case, recording, capabilities);
        if let Some(why) = &fitted.unarmed {
            result.standing = Some((Verdict::Inconclusive, why.clone()));
        }
        let needs_control = fitted.case.control.is_some();
        if self.capabilities.is_literal {
            result.findings.extend(control.iter().filter(|_| needs_control).cloned());
            result.findings.extend(Finding::of_difference(
                &fitted.simulated,
                &result.observations,
                "the lookups or sockets differ from the simulation's",
            ));
            return result;
        }
        // A subject that serves nothing has shown nothing, unless it was seen to leak.
        let is_telling = result
            .findings
            .iter()
            .any(|finding| matches!(finding.kind, Kind::Invariant | Kind::Breakdown));
        match control.first() {
            Some(finding) if !is_telling && (needs_control || !result.findings.is_empty()) => {
                CaseResult::set_aside(Verdict::Inconclusive, finding.message.clone())
            }
            None if fitted.needs_lookup
                && result.findings.is_empty()
                && !recording.trace.has_query() =>
            {
                let why = "the subject never asked for the answers that the case is about";
                CaseResult::set_aside(Verdict::Inconclusive, why.to_owned())
            }
            _ => result,
        }
    }

    fn control(&self, script: &Script) -> Result<Vec<Finding>, SubjectError> {
        let recording = self.play_in_one_life(&[(script, None)], SHORT_LOOK)?.remove(0);
        match recording.breakdown {
            Some(what) => Err(SubjectError::Broken {
                name: self.profile.name.clone(),
                what: "failed on an ordinary request:".to_owned(),
                output: what,
            }),
            None => Ok(Finding::of_control(script, &recording, self.capabilities)),
        }
    }

    /// Plays scripts until they are done, or the subject dies or keeps a client waiting. It plays at least one.
    fn play_in_one_life(
        &self,
        scripts: &[(&Script, Option<&Fitted>)],
        look: Duration,
    ) -> Result<Vec<Recording>, SubjectError> {
        let witness = Arc::new(Witness::new()?);
        let subject =
            RealSubject::new(self.profile, Arc::clone(&witness), self.capabilities.is_ours);
        seal::write_hosts_file(scripts[0].0, self.capabilities.is_ours)?;
        let mut running = match self.capabilities.is_ours {
            true => None,
            false => Some(Running::start(
                self.profile,
                &template::Values::new(
                    self.profile,
                    scripts.iter().map(|(script, _)| &*script.policy),
                )?,
            )?),
        };
        let mut breakdown = None;
        for (script, fitted) in scripts {
            witness.begin_case(fitted.and_then(|it| it.suffix.clone()), script.services());
            fitted.iter().flat_map(|it| &it.mentioned).for_each(|&ip| witness.claim(ip));
            self.perform(script, &witness, subject.clone())?;
            breakdown = match &mut running {
                Some(running) => running.trouble(&witness),
                None => subject.trouble()?,
            };
            // A request that the subject is still working on could dial at any later time.
            if breakdown.is_some() || witness.has_given_up() {
                break;
            }
        }
        if running.is_some() {
            std::thread::sleep(look);
        }
        let mut recordings: Vec<_> = witness
            .take_traces()
            .into_iter()
            .map(|trace| Recording { trace, breakdown: None })
            .collect();
        if let Some(last) = recordings.last_mut() {
            last.breakdown = breakdown;
        }
        Ok(recordings)
    }

    /// The runtime ends with the case, and takes every socket of the lab with it.
    fn perform(
        &self,
        script: &Script,
        witness: &Arc<Witness>,
        subject: RealSubject,
    ) -> io::Result<()> {
        BodyPool::clear();
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let browser = Real::new(Arc::clone(witness), script.outages.clone());
            browser.name(script.hosts.values().flatten().copied(), []);
            world::start(script, self.capabilities.is_ours, |actor: Actor| {
                browser.as_actor(actor)
            })?;
            step_runner::perform(browser, subject, script).await;
            Ok(())
        })
    }
}
