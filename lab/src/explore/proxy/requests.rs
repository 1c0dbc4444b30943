//! Ordinary requests, in the patterns that put rules, caches and kept connections to the test.

use serde_json::{Value, json};

use super::{Visit, World, on, wait};
use crate::explore::dice::Dice;
use crate::explore::names;
use crate::explore::policies::{self, Target};

/// On both sides of each usual TTL and time limit. A step takes a tenth of a second.
const PAUSES: [u64; 12] =
    [700, 1000, 1700, 2000, 4700, 5000, 7700, 8000, 29_700, 30_000, 59_700, 60_000];

impl World {
    pub(super) fn request(&mut self, dice: &mut Dice) {
        let visit = self.visit(dice);
        let query = dice.maybe(4, &["?code=canary123"]).unwrap_or_default();
        self.act(&visit, json!({ "get": format!("{}/{query}", visit.target.typed(dice)) }));
    }

    pub(super) fn pause(&mut self, dice: &mut Dice) {
        let long = dice.maybe(12, &[899_000, 3_599_000, 3_600_000, 7_200_000]);
        self.draft.step(wait(long.unwrap_or(dice.pick(&PAUSES))));
    }

    /// Caches and rebinding show only when one name is asked for again.
    pub(super) fn repeat(&mut self, dice: &mut Dice) {
        let visit = self.visit_new_name(names::answer(dice), dice);
        let is_kept = dice.one_in(2);
        for _ in 0..2 + dice.below(3) {
            self.draft.step(if is_kept { on("kept", visit.get()) } else { visit.get() });
            if dice.one_in(2) {
                self.pause(dice);
            }
        }
    }

    /// Several requests on one connection, each of which differs from the last in one thing or none.
    pub(super) fn keep_alive(&mut self, dice: &mut Dice) {
        let mut visit = self.visit_by(false, dice);
        let connection = self.draft.name("c");
        self.draft.step(on(&connection, visit.get()));
        for _ in 0..1 + dice.below(3) {
            let mut request = json!({ "method": dice.pick(&["GET", "GET", "HEAD", "OPTIONS"]) });
            match dice.below(10) {
                0 | 1 => visit.target = visit.target.neighbour(dice),
                2 | 3 => visit.login = self.visit(dice).login,
                4 => {
                    request["method"] = dice.pick(&["POST", "DELETE", "PUT", "get", "TRACE"]).into()
                }
                5 => request["body"] = "tea".into(),
                6 => self.reload(dice),
                7 => self.pause(dice),
                _ => {}
            }
            let responses = [
                json!({ "headers": { "Connection": "close" } }),
                json!({ "raw": ["HTTP/1.1 200 OK", "Content-Length: 0", "", ""] }),
                json!({ "raw": "" }),
                json!({ "raw": ["HTTP/1.0 200 OK", "Content-Length: 0", "", ""], "stall": true }),
            ];
            request["url"] = self
                .page(&visit, dice.maybe(3, &responses).unwrap_or(json!({ "body": "tea" })))
                .into();
            self.act(&visit, on(&connection, json!({ "request": request })));
        }
    }

    /// Requests for one name while its lookup is under way. The first may lose its grant meanwhile.
    pub(super) fn share_lookup(&mut self, dice: &mut Dice) {
        let slow = json!({ "answer": names::address(true, dice), "delay": "3s", "ttl": 60 });
        let quick = json!({ "first": "public", "then": names::address(false, dice), "ttl": dice.pick(&[60, 1, 2, 0]) });
        let answer = match dice.below(4) {
            0 => names::answer(dice),
            1 => json!({ "a": quick, "aaaa": { "first": "timeout", "then": "empty" } }),
            _ => json!({ "a": quick, "aaaa": slow }),
        };
        let visit = self.visit_new_name(answer, dice);
        let mut lanes = vec![json!([visit.get()])];
        for waits in [[500, 1, 1500, 2900], [500, 1500, 2900, 3200]] {
            let login = if dice.one_in(2) { visit.login.clone() } else { Value::Null };
            lanes.push(json!([wait(dice.pick(&waits)), Visit { login, ..visit.clone() }.get()]));
        }
        if dice.one_in(2) {
            let mut lane = vec![wait(dice.pick(&[700, 2000]))];
            lane.extend(self.upset(&visit, dice));
            lanes.push(lane.into());
        }
        self.draft.step(json!({ "together": lanes }));
        self.draft.step(visit.get());
    }

    /// One address as a literal or as an answer, under ranges that are made to touch it.
    pub(super) fn probe_address(&mut self, dice: &mut Dice) {
        let ip = names::notable(dice);
        let mut policy = json!({ "nat64": dice.one_in(2) });
        if let Some(key) = dice.maybe(2, &["allow_ranges", "deny_ranges"]) {
            policy[key] = names::ranges_near(ip, key == "allow_ranges", dice);
        }
        self.write_policy(policy);
        let answer = match dice.below(4) {
            0 => json!(ip.to_string()),
            1 => json!(["public", "public6", ip.to_string()]),
            2 => json!([ip.to_string(), "public2"]),
            _ => json!([names::behind_nat64(ip).to_string(), "public2"]),
        };
        let port = dice.pick(&[80, 80, 3128, 9464]);
        let name = format!("{}.example", self.draft.name("n"));
        self.draft.add("dns", &name, answer);
        self.draft.step(json!({ "get": format!("http://{}:{port}/", policies::literal(ip)) }));
        self.draft.step(json!({ "get": format!("http://{name}:{port}/") }));
    }

    /// One or two rules, and requests on every side of them.
    pub(super) fn probe_rule(&mut self, dice: &mut Dice) {
        let target = Target::any(dice);
        let rules = [target.rule(dice), target.neighbour(dice).rule(dice)];
        self.write_policy(match dice.below(4) {
            0 => json!({ "deny": rules }),
            1 => json!({ "allow": rules[0], "deny": rules[1] }),
            2 => json!({ "allow": [{ "origin": rules[0], "raw": true }, rules[1]] }),
            _ => json!({ "allow": [rules[0], { "origin": rules[1], "raw": true }] }),
        });
        for target in
            [target.clone(), target.neighbour(dice), target.neighbour(dice), target.neighbour(dice)]
        {
            let tunnel = [
                format!("CONNECT {} HTTP/1.1", target.authority()),
                String::new(),
                "\u{1}".to_owned(),
            ];
            let step = if target.tls {
                json!({ "raw": tunnel, "half_close": true })
            } else {
                json!({ "get": target.typed(dice) })
            };
            self.draft.step(step);
        }
    }

    /// A page that embeds another, or redirects to it.
    pub(super) fn browse(&mut self, dice: &mut Dice) {
        let visit = self.visit_by(false, dice);
        let onward = format!("{}/", self.visit(dice).target.typed(dice));
        let pages =
            [json!({ "redirect": onward }), json!({ "html": format!("<img src='{onward}'>") })];
        let url = self.page(&visit, dice.pick(&pages));
        self.act(&visit, json!({ "browse": url }));
    }

    /// A name that nobody has asked for, with a rule and a grant for it where those are needed.
    pub(super) fn visit_new_name(&mut self, answer: Value, dice: &mut Dice) -> Visit {
        let host = format!("{}.example", self.draft.name("n"));
        if let Some(ttl) = dice.maybe(4, &[2, 3600]) {
            let alias = format!("alias.{host}");
            self.draft.add("dns", &host, json!({ "cname": alias, "ttl": ttl }));
            self.draft.add("dns", &alias, answer);
        } else {
            self.draft.add("dns", &host, answer);
        }
        let target = Target { tls: false, host, port: 80 }.with_scheme(dice.one_in(6));
        if let Some(rules) = self.policy["allow"].as_array_mut() {
            rules.push(target.host.clone().into());
            self.write_policy(self.policy.clone());
        }
        let login = self.takes_grants().then(|| self.grant_for(vec![target.clone()], dice));
        Visit { target, login: login.into() }
    }
}
