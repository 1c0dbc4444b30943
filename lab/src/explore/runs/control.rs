//! The operator adds, removes, lists and signs in routes, and sends requests that are nearly right.

use serde_json::{Value, json};

use super::catalogue::{EXIT_NODES, Kind, OWNERS, Route};
use super::leases::store_fault;
use super::starts::fault_and_cure;
use super::{Run, World, millis, wait};
use crate::explore::dice::Dice;
use crate::scenario::Upstream;
use crate::world::runs::{CLIENT_ID, CLIENT_SECRET, TAG};
use crate::world::upstream;

impl World {
    pub(super) fn manage_routes(&mut self, dice: &mut Dice) {
        let run = if dice.one_in(2) {
            self.some_run(&Kind::SEALED, dice)
        } else {
            self.plan_run(&Kind::SEALED, dice)
        };
        let route = if dice.one_in(3) { run.route.twin(dice) } else { run.route };
        let at_first = Run { gateway: self.gateways[0], ..run.clone() };
        let (causing, healing) = match dice.below(8) {
            0 => fault_and_cure(
                "vault",
                dice.pick(&["other_key", "other_key", "failing", "hanging"]),
                "",
            ),
            1 | 2 => (store_fault(&at_first, dice), json!({ "store": "healthy" })),
            _ => (Value::Null, Value::Null),
        };
        let adding = |dice: &mut Dice| json!({ "add_route": { route.id(): route.terms(dice) } });
        let removing = json!({ "remove_route": route.id() });
        let deeds = match dice.below(6) {
            0 => vec![adding(dice)],
            1 => vec![removing.clone(), removing, adding(dice)],
            2 => vec![json!({ "together": [[adding(dice)], [adding(dice)]] })],
            3 => vec![json!({ "together": [[removing.clone()], [removing, adding(dice)]] })],
            _ => vec![removing, adding(dice)],
        };
        let steps =
            [vec![causing], deeds, vec![healing, json!({ "control": "GET /routes" })]].concat();
        self.draft.steps.extend(steps.into_iter().filter(|step| !step.is_null()));
        let next = Run { route, ..self.elsewhere(&run, dice) };
        self.start(&next);
    }

    /// Removes a route, and adds one of its name that may lead elsewhere.
    pub(super) fn replace_route(&mut self, route: Route, dice: &mut Dice) {
        if route.kind != Kind::Direct {
            let terms = Route { exit_node: dice.pick(&EXIT_NODES), ..route }.terms(dice);
            self.step(json!({ "remove_route": route.id() }));
            self.step(json!({ "add_route": { route.id(): terms } }));
        }
    }

    pub(super) fn sign_in(&mut self, dice: &mut Dice) {
        let run = self.plan_run(&[Kind::SignIn, Kind::SignIn, Kind::SignIn, Kind::Oauth], dice);
        let route = run.route;
        let ask = |method: &str, rest: &str| json!({ "control": format!("{method} {}{rest}", route.path("/sign-in")) });
        self.make_way(&Run { gateway: "", ..run.clone() });
        if let Some(change) = dice.maybe(1, &["devices_expired", "devices_removed", "working"]) {
            self.step(json!({ "tailnet": change }));
        }
        let faults = [
            ("tailnet", "control_down"),
            ("tailnet", "needs_flow_logs"),
            ("daemon", "too_old"),
            ("vault", "other_key"),
            ("store", "loses_one_reply"),
            ("daemon", "renews_keys_on_stop"),
        ];
        let fault = dice.maybe(3, &faults).map(|(part, fault)| fault_and_cure(part, fault, ""));
        self.draft.steps.extend(fault.clone().map(|(causing, _)| causing));
        let signing_in = json!({ "sign_in": route.id() });
        match dice.below(5) {
            // Nobody approves a device unless the lab's own step asked for that.
            0 | 1 => {
                self.step(ask("POST", ""));
                let meanwhile = match dice.below(4) {
                    0 => ask("POST", ""),
                    1 => json!({ "control": format!("GET {}", route.twin(dice).path("/sign-in")) }),
                    2 => ask("GET", ""),
                    _ => {
                        let early = self.again(&run);
                        self.starting(&early, json!({}))
                    }
                };
                self.draft.steps.extend([
                    meanwhile,
                    json!({ "remove_route": route.id() }),
                    ask("GET", "&wait"),
                ]);
                self.step(json!({ "add_route": { route.id(): route.terms(dice) } }));
            }
            2 => {
                let at_first = Run { gateway: self.gateways[0], ..run.clone() };
                let interruption = match dice.below(3) {
                    0 => [store_fault(&at_first, dice), json!({ "store": "healthy" })],
                    1 => [at_first.gateway_is("terminated"), at_first.gateway_is("restarted")],
                    _ => [json!({ "daemon": "crashes" }), ask("GET", "")],
                };
                let [causing, healing] = interruption;
                let lane = [
                    wait(millis(dice.pick(&[10, 500, 1020]))),
                    causing,
                    wait(millis(dice.pick(&[3000, 9000]))),
                    healing,
                ];
                self.step(json!({ "together": [[signing_in], lane] }));
            }
            _ => self.draft.steps.extend([signing_in, ask("GET", "")]),
        }
        self.draft.steps.extend(fault.map(|(_, healing)| healing));
        self.start(&run);
    }

    /// A route whose terms are right, or have one thing odd about them. If it is added, it is used.
    pub(super) fn post_route(&mut self, dice: &mut Dice) {
        let (kind, owner) = (dice.pick(&Kind::SEALED), dice.pick(&OWNERS));
        let mut body = json!({ "name": "extra", "owner": owner });
        match kind {
            Kind::Proxy => {
                body["via"] =
                    json!({ "proxy": { "url": upstream::url(), "user": Upstream::USER } });
                body["secret"] = Upstream::PASSWORD.into();
            }
            Kind::Oauth => {
                body["via"] = json!({ "oauth": { "exit_node": "mini", "client_id": CLIENT_ID, "tags": [TAG] } });
                body["secret"] = CLIENT_SECRET.into();
            }
            _ => body["via"] = json!({ "sign_in": { "exit_node": "mini" } }),
        }
        let (pointer, value) = if dice.one_in(3) { odd_field(dice) } else { odd_term(kind, dice) };
        let (parent, key) = pointer.rsplit_once('/').unwrap_or_default();
        if let Some(parent) = body.pointer_mut(parent) {
            parent[key] = value;
        }
        self.step(json!({ "control": "POST /routes", "body": body.to_string() }));
        let route = Route { owner, name: "extra", kind, exit_node: EXIT_NODES[0] };
        if kind == Kind::SignIn && !dice.one_in(3) {
            self.step(json!({ "sign_in": route.id() }));
        }
        let run = Run { route, ..self.plan_run(&[Kind::Direct], dice) };
        self.start(&run);
        self.draft.steps.extend([
            json!({ "control": "GET /routes" }),
            run.stop(),
            json!({ "remove_route": route.id() }),
        ]);
        self.current = None;
    }

    pub(super) fn ask(&mut self, dice: &mut Dice) {
        let run = self.some_run(&Kind::ALL, dice);
        let (name, owner) = (run.name.as_str(), run.route.owner);
        let earlier = self.runs[dice.below(self.runs.len())].name.clone();
        let long = "n".repeat(65);
        let requests = [
            "GET /runs".to_owned(),
            format!("GET /runs?limit={}", dice.pick(&["0", "1", "2", "-1", "", "4294967296"])),
            format!("GET /runs/{name}?owner={owner}"),
            format!(
                "GET /runs/{name}?owner={}",
                dice.pick(&["anonymous", "web", "WEB", "we", "a%2Fb", ""])
            ),
            format!("GET /runs/{earlier}"),
            format!(
                "DELETE /runs/{}?owner={owner}",
                dice.pick(&[&earlier, &name[..1], &name.to_uppercase(), &long])
            ),
            format!("{} /runs/{name}?owner={owner}", dice.pick(&["POST", "PUT", "delete"])),
            format!("DELETE /runs/{name}{}", dice.pick(&["/", "?ownr=web", "?wait=1", "/sign-in"])),
            "GET /routes".to_owned(),
            format!("GET /routes?owner={owner}"),
            format!(
                "DELETE /routes/{}",
                dice.pick(&["direct", "", "a%2Fb", "web/home", "HOME", &long])
            ),
            format!("GET {}", run.route.path(dice.pick(&["", "/sign-in"]))),
            format!("POST /routes/{}/sign-in", dice.pick(&["nowhere", "direct", "a:b"])),
            dice.pick(&["DELETE /runs", "DELETE /routes", "GET /runsx", "GET /profiles"])
                .to_owned(),
        ];
        match dice.below(6) {
            0 => self.step(json!({ "monitor": dice.pick(&requests) })),
            1 | 2 => self.post_run(dice),
            _ => self.step(json!({ "control": dice.pick(&requests) })),
        }
        self.prove(&run);
    }

    /// A request that is turned down must leave the run before it alone.
    fn post_run(&mut self, dice: &mut Dice) {
        let id = self.draft.name("bare");
        let mut body = json!({ "route": "direct", "id": id });
        let (key, value) = dice.pick(&[
            ("id", Value::Null),
            ("id", "n".repeat(64).into()),
            ("id", "n".repeat(65).into()),
            ("id", "a:b".into()),
            ("id", "".into()),
            ("owner", "web".into()),
            ("owner", "web/home".into()),
            ("owner", "wéb".into()),
            ("route", "web/home".into()),
            ("profile", "a/b".into()),
            ("fallback", "direct".into()),
            ("unattended", true.into()),
            ("unattended", "yes".into()),
            ("command", "browser".into()),
            ("rout", "home".into()),
        ]);
        body[key] = value;
        let text = dice.maybe(8, &["", "[]", "{"]).map_or(body.to_string(), str::to_owned);
        let door = dice.pick(&["control", "control", "control", "monitor"]);
        self.step(json!({ door: "POST /runs", "body": text }));
        let method = dice.pick(&["GET", "DELETE"]);
        self.step(
            json!({ "control": format!("{method} /runs/{id}?owner={}", dice.pick(&OWNERS)) }),
        );
    }
}

/// A JSON pointer into any route's terms, and a value for it.
fn odd_field(dice: &mut Dice) -> (String, Value) {
    let (pointer, value) = dice.pick(&[
        ("/name", json!("direct")),
        ("/name", json!("web/extra")),
        ("/name", json!("")),
        ("/name", json!("n".repeat(65))),
        ("/owner", json!("a b")),
        ("/secret", Value::Null),
        ("/secret", json!("wrong/secret+4471&client_id=x")),
        ("/secret", json!("two\r\nlines")),
        ("/secret", json!(" ")),
        ("/locale", json!({ "time_zone": "Etc/GMT+3", "language": "de" })),
        ("/locale", json!({ "time_zone": "/etc/shadow" })),
        ("/locale", json!({ "time_zone": "UTC", "language": "de:en" })),
        ("/locale", json!({ "zone": "UTC" })),
        ("/serial", json!(7)),
    ]);
    (pointer.to_owned(), value)
}

/// The same for the terms of one kind.
fn odd_term(kind: Kind, dice: &mut Dice) -> (String, Value) {
    let (via, (key, value)) = match kind {
        Kind::Proxy => (
            "proxy",
            dice.pick(&[
                ("url", json!("https://upstream.lab:8080")),
                ("url", json!("http://lab:secret@upstream.lab:8080")),
                ("url", json!("http://upstream.lab:8080/path")),
                ("url", json!("upstream.lab:8080")),
                ("user", Value::Null),
                ("user", json!("other")),
                ("user", json!("a:b")),
                ("user", json!("a\nb")),
                ("exit_node", json!("mini")),
            ]),
        ),
        Kind::Oauth if dice.one_in(2) => (
            "oauth",
            dice.pick(&[
                ("tags", json!([])),
                ("tags", json!(["egress"])),
                ("tags", json!([TAG, "egress"])),
                ("tags", json!(["tag:"])),
                ("tags", json!([TAG, "tag:other"])),
                ("client_id", json!("")),
                ("client_id", json!("other&client_id=lab-client")),
                ("api", json!("http://api.tailscale.com")),
                ("api", json!("https://api.tailscale.com/api")),
            ]),
        ),
        _ => (
            if kind == Kind::Oauth { "oauth" } else { "sign_in" },
            dice.pick(&[
                ("exit_node", json!("mac")),
                ("exit_node", json!("MAC")),
                ("exit_node", json!("min")),
                ("exit_node", json!("mini-2")),
                ("exit_node", json!("nas")),
                ("exit_node", json!("n1cntrl")),
                ("exit_node", json!("100.64.0.9")),
                ("exit_node", json!("mini.tail9999.ts.net")),
                ("exit_node", json!(" ")),
                ("login_server", json!("http://headscale.example:8080")),
                ("login_server", json!("headscale.example")),
            ]),
        ),
    };
    (format!("/via/{via}/{key}"), value)
}
