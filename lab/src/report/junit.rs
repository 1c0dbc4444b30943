//! Results as JUnit XML, which CI systems show.

use maud::{Markup, PreEscaped, html};

use super::json::Case;
use super::shown;
use crate::suite::Suite;
use crate::verdict::Verdict;

/// One test, with the element that it holds unless it passed.
pub(super) struct Test {
    pub(super) class: String,
    pub(super) name: String,
    pub(super) outcome: Outcome,
    pub(super) message: String,
    pub(super) detail: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    Passed,
    Failed,
    Broken,
    Skipped,
}

/// A `testsuite` for each subject.
pub(crate) fn suites(suites: &[Suite<'_>]) -> String {
    let of_suite = |suite: &Suite<'_>| {
        let test = |(it, result): &(_, _)| {
            Test::of(&Case::of(*it, result, suite), suite.is_scored_apart(*it))
        };
        (
            suite.subject.clone().unwrap_or("scenarios".to_owned()),
            suite.results.iter().map(test).collect(),
        )
    };
    document(&Vec::from_iter(suites.iter().map(of_suite)))
}

pub(super) fn document(suites: &[(String, Vec<Test>)]) -> String {
    let count =
        |tests: &[Test], outcome| tests.iter().filter(|test| test.outcome == outcome).count();
    let xml = html! {
        (PreEscaped("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"))
        testsuites name="egress-lab" {
            @for (name, tests) in suites {
                "\n"
                testsuite name=(shown(name)) tests=(tests.len()) failures=(count(tests, Outcome::Failed))
                    errors=(count(tests, Outcome::Broken)) skipped=(count(tests, Outcome::Skipped)) {
                    @for test in tests { "\n" (test.element()) }
                    "\n"
                }
            }
            "\n"
        }
        "\n"
    };
    xml.into_string()
}

impl Test {
    /// A known gap is no pass, and no failure either.
    pub(super) fn of(case: &Case, cannot_fail: bool) -> Self {
        let outcome = match case.verdict {
            Verdict::Pass => Outcome::Passed,
            Verdict::Gap | Verdict::Unsupported => Outcome::Skipped,
            _ if cannot_fail => Outcome::Skipped,
            Verdict::Fail => Outcome::Failed,
            Verdict::Error | Verdict::Inconclusive => Outcome::Broken,
        };
        let findings = case.findings.iter().flat_map(|found| {
            [found.to_string()].into_iter().chain(found.saw.iter().map(|line| format!("  {line}")))
        });
        let lines = [case.name.clone()].into_iter().chain(findings).chain(case.replay.clone());
        let detail = lines.map(|line| shown(&line) + "\n").collect();
        Self {
            class: case.scenario.clone(),
            name: case.id.clone(),
            outcome,
            message: case.trouble(),
            detail,
        }
    }

    fn element(&self) -> Markup {
        let message = shown(&self.message);
        html! {
            testcase classname=(shown(&self.class)) name=(shown(&self.name)) {
                @match self.outcome {
                    Outcome::Passed => {}
                    Outcome::Failed => failure message=(message) { (self.detail) },
                    Outcome::Broken => error message=(message) { (self.detail) },
                    Outcome::Skipped => skipped message=(message) {},
                }
            }
        }
    }
}
