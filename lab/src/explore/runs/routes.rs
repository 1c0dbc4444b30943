//! The operator adds, removes and lists routes, some with terms that are nearly right.

use serde_json::{Value, json};

use super::World;
use super::catalogue::Kind::{self, Oauth, Proxy, SignIn};
use super::catalogue::Route;
use crate::explore::dice::Dice;
use crate::scenario::Upstream;
use crate::world::runs::{CLIENTS, TAG};
use crate::world::upstream;

const MAX_TEXT_LENGTH: usize = 16 * 1024;
/// So many requests are sent in one move. Each is cheap beside the gateway's start.
const BATCH: usize = 12;

impl World {
    pub(super) fn manage_routes(&mut self, dice: &mut Dice) {
        let (kind, is_in_use, fault, step_kinds) = dice.pick(&[
            (Proxy, false, "healthy", "add remove remove add"),
            (Proxy, true, "healthy", "remove"),
            (Proxy, false, "healthy", "remove add+add"),
            (Proxy, false, "healthy", "remove+remove add"),
            (Proxy, false, "loses_one_reply", "remove add"),
            (Proxy, false, "loses_one_reply after 1", "remove add"),
            (Proxy, false, "loses_one_write", "remove add"),
            (Proxy, false, "loses_replies", "remove add"),
            (Proxy, false, "loses_writes", "remove add"),
            (Proxy, false, "late_writes 7s", "remove add"),
            (Proxy, false, "refusing", "remove add list"),
            (Proxy, false, "rejects_login", "remove add list"),
            (Oauth, false, "healthy", "remove add"),
            (SignIn, false, "healthy", "add remove add"),
            (SignIn, true, "healthy", "remove add"),
        ]);
        let run = self.plan(kind, None);
        let route = run.route;
        self.declare(Route::first(Proxy).twin());
        if is_in_use {
            self.start(&run);
        }
        let [causing, healing] = run.fault("store", fault);
        self.step(causing);
        let step = |kind| match kind {
            "add" => route.adding(),
            "remove" => route.removing(),
            _ => json!({ "control": "GET /routes" }),
        };
        for kind in step_kinds.split(' ') {
            self.step(match kind.split_once('+') {
                Some((one, other)) => json!({ "together": [[step(one)], [step(other)]] }),
                None => step(kind),
            });
        }
        self.steps([healing, step("list")]);
        if is_in_use {
            self.prove(&run);
        }
    }

    pub(super) fn post_routes(&mut self, dice: &mut Dice) {
        let oddities = oddities();
        for (kind, pointer, value) in dice.pick(&Vec::from_iter(oddities.chunks(BATCH))) {
            let mut body = usual_terms(*kind);
            body["name"] = self.draft.name("odd").into();
            let (parent, key) = pointer.rsplit_once('/').unwrap_or_default();
            if let Some(parent) = body.pointer_mut(parent) {
                parent[key] = value.clone();
            }
            self.post("/routes", &body);
        }
        self.control("GET /routes?owner=web");
    }
}

fn usual_terms(kind: Kind) -> Value {
    let (via, secret) = match kind {
        Proxy => (
            json!({ "proxy": { "url": upstream::url(), "user": Upstream::USER } }),
            Some(Upstream::PASSWORD),
        ),
        Oauth => (
            json!({ "oauth": { "exit_node": "mini", "client_id": CLIENTS[0].id, "tags": [TAG] } }),
            Some(CLIENTS[0].secret),
        ),
        _ => (json!({ "sign_in": { "exit_node": "mini" } }), None),
    };
    json!({ "owner": "odd", "via": via, "secret": secret })
}

/// A kind of route, a JSON pointer into its terms, and a value for that.
fn oddities() -> Vec<(Kind, &'static str, Value)> {
    let mut all = Vec::new();
    let mut add = |kind, pointer, values: Value| {
        all.extend(values.as_array().into_iter().flatten().map(|it| (kind, pointer, it.clone())));
    };
    let [longest, too_long] = [64, 65].map(|length| "n".repeat(length));
    add(
        SignIn,
        "/name",
        json!(["direct", "Direct", "direct2", "web/extra", "", "a.b_c-d", longest, too_long]),
    );
    add(SignIn, "/owner", json!(["a b", "wéb", "a\u{0}b"]));
    add(SignIn, "/serial", json!([7]));
    add(SignIn, "/secret", json!(["unneeded-4471"]));
    add(
        SignIn,
        "/via/sign_in/exit_node",
        json!(["", " ", "a\tb", "a\u{7f}", "a\u{85}b", " büro "]),
    );
    add(
        SignIn,
        "/via/sign_in/login_server",
        json!([
            "headscale.example",
            "https://h.example/path",
            "https://u@h.example",
            "ftp://h.example",
            "https://H.example:8443/"
        ]),
    );
    add(SignIn, "/via/sign_in/tags", json!([[TAG]]));
    let zones = ["Etc/GMT+3", "/etc/shadow", "a/../b", "", "3rd", &longest, &too_long];
    add(SignIn, "/locale", zones.iter().map(|zone| json!({ "time_zone": zone })).collect());
    add(
        SignIn,
        "/locale",
        json!([{ "time_zone": "UTC", "language": "de:en" }, { "language": "dé" }, { "zone": "UTC" }]),
    );
    add(Proxy, "/secret", json!([null, "two\r\nlines", "line end\n", " ", ""]));
    add(
        Proxy,
        "/via/proxy/url",
        json!([
            "https://upstream.lab:8080",
            "http://lab:secret@upstream.lab:8080",
            "http://upstream.lab:8080/path",
            "http://upstream.lab?x",
            "upstream.lab:8080",
            "HTTP://Upstream.lab:8080/"
        ]),
    );
    add(Proxy, "/via/proxy/user", json!([null, "a:b", "a\nb", ""]));
    add(Oauth, "/secret", json!([null]));
    add(
        Oauth,
        "/via/oauth/tags",
        json!([
            [],
            ["egress"],
            [TAG, "egress"],
            ["egress", TAG],
            ["tag:"],
            ["TAG:x"],
            [TAG, "tag:other"]
        ]),
    );
    add(Oauth, "/via/oauth/client_id", json!(["", "a\r\nb"]));
    add(
        Oauth,
        "/via/oauth/api",
        json!([
            "http://api.tailscale.com",
            "https://api.tailscale.com/api",
            "https://API.example:8443/"
        ]),
    );
    add(Oauth, "/via/oauth/exit_node", json!([""]));
    add(Oauth, "/via/oauth/login_server", json!(["headscale.example"]));
    add(Proxy, "/secret", json!(["s".repeat(MAX_TEXT_LENGTH + 1)]));
    all
}
