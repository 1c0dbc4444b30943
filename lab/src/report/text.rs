//! Results for people. Whatever came from a scenario is shown as text and never obeyed.

use std::io::{self, Write};

use egress_gateway::yaml::printable;

use super::replay_command;
use crate::matrix::{Fate, Row, Table};
use crate::play::{Build, Setup};
use crate::scenario::{CaseRef, Corpus};
use crate::suite::{Suite, Summary};
use crate::verdict::{CaseResult, Kind, Verdict};

const LONGEST_LINE: usize = 400;

/// Names the corpus, then shows each case that did not pass, then the counts.
pub fn suite(corpus: &Corpus, suite: &Suite<'_>, out: &mut impl Write) -> io::Result<()> {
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
    writeln!(out, ")")?;
    for (it, result) in suite.results.iter().filter(|(_, result)| result.verdict() != Verdict::Pass)
    {
        write!(out, "\n{}", case(*it, result, suite.setup))?;
    }
    let Summary { pass, fail, gap, error, .. } = suite.summary();
    writeln!(
        out,
        "\n{pass} passed, {fail} failed, {}, {}",
        counted(gap, "known gap"),
        counted(error, "error")
    )?;
    if pass + fail + error == 0 {
        writeln!(out, "nothing passed, so this run shows nothing")?;
    }
    Ok(())
}

/// A case's verdict, and for a failure the step, the findings, what the world saw and how to replay it.
pub fn case(it: CaseRef<'_>, result: &CaseResult, setup: Setup) -> String {
    let verdict = format!("{:?}", result.verdict()).to_uppercase();
    let mut lines = vec![format!("{verdict} {}", it.case.id), format!("  {}", it.case.name.trim())];
    if let (Verdict::Gap, Some(gap)) = (result.verdict(), &it.case.known_gap) {
        lines.push(format!("  known gap: {}", gap.why.trim()));
    }
    for of_one_step in result.findings.chunk_by(|one, next| one.step == next.step) {
        if let Some(index) = of_one_step[0].step {
            let (number, line) = it.file.source.line_at(it.case.script.steps[index].span);
            lines.push(format!("  --> {}:{number}, step {}", it.file.source.name(), index + 1));
            lines.push(format!("   | {}", line.trim()));
        }
        for finding in of_one_step {
            lines.push(match finding.invariant {
                Some(invariant) => format!("  broke {invariant}: {}", finding.message),
                None => format!("  {}", finding.message),
            });
            if !finding.saw.is_empty() && finding.kind != Kind::Snapshot {
                lines.push("  the world saw:".to_owned());
            }
            lines.extend(finding.saw.iter().map(|line| format!("    {line}")));
        }
    }
    let mut text: String =
        lines.iter().map(|line| format!("{:.LONGEST_LINE$}\n", printable(line))).collect();
    if !result.findings.is_empty() {
        text += &format!("  replay: {}\n", printable(&replay_command(it, setup)));
    }
    text
}

/// A line for each mutant, then the promises, then the counts.
pub fn table(corpus: &Corpus, table: &Table<'_>, out: &mut impl Write) -> io::Result<()> {
    writeln!(
        out,
        "corpus: {} ({})\n",
        printable(&corpus.name),
        counted(corpus.cases().count(), "case")
    )?;
    for mutant in &table.mutants {
        writeln!(out, "{}", row(mutant))?;
    }
    writeln!(out)?;
    for (heading, ids) in [
        ("promises met", &table.promises_met),
        ("promises only claimed", &table.promises_only_claimed),
        ("FAILING with no mutant", &table.failing_cases),
    ] {
        if !ids.is_empty() {
            writeln!(out, "{heading}: {}", ids.join(" "))?;
        }
    }
    let count = |fate| table.mutants.iter().filter(|row| row.verdict == fate).count();
    let [caught, survived, unreached, error] =
        [Fate::Caught, Fate::Survived, Fate::Unreached, Fate::Error].map(count);
    writeln!(
        out,
        "{caught} caught, {survived} survived, {unreached} unreached, {}",
        counted(error, "error")
    )
}

/// One mutant's fate, and any scenario that wrongly claims to catch it.
pub fn row(row: &Row<'_>) -> String {
    let (fate, detail) = match (row.verdict, row.caught_by.as_slice()) {
        (Fate::Caught, [first, rest @ ..]) if !rest.is_empty() => {
            ("caught", format!("by {first} and {} more", rest.len()))
        }
        (Fate::Caught, cases) => ("caught", format!("by {}", cases.concat())),
        (Fate::Survived, _) => {
            ("SURVIVED", "every case that runs its code still passes".to_owned())
        }
        (Fate::Unreached, _) => ("UNREACHED", "no passing case runs its code".to_owned()),
        (Fate::Error, _) => ("ERROR", row.error.clone().unwrap_or_default()),
    };
    let claims = row.false_claims.iter().map(|id| {
        format!("\n  FALSE CLAIM: {id} lists it under `catches`, but none of its cases does")
    });
    format!("{fate:<9} {:<30} {:<7} {detail}{}", row.id, row.breaks, claims.collect::<String>())
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
