//! One client with a connection in every phase at once, so that one event or one limit meets them all.

use serde_json::{Value, json};

use super::{World, on, wait};
use crate::explore::dice::Dice;

const SITE: &str = "http://p.example";
const SILENT_ADDRESS: &str = "93.184.219.1";
const ORIGINS: [&str; 5] = [
    SITE,
    "https://p.example",
    "https://93.184.216.34",
    "http://slow.example",
    "http://93.184.219.1",
];

impl World {
    /// Something may take the client's authority away, at once or at a second try.
    pub(super) fn upset_every_phase(&mut self, dice: &mut Dice) {
        let reloads =
            |policies: &[Value]| Vec::from_iter(policies.iter().map(|it| json!({ "reload": it })));
        let denied =
            json!({ "deny": ["*.example", "93.184.216.34", SILENT_ADDRESS], "grants": "optional" });
        let usual = json!({ "grants": "optional" });
        let name = self.draft.name("g");
        let stop = json!({ "stop": "gateway" });
        let revoke = json!({ "revoke": name });
        let restart = json!({ "restart": usual });
        let spend =
            json!({ "request": { "method": "PUT", "url": SITE, "size": 5000 }, "as": name });
        let (has_grant, steps) = dice.pick(&[
            (true, vec![revoke.clone()]),
            (true, vec![spend]),
            (true, [reloads(&[json!({})]), vec![revoke]].concat()),
            (true, reloads(&[json!({ "grants": "required", "limits": { "grant_bytes": 1 } })])),
            (true, reloads(&[json!({ "grants": "optional", "allow": "a.example" })])),
            (true, reloads(&[denied.clone(), usual.clone()])),
            (false, reloads(&[usual.clone(), denied])),
            (false, reloads(&[json!({ "grants": "required" })])),
            (false, reloads(&[json!({ "clients": "10.0.0.0/8" })])),
            (false, reloads(&[json!({ "deny_ranges": ["151.101.64.81", SILENT_ADDRESS] })])),
            (false, reloads(&[json!({ "allow": ["p.example", "93.184.216.34"] })])),
            (false, vec![stop.clone(), stop.clone(), restart.clone()]),
            (
                true,
                vec![
                    stop.clone(),
                    json!({ "reload": { "limits": { "drain": "1s" } } }),
                    wait(21_000),
                    restart.clone(),
                ],
            ),
            (
                false,
                vec![
                    json!({ "reload": { "limits": { "drain": "1s" } } }),
                    stop,
                    wait(2000),
                    restart,
                ],
            ),
            (
                false,
                vec![
                    json!({ "machine": { "log": "full" } }),
                    wait(16_000),
                    json!({ "machine": { "log": "working" } }),
                ],
            ),
            (
                false,
                vec![
                    json!({ "reload": { "limits": { "connections": 2 } } }),
                    json!({ "get": SITE, "from": "10.0.0.5" }),
                ],
            ),
        ]);
        self.write_policy(json!({ "grants": "optional", "limits": { "grant_bytes": 4000 } }));
        self.draft.step(json!({ "grant": { "name": name, "origins": ORIGINS } }));
        let later = self.enter_every_phase(&has_grant.then_some(name).into());
        self.draft.steps.extend(steps);
        self.draft.steps.extend(later);
        self.draft.steps.extend([wait(3000), json!({ "monitor": "GET /metrics" })]);
        self.write_policy(usual);
    }

    /// The same for a run's client.
    pub(super) fn end_run_in_every_phase(&mut self, dice: &mut Dice) {
        self.write_policy(json!({}));
        let later = self.enter_every_phase(&Value::Null);
        let steps = match dice.below(3) {
            0 => vec![
                self.reloading(json!({ "deny_ranges": "151.101.64.81", "allow": "p.example" })),
            ],
            _ => self.replacing_run(dice),
        };
        self.draft.steps.extend(steps);
        self.draft.steps.extend(later);
    }

    /// Each phase lasts until its limit, which a reload does not change once it runs.
    pub(super) fn time_every_phase(&mut self, dice: &mut Dice) {
        let limits = [
            json!({}),
            json!({ "idle": "8s", "head": "3s" }),
            json!({ "answer": "4s", "connect": "2s" }),
            json!({ "idle": "8s", "answer": "20s", "head": "12s" }),
            json!({ "idle": "40s", "connect": "45s" }),
        ];
        let (limits, has_grant) = dice.both(&limits, &[true, false]);
        self.write_policy(json!({ "grants": "optional", "limits": limits }));
        let mut login = Value::Null;
        if has_grant && self.takes_grants() {
            login = self.draft.name("g").into();
            let ttl = if limits["idle"] == "40s" { "30s" } else { "900s" };
            self.draft.step(json!({ "grant": { "name": login, "origins": ORIGINS, "ttl": ttl } }));
        }
        self.enter_every_phase(&login);
        if limits["head"] == "12s" {
            self.write_policy(
                json!({ "grants": "optional", "limits": { "idle": "2s", "head": "2s" } }),
            );
        }
        self.draft.step(wait(605_000));
    }

    /// Returns steps that go on with the connections which await the client.
    fn enter_every_phase(&mut self, login: &Value) -> Vec<Value> {
        self.put_out("silent", SILENT_ADDRESS);
        self.draft.add("dns", "slow.example", json!({ "answer": "public", "delay": "3s" }));
        self.draft.add("dns", "p.example", json!({ "answer": ["public", "public2"], "ttl": 60 }));
        self.draft.fixed_page("p.example", "/silent", json!({ "raw": "", "stall": true }));
        self.draft.fixed_page(
            "p.example",
            "/stall",
            json!({ "raw": "HTTP/1.1 200 OK\r\n\r\nx", "stall": true }),
        );

        let sending = |bytes: &str| json!({ "raw": bytes, "partial": true });
        let asking =
            |line: &str| sending(&format!("{line}\r\nHost: a\r\nContent-Length: 0\r\n\r\n"));
        let get = json!({ "get": SITE });
        let inner = sending("GET / HTTP/1.1\r\nHost: p.example\r\n\r\n");
        let phases = [
            (vec![json!({ "open": "93.184.216.34:443" })], None),
            (vec![json!({ "open": "p.example:443" })], None),
            (vec![json!({ "open": "p.example:80" })], Some(inner)),
            (vec![asking("GET http://p.example/silent HTTP/1.1")], None),
            (vec![asking("GET http://p.example/stall HTTP/1.0")], None),
            (
                vec![sending(
                    "PUT http://p.example/ HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\n\r\n",
                )],
                Some(sending("ab")),
            ),
            (vec![get.clone()], Some(get.clone())),
            (
                vec![get, sending("GET http://p.example/ HTTP/1.1\r\n")],
                Some(sending("Host: a\r\n\r\n")),
            ),
            (vec![asking("GET http://93.184.219.1/ HTTP/1.1")], None),
            (vec![asking("GET http://slow.example/silent HTTP/1.1")], None),
        ];
        let mut later = Vec::new();
        for (steps, next) in phases {
            let connection = self.draft.name("c");
            let own = |mut step: Value| {
                step["as"] = login.clone();
                on(&connection, step)
            };
            self.draft.steps.extend(steps.into_iter().map(own));
            later.extend(next.map(own));
        }
        later
    }
}
