//! The command line, and the settings that say who is served and where the log goes.

use serde_json::{Value, json};

use super::{World, on, wait};
use crate::explore::dice::Dice;
use crate::scenario::CONTROL_SOCKET;

/// In and beside the lists below. The last two are the gateway's own machine.
const CLIENTS: [&str; 7] =
    ["192.0.2.1", "192.0.2.2", "10.0.0.5", "10.1.0.0", "2001:db8::5", "127.0.0.1", "45.33.10.10"];

impl World {
    /// An option, and files that say something else or nothing.
    pub(super) fn override_file(&mut self, dice: &mut Dice) {
        match dice.below(7) {
            0 | 1 => self.override_clients(dice),
            2 => self.override_grants(dice),
            3 => self.add_to_allow(dice),
            4 => self.move_listeners(dice),
            5 => {
                self.give_option("audit_log", "/var/log/option.jsonl".into());
                self.move_log(dice);
            }
            _ => {
                self.give_option("descriptors", dice.pick(&[24, 4000, 8192, 1 << 20]).into());
                for connections in [Some(5), Some(20_000), None] {
                    self.write_policy(json!({ "limits": { "connections": connections } }));
                    self.draft.step(json!({ "monitor": "GET /metrics" }));
                }
            }
        }
    }

    /// Clients at two addresses have idle connections and tunnels while the list changes.
    pub(super) fn list_clients(&mut self, dice: &mut Dice) {
        let grants = dice.maybe(3, &["optional", "required"]);
        self.write_policy(json!({ "grants": grants, "clients": dice.maybe(2, &lists()) }));
        let mut later = Vec::new();
        for from in [dice.pick(&CLIENTS), dice.pick(&CLIENTS)] {
            let get = json!({ "get": "http://93.184.216.34/", "from": from });
            let tunnel = json!({ "open": "93.184.216.34:443", "from": from });
            let connection = self.draft.name("c");
            self.draft.step(on(&connection, dice.pick(&[get.clone(), tunnel])));
            later.extend([on(&connection, get.clone()), get]);
        }
        self.write_policy(json!({ "grants": grants, "clients": dice.pick(&lists()) }));
        self.draft.steps.extend(later);
        self.write_policy(json!({ "grants": grants }));
    }

    /// The log goes to another file, while a transfer is open that ends there.
    pub(super) fn move_log(&mut self, dice: &mut Dice) {
        let visit = self.visit(dice);
        let policy = self.policy.clone();
        let url = self.page(&visit, json!({ "delay": "2s" }));
        let mut lane = Vec::new();
        for _ in 0..2 {
            let mut moved = policy.clone();
            moved["audit_log"] = dice.maybe(1, &["/var/log/a.jsonl", "/var/log/b.jsonl"]).into();
            lane.extend([wait(300), self.reloading(moved), visit.get()]);
        }
        self.draft.step(json!({ "together": [visit.presenting(json!({ "get": url })), lane] }));
        self.write_policy(policy);
    }

    fn override_clients(&mut self, dice: &mut Dice) {
        self.give_option(
            "clients",
            dice.pick(&[json!("192.0.2.1"), json!(["10.0.0.5", "192.0.2.0/31"])]),
        );
        self.list_clients(dice);
    }

    fn override_grants(&mut self, dice: &mut Dice) {
        self.give_option("grants", dice.pick(&["required", "optional"]).into());
        for grants in [dice.pick(&[None, Some("off")]), Some(dice.pick(&["optional", "required"]))]
        {
            self.write_policy(json!({ "grants": grants }));
            self.draft.step(json!({ "get": "http://10.0.0.5/" }));
        }
        self.grant(dice);
    }

    fn add_to_allow(&mut self, dice: &mut Dice) {
        let lists = [json!("a.example"), json!(["https://a.example", "http://*.a.example"])];
        self.give_option("allow", dice.pick(&lists));
        let files = [
            json!({}),
            json!({ "allow": ["b.example"] }),
            json!({ "allow": [] }),
            json!({ "allow": [{ "origin": "a.example", "raw": true }] }),
            json!({ "deny": ["a.example", "*.a.example"] }),
        ];
        for _ in 0..2 {
            self.write_policy(dice.pick(&files));
            for host in ["a.example", "www.a.example", "b.example"] {
                self.draft.step(json!({ "get": format!("http://{host}/") }));
            }
            self.draft.step(json!({ "raw": "CONNECT a.example:443 HTTP/1.1\r\n\r\n\u{1}" }));
        }
    }

    /// Which addresses are the gateway's own follows from where it listens.
    fn move_listeners(&mut self, dice: &mut Dice) {
        self.give_option(
            "listen",
            dice.pick(&["[::]:3128", "45.33.10.10:3128", "0.0.0.0:3128"]).into(),
        );
        self.give_option("control", dice.maybe(2, &[CONTROL_SOCKET]).into());
        let local =
            format!("http://{}:3128", dice.pick(&["localhost", "127.0.0.1", "[::1]", "127.0.0.2"]));
        let clients = dice.maybe(2, &["192.0.2.1"]);
        self.write_policy(json!({ "grants": "optional", "local": [local], "clients": clients }));
        self.grant(dice);
        for url in [&local, "http://45.33.10.10:3128", "http://45.33.10.10:8080"] {
            self.draft.step(json!({ "get": url }));
        }
    }

    /// It holds for the whole case, so it could make an earlier move's faulty file valid.
    fn give_option(&mut self, name: &str, value: Value) {
        if !self.has_faulty_file && self.options[name].is_null() {
            self.options[name] = value;
            self.draft.set("options", self.options.clone());
        }
    }
}

fn lists() -> [Value; 5] {
    [
        json!(["192.0.2.1"]),
        json!(["10.0.0.0/16", "192.0.2.2/31"]),
        json!(["2001:db8::/32", "127.0.0.1"]),
        json!(["0.0.0.0/0"]),
        json!([]),
    ]
}
