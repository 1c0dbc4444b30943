//! Which mutant is active on this thread, and which ones' code has run.

use std::cell::Cell;

/// A fault that someone might really write.
#[derive(Debug)]
pub struct Mutant {
    /// Its name in scenarios and on the command line.
    pub id: &'static str,
    /// The promise that it breaks.
    pub breaks: &'static str,
    /// Why someone might write it.
    pub why: &'static str,
    /// Each file of `src/` that it changes, with the original and its replacement.
    pub edits: &'static [(&'static str, &'static str, &'static str)],
    /// Why it is not in this build, if it is not.
    pub problem: Option<&'static str>,
    index: usize,
}

/// Every row of the catalogue.
pub static CATALOGUE: &[Mutant] = &include!(concat!(env!("OUT_DIR"), "/catalogue.rs"));

thread_local! {
    static ACTIVE: Cell<Option<usize>> = const { Cell::new(None) };
    static REACHED: [Cell<bool>; CATALOGUE.len()] = const { [const { Cell::new(false) }; _] };
}

/// Switches on one mutant, or none, for the gateways that run on this thread.
pub fn activate(mutant: Option<&Mutant>) {
    ACTIVE.set(mutant.map(|mutant| mutant.index));
}

/// Does `work`, and lists the mutants that would have made a difference to its path.
pub fn reached_during<R>(work: impl FnOnce() -> R) -> (R, Vec<&'static Mutant>) {
    REACHED.with(|reached| reached.iter().for_each(|mutant| mutant.set(false)));
    let result = work();
    let is_reached = |mutant: &&Mutant| REACHED.with(|reached| reached[mutant.index].get());
    (result, CATALOGUE.iter().filter(is_reached).collect())
}

/// Asked by the woven code at each place where a mutant differs.
#[cfg(feature = "weave")]
pub(crate) fn active(index: usize) -> bool {
    REACHED.with(|reached| reached[index].set(true));
    ACTIVE.get() == Some(index)
}
