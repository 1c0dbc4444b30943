//! The first screen in words: for release notes, and for a terminal.

use std::fmt::Write;

use super::accept;
use super::model::{Answer, Change, Provenance, Report, Source};
use crate::matrix::Fate;
use crate::report::shown;
use crate::report::text::{counted, counts};

const MAX_LISTED: usize = 5;
const MAX_TEXT: usize = 240;

pub(super) fn markdown(report: &Report) -> String {
    let mut text = format!("## {}\n\n", headline(report));
    for (label, value) in facts(report) {
        let _ = writeln!(
            text,
            "- {label}: {}",
            value.map_or("not run".to_owned(), |it| it.in_markdown())
        );
    }
    for group in groups(report) {
        let _ = writeln!(text, "\n**{}: {}**\n", group[0].kind.heading(), tally(group));
        for Change { id, detail, accepted, .. } in most_urgent(group) {
            let why = accepted
                .as_ref()
                .map_or(code(detail), |reason| format!("accepted: {}", code(reason)));
            let _ = writeln!(text, "- {} {why}", code(id));
        }
        text.extend(rest(group).map(|more| format!("- {more}\n")));
    }
    text
}

pub(super) fn text(report: &Report) -> String {
    let mut text = String::new();
    for group in groups(report) {
        let _ = writeln!(
            text,
            "{} ({}): {}",
            group[0].kind.heading(),
            group[0].kind.name(),
            tally(group)
        );
        for Change { id, detail, accepted, .. } in most_urgent(group) {
            let why =
                accepted.as_ref().map_or(detail.clone(), |reason| format!("accepted: {reason}"));
            let _ = writeln!(text, "  {}\n    {:.MAX_TEXT$}", shown(id), shown(&why));
        }
        text.extend(rest(group).map(|more| format!("  {more}\n")));
        text.push('\n');
    }
    let entries = accept::entries(&report.changes);
    if !entries.is_empty() {
        text += "If a regression is meant, paste its entry into the file of --accept, and give the reason:\n";
        let _ = writeln!(text, "{entries}");
    }
    let comparison = if report.baseline.is_none() && report.can_ship == Answer::No {
        "; not compared"
    } else {
        ""
    };
    text + &format!("{}{comparison}\n{}\n", counts(&report.summary), headline(report))
}

pub(super) fn headline(report: &Report) -> String {
    let accepted = report.changes.iter().filter(|change| change.accepted.is_some()).count();
    match (report.can_ship, accepted) {
        (Answer::Yes, 0) => "Ready to ship".to_owned(),
        (Answer::Yes, _) => {
            format!("Ready to ship, with {}", counted(accepted, "accepted regression"))
        }
        (Answer::No, _) => format!("Do not ship: {}", counted(report.regressions(), "regression")),
        (Answer::Unknown, _) => {
            format!("No regression seen, but {}", report.doubt.as_deref().unwrap_or_default())
        }
    }
}

/// One group for each kind.
pub(super) fn groups(report: &Report) -> impl Iterator<Item = &[Change]> {
    report.changes.chunk_by(|one, next| one.kind == next.kind)
}

pub(super) fn tally(group: &[Change]) -> String {
    match group.iter().filter(|change| change.accepted.is_some()).count() {
        0 => group.len().to_string(),
        accepted => format!("{}, {accepted} accepted", group.len()),
    }
}

/// Version and commit, and what makes it less than a whole run of them.
pub(super) fn identity(made_from: &Provenance) -> String {
    let parts = [
        Some(format!("version {}", made_from.version)),
        made_from.commit.as_ref().map(|commit| format!("commit {commit:.12}")),
        made_from.is_dirty.then(|| "with uncommitted changes".to_owned()),
        (made_from.seed != 0).then(|| format!("seed {}", made_from.seed)),
        made_from.subject.as_ref().map(|name| format!("against {name}")),
        made_from.mutant.as_ref().map(|id| format!("mutant {id}")),
        made_from.filter.as_ref().map(|filter| format!("only {filter}")),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(", ")
}

pub(super) fn mutant_counts(report: &Report) -> String {
    let tried = report.mutants.iter().filter(|it| it.verdict.is_some()).count();
    let caught = report.mutants.iter().filter(|it| it.verdict == Some(Fate::Caught)).count();
    match report.mutants.len() - tried {
        0 => format!("{caught} of {tried} caught"),
        untried => format!("{caught} of {tried} caught, {untried} not tried"),
    }
}

enum Words {
    Own(String),
    Foreign(Vec<String>),
}

impl Words {
    fn in_markdown(&self) -> String {
        match self {
            Self::Own(text) => text.clone(),
            Self::Foreign(texts) => Vec::from_iter(texts.iter().map(|text| code(text))).join(", "),
        }
    }
}

fn facts(report: &Report) -> Vec<(&'static str, Option<Words>)> {
    let named = |made_from| Words::Foreign(vec![identity(made_from)]);
    let mut facts = vec![
        ("Made from", Some(named(&report.made_from))),
        (
            "Baseline",
            Some(report.baseline.as_ref().map_or(Words::Own("not compared".to_owned()), named)),
        ),
        ("Cases", Some(Words::Own(counts(&report.summary)))),
        ("Mutants", Some(Words::Own(mutant_counts(report)))),
    ];
    for (kind, label) in &Source::ALL[1..] {
        let results = report.included.iter().filter(|it| it.kind == *kind);
        let texts = Vec::from_iter(results.map(|it| format!("{}: {}", it.name, it.outcome)));
        facts.push((label, (!texts.is_empty()).then_some(Words::Foreign(texts))));
    }
    facts
}

fn most_urgent(group: &[Change]) -> impl Iterator<Item = &Change> {
    let those = |blocks| group.iter().filter(move |change| change.blocks() == blocks);
    those(true).chain(those(false)).take(MAX_LISTED)
}

fn rest(group: &[Change]) -> Option<String> {
    (group.len() > MAX_LISTED).then(|| format!("and {} more", group.len() - MAX_LISTED))
}

/// Only in a code span does a forge leave links, mentions and markup alone.
fn code(text: &str) -> String {
    format!("` {:.MAX_TEXT$} `", shown(text).replace('`', "'"))
}
