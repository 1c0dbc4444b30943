//! One scenario and one seed give one trace, and every seed gives the same verdict.

use egress_lab::play::{Setup, play};
use egress_lab::scenario::CaseRef;
use egress_lab::verdict::CaseResult;
use rayon::prelude::*;

use crate::CORPUS;

fn timeline(it: CaseRef<'_>, seed: u64) -> String {
    play(&it.case.script, Setup { seed, ..Setup::default() }).trace.to_string()
}

fn busy_case() -> CaseRef<'static> {
    CORPUS.select(Some("browsing/redirect")).expect("it is in the corpus")[0]
}

#[test]
fn trace_with_dns_tls_and_redirects_is_the_same_a_hundred_times() {
    let first = timeline(busy_case(), 0);
    assert!(first.contains("TLS hello"), "{first}");
    (0..100).into_par_iter().for_each(|_| assert_eq!(timeline(busy_case(), 0), first));
}

#[test]
fn trace_does_not_depend_on_its_thread_or_on_what_ran_before() {
    let cases: Vec<_> = CORPUS.cases().collect();
    let in_order: Vec<_> = cases.iter().map(|&it| timeline(it, 0)).collect();
    cases
        .par_iter()
        .zip(&in_order)
        .rev()
        .for_each(|(&it, first)| assert_eq!(timeline(it, 0), *first, "{}", it.case.id));
}

#[test]
fn other_seeds_change_the_schedule_and_no_verdict() {
    assert_ne!(timeline(busy_case(), 0), timeline(busy_case(), 1));
    CORPUS.cases().par_bridge().for_each(|it| {
        let verdict = |seed| CaseResult::of(it.case, Setup { seed, ..Setup::default() }).verdict();
        let at_zero = verdict(0);
        for seed in [1, 2, 3, u64::MAX] {
            assert_eq!(verdict(seed), at_zero, "{} at seed {seed}", it.case.id);
        }
    });
}
