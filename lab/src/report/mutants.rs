//! Mutants and their fates, for people.

use std::collections::BTreeSet;
use std::io::{self, Write};

use egress_gateway::yaml::printable;
use egress_mutants::Mutant;

use super::text::counted;
use crate::diagnosis::Diagnosis;
use crate::matrix::{Fate, Row, Table};
use crate::play::Setup;
use crate::promises;
use crate::scenario::Corpus;

/// A line for each mutant, then the promises, then the counts.
pub fn table(corpus: &Corpus, table: &Table<'_>, out: &mut impl Write) -> io::Result<()> {
    writeln!(
        out,
        "corpus: {} ({})\n",
        printable(&corpus.name),
        counted(corpus.all_cases().count(), "case")
    )?;
    for mutant in &table.mutants {
        writeln!(out, "{}", row(mutant))?;
    }
    writeln!(out)?;
    for (heading, ids) in [
        ("promises met", &table.promises_met),
        ("promises only claimed", &table.promises_only_claimed),
        ("promises with no caught mutant", &table.promises_without_mutant),
        ("caught by only one scenario", &table.caught_by_one_scenario),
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
        (Fate::Caught, [only]) => ("caught", format!("by {only}")),
        (Fate::Caught, cases) => {
            let scenarios =
                BTreeSet::from_iter(cases.iter().filter_map(|case| case.split('[').next()));
            ("caught", format!("by {}", Vec::from_iter(scenarios).join(" ")))
        }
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

/// What an author's files catch, and which of that is new.
pub fn for_author(table: &Table<'_>, out: &mut impl Write) -> io::Result<()> {
    let (new, known): (Vec<_>, Vec<_>) = table
        .mutants
        .iter()
        .filter(|it| it.verdict == Fate::Caught)
        .partition(|it| it.already_caught_by.is_none());
    for it in new.iter().chain(&known) {
        let rest = it
            .already_caught_by
            .as_ref()
            .map_or("NEW: nothing else catches it".to_owned(), |case| format!("as does {case}"));
        writeln!(out, "catches {:<34} {:<7} {rest}", it.id, it.breaks)?;
    }
    for it in table.mutants.iter().filter(|it| !it.false_claims.is_empty()) {
        writeln!(out, "{}", row(it))?;
    }
    for case in &table.failing_cases {
        writeln!(out, "FAILING with no mutant, so it catches nothing: {case}")?;
    }
    writeln!(
        out,
        "\n{} caught, {} new; `egress-lab mutants --show ID` explains one",
        counted(new.len() + known.len(), "mutant"),
        new.len()
    )
}

/// What it breaks, why someone would write it, and what it changes.
pub fn explain(mutant: &Mutant, corpus: &Corpus, out: &mut impl Write) -> io::Result<()> {
    let Mutant { id, breaks, why, edits, .. } = mutant;
    writeln!(
        out,
        "{id} is the gateway with one mistake.\n\nIt breaks {breaks}: {}\n\nWhy someone would write it: {why}",
        promises::TEXTS[breaks]
    )?;
    for (file, original, replacement) in *edits {
        let marked = |mark, code: &str| {
            String::from_iter(code.lines().map(|line| format!("  {mark} {line}\n")))
        };
        write!(out, "\nIn src/{file}:\n{}{}", marked('-', original), marked('+', replacement))?;
    }
    writeln!(out)?;
    for it in corpus.scenarios().filter(|it| it.catches.contains(id)) {
        writeln!(out, "Named by {}: {}", it.id, printable(it.cases[0].name.trim()))?;
    }
    writeln!(out, "To see what it does: egress-lab run --builtin --fail-fast --mutant {id}")
}

/// Why no case catches a mutant, and so what to mend.
pub fn survival(diagnosis: &Diagnosis<'_>, setup: Setup, out: &mut impl Write) -> io::Result<()> {
    match diagnosis {
        Diagnosis::Unreached => writeln!(out, "It is unreached: no case runs its code."),
        Diagnosis::Invisible(count) => writeln!(
            out,
            "It changes nothing visible in the {} that its code runs in. They lack the input that shows it, or the world cannot see its effect.",
            counted(*count, "case")
        ),
        Diagnosis::Unjudged(count, difference) => writeln!(
            out,
            "It is seen and not judged: it changes the trace of {}, and nothing objects. In step {} of {}:\n  without it: {:.400}\n  with it:    {:.400}\n  replay: {}",
            counted(*count, "case"),
            difference.step + 1,
            difference.case.case.id,
            printable(&difference.sound),
            printable(&difference.mutated),
            super::replay_command(difference.case, setup, ""),
        ),
    }
}
