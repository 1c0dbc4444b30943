//! Grants: issuing them, presenting them, and their three ways to end.

use serde_json::{Value, json};

use super::{Grant, OWNERS, Visit, World, on, wait};
use crate::explore::dice::Dice;
use crate::explore::policies::Target;
use crate::scenario::Flaw;

/// Enough for a few requests with TLS.
pub(super) const BUDGET: usize = 12_000;

impl World {
    pub(super) fn grant(&mut self, dice: &mut Dice) {
        let mut targets = self.targets.clone();
        if dice.one_in(3) {
            targets.remove(dice.below(targets.len()));
        }
        self.grant_for(targets, dice);
    }

    /// Returns its name.
    pub(super) fn grant_for(&mut self, targets: Vec<Target>, dice: &mut Dice) -> String {
        let name = self.draft.name("g");
        self.draft.step(json!({ "grant": {
            "name": name,
            "origins": Vec::from_iter(targets.iter().map(|target| target.typed(dice))),
            "ttl": dice.maybe(2, &["30s", "60s", "3600s"]),
            "owner": dice.pick(&[Some(OWNERS[1]), Some(OWNERS[2]), None, Some("WEB"), Some("x\"}\n")]),
        } }));
        self.grants.push(Grant { name: name.clone(), targets });
        name
    }

    /// A login that is nearly right, on a connection that the right one has used or not.
    pub(super) fn forge_login(&mut self, dice: &mut Dice) {
        let visit = self.visit_with_grant(dice);
        let other = self.grants[0].name.clone();
        let connection = self.draft.name("c");
        if dice.one_in(2) {
            self.draft.step(on(&connection, visit.get()));
        }
        let fields = ["", "Basic", "Basic Og==", "Basic !!", "Bearer dDp0", "Basic bm9jb2xvbg=="];
        for _ in 0..2 {
            let mut step = visit.get();
            match dice.below(6) {
                0 => step["as"] = json!({ "id": visit.login, "secret": other }),
                1 => {
                    step["as"] = Value::Null;
                    step["headers"] = json!({ "Proxy-Authorization": dice.maybe(1, &fields) });
                }
                2 => step["as"] = Value::Null,
                _ => step["as"] = json!({ "id": visit.login, "flaw": dice.pick(&Flaw::NAMES).0 }),
            }
            self.draft.step(on(&connection, step));
        }
    }

    /// A grant ends while it has idle connections, and another does not.
    pub(super) fn end_grant(&mut self, dice: &mut Dice) {
        let other = self.visit_with_grant(dice);
        let name = self.draft.name("g");
        let origins = [other.target.origin()];
        self.draft.step(json!({ "grant": { "name": name, "origins": origins, "ttl": "30s" } }));
        let visit = Visit { login: name.clone().into(), ..other.clone() };
        let connections = [self.draft.name("c"), self.draft.name("c")];
        self.draft.step(wait(5000));
        self.draft.step(on(&connections[0], visit.get()));
        self.draft.step(on(&connections[1], other.get()));
        let revoke = json!({ "revoke": name });
        let endings = [
            vec![revoke.clone()],
            vec![revoke.clone(), revoke.clone()],
            vec![wait(24_600)],
            vec![wait(25_000)],
            vec![revoke.clone(), wait(25_000)],
            vec![wait(25_000), revoke],
        ];
        self.draft.steps.extend(dice.pick(&endings));
        if dice.one_in(2) {
            self.grant(dice);
        }
        self.draft.steps.extend([
            visit.get(),
            on(&connections[1], other.get()),
            json!({ "control": "GET /grants" }),
        ]);
    }

    /// A grant ends while the connection that it kept is busy with another client's slow request.
    pub(super) fn hand_over(&mut self, dice: &mut Dice) {
        let mut first = self.visit_with_grant(dice);
        let second = self.visit_new_name(json!({ "answer": "public", "delay": "3s" }), dice);
        first.target = first.target.with_scheme(false);
        first.login = self.grant_for(vec![first.target.clone()], dice).into();
        let connection = self.draft.name("c");
        let slow = dice.pick(&[second.get(), json!({ "raw": "GET", "partial": true })]);
        self.draft.step(on(&connection, first.get()));
        let revoking = json!([wait(1000), { "revoke": first.login }]);
        self.draft.step(json!({ "together": [on(&connection, slow), revoking] }));
    }

    /// A grant lasts as long as it was issued for, whatever the calendar does meanwhile.
    pub(super) fn outlive_calendar(&mut self, dice: &mut Dice) {
        // The invariants do not follow a local exception through a jump.
        self.write_policy(json!({ "grants": "optional" }));
        let (there, back) =
            dice.pick(&[("-1h", "+1h"), ("+1h", "-1h"), ("-3h", "+3h"), ("+3h", "-3h")]);
        let origin = "https://93.184.216.34";
        let name = self.draft.name("g");
        let connection = self.draft.name("c");
        let open = json!({ "open": "93.184.216.34:443", "as": name });
        self.draft.steps.extend([
            json!({ "grant": { "name": name, "origins": origin, "ttl": "30s" } }),
            wait(5000),
            json!({ "machine": { "clock": there } }),
            json!({ "grant": { "name": format!("{name}b"), "origins": origin } }),
            on(&connection, open.clone()),
            json!({ "control": "GET /grants" }),
            wait(26_000),
            open,
            json!({ "machine": { "clock": back } }),
        ]);
    }

    /// Transfers that share a budget, and end below it, just on it or past it.
    pub(super) fn spend(&mut self, dice: &mut Dice) {
        let mut visit = self.visit_with_grant(dice);
        if dice.one_in(4) {
            // No hello is needed there, so a tunnel's early bytes are sent on as they are.
            visit.target = Target { tls: true, host: "93.184.216.34".to_owned(), port: 443 };
            self.policy["allow"] = Value::Null;
        }
        // The bytes of a plain `GET /` of such a site, and of its answer.
        let exact = "GET / HTTP/1.1\r\nHost: \r\n\r\nHTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok"
            .len() + visit.target.host.len();
        self.policy["limits"]["grant_bytes"] =
            dice.pick(&[BUDGET, BUDGET, BUDGET, exact, exact - 1, 10]).into();
        self.write_policy(self.policy.clone());
        visit.login = self.grant_for(vec![visit.target.clone()], dice).into();
        let mut transfers = Vec::new();
        for _ in 0..2 {
            let size = dice.pick(&[BUDGET / 3, BUDGET * 2 / 3, 2 * BUDGET]);
            let transfer = match dice.below(5) {
                4 => {
                    let connect = format!("CONNECT {} HTTP/1.1\r\n\r\n", visit.target.authority());
                    json!({ "raw": connect, "size": size, "half_close": true })
                }
                0 => {
                    json!({ "request": { "method": "PUT", "url": visit.target.origin(), "size": size } })
                }
                1 => {
                    json!({ "get": self.page(&visit, json!({ "size": size / 4, "repeat": 4, "every": "1s" })) })
                }
                2 => json!({ "get": self.page(&visit, json!({ "size": size })) }),
                _ => visit.get(),
            };
            transfers.push(visit.presenting(transfer));
        }
        if dice.one_in(2) {
            transfers = vec![json!({ "together": transfers })];
        }
        self.draft.steps.extend(transfers);
        self.draft.steps.extend([json!({ "control": "GET /grants" }), visit.get()]);
    }

    /// Terms on and beside each of their bounds, and bodies that are no terms.
    pub(super) fn odd_terms(&mut self, dice: &mut Dice) {
        self.take_grants();
        let origins = |count| Vec::from_iter((0..count).map(|it| format!("http://{it}.a.example")));
        let odd_origins = [
            "a.example",
            "http://a.example/x",
            "http://a.example?x",
            "http://a.example/",
            "https://*.a.example",
            "ftp://a.example",
            "http://me@a.example",
            "http://-a.example",
            "HTTP://A.Example.:80",
            "http://a.example#x",
            "http://a.example\\x",
            "http://b.example",
        ];
        for _ in 0..3 {
            let mut terms = json!({ "origins": origins(1) });
            match dice.below(5) {
                0 => terms["origins"] = origins(dice.pick(&[0, 16, 17])).into(),
                1 => terms["origins"] = json!(["http://b.example", dice.pick(&odd_origins)]),
                2 => {
                    terms["ttl_seconds"] = dice.pick(&[
                        json!(0),
                        json!(29),
                        json!(30),
                        json!(3600),
                        json!(3601),
                        json!(-1),
                        json!((1_u64 << 32) + 60),
                        json!("60"),
                    ])
                }
                3 => {
                    terms["owner"] = dice
                        .pick(&[
                            String::new(),
                            "anonymous".to_owned(),
                            "o".repeat(128),
                            "o".repeat(129),
                            "é".repeat(65),
                        ])
                        .into()
                }
                _ => {
                    terms = dice.pick(&[
                        json!({}),
                        json!("origins"),
                        json!({ "origins": origins(1), "ttl": 60 }),
                    ])
                }
            }
            let mut body = terms.to_string();
            if let Some(length) = dice.maybe(16, &[64 << 10, (64 << 10) + 1]) {
                body += &" ".repeat(length - body.len());
            }
            self.draft.step(json!({ "control": "POST /grants", "body": body }));
        }
        self.draft.step(json!({ "control": "GET /grants" }));
    }

    /// Grants are switched on if they are off. A run's client has none.
    pub(super) fn visit_with_grant(&mut self, dice: &mut Dice) -> Visit {
        if self.run.is_some() {
            return self.visit(dice);
        }
        self.take_grants();
        while self.grants.len() < 2 {
            self.grant(dice);
        }
        let Grant { name, targets } = self.grants[self.grants.len() - 1].clone();
        Visit { target: dice.pick(&targets), login: name.into() }
    }

    pub(super) fn take_grants(&mut self) {
        if !self.takes_grants() {
            self.policy["grants"] = "optional".into();
            self.write_policy(self.policy.clone());
        }
    }
}
