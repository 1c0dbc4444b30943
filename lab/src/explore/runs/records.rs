//! Someone with the database edits, copies or damages a record, and the gateways go on using it.

use serde_json::{Value, json};

use super::catalogue::Kind::{self, Direct, Oauth, Proxy, SignIn};
use super::starts::falling_back;
use super::{WORK, World, millis, post, wait};
use crate::explore::dice::Dice;
use crate::scenario::{DIRECT, UNNAMED};

/// The model of agents does not follow edits of the store, nor a profile with a dot in its name.
const EDITED: &str = "my.work";
/// A kind of route, a field or the whole, and the text that it gets or the route that it is from.
const EDITS: [(Kind, &str, &str); 13] = [
    (Proxy, "via.proxy.url", "http://upstream.lab:8081"),
    (Proxy, "via.proxy.url", "http://other.example:8080"),
    (Proxy, "via.proxy.user", "other"),
    (Proxy, "secret", "twin"),
    (Proxy, "secret", "sibling"),
    (Proxy, "secret", "AAAA"),
    (Proxy, "secret", "not base64"),
    (Proxy, "", "twin"),
    (Proxy, "", "sibling"),
    (Oauth, "via.oauth.api", "https://api.tailscale.com:8443"),
    (SignIn, "via.sign_in.login_server", "https://other.example"),
    (SignIn, "secret", "twin"),
    (SignIn, "", "sibling"),
];
/// A kind of record, what becomes of it, the kind of the run, and whether that is live meanwhile.
const DAMAGE: [(&str, &str, Kind, bool); 12] = [
    ("route", "misshapen", Proxy, false),
    ("route", "truncated", Proxy, false),
    ("route", "from_later_version", Proxy, false),
    ("route", "from_later_version", SignIn, true),
    ("route", "misshapen", SignIn, true),
    ("lease", "misshapen", Direct, false),
    ("lease", "from_later_version", Direct, true),
    ("lease", "truncated", Direct, true),
    ("run", "misshapen", Direct, true),
    ("run", "from_later_version", Direct, false),
    ("profile", "misshapen", Direct, false),
    ("profile", "from_later_version", Direct, false),
];

impl World {
    pub(super) fn edit_record(&mut self, dice: &mut Dice) {
        let (kind, field, value) = dice.pick(&EDITS);
        // A running device would save its own secret over the edit.
        self.stop_all();
        let run = self.plan(kind, None);
        let route = run.route;
        let mut edit = match value {
            "twin" => json!({ "from": self.declare(route.twin()).id() }),
            "sibling" => json!({ "from": self.declare(route.sibling(kind)).id() }),
            _ => json!({ "to": value }),
        };
        if !field.is_empty() {
            edit["field"] = field.into();
        }
        edit["route"] = route.id().into();
        self.step(json!({ "edit_record": edit }));
        self.start_with(&run, falling_back(DIRECT));
        self.steps([route.signing_in(), attachment(EDITED, "notes"), route.removing()]);
        self.control("GET /routes");
        self.end_case();
    }

    /// A profile or a part of it is moved to another profile, owner or part.
    pub(super) fn edit_profile(&mut self, dice: &mut Dice) {
        let (other, mut edit) = dice.pick(&[
            ("my.other", json!({ "from": "my.other" })),
            ("my.work?owner=web", json!({ "from": "web/my.work" })),
            ("my.work?owner=web", json!({ "from": "web/my.work", "field": "files" })),
            ("my.other", json!({ "from": EDITED, "field": "cookies", "from_field": "sites" })),
        ]);
        let run = self.plan(Direct, Some(EDITED));
        edit["profile"] = EDITED.into();
        self.steps([
            attachment(EDITED, "notes"),
            attachment(other, "notes"),
            json!({ "edit_record": edit }),
        ]);
        self.start_with(&run, json!({ "agent": { "browser": false } }));
        self.steps([run.stop(), attachment(EDITED, "more")]);
        self.end_case();
    }

    /// Several changes come at once.
    pub(super) fn change_profile(&mut self, dice: &mut Dice) {
        let fault = self.row(dice, &["late_writes 20ms on profile", "loses_one_reply on profile"]);
        let run = self.plan(Direct, None);
        let [causing, healing] = run.fault("store", fault);
        let detaching = post("/profiles/desk", &json!({ "detach": "notes" }));
        self.steps([attachment("desk", "notes"), causing]);
        let mut lanes = Vec::from(["a", "b", "c", "d", "e"].map(|file| [attachment("desk", file)]));
        lanes.push([detaching]);
        self.step(json!({ "together": lanes }));
        self.steps([healing, attachment("desk?owner=web", "notes")]);
        for request in ["DELETE /profiles/desk?owner=web", "GET /profiles", "DELETE /profiles/desk"]
        {
            self.control(request);
        }
    }

    pub(super) fn damage_record(&mut self, dice: &mut Dice) {
        let (record, damage, kind, is_live) = dice.pick(&DAMAGE);
        let run = self.plan(kind, WORK);
        let name = match record {
            "route" => run.route.name,
            "lease" => "work",
            "run" => &run.name,
            _ => EDITED,
        };
        let becomes = |state: &str| json!({ "edit_record": { record: name, "is": state } });
        if record == "profile" {
            self.step(attachment(EDITED, "notes"));
        } else if is_live || record != "route" {
            self.start(&run);
            self.step(if is_live { wait(millis(200)) } else { run.stop() });
        }
        self.step(becomes(damage));
        let mut rival = self.elsewhere(&run);
        match record {
            "route" => {
                self.declare(run.route.sibling(Proxy));
                self.steps([run.route.removing(), run.route.adding(), run.route.signing_in()]);
                self.control("GET /routes");
                self.start(&rival);
                rival = self.again(&rival);
                self.start_with(&rival, json!({ "route": UNNAMED }));
            }
            "lease" => self.start(&rival),
            "run" => {
                self.steps(["GET /runs", "GET /runs?limit=0"].map(|it| json!({ "control": it })))
            }
            _ => {
                self.steps([attachment(EDITED, "more"), run.route.sibling(Proxy).adding()]);
                self.control("GET /profiles");
                self.control("DELETE /profiles/my.work");
                rival.profile = Some(EDITED);
                self.start_with(&rival, json!({ "agent": { "browser": false } }));
            }
        }
        // A renewal meets the damage, or else the teardown does.
        if is_live {
            self.step(if damage == "from_later_version" {
                wait(self.lease * 32 / 100)
            } else {
                run.stop()
            });
        }
        self.step(becomes("restored"));
        if record == "profile" {
            self.control("DELETE /profiles/my.work");
        }
        if is_live {
            self.steps([wait(millis(6000)), run.proof()]);
        }
    }
}

/// The step that attaches a file to the profile at this path.
pub(super) fn attachment(profile: &str, name: &str) -> Value {
    post(&format!("/profiles/{profile}"), &json!({ "attach": { "name": name, "bytes": "YQ==" } }))
}
