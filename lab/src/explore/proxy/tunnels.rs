//! Tunnels: with TLS, with other bytes, and with plain requests.

use serde_json::{Value, json};

use super::{Visit, World, on, wait};
use crate::explore::dice::Dice;
use crate::explore::policies::{NAMES, Target};

impl World {
    pub(super) fn tunnel(&mut self, dice: &mut Dice) {
        let visit = self.visit_by(true, dice);
        let url = visit.target.typed(dice);
        let authority = visit.target.authority();
        let connect = format!("CONNECT {authority} HTTP/1.1\r\n\r\n");
        let pages = [
            json!({ "body": "tea" }),
            json!({ "raw": ["HTTP/1.0 200 OK", "", "late"], "after_close": true }),
            json!({ "raw": ["HTTP/1.0 200 OK", "", "start"], "stall": true }),
            json!({ "raw": ["HTTP/1.0 200 OK", "", "end"] }),
            json!({ "body": "x", "repeat": 4, "every": dice.pick(&["7s", "25s"]) }),
        ];
        let step = match dice.below(8) {
            0 => json!({ "open": authority }),
            1 => json!({ "get": url, "tls": { "small_records": true } }),
            2 => json!({ "websocket": url.to_ascii_lowercase().replace("http", "ws") }),
            3 => return self.wrong_hello(&visit, dice),
            4 => {
                let starts = [
                    "\u{16}\u{3}\u{1}",
                    "\u{16}\u{3}\u{1}\u{0}\u{1}x",
                    "\u{17}\u{3}\u{3}\u{0}\u{0}",
                    "1",
                    " GET",
                ];
                json!({ "raw": connect + dice.pick(&starts), "half_close": dice.one_in(2) })
            }
            _ => {
                let path = self.path(&visit, dice.pick(&pages));
                let request = format!("{connect}GET {path} HTTP/1.1\r\nHost: {authority}\r\n\r\n");
                json!({ "raw": request, "half_close": dice.one_in(2) })
            }
        };
        self.act(&visit, step);
    }

    /// A reload changes whether an open tunnel would need a hello, under a grant or without.
    pub(super) fn change_need_of_hello(&mut self, dice: &mut Dice) {
        let target = Target { tls: true, host: "a.example".to_owned(), port: 443 };
        let raw = |rule| json!({ "origin": rule, "raw": true });
        let lists = [
            Value::Null,
            json!([raw("a.example")]),
            json!(["a.example"]),
            json!(["a.example", raw("*.example")]),
            json!([raw("a.example:8443"), "a.example"]),
        ];
        let (before, after) = dice.both(&lists[..2], &lists);
        self.write_policy(json!({ "grants": "optional", "allow": before }));
        let grant = self.takes_grants().then(|| self.grant_for(vec![target.clone()], dice));
        for login in [Value::Null, grant.into()] {
            let connection = self.draft.name("c");
            self.draft.step(on(&connection, json!({ "open": target.authority(), "as": login })));
        }
        for allow in [after, dice.pick(&lists)] {
            self.write_policy(json!({ "grants": "optional", "allow": allow }));
        }
    }

    /// A site that speaks first. The client must not hear it before a hello that is needed.
    pub(super) fn greet(&mut self, dice: &mut Dice) {
        let origin = "https://mail.example:25";
        let policy = self.policy.clone();
        let lists = [json!([{ "origin": origin, "raw": true }]), json!([origin])];
        self.write_policy(json!({ "allow": dice.maybe(2, &lists) }));
        let connection = self.draft.name("c");
        self.draft.step(on(&connection, json!({ "open": "mail.example:25" })));
        self.write_policy(policy);
    }

    /// With no list, another name is harmless, so a list is made.
    fn wrong_hello(&mut self, visit: &Visit, dice: &mut Dice) {
        let target = Target { host: "a.example".to_owned(), ..visit.target.clone() };
        let is_by_grant = self.run.is_none() && dice.one_in(3);
        let rules = [target.origin(), "www.a.example".to_owned()];
        self.write_policy(if is_by_grant {
            json!({ "grants": "optional" })
        } else {
            json!({ "allow": rules })
        });
        let login = is_by_grant.then(|| self.grant_for(vec![target.clone()], dice));
        let names =
            ["none", "www.a.example", "evila.example", "a.example.org", "a.exampl", "A.EXAMPLE."];
        for _ in 0..2 {
            let tls = json!({ "server_name": dice.pick(&names), "small_records": dice.one_in(3) });
            self.draft.step(json!({ "get": target.origin(), "tls": tls, "as": login }));
        }
    }

    /// Plain requests by way of `CONNECT`, for its own origin and for others.
    pub(super) fn plain_tunnel(&mut self, dice: &mut Dice) {
        let mut visit = self.visit_by(false, dice);
        let target = visit.target.clone();
        let other = target.neighbour(dice).with_scheme(false);
        // Only a list makes the gateway read a tunnel's requests.
        let rule = dice.pick(&[target.origin(), target.authority()]);
        self.policy["allow"] = json!([rule, other.origin()]);
        self.write_policy(self.policy.clone());
        if dice.one_in(3) {
            self.policy["grants"] = "optional".into();
            self.write_policy(self.policy.clone());
            visit.login = Value::Null;
        } else if self.takes_grants() {
            visit.login = self.grant_for(vec![target.clone(), other.clone()], dice).into();
        }
        let connection = self.draft.name("c");
        self.act(&visit, on(&connection, json!({ "open": target.authority() })));
        for _ in 0..1 + dice.below(3) {
            match dice.below(10) {
                0 => self.draft.step(wait(dice.pick(&[7700, 8000, 29_700, 30_000]))),
                1 => {
                    let steps = self.upset(&visit, dice);
                    self.draft.steps.extend(steps);
                }
                _ => {}
            }
            let own = target.authority();
            let others = other.authority();
            let odd = [
                format!("GET / HTTP/1.1\r\nHost: {others}\r\n\r\n"),
                format!("GET / HTTP/1.1\r\nHost: {}\r\n\r\n", target.host.to_ascii_uppercase()),
                format!("GET / HTTP/1.1\r\nHost: {own}/x\r\n\r\n"),
                format!("GET / HTTP/1.1\r\nHost: me@{own}\r\n\r\n"),
                format!("GET http://{others}/ HTTP/1.1\r\nHost: {own}\r\n\r\n"),
                format!("GET http://{own}/ HTTP/1.1\r\nHost: {others}\r\n\r\n"),
                format!("GET //{others}/ HTTP/1.1\r\nHost: {own}\r\n\r\n"),
                format!("CONNECT {own} HTTP/1.1\r\n\r\n"),
                "GET /?a HTTP/1.0\r\n\r\n".to_owned(),
                format!("POST / HTTP/1.1\r\nHost: {own}\r\nContent-Length: 3\r\n\r\ntea"),
                format!("get / HTTP/1.1\r\nHost: {own}\r\nProxy-Authorization: Basic YTpi\r\n\r\n"),
                format!(
                    "GET / HTTP/1.1\r\nHost: {own}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
                ),
            ];
            // A tunnel to an address or to loopback may be relayed unseen, whatever it carries.
            let odd = if NAMES.contains(&&*target.host) { &odd[..] } else { &odd[8..] };
            let login = dice.maybe(4, &["Proxy-Authorization: Basic YTpi\r\n"]).unwrap_or_default();
            let usual = format!("GET / HTTP/1.1\r\nHost: {own}\r\n{login}\r\n");
            self.draft.step(on(&connection, json!({ "raw": dice.maybe(2, odd).unwrap_or(usual) })));
        }
    }
}
