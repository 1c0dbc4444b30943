//! Makes a shrunk case fit for a corpus, where every hazard must play a part.

use egress_gateway::yaml::Span;

use crate::hazards;
use crate::play::{Setup, play};
use crate::scenario::{Corpus, without};

const NAME_LINE: &str = "name: explored\n";

/// The scenario without what can never take effect, which would not load, and without each hazard
/// that the shipped gateway never meets, as long as it `still_fails`. The text has no `name`.
pub(super) fn without_idle_parts(mut text: String, still_fails: impl Fn(&str) -> bool) -> String {
    loop {
        let Some((useless, unarmed)) = idle_parts(&text) else { return text };
        let smaller = if useless.is_empty() {
            let mut tries = unarmed.iter().filter_map(|&place| cut(&text, &[place]));
            tries.find(|smaller| still_fails(smaller))
        } else {
            cut(&text, &useless)
        };
        match smaller {
            Some(smaller) => text = smaller,
            None => return text,
        }
    }
}

/// Whether it loads, and the shipped gateway meets all of its hazards.
pub(super) fn is_tidy(text: &str) -> bool {
    idle_parts(text).is_some_and(|(useless, unarmed)| useless.is_empty() && unarmed.is_empty())
}

fn idle_parts(text: &str) -> Option<(Vec<Span>, Vec<Span>)> {
    let (corpus, useless) =
        Corpus::generated("explored.yaml", &format!("{NAME_LINE}{text}")).ok()?;
    let case = corpus.cases().next()?.case;
    let trace = play(&case.script, Setup::default()).trace;
    Some((useless, hazards::unarmed(case, &trace).iter().map(|it| it.span).collect()))
}

/// `None` if that changes nothing.
fn cut(text: &str, places: &[Span]) -> Option<String> {
    let whole = format!("{NAME_LINE}{text}");
    let smaller = without(&whole, places)?;
    if Some(&smaller) == without(&whole, &[]).as_ref() {
        return None;
    }
    smaller.strip_prefix(NAME_LINE).map(str::to_owned)
}
