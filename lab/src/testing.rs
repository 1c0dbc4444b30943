//! For another project's `cargo test`.

use std::path::Path;

use crate::play::Setup;
use crate::report::text;
use crate::scenario::Corpus;
use crate::suite::Suite;

/// Runs a file or folder of scenarios as `egress-lab run` does, and compares those that have a
/// snapshot with it.
///
/// ```no_run
/// egress_lab::assert_passes("scenarios");
/// ```
///
/// # Panics
///
/// With what that command would print, if a file does not load, a case fails or none passes.
#[track_caller]
pub fn assert_passes(path: impl AsRef<Path>) {
    let corpus =
        Corpus::load(&[path.as_ref().to_owned()]).unwrap_or_else(|error| panic!("{error}"));
    corpus.warnings.iter().for_each(|warning| eprintln!("{warning}\n"));
    let mut suite = Suite::run(&Vec::from_iter(corpus.cases()), Setup::default(), || ());
    suite.add_generated(&Vec::from_iter(corpus.generated_cases()), || ());
    suite.check_snapshots(false).unwrap_or_else(|error| panic!("{error}"));
    let mut report = Vec::new();
    text::suite(&corpus, &suite, &mut report).expect("a vector takes every byte");
    assert!(suite.summary().is_sound(), "{}", String::from_utf8_lossy(&report));
}
