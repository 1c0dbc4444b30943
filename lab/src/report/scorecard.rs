//! Subjects side by side, promise by promise.

use std::io::{self, Write};

use serde::Serialize;

use crate::promises;
use crate::suite::Suite;
use crate::verdict::Verdict;

/// How a subject did on one promise.
#[derive(Serialize)]
pub(super) struct Score {
    promise: &'static str,
    must: Tally,
    strict: Tally,
    unsupported: usize,
}

#[derive(Default, Serialize)]
struct Tally {
    passed: usize,
    /// Those that were run, expected failures among them.
    of: usize,
}

/// A score for each promise that a case covers.
pub(super) fn scores(suite: &Suite<'_>) -> Vec<Score> {
    let score = |&promise: &&'static str| {
        let mut score =
            Score { promise, must: Tally::default(), strict: Tally::default(), unsupported: 0 };
        let mut covering =
            suite.results.iter().filter(|(it, _)| it.scenario.covers.contains(&promise)).peekable();
        covering.peek()?;
        for (it, result) in covering {
            let tally = if it.scenario.is_strict() { &mut score.strict } else { &mut score.must };
            match result.verdict() {
                Verdict::Unsupported => score.unsupported += 1,
                verdict => {
                    tally.passed += usize::from(verdict == Verdict::Pass);
                    tally.of += 1;
                }
            }
        }
        Some(score)
    };
    promises::IDS.iter().filter_map(score).collect()
}

/// A Markdown table, which also reads well in a terminal. The suites must hold the same cases.
pub(crate) fn write(suites: &[Suite<'_>], out: &mut impl Write) -> io::Result<()> {
    let cell = |Score { must, strict, .. }: &Score| {
        let part = |tally: &Tally| {
            if tally.of == 0 { "-".to_owned() } else { format!("{}/{}", tally.passed, tally.of) }
        };
        if strict.of == 0 { part(must) } else { format!("{} ({})", part(must), part(strict)) }
    };
    let scores: Vec<_> = suites.iter().map(scores).collect();
    let mut columns = vec![
        ["Promise"]
            .into_iter()
            .chain(scores[0].iter().map(|score| score.promise))
            .map(str::to_owned)
            .collect::<Vec<_>>(),
    ];
    for (suite, scores) in suites.iter().zip(&scores) {
        columns.push(
            [suite.subject.clone().unwrap_or_default().replace('|', "/")]
                .into_iter()
                .chain(scores.iter().map(cell))
                .collect(),
        );
    }
    let widths: Vec<_> = columns
        .iter()
        .map(|column| column.iter().map(|text| text.chars().count()).max().unwrap_or(0))
        .collect();
    writeln!(out, "\nCases passed of those run: `must`, and `strict` in brackets.\n")?;
    for row in 0..columns[0].len() {
        let line: String = columns
            .iter()
            .zip(&widths)
            .map(|(column, &width)| format!("| {:width$} ", column[row]))
            .collect();
        writeln!(out, "{line}|")?;
        if row == 0 {
            writeln!(
                out,
                "{}|",
                widths.iter().map(|&width| format!("| {} ", "-".repeat(width))).collect::<String>()
            )?;
        }
    }
    Ok(())
}
