//! Transfers that take time: just inside or outside a limit, or with something done to them midway.

use serde_json::{Value, json};

use super::{OWNERS, Visit, World, on, wait};
use crate::explore::dice::Dice;
use crate::explore::policies::{Target, exception};

/// Every limit that a policy can have, in seconds.
const LIMITS: [u64; 7] = [30, 15, 600, 8, 4, 20, 40];

impl World {
    pub(super) fn test_timeouts(&mut self, dice: &mut Dice) {
        let visit = self.visit(dice);
        let limit = dice
            .maybe(3, &LIMITS)
            .unwrap_or(self.limit_for(&visit, dice.pick(&["idle", "answer"])));
        let millis = limit * 1000 + dice.pick(&[0, 0, 200]) - 100;
        let pause = format!("{millis}ms");
        let head =
            format!("POST {}/ HTTP/1.1\r\nHost: a\r\n", visit.target.with_scheme(false).origin());
        let step = match dice.below(9) {
            0 | 1 => json!({ "get": self.page(&visit, json!({ "delay": pause })) }),
            2 => {
                json!({ "get": self.page(&visit, json!({ "body": "x", "repeat": 3, "every": pause })) })
            }
            3 => json!({ "get": self.page(&visit, json!({ "body": "x", "stall": true })) }),
            4 => {
                let url = self.page(&visit, json!({ "delay": dice.pick(&["0s", "14s", "700s"]) }));
                json!({ "request": { "method": "POST", "url": url, "body": "x", "repeat": 3, "every": pause } })
            }
            5 => {
                let starts = [
                    String::new(),
                    "G".to_owned(),
                    head.clone(),
                    head + "Content-Length: 9\r\n\r\nhalf",
                ];
                json!({ "raw": dice.pick(&starts), "partial": true, "half_close": dice.one_in(3) })
            }
            6 => return self.drip_head(&visit, &head, dice),
            7 => on(&self.draft.name("c"), json!({ "open": visit.target.authority() })),
            _ => {
                let stalls = json!({ "raw": ["HTTP/1.1 103 Hints", "", ""], "stall": true });
                json!({ "get": self.page(&visit, stalls) })
            }
        };
        self.act(&visit, step);
        self.draft.step(wait(dice.pick(&[1, 41_000, 601_000])));
    }

    /// In seconds, as the last policy has it.
    fn limit_for(&self, visit: &Visit, key: &str) -> u64 {
        let set = |key: &str| self.policy["limits"][key].as_str()?.strip_suffix('s')?.parse().ok();
        match (visit.login.is_string(), key) {
            (true, "idle") => set(key).unwrap_or(30),
            (true, _) => set(key).unwrap_or(15),
            (false, _) => set(key).or(set("idle")).unwrap_or(600),
        }
    }

    /// More bytes do not extend the time that a head has, and a wait before it does not shorten it.
    fn drip_head(&mut self, visit: &Visit, head: &str, dice: &mut Dice) {
        let connection = self.draft.name("c");
        if dice.one_in(2) {
            // Some clients send an empty line behind a request, and that begins no head.
            let request = format!("{head}\r\n{}", dice.pick(&["", "\r\n"]));
            self.act(visit, on(&connection, json!({ "raw": request })));
            self.draft.step(wait(dice.pick(&[7000, 25_000])));
        }
        let pause = dice.pick(&[1300, 1500, 4800, 5000]);
        for piece in [head, "A: b\r\n"] {
            self.act(visit, on(&connection, json!({ "raw": piece, "partial": true })));
            self.draft.step(wait(pause));
        }
        self.draft
            .step(on(&connection, json!({ "raw": "\r\n", "partial": true, "expect": "any" })));
    }

    /// Up to three things happen during two long transfers, or while they are being set up.
    pub(super) fn interrupt(&mut self, dice: &mut Dice) {
        let slow_starts = [
            json!({ "answer": "public", "delay": "4s" }),
            json!(["public6", "public2", "93.184.216.35"]),
        ];
        let visit = match dice.maybe(5, &slow_starts) {
            Some(answer) => self.visit_new_name(answer, dice),
            None => self.visit(dice),
        };
        let other = self.visit(dice);
        let mut lanes = vec![self.long_transfer(&visit, dice), self.long_transfer(&other, dice)];
        let mut upsets = Vec::new();
        for _ in 0..1 + dice.below(3) {
            upsets.push(wait(dice.pick(&[1500, 300, 2500])));
            upsets.extend(self.upset(&visit, dice));
        }
        lanes.push(upsets.into());
        self.draft.step(json!({ "together": lanes }));
        self.draft.step(visit.get());
    }

    /// The client sends a request in a tunnel and closes its side. The site's pauses are just within the limit.
    pub(super) fn answer_half_closed(&mut self, dice: &mut Dice) {
        self.write_policy(json!({ "limits": { "idle": "8s", "answer": "4s" } }));
        let target = Target { tls: true, host: "93.184.216.34".to_owned(), port: 8443 };
        let visit = Visit { target, login: Value::Null };
        let page = json!({ "body": "x", "repeat": 3, "every": "7900ms", "delay": "5s", "stall": dice.one_in(2) });
        let path = self.path(&visit, page);
        let host = visit.target.authority();
        let request =
            format!("CONNECT {host} HTTP/1.1\r\n\r\nGET {path} HTTP/1.1\r\nHost: {host}\r\n\r\n");
        self.draft.step(json!({ "raw": request, "half_close": !dice.one_in(3) }));
    }

    /// A client that does not read its response, and then leaves, is upset or is timed out.
    pub(super) fn stop_reading(&mut self, dice: &mut Dice) {
        let visit = self.visit_by(false, dice);
        let drip = json!({ "body": "x", "repeat": 9, "every": "1s" });
        let response = dice.maybe(3, &[json!({ "size": "200KiB" })]).unwrap_or(drip);
        let path = self.path(&visit, response);
        let host = visit.target.authority();
        let requests = [
            format!("GET http://{host}{path} HTTP/1.1\r\nHost: a\r\n\r\n"),
            format!("CONNECT {host} HTTP/1.1\r\n\r\nGET {path} HTTP/1.1\r\nHost: {host}\r\n\r\n"),
        ];
        let connection = self.draft.name("c");
        self.act(&visit, on(&connection, json!({ "raw": dice.pick(&requests), "partial": true })));
        self.draft.step(wait(1500));
        let steps = match dice.below(3) {
            0 => self.upset(&visit, dice),
            1 => vec![on(&connection, visit.get())],
            _ => Vec::new(),
        };
        self.draft.steps.extend(steps);
        self.draft.step(wait(dice.pick(&[10_000, 601_000])));
    }

    /// A transfer under a local exception that runs out, or is shortened or renewed by a reload.
    pub(super) fn outlive_exception(&mut self, dice: &mut Dice) {
        let target = Target::loopback(dice);
        let owner = dice.pick(&OWNERS);
        let local = |dice: &mut Dice| {
            let entries =
                Vec::from_iter((0..dice.pick(&[1, 1, 2])).map(|_| exception(&target, owner, dice)));
            json!({ "grants": "optional", "local": entries, "allow": dice.maybe(3, &["a.example"]) })
        };
        self.write_policy(local(dice));
        let name = self.draft.name("g");
        let origins = [target.origin()];
        let owners = dice.pick(&OWNERS[1..]);
        let mut login = Value::Null;
        if self.takes_grants() && (owner != OWNERS[0] || dice.one_in(4)) {
            self.draft
                .step(json!({ "grant": { "name": name, "origins": origins, "owner": owners } }));
            login = name.into();
        }
        let visit = Visit { target: target.clone(), login };
        let mut reloads = Vec::new();
        for _ in 0..dice.below(3) {
            reloads.extend([wait(1500), self.reloading(local(dice))]);
        }
        reloads.push(wait(1));
        let transfer = self.long_transfer(&visit, dice);
        self.draft.steps.extend([json!({ "together": [transfer, reloads] }), visit.get()]);
    }

    pub(super) fn long_transfer(&mut self, visit: &Visit, dice: &mut Dice) -> Value {
        let (count, every) = dice.pick(&[(5, "2s"), (6, "7s")]);
        let mut drip = json!({ "body": "x", "repeat": count, "every": every });
        let step = match dice.below(6) {
            0 => {
                drip["method"] = "POST".into();
                drip["url"] = visit.target.origin().into();
                json!({ "request": drip })
            }
            1 => json!({ "get": self.page(visit, json!({ "delay": "12s" })) }),
            2 if !visit.target.tls => {
                json!({ "raw": format!("GET {} HTTP/1.0\r\n\r\n", self.page(visit, drip)) })
            }
            _ => json!({ "get": self.page(visit, drip) }),
        };
        visit.presenting(step)
    }
}
