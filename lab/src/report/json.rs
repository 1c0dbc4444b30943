//! Results for programs.

use std::io::{self, Write};

use serde::Serialize;

use super::replay_command;
use crate::scenario::CaseRef;
use crate::suite::{Suite, Summary};
use crate::verdict::{Finding, Kind, Verdict};

#[derive(Serialize)]
struct Run<'a> {
    cases: Vec<Case<'a>>,
    summary: Summary,
}

#[derive(Serialize)]
struct Case<'a> {
    id: &'a str,
    verdict: Verdict,
    name: &'a str,
    level: &'a str,
    covers: &'a [&'a str],
    #[serde(skip_serializing_if = "Option::is_none")]
    known_gap: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    findings: Vec<Found<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    replay: Option<String>,
}

#[derive(Serialize)]
struct Found<'a> {
    kind: Kind,
    invariant: Option<&'a str>,
    step: Option<usize>,
    line: Option<usize>,
    message: &'a str,
    saw: &'a [String],
}

/// A run's cases and counts, as one object.
pub fn suite(suite: &Suite<'_>, out: &mut impl Write) -> io::Result<()> {
    let cases = suite.results.iter().map(|(it, result)| Case {
        id: &it.case.id,
        verdict: result.verdict(),
        name: &it.case.name,
        level: it.scenario.level,
        covers: &it.scenario.covers,
        known_gap: it.case.known_gap.as_ref().map(|gap| gap.why.as_str()),
        findings: result.findings.iter().map(|finding| found(*it, finding)).collect(),
        replay: (!result.findings.is_empty()).then(|| replay_command(*it, suite.setup)),
    });
    write(&Run { cases: cases.collect(), summary: suite.summary() }, out)
}

/// Any result, indented, with a final line end.
pub fn write(value: &impl Serialize, out: &mut impl Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}

fn found<'a>(it: CaseRef<'a>, finding: &'a Finding) -> Found<'a> {
    Found {
        kind: finding.kind,
        invariant: finding.invariant,
        step: finding.step.map(|index| index + 1),
        line: finding.step.map(|index| it.file.source.line_at(it.case.script.steps[index].span).0),
        message: &finding.message,
        saw: &finding.saw,
    }
}
