//! Results for people. Whatever came from a scenario is shown as text and never obeyed.

use std::collections::BTreeMap;
use std::io::{self, Write};

use egress_gateway::yaml::printable;

use super::replay_command;

use crate::play::{Build, Setup};
use crate::scenario::{CaseRef, Corpus};
use crate::suite::{Suite, Summary};
use crate::verdict::{CaseResult, Kind, Verdict};

const MAX_LINE: usize = 400;

/// Names the corpus, then shows each case that did not pass, then the counts.
pub(crate) fn suite(corpus: &Corpus, suite: &Suite<'_>, out: &mut impl Write) -> io::Result<()> {
    let Setup { seed, build } = suite.setup;
    write!(
        out,
        "corpus: {} ({}, seed {seed}",
        printable(&corpus.name),
        counted(suite.results.len(), "case")
    )?;
    if let Build::Woven(Some(mutant)) = build {
        write!(out, ", mutant {}", mutant.id)?;
    }
    if let Some(subject) = &suite.subject {
        write!(out, ", against {}", printable(subject))?;
    }
    writeln!(out, ")")?;
    let mut set_aside = BTreeMap::<_, usize>::new();
    for (it, result) in &suite.results {
        match (result.verdict(), &result.standing) {
            (Verdict::Pass, _) => {}
            (Verdict::Inconclusive, _) if suite.subject.is_none() => {
                write!(out, "\n{}", case(*it, result, suite.setup, &suite.options))?
            }
            (verdict @ (Verdict::Unsupported | Verdict::Inconclusive), Some((_, why)))
            | (verdict @ Verdict::Error, Some((Verdict::Error, why))) => {
                *set_aside.entry((word(verdict), why)).or_default() += 1
            }
            _ if suite.is_scored_apart(*it) => {
                write!(out, "\n(strict) {}", case(*it, result, suite.setup, &suite.options))?
            }
            _ => write!(out, "\n{}", case(*it, result, suite.setup, &suite.options))?,
        }
    }
    writeln!(out)?;
    for ((verdict, why), count) in set_aside {
        // A subject's output comes in several lines.
        let why = Vec::from_iter(why.lines().map(printable)).join("\n  ");
        writeln!(out, "{verdict} {}: {why}", counted(count, "case"))?;
    }
    if let Some(count) = suite.generated_passed {
        writeln!(out, "{} passed", counted(count, "generated case"))?;
    }
    if let Some(strict) = suite.strict_summary() {
        writeln!(out, "strict, scored apart: {}", counts(&strict))?;
    }
    let summary @ Summary { pass, fail, error, .. } = suite.summary();
    writeln!(out, "{}", counts(&summary))?;
    if pass + fail + error == 0 {
        writeln!(out, "nothing passed, so this run shows nothing")?;
    } else if pass > 0 && suite.own_cases_show_nothing() {
        writeln!(out, "only built-in cases passed, so this run shows nothing about yours")?;
    }
    Ok(())
}

pub(super) fn counts(
    &Summary { pass, fail, gap, unsupported, inconclusive, error }: &Summary,
) -> String {
    let aside = if unsupported + inconclusive == 0 {
        String::new()
    } else {
        format!(", {unsupported} unsupported, {inconclusive} inconclusive")
    };
    format!(
        "{pass} passed, {fail} failed, {}, {}{aside}",
        counted(gap, "known gap"),
        counted(error, "error")
    )
}

fn word(verdict: Verdict) -> String {
    format!("{verdict:?}").to_uppercase()
}

/// A case's verdict, and for a failure the step, the findings, what the world saw and how to replay
/// it. `options` name the subject, if there is one.
pub fn case(it: CaseRef<'_>, result: &CaseResult, setup: Setup, options: &str) -> String {
    let verdict = word(result.verdict());
    let mut lines = vec![format!("{verdict} {}", it.case.id), format!("  {}", it.case.name.trim())];
    if let (Verdict::Gap, Some((_, why))) = (result.verdict(), &result.standing) {
        lines.push(format!("  known gap: {}", why.trim()));
    }
    if let (Verdict::Inconclusive, Some((_, why))) = (result.verdict(), &result.standing) {
        lines.push(format!("  {why}"));
    }
    lines.extend(result.excuses.iter().map(|excuse| format!("  excused in {excuse}")));
    for of_one_step in result.findings.chunk_by(|one, next| one.step == next.step) {
        if let (Some(index), true) = (of_one_step[0].step, it.case.is_generated) {
            lines.push(format!("  --> step {}: {}", index + 1, it.case.script.steps[index].kind));
        } else if let Some(index) = of_one_step[0].step {
            let (number, line) = it.file.source.line_at(it.case.script.steps[index].span);
            lines.push(format!("  --> {}:{number}, step {}", it.file.source.name(), index + 1));
            lines.push(format!("   | {}", line.trim()));
        }
        for finding in of_one_step {
            match finding.invariant {
                Some(invariant) => lines.push(format!("  broke {invariant}: {}", finding.message)),
                // The end of a subject's output comes in lines that are safe already.
                None if finding.kind == Kind::Breakdown => {
                    lines.extend(finding.message.lines().map(|line| format!("  {line}")))
                }
                None => lines.push(format!("  {}", finding.message)),
            }
            if !finding.saw.is_empty() && finding.kind != Kind::Snapshot {
                lines.push("  the world saw:".to_owned());
            }
            lines.extend(finding.saw.iter().map(|line| format!("    {line}")));
        }
    }
    let mut text: String =
        lines.iter().map(|line| format!("{:.MAX_LINE$}\n", printable(line))).collect();
    if !result.findings.is_empty() {
        text += &format!("  replay: {}\n", printable(&replay_command(it, setup, options)));
    }
    text
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
