//! Logins that are odd or nearly right, and master keys that change.

use serde_json::{Value, json};

use super::catalogue::Kind::{Direct, Proxy, SignIn};
use super::catalogue::Route;
use super::records::attachment;
use super::{Run, World};
use crate::explore::dice::Dice;
use crate::scenario::Upstream;
use crate::world::runs::{CLIENTS, TAG};
use crate::world::upstream::{self, ODD_LOGIN};

impl World {
    /// What a route was given is what its service gets, to the byte.
    pub(super) fn use_login(&mut self, dice: &mut Dice) {
        let proxy =
            |user: Option<&str>| json!({ "proxy": { "url": upstream::url(), "user": user } });
        let oauth = |id: &str, tags: &[&str]| {
            let server = "http://headscale.example:8080";
            json!({ "oauth": { "exit_node": "mini", "client_id": id, "tags": tags, "login_server": server } })
        };
        let [usual, odd] = &CLIENTS;
        let user = Upstream::USER;
        let password = Upstream::PASSWORD;
        let with_odd_client = |state| (oauth(odd.id, &[TAG]), json!(odd.secret), state);
        let (via, secret, tailnet) = self.row(
            dice,
            &[
                (proxy(Some(ODD_LOGIN.0)), json!(ODD_LOGIN.1), "working"),
                (proxy(None), Value::Null, "working"),
                (proxy(Some(user)), json!(format!("{password} ")), "working"),
                (proxy(Some(" lab ")), json!(password), "working"),
                with_odd_client("working"),
                with_odd_client("client_revoked"),
                with_odd_client("token_expired"),
                with_odd_client("keys_throttled"),
                with_odd_client("rejects_keys"),
                (oauth(usual.id, &[TAG]), json!(odd.secret), "working"),
                (oauth("other&client_id=lab-client", &[TAG]), json!(usual.secret), "working"),
                (oauth(usual.id, &[TAG, "tag:other"]), json!(usual.secret), "working"),
            ],
        );
        let route = Route { name: "extra", ..Route::first(Proxy) };
        let run = Run { route, ..self.plan(Direct, None) };
        self.post("/routes", &json!({ "name": route.name, "via": via, "secret": secret }));
        self.step(json!({ "tailnet": tailnet }));
        self.start(&run);
        self.steps([json!({ "tailnet": "working" }), run.stop(), route.removing()]);
    }

    /// Something is sealed under one key. Then the key is another, or gone, and more is to be sealed.
    pub(super) fn change_master_key(&mut self, dice: &mut Dice) {
        let (source, first, sealed, second) = dice.pick(&[
            ("default", "working", "route", "failing"),
            ("default", "working", "profile", "failing"),
            ("default", "working", "device", "failing"),
            ("file", "with_line_end", "route", "working"),
            ("file", "working", "profile", "other_key"),
            ("file", "failing", "route", "working"),
            ("command", "working", "device", "other_key"),
            ("command", "working", "route", "other_key"),
            ("command", "binary_key", "route", "binary_key"),
            ("command", "shortest_key", "profile", "short_key"),
            ("command", "failing", "profile", "hanging"),
        ]);

        self.settings["master_key"] = source.into();
        let [proxy, device] = [Proxy, SignIn].map(Route::first);
        // It comes first in the store, and has no secret.
        self.post(
            "/routes",
            &json!({ "name": "a", "via": { "proxy": { "url": upstream::url() } } }),
        );
        let sealing = |kind, profile| match kind {
            "route" => proxy.adding(),
            "device" => device.adding(),
            _ => attachment(profile, "notes"),
        };
        self.steps([
            json!({ "vault": first }),
            sealing(sealed, "my.work"),
            json!({ "vault": second }),
        ]);
        self.steps([proxy.twin().adding(), sealing("profile", "my.other")]);
        // A listing that fails is not an empty one.
        for kind in ["route", "profile"] {
            self.step(json!({ "store": { "is": "refuses_once", "on": kind } }));
            self.step(proxy.sibling(Proxy).adding());
        }
        self.steps([json!({ "store": "healthy" }), device.twin().adding()]);
        self.end_case();
    }
}
