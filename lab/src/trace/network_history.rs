//! When the `network` key and steps had an effect on a case, for whoever judges its trace.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::{Encounter, EventKind, Trace};
use crate::scenario::{Network, Script, StepKind};

/// The times in which the links were not as `down` and `silent` alone would have them.
pub struct NetworkHistory(Vec<Period>);

struct Period {
    from: Duration,
    /// When the last packet that it held up arrived, which may be long after it was healed.
    until: Duration,
}

impl Script {
    /// It costs next to nothing if the script has no `network`.
    pub fn network_in(&self, trace: &Trace) -> NetworkHistory {
        let mut history = NetworkHistory(Vec::new());
        if !self.has_network() {
            return history;
        }
        let usual = Network::of(&self.outages);
        let mut network = usual.clone();
        network.apply(&self.network);
        let mut is_impaired = network.differs_from(&usual);
        if is_impaired {
            history.0.push(Period { from: Duration::ZERO, until: Duration::MAX });
        }
        for event in trace.events() {
            match &event.kind {
                EventKind::Step(index, _) => {
                    let StepKind::Network(changes, _) = &self.steps[*index].kind else { continue };
                    network.apply(changes);
                    let was_impaired = is_impaired;
                    is_impaired = network.differs_from(&usual);
                    if is_impaired && !was_impaired {
                        history.0.push(Period { from: event.at, until: Duration::MAX });
                    } else if was_impaired && !is_impaired {
                        history.end_at(event.at);
                    }
                }
                EventKind::Encounter(Encounter::Backlog(until)) if !is_impaired => {
                    history.end_at(*until);
                }
                _ => {}
            }
        }
        history
    }

    /// Whether it has the key `network`, or such a step.
    pub fn has_network(&self) -> bool {
        !self.network.is_empty()
            || self.steps.iter().any(|step| matches!(step.kind, StepKind::Network(..)))
    }
}

impl NetworkHistory {
    /// Whether, at any moment of this time, a packet could be late or lost, or a host be in another
    /// state than `down` and `silent` say.
    pub fn was_impaired(&self, during: RangeInclusive<Duration>) -> bool {
        self.0.iter().any(|period| period.from <= *during.end() && *during.start() <= period.until)
    }

    fn end_at(&mut self, moment: Duration) {
        if let Some(period) = self.0.last_mut() {
            period.until = moment;
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::play::{Setup, play};
    use crate::scenario::Tree;

    #[test]
    fn outage_lasts_until_the_retransmission_that_ends_it() {
        let tree = Tree::of_json(&json!({
            "steps": [{ "wait": "10s" }, { "get": "http://a.example/" }],
            "meanwhile": [
                { "wait": "9s" },
                { "network": { "host": "public", "is": "silent" } },
                { "wait": "5s" },
                { "network": "healthy" },
            ],
        }));
        let script = tree.load().unwrap().script;
        let history = script.network_in(&play(&script, Setup::default()).trace);
        let at = |second| Duration::from_secs(second)..=Duration::from_secs(second);
        // The SYN is sent at 10 s, and again at 11, 13 and 17 s.
        let impaired = Vec::from_iter((0..30).filter(|&second| history.was_impaired(at(second))));
        assert_eq!(impaired, Vec::from_iter(9..=17));
    }
}
