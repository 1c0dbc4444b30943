//! What becomes of a name's answers: how long they are kept, how many are judged, and how they are tried.

use serde_json::{Value, json};

use super::{World, on, wait};
use crate::explore::dice::Dice;

impl World {
    /// Requests just before and just after the shortest TTL has run out. A use must not renew it.
    pub(super) fn outlive_ttl(&mut self, dice: &mut Dice) {
        let (ttl, shape): (u64, usize) = dice.both(&[5, 6, 7200], &[0, 1, 2, 3, 4, 5, 6, 7]);
        let four = dice.pick(&["public", "lan"]);
        let lasting = |answer: &str, ttl: u64| json!({ "answer": answer, "ttl": ttl });
        let late = json!({ "answer": "public6", "ttl": 2 * ttl, "delay": "1s" });
        let alias = self.new_name(lasting(four, if shape == 6 { 2 * ttl } else { ttl }));
        let answers = [
            lasting(four, ttl),
            json!({ "a": lasting(four, ttl), "aaaa": lasting("public6", 2 * ttl) }),
            json!({ "a": lasting(four, 2 * ttl), "aaaa": lasting("public6", ttl) }),
            json!({ "a": lasting(four, 2 * ttl), "aaaa": { "answer": "empty", "negative_ttl": ttl } }),
            json!({ "a": { "answer": "nxdomain", "negative_ttl": ttl }, "aaaa": lasting("public6", 2 * ttl) }),
            json!({ "a": lasting(four, ttl), "aaaa": late }),
            json!({ "cname": alias, "ttl": ttl }),
            json!({ "cname": alias, "ttl": 2 * ttl }),
        ];
        let get = getting(&self.new_name(answers[shape].clone()));
        self.write_policy(json!({}));
        let lane = |millis| json!([wait(millis), get]);
        let end = 1000 * ttl.min(3600);
        self.draft
            .step(json!({ "together": [get, lane(end - 100), lane(end + 100), lane(end + 1500)] }));
    }

    /// A long list, of which one address may be private.
    pub(super) fn answer_at_length(&mut self, dice: &mut Dice) {
        let (count, has_private) = dice.both(&[3, 17, 64, 65, 70], &[true, false]);
        let is_six = dice.one_in(3);
        let address = |number| {
            if is_six {
                format!("2606:2800:220:9::{number}")
            } else {
                format!("93.184.217.{number}")
            }
        };
        let mut addresses = Vec::from_iter((0..count).map(address));
        if has_private {
            addresses[count - 1] = if is_six { "fd00::1" } else { "lan" }.to_owned();
        }
        let host = format!("{}.example", self.draft.name("n"));
        if dice.one_in(4) {
            self.draft.add("hosts", &host, addresses.into());
        } else {
            self.draft.add("dns", &host, json!({ "answer": addresses, "ttl": 60 }));
        }
        self.write_policy(json!({}));
        self.draft.steps.extend([getting(&host), getting(&host)]);
    }

    /// Several addresses of both families refuse or are silent, and the last may work.
    pub(super) fn fail_over(&mut self, dice: &mut Dice) {
        // A letter is an address that is down or silent. A capital is IPv6.
        let patterns = ["sd", "ds", "dd", "ss", "Sd", "Ds", "SSdd", "dDDDs", "ssdsd", "ddddddddd"];
        let (pattern, last) = dice.both(&patterns, &[Some("public"), None]);
        let mut addresses = Vec::new();
        for (number, letter) in pattern.char_indices() {
            let is_down = letter.eq_ignore_ascii_case(&'d');
            let net = if is_down { 218 } else { 219 };
            let address = if letter.is_uppercase() {
                format!("2606:2800:{net}::{number}")
            } else {
                format!("93.184.{net}.{number}")
            };
            self.put_out(if is_down { "down" } else { "silent" }, &address);
            addresses.push(address);
        }
        addresses.extend(last.map(str::to_owned));
        let get = getting(&self.new_name(json!({ "answer": addresses, "ttl": 60 })));
        self.write_policy(json!({ "limits": { "connect": dice.maybe(3, &["600ms"]) } }));
        let connection = self.draft.name("c");
        self.draft.steps.extend([on(&connection, get.clone()), on(&connection, get)]);
    }

    /// The machine has several servers, or one with habits of its own, for the whole case.
    pub(super) fn ask_odd_servers(&mut self, dice: &mut Dice) {
        let servers = [
            json!(["dead", "working"]),
            json!(["working", "dead"]),
            json!(["dead", "dead", "working"]),
            json!(["dead", "working", "dead"]),
            json!(["dead", "dead", "dead", "working"]),
            json!("authoritative"),
            json!("cuts_records"),
            json!("truncates_tcp"),
        ];
        self.draft.set("name_servers", dice.pick(&servers));
        let options = [
            json!("timeout:7"),
            json!("timeout:60"),
            json!("use-vc"),
            json!(["in-environment", "timeout:7"]),
        ];
        if let Some(option) = dice.maybe(2, &options) {
            self.draft.set("resolver_options", option);
        }
        self.write_policy(json!({}));
        let answers = [
            json!({ "answer": ["public", "lan"], "truncated": true, "ttl": 60 }),
            json!({ "answer": "public", "ttl": 60 }),
            json!({ "first": "servfail", "then": "public" }),
            json!({ "a": "public", "aaaa": "timeout" }),
        ];
        for answer in answers {
            let get = getting(&self.new_name(answer));
            self.draft.steps.extend([get.clone(), get]);
        }
    }

    /// The whole case's traffic leaves by a proxy. A site that speaks first shows what that reads ahead.
    pub(super) fn leave_by_upstream(&mut self, dice: &mut Dice) {
        let kinds = [
            "chatty",
            "chatty",
            "short_name",
            "short_name",
            "absolute_name",
            "redirects",
            "hangs_up",
            "adds_framing",
        ];
        self.draft.set("upstream", dice.pick(&kinds));
        let options =
            [json!("ndots:2"), json!("in-environment"), json!(["in-environment", "ndots:2"])];
        self.draft.set("resolver_options", dice.maybe(2, &options));
        self.greet(dice);
        self.write_policy(json!({ "local": ["http://localhost:3000"] }));
        let host = dice.pick(&["93.184.216.34", "[2606:2800:220:1::34]", "localhost:3000"]);
        self.draft.steps.extend([
            getting(host),
            wait(dice.pick(&[1, 61_000])),
            getting("b.example"),
        ]);
    }

    fn new_name(&mut self, answer: Value) -> String {
        let host = format!("{}.example", self.draft.name("n"));
        self.draft.add("dns", &host, answer);
        host
    }
}

fn getting(host: &str) -> Value {
    json!({ "get": format!("http://{host}/") })
}
