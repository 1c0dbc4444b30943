//! Requests on the control socket that are nearly right. None may disturb the run that is live.

use serde_json::{Value, json};

use super::catalogue::Kind::{Direct, Proxy};
use super::catalogue::{OWNERS, Route};
use super::{Run, World};
use crate::explore::dice::Dice;

/// `LIVE` is the id of the run of `web`, and `OVER` that of the one before it.
const REQUESTS: [&[&str]; 5] = [
    &[
        "GET /runs",
        "GET /runs?limit=0",
        "GET /runs?limit=1",
        "GET /runs?limit=2&owner=web",
        "GET /runs?limit=-1",
        "GET /runs?limit=",
        "GET /runs?limit=4294967296",
        "GET /runs?limit=1&limit=2",
        "GET /runs?after=x",
    ],
    &[
        "GET /runs/LIVE?owner=web",
        "GET /runs/LIVE",
        "GET /runs/LIVE?owner=WEB",
        "GET /runs/LIVE?owner=we",
        "GET /runs/LIVE?owner=w%65b",
        "GET /runs/LIVE?owner=a%2Fb",
        "GET /runs/LIVE?owner=",
        "GET /runs/OVER",
        "GET /runs/OVER?owner=web&wait",
        "GET /runs/LIVE?owner=web&wait=0",
    ],
    &[
        "DELETE /runs/OVER",
        "DELETE /runs/OVER?owner=web",
        "DELETE /runs/r?owner=web",
        "DELETE /runs/LIVE0?owner=web",
        "DELETE /runs/LIVE",
        "DELETE /runs/LIVE?owner=Web",
        "DELETE /runs/LIVE/?owner=web",
        "DELETE /runs/LIVE?ownr=web",
        "DELETE /runs/LIVE?owner=web&wait=1",
        "DELETE /runs/LIVE/sign-in?owner=web",
        "DELETE /runs?owner=web",
        "POST /runs/LIVE?owner=web",
        "PUT /runs/LIVE?owner=web",
        "delete /runs/LIVE?owner=web",
    ],
    &[
        "DELETE /routes/direct",
        "DELETE /routes/",
        "DELETE /routes/managed",
        "DELETE /routes/web/managed",
        "DELETE /routes/web%2Fmanaged",
        "DELETE /routes/MANAGED?owner=web",
        "DELETE /routes/manage?owner=web",
        "DELETE /routes/managed?ownr=web",
        "DELETE /routes/managed/sign-in?owner=web",
        "DELETE /routes?owner=web",
        "GET /routes/managed?owner=web",
        "GET /routes?owner=we",
    ],
    &[
        "GET /routes/managed/sign-in?owner=web",
        "POST /routes/managed/sign-in?owner=web",
        "GET /routes/managed/sign-in?owner=web",
        "GET /routes/managed/sign-in",
        "POST /routes/nowhere/sign-in",
        "POST /routes/direct/sign-in",
        "POST /routes/a:b/sign-in",
        "GET /runsx",
        "GET /profiles",
        "DELETE /profiles/none",
    ],
];

impl World {
    pub(super) fn ask(&mut self, dice: &mut Dice) {
        let (earlier, run) = self.two_runs();
        self.declare(Route::first(Proxy).twin());
        let requests = dice.pick(&REQUESTS);
        for request in requests {
            self.control(&request.replace("LIVE", &run.name).replace("OVER", &earlier.name));
        }
        for request in [format!("DELETE /runs/{}?owner=web", run.name), "GET /routes".to_owned()] {
            self.step(json!({ "monitor": request }));
        }
        self.prove(&run);
    }

    /// A request that is turned down must leave the run before it alone.
    pub(super) fn post_runs(&mut self, dice: &mut Dice) {
        let run = self.started(Direct, None);
        let [longest, too_long] = [64, 65].map(|length| "n".repeat(length));
        let changes = self.row(dice, &[
            json!([{ "id": too_long }, { "id": "a:b" }, { "id": "" }, { "owner": "web/home" }, { "owner": "wéb" }, { "route": "web/home" }, { "profile": "a/b" }]),
            json!([{ "fallback": "direct" }, { "fallback": "direct", "unattended": false }, { "unattended": "yes" }, { "command": "browser" }, { "rout": "home" }]),
            json!([{ "id": null }, { "id": null }, { "id": longest }, { "owner": "web", "profile": "a.b_c-d" }, { "unattended": true }]),
        ]);
        for change in changes.as_array().into_iter().flatten().filter_map(Value::as_object) {
            let id = self.draft.name("bare");
            let mut body = json!({ "route": "direct", "id": id });
            change.iter().for_each(|(key, value)| body[key] = value.clone());
            self.post("/runs", &body);
            self.control(&format!("GET /runs/{id}"));
        }
        for body in ["", "[]", "{"] {
            self.step(json!({ "control": "POST /runs", "body": body }));
        }
        self.step(json!({ "monitor": "POST /runs", "body": r#"{"route":"direct"}"# }));
        self.prove(&run);
    }

    fn two_runs(&mut self) -> (Run, Run) {
        let earlier = self.started(Direct, None);
        let mut run = self.again(&earlier);
        run.route.owner = OWNERS[1];
        self.start(&run);
        (earlier, run)
    }
}
