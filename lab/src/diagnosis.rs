//! Why a mutant survives: no case reaches it, it changes nothing that the world sees, or the world
//! sees it and nothing objects. The first two are gaps in the cases or the world, and the third in
//! the model.

use egress_mutants::Mutant;
use rayon::prelude::*;

use crate::play::{Build, Setup, play};
use crate::scenario::{CaseRef, Corpus};
use crate::trace::{Event, EventKind, Trace};

/// What the cases show of a mutant that none of them catches.
pub enum Diagnosis<'a> {
    /// No case runs its code.
    Unreached,
    /// So many cases run its code, and each leaves the trace of the sound gateway.
    Invisible(usize),
    /// The traces of so many cases differ.
    Unjudged(usize, Difference<'a>),
}

/// The first place at which two traces of a case part.
pub struct Difference<'a> {
    /// The case.
    pub case: CaseRef<'a>,
    /// The index of the step.
    pub step: usize,
    /// What happens there without the mutant.
    pub sound: String,
    /// What happens with it.
    pub mutated: String,
    /// Whether only times, sizes of writes or the order of sockets' events differ.
    is_slight: bool,
}

impl<'a> Diagnosis<'a> {
    /// Plays each case but the `failing` ones, with the mutant and without it.
    pub fn of(mutant: &'static Mutant, corpus: &'a Corpus, failing: &[&str], seed: u64) -> Self {
        let compare = |it: CaseRef<'a>| {
            let trace = |build| play(&it.case.script, Setup { seed, build }).trace;
            let (sound, reached) = egress_mutants::reached_during(|| trace(Build::Woven(None)));
            if !reached.iter().any(|&other| std::ptr::eq(other, mutant)) {
                return None;
            }
            Some(Difference::between(it, &sound, &trace(Build::Woven(Some(mutant)))))
        };
        let cases =
            Vec::from_iter(corpus.all_cases().filter(|it| !failing.contains(&&*it.case.id)));
        let reaching: Vec<_> = cases.into_par_iter().filter_map(compare).collect();
        let count = reaching.len();
        let differences = Vec::from_iter(reaching.into_iter().flatten());
        let differing = differences.len();
        let clearest = differences.into_iter().min_by_key(|it| (it.is_slight, it.step));
        match clearest {
            Some(difference) => Self::Unjudged(differing, difference),
            None if count > 0 => Self::Invisible(count),
            None => Self::Unreached,
        }
    }
}

impl<'a> Difference<'a> {
    fn between(case: CaseRef<'a>, sound: &Trace, mutated: &Trace) -> Option<Self> {
        let sound = sound.events();
        let mutated = mutated.events();
        let telling = |events| <[Event]>::iter(events).filter(|it| is_telling(&it.kind));
        let clear = parting(telling(sound), telling(mutated), |a, b| a.kind == b.kind);
        let is_slight = clear.is_none();
        let events = clear.or_else(|| parting(sound.iter(), mutated.iter(), |a, b| a == b))?;
        let step = events.iter().flatten().next()?.step;
        let [sound, mutated] = events.map(|event| match event {
            Some(event) => format!("at {:.6?}, {}", event.at, event.kind),
            None => "nothing more happens".to_owned(),
        });
        Some(Self { case, step, sound, mutated, is_slight })
    }
}

fn is_telling(what: &EventKind) -> bool {
    !matches!(what, EventKind::Sent { .. } | EventKind::Connected(_) | EventKind::Closed { .. })
}

fn parting<'e>(
    mut one: impl Iterator<Item = &'e Event>,
    mut other: impl Iterator<Item = &'e Event>,
    is_same: impl Fn(&Event, &Event) -> bool,
) -> Option<[Option<&'e Event>; 2]> {
    loop {
        match [one.next(), other.next()] {
            [None, None] => return None,
            [Some(one), Some(other)] if is_same(one, other) => {}
            different => return Some(different),
        }
    }
}

#[cfg(all(test, feature = "weave"))]
mod tests {
    use egress_mutants::CATALOGUE;

    use super::*;

    #[test]
    fn difference_is_the_first_event_that_the_mutant_changes() {
        let corpus =
            Corpus::from_text("a.yaml", "name: n\nsteps: [get: http://a.example/]").unwrap();
        let mutant = CATALOGUE.iter().find(|mutant| mutant.id == "no-end-line").unwrap();
        let Diagnosis::Unjudged(1, difference) = Diagnosis::of(mutant, &corpus, &[], 0) else {
            panic!("the traces differ");
        };
        assert!(difference.sound.contains(r#""event":"end""#), "{}", difference.sound);
    }
}
