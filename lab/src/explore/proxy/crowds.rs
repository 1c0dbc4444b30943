//! Clients that take every place, or flood the log (CAP-6).

use super::super::clock::seconds;
use super::super::dice::Dice;
use super::super::draft::{expecting, wait};
use super::World;

const GET: &str = "get: \"http://$(public2):8080/\"";
const TURNED_AWAY: &str = "refused: too_many_connections";

impl World {
    /// It plays under a policy of its own, and then restores the world's.
    pub(super) fn crowd(&mut self, dice: &mut Dice<'_>) {
        let places = 2 + dice.below(3);
        let crowd = format!("clients: {places}, connection: {}", self.draft.name("crowd"));
        let outages = &self.model.outages;
        let is_online = outages.down.is_empty()
            && outages.silent.is_empty()
            && self.upstream != Some("rejects_login");
        if !is_online {
            return;
        }
        let served = expecting(GET, &["outcome: served"]);
        let turned_away = expecting(GET, &[TURNED_AWAY]);
        let pause = wait(seconds(1));
        let steps = match dice.below(40) {
            0..=12 => vec![format!("{{ {crowd}, partial: true, raw: \"\" }}"), served],
            13..=25 => {
                vec![format!("{{ {crowd}, partial: true, raw: G }}"), turned_away, pause, served]
            }
            26..=38 => vec![
                format!("{{ {crowd}, open: \"$(public):443\" }}"),
                pause,
                expecting("open: \"$(public):443\"", &[TURNED_AWAY]),
                expecting("monitor: GET /health", &["status: 503"]),
                served,
            ],
            _ => return self.flood(),
        };
        self.under_policy(&format!("{{ limits: {{ connections: {places}, drain: 1s }} }}"), steps);
    }

    /// More refusals than the log has lines for.
    fn flood(&mut self) {
        let wave =
            expecting("clients: 510, get: \"http://$(lan)/\"", &["refused: forbidden_literal"]);
        self.under_policy("{}", vec![wave.clone(), wave]);
    }

    fn under_policy(&mut self, policy: &str, steps: Vec<String>) {
        self.draft.step(format!("restart: {policy}"));
        self.draft.steps.extend(steps);
        // The first restart may have to drain a tunnel of an earlier step.
        self.model.now.blur(seconds(25));
        self.restart();
    }
}
