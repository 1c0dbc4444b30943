//! Results for programs.

use std::io::{self, Write};

use serde::Serialize;

use super::replay_command;
use super::scorecard::{Score, scores};
use crate::scenario::CaseRef;
use crate::suite::{Suite, Summary};
use crate::verdict::{Finding, Kind, Verdict};

#[derive(Serialize)]
struct Run<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    subject: Option<&'a str>,
    cases: Vec<Case<'a>>,
    summary: Summary,
    #[serde(skip_serializing_if = "Option::is_none")]
    strict: Option<Summary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    scorecard: Option<Vec<Score>>,
}

#[derive(Serialize)]
struct Case<'a> {
    id: &'a str,
    verdict: Verdict,
    name: &'a str,
    level: &'a str,
    covers: &'a [&'a str],
    #[serde(skip_serializing_if = "Option::is_none")]
    why: Option<&'a str>,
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

/// A run's cases and counts, as one object. With several subjects it holds one for each.
pub fn suites(suites: &[Suite<'_>], out: &mut impl Write) -> io::Result<()> {
    match suites {
        [one] => write(&run(one), out),
        several => write(
            &std::collections::BTreeMap::from([(
                "subjects",
                several.iter().map(run).collect::<Vec<_>>(),
            )]),
            out,
        ),
    }
}

fn run<'a>(suite: &'a Suite<'_>) -> Run<'a> {
    let cases = suite.results.iter().map(|(it, result)| Case {
        id: &it.case.id,
        verdict: result.verdict(),
        name: &it.case.name,
        level: it.scenario.level,
        covers: &it.scenario.covers,
        why: result.standing.as_ref().map(|(_, why)| why.as_str()),
        findings: result.findings.iter().map(|finding| found(*it, finding)).collect(),
        replay: (!result.findings.is_empty())
            .then(|| replay_command(*it, suite.setup, &suite.options)),
    });
    Run {
        subject: suite.subject.as_deref(),
        cases: cases.collect(),
        summary: suite.summary(),
        strict: suite.strict_summary(),
        scorecard: suite.subject.as_ref().map(|_| scores(suite)),
    }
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
