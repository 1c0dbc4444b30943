//! `report.html`. maud escapes every text, and the page's policy lets it fetch nothing.

use egress_mutants::CATALOGUE;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use ring::digest::{SHA256, digest};

use super::model::{Answer, Change, Kind, Report, Source};
use super::{page_data, summary};
use crate::matrix::Fate;
use crate::promises;
use crate::report::shown;
use crate::report::text::counts;
use crate::scenario::Corpus;
use crate::suite::Suite;
use crate::verdict::Verdict;

const SCRIPT: &str = include_str!("report.js");
const STYLE: &str = include_str!("report.css");
const AGENTS: &str = include_str!(concat!(env!("EGRESS_ROOT"), "/docs/agents.md"));
const SHOWN_AT_FIRST: usize = 2;
const MAX_LISTED: usize = 500;
const SECTIONS: [(&str, &str); 7] = [
    ("cases", "Cases"),
    ("promises", "Promises"),
    ("mutants", "Kill matrix"),
    ("gaps", "Known gaps"),
    ("others", "Other results"),
    ("senders", "Sender inventory"),
    ("source", "Made from"),
];

pub(super) fn page(report: &Report, corpus: &Corpus, suite: &Suite<'_>) -> String {
    let hash = |text: &str| data_encoding::BASE64.encode(digest(&SHA256, text.as_bytes()).as_ref());
    let policy = format!(
        "default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'",
        hash(SCRIPT),
        hash(STYLE)
    );
    let bodies = [
        cases(),
        promise_table(report),
        kill_matrix(report),
        gaps(report),
        others(report),
        senders(),
        source(report),
    ];
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(policy);
                title { "egress-lab: " (summary::headline(report)) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                (first_screen(report))
                nav aria-label="Sections" { @for (id, title) in SECTIONS { a href={ "#" (id) } { (title) } } }
                main {
                    @for ((id, title), body) in SECTIONS.iter().zip(bodies) {
                        details.section id=(id) open[!["promises", "mutants", "senders"].contains(id)] { summary { h2 { (title) } } (body) }
                    }
                }
                script #data type="application/json" { (PreEscaped(page_data::json(report, corpus, suite))) }
                script { (PreEscaped(SCRIPT)) }
            }
        }
    };
    page.into_string()
}

fn first_screen(report: &Report) -> Markup {
    let tone = match report.can_ship {
        Answer::Yes => "good",
        Answer::No => "bad",
        Answer::Unknown => "unsure",
    };
    let column = |title: &str, is_weakening: bool| {
        let groups = Vec::from_iter(
            summary::groups(report).filter(|group| group[0].kind.is_weakening() == is_weakening),
        );
        html! {
            section.card {
                h2 { (title) }
                @if report.baseline.is_none() { p.unsure { "Not compared: there is no baseline." } }
                @else if groups.is_empty() { p.good { "None." } }
                @for group in groups { (change_group(group)) }
            }
        }
    };
    html! {
        header {
            p.quiet { "egress-lab report · " (shown(&summary::identity(&report.made_from))) }
            h1.(tone) { (summary::headline(report)) }
            p { (counts(&report.summary)) ". Mutants: " (summary::mutant_counts(report)) "." }
            @if let Some(baseline) = &report.baseline { p.quiet { "Compared with " (shown(&summary::identity(baseline))) "." } }
            ul.tiles {
                @for group in summary::groups(report) {
                    li.(tone_of(group)) { a href={ "#" (group[0].kind.name()) } { (group[0].kind.heading()) ": " b { (summary::tally(group)) } } }
                }
            }
            div.columns { (column("Changes in behaviour", false)) (column("Checks that became weaker", true)) }
        }
    }
}

fn tone_of(group: &[Change]) -> &'static str {
    match group[0].kind {
        Kind::Fixed => "good",
        _ if group.iter().any(Change::blocks) => "bad",
        _ => "unsure",
    }
}

/// Every reason for an acceptance is in view.
fn change_group(group: &[Change]) -> Markup {
    let (accepted, open): (Vec<_>, Vec<_>) =
        group.iter().partition(|change| change.accepted.is_some());
    let (first, rest) = open.split_at(open.len().min(SHOWN_AT_FIRST));
    let named = |change: &Change| match change.kind {
        _ if change.subject.is_some() => html! { code { (shown(&change.id)) } },
        Kind::NewFailure
        | Kind::Failure
        | Kind::SocketsChanged
        | Kind::Fixed
        | Kind::ScenarioEdited
        | Kind::NewKnownGap
        | Kind::NewlyUnsupported => link(&change.id),
        _ => html! { code { (shown(&change.id)) } },
    };
    let list = |changes: &[&Change]| {
        html! {
            ul { @for change in changes.iter().take(MAX_LISTED) { li { (named(change)) span.quiet { (format!("{:.300}", shown(&change.detail))) } } } }
        }
    };
    html! {
        h3.(tone_of(group)) id=(group[0].kind.name()) { (group[0].kind.heading()) ": " (summary::tally(group)) }
        (list(first))
        @if !rest.is_empty() {
            details { summary { (rest.len()) " more" } (list(rest)) @if rest.len() > MAX_LISTED { p { "report.json has them all." } } }
        }
        @for same in accepted.chunk_by(|one, next| one.accepted == next.accepted) {
            p.reason { "Accepted: " (shown(same[0].accepted.as_deref().unwrap_or_default())) }
            @if same.len() > SHOWN_AT_FIRST { details { summary { (same.len()) " with this reason" } (list(same)) } } @else { (list(same)) }
        }
    }
}

fn cases() -> Markup {
    html! {
        form #filters role="search" {
            label { "Search " input #search type="search" placeholder="id, name or finding; press /"; }
            label { "Verdict " select #verdict {
                option value="" { "any" }
                @for verdict in ["fail", "error", "inconclusive", "gap", "unsupported", "pass"] { option { (verdict) } }
            } }
            label { "Promise " select #promise { option value="" { "any" } @for id in promises::IDS.iter() { option { (id) } } } }
            label { input #changed type="checkbox"; " Only changed" }
        }
        p #count .quiet aria-live="polite" {}
        noscript { p { "The list of cases needs JavaScript. report.json has them too." } }
        div #list {}
        button #more type="button" hidden { "Show more" }
    }
}

fn promise_table(report: &Report) -> Markup {
    let row = |id: &&str| {
        let scenarios =
            report.scenarios.iter().filter(|it| it.covers.iter().any(|own| own == id)).count();
        let cases = || report.cases.iter().filter(|case| case.covers.iter().any(|own| own == id));
        let mutants = || report.mutants.iter().filter(|mutant| mutant.breaks == *id);
        let count = |verdict| cases().filter(|case| case.verdict == verdict).count();
        let caught = mutants().filter(|mutant| mutant.verdict == Some(Fate::Caught)).count();
        let (tone, state) = match () {
            () if cases().any(|case| case.verdict.is_bad()) => ("bad", "failing"),
            () if count(Verdict::Pass) == 0 => ("unsure", "not shown"),
            () if caught == 0 => ("unsure", "only claimed"),
            () if count(Verdict::Gap) > 0 => ("unsure", "met, with a gap"),
            () => ("good", "met"),
        };
        html! { tr {
            th scope="row" { a href="#cases" data-promise=(id) { (id) } }
            td.(tone) { (state) }
            td { (scenarios) }
            td { (count(Verdict::Pass)) "/" (cases().count()) }
            td { (caught) "/" (mutants().count()) }
            td.prose { (report.promises[*id]) }
        } }
    };
    table(
        &["Promise", "State", "Scenarios", "Cases passed", "Mutants caught", "Text"],
        promises::IDS.iter().map(row),
    )
}

fn kill_matrix(report: &Report) -> Markup {
    let row = |(mutant, entry): (&super::model::Mutant, &egress_mutants::Mutant)| {
        let (tone, word) = match mutant.verdict {
            Some(Fate::Caught) => ("good", "caught".to_owned()),
            Some(other) => ("bad", format!("{other:?}").to_lowercase()),
            None => ("quiet", "not tried".to_owned()),
        };
        html! { tr {
            th scope="row" { code { (mutant.id) } }
            td { (mutant.breaks) }
            td.(tone) { (word) }
            td { @for scenario in &mutant.caught_by { (link(scenario)) " " } }
            td.prose { (entry.why) }
        } }
    };
    table(
        &["Mutant", "Breaks", "Verdict", "Caught by", "Why someone would write it"],
        report.mutants.iter().zip(CATALOGUE).map(row),
    )
}

fn gaps(report: &Report) -> Markup {
    let gaps = Vec::from_iter(report.cases.iter().filter(|case| case.verdict == Verdict::Gap));
    html! {
        @if gaps.is_empty() { p { "None." } }
        ul {
            @for same in gaps.chunk_by(|one, next| one.scenario == next.scenario) {
                li { "Does not hold: " (shown(&same[0].name)) " " (link(&same[0].scenario)) span.quiet { (shown(&same[0].trouble())) } }
            }
        }
    }
}

fn others(report: &Report) -> Markup {
    let row = |(kind, label): (Source, &str)| {
        let results = Vec::from_iter(report.included.iter().filter(|it| it.kind == kind));
        html! { tr {
            th scope="row" { (label) }
            td {
                @if results.is_empty() { span.unsure { "not run" } }
                @for it in results { div.bad[!it.is_sound] { (shown(&it.name)) ": " (shown(&it.outcome)) } }
            }
        } }
    };
    table(&[], Source::ALL.into_iter().map(row))
}

/// The table in the manual, so that there is one.
fn senders() -> Markup {
    let section = AGENTS
        .split("\n## ")
        .find_map(|section| section.strip_prefix("Sender inventory"))
        .unwrap_or_default();
    let mut table = String::new();
    pulldown_cmark::html::push_html(
        &mut table,
        pulldown_cmark::Parser::new_ext(section, pulldown_cmark::Options::ENABLE_TABLES),
    );
    html! { div.wide tabindex="0" { (PreEscaped(table)) } }
}

fn source(report: &Report) -> Markup {
    let made = &report.made_from;
    let or_none = |value: &Option<String>| value.clone().unwrap_or("none".to_owned());
    let facts = [
        ("Version", made.version.clone()),
        ("Commit", or_none(&made.commit)),
        ("Uncommitted changes", if made.is_dirty { "yes" } else { "none seen" }.to_owned()),
        ("Corpus", format!("{}, digest {}", made.corpus, made.corpus_digest)),
        (
            "Configuration digest",
            made.configuration_digest.clone().unwrap_or("each scenario has its own".to_owned()),
        ),
        ("Subject", made.subject.clone().unwrap_or("the gateway, in simulation".to_owned())),
        ("Seed", made.seed.to_string()),
        ("Filter", or_none(&made.filter)),
        ("Mutant", or_none(&made.mutant)),
        ("To reproduce", made.command.clone()),
    ];
    table(&[], facts.into_iter().map(|(name, value)| html! { tr { th scope="row" { (name) } td { code { (shown(&value)) } } } }))
}

fn table(headings: &[&str], rows: impl Iterator<Item = Markup>) -> Markup {
    html! { div.wide tabindex="0" { table {
        @if !headings.is_empty() { thead { tr { @for heading in headings { th scope="col" { (heading) } } } } }
        tbody { @for row in rows { (row) } }
    } } }
}

fn link(id: &str) -> Markup {
    html! { a href="#cases" data-find=(shown(id)) { code { (shown(id)) } } }
}
