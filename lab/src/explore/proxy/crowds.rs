//! Clients that take every place, or flood the log (CAP-6).

use serde_json::{Value, json};

use super::{Visit, World, on, wait};
use crate::explore::dice::Dice;
use crate::explore::policies::Target;

impl World {
    /// Two grants and no grant compete for a few places, with connections in every phase.
    pub(super) fn crowd(&mut self, dice: &mut Dice) {
        if dice.one_in(60) {
            return self.flood();
        }
        let (policy, places) = (self.policy.clone(), 2 + dice.below(3));
        self.policy =
            json!({ "grants": "optional", "limits": { "connections": places, "drain": "1s" } });
        self.draft.step(json!({ "restart": self.policy }));
        let targets =
            [8080, 8443].map(|port| Target { tls: false, host: "93.184.216.34".to_owned(), port });
        let grants = [(); 2].map(|()| Value::from(self.grant_for(targets.to_vec(), dice)));
        let mut visit = Visit { target: targets[0].clone(), login: Value::Null };
        let mut kind = dice.below(6);
        for number in 0..places + 3 {
            if dice.one_in(3) || number == places {
                visit = Visit { target: dice.pick(&targets), login: dice.maybe(2, &grants).into() };
                kind = dice.below(6);
            }
            let step = match kind {
                0 => json!({ "raw": dice.pick(&["", "G"]), "partial": true }),
                1 => visit.get(),
                _ if visit.login.is_null() => json!({ "open": visit.target.authority() }),
                _ => {
                    let head = format!(
                        "PUT {}/ HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n",
                        visit.target.origin()
                    );
                    json!({ "raw": head, "partial": true })
                }
            };
            let connection = self.draft.name("c");
            self.act(&visit, on(&connection, step));
            self.draft.steps.extend(dice.maybe(
                3,
                &[wait(300), wait(500), wait(30_000), json!({ "monitor": "GET /health" })],
            ));
        }
        self.draft.step(json!({ "monitor": "GET /metrics" }));
        self.policy = policy;
        self.draft.step(json!({ "restart": self.policy }));
        self.grants.clear();
        if self.takes_grants() {
            self.grant(dice);
        }
    }

    /// More refusals than the log has lines for, and then others that must still get theirs.
    fn flood(&mut self) {
        self.write_policy(json!({ "deny": ["b.example"] }));
        let refused = "GET http://10.0.0.5/ HTTP/1.1\r\nHost: a\r\n\r\n";
        // The trace keeps the answers to so many on one connection.
        let wave = json!({ "raw": refused.repeat(345) });
        self.draft.steps.extend([
            wave.clone(),
            wave.clone(),
            wave,
            json!({ "get": "http://b.example/" }),
            json!({ "get": "http://a.example/" }),
            wait(1500),
            json!({ "raw": refused.repeat(30) }),
        ]);
    }
}
