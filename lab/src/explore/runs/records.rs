//! Someone with the database edits, copies or damages a record, and the gateways go on using it.

use serde_json::{Value, json};

use super::catalogue::{Kind, OWNERS};
use super::{Run, World, millis};
use crate::explore::dice::Dice;

/// The model of agents does not follow edits of the store, nor a profile with a dot in its name.
const EDITED: &str = "my.work";
const PROFILE_PARTS: [&str; 4] = ["sites", "cookies", "secrets", "files"];

impl World {
    pub(super) fn edit_record(&mut self, dice: &mut Dice) {
        if dice.one_in(4) {
            return self.edit_profile(dice);
        }
        let run = self.plan_run(&Kind::SEALED, dice);
        let (route, twin) = (run.route, run.route.twin(dice));
        // A running device would save its own secret over the edit.
        self.stop_all();
        let service = match route.kind {
            Kind::Proxy => (
                "via.proxy.url",
                dice.pick(&["http://upstream.lab:8081", "http://other.example:8080"]),
            ),
            Kind::Oauth => (
                "via.oauth.api",
                dice.pick(&["https://api.tailscale.com:8443", "https://other.example"]),
            ),
            _ => ("via.sign_in.login_server", "https://other.example"),
        };
        let harmless = match route.kind {
            Kind::Proxy => ("via.proxy.user", "other"),
            Kind::Oauth => dice.pick(&[
                ("via.oauth.login_server", "https://other.example"),
                ("via.oauth.client_id", "other"),
            ]),
            _ => ("secret", "AAAA"),
        };
        let set = |(field, to): (&str, &str)| json!({ "field": field, "to": to });
        let mut edit = match dice.below(7) {
            0 | 1 => set(service),
            2 => set(harmless),
            3 => set(dice.pick(&[
                ("owner", twin.owner),
                ("name", twin.name),
                ("secret", "not base64"),
            ])),
            4 => json!({ "from": self.declare(twin, dice).id() }),
            _ => json!({ "field": "secret", "from": self.declare(twin, dice).id() }),
        };
        edit["route"] = route.id().into();
        self.step(json!({ "edit_record": edit }));
        let terms = self.schedule(&run, dice);
        let start = self.starting(&run, terms);
        self.step(start);
        match dice.below(4) {
            0 => self.step(json!({ "control": "GET /routes" })),
            1 => self.step(json!({ "sign_in": route.id() })),
            2 => {
                self.attach_to_profile(route.owner, EDITED);
                self.remove_profile(route.owner);
            }
            _ => {}
        }
        self.step(run.stop());
        self.replace_route(route, dice);
    }

    /// A part of a profile is moved to another profile, owner or part.
    fn edit_profile(&mut self, dice: &mut Dice) {
        let (owner, name) =
            dice.pick(&[(OWNERS[0], EDITED), (OWNERS[0], "work2"), (OWNERS[1], EDITED)]);
        self.attach_to_profile(OWNERS[0], EDITED);
        self.attach_to_profile(owner, name);
        let part = dice.pick(&PROFILE_PARTS);
        let mut edit = json!({ "profile": EDITED, "from": format!("{owner}/{name}") });
        if name == EDITED && owner == OWNERS[0] {
            edit["field"] = part.into();
            edit["from_field"] = dice.pick(&PROFILE_PARTS).into();
        } else if !dice.one_in(3) {
            edit["field"] = part.into();
        }
        self.step(json!({ "edit_record": edit }));
        self.use_profile(dice);
        OWNERS.iter().for_each(|owner| self.remove_profile(owner));
    }

    fn remove_profile(&mut self, owner: &str) {
        self.step(json!({ "control": format!("DELETE /profiles/{EDITED}?owner={owner}") }));
    }

    fn attach_to_profile(&mut self, owner: &str, name: &str) {
        let change = json!({ "attach": { "name": self.draft.name("file"), "bytes": "YQ==" } });
        self.step(json!({ "control": format!("POST /profiles/{name}?owner={owner}"), "body": change.to_string() }));
    }

    /// Only an agent's run, or a change, opens a profile.
    fn use_profile(&mut self, dice: &mut Dice) {
        if dice.one_in(3) {
            return self.attach_to_profile(OWNERS[0], EDITED);
        }
        let mut run = self.plan_run(&[Kind::Direct, Kind::Proxy], dice);
        run.profile = Some(EDITED);
        let mut terms = self.schedule(&run, dice);
        terms["agent"] = json!({ "browser": false });
        let start = self.starting(&run, terms);
        self.draft.steps.extend([start, run.stop()]);
        self.current = None;
    }

    pub(super) fn damage_record(&mut self, dice: &mut Dice) {
        let mut run = self.plan_run(&Kind::SEALED, dice);
        run.profile = Some("work");
        self.make_way(&run);
        self.start(&run);
        let of_owner = |name: &str| format!("{}/{name}", run.route.owner);
        let record = match dice.below(6) {
            0 => json!({ "run": of_owner(&run.name) }),
            1 => json!({ "lease": of_owner("work") }),
            2 => {
                self.attach_to_profile(OWNERS[0], EDITED);
                json!({ "profile": EDITED })
            }
            _ => json!({ "route": run.route.id() }),
        };
        if dice.one_in(2) {
            self.step(run.stop());
        }
        let becomes = |state: &str| {
            let mut edit = record.clone();
            edit["is"] = state.into();
            json!({ "edit_record": edit })
        };
        self.step(becomes(dice.pick(&[
            "misshapen",
            "misshapen",
            "truncated",
            "from_later_version",
        ])));
        for _ in 0..2 {
            self.meet_damage(&run, &record, dice);
        }
        self.step(becomes("restored"));
        if record["profile"].is_string() {
            self.remove_profile(OWNERS[0]);
        }
        self.wait(millis(6000));
        self.current = None;
        self.follow_up(&run, dice);
    }

    fn meet_damage(&mut self, run: &Run, record: &Value, dice: &mut Dice) {
        if record["profile"].is_string() && !dice.one_in(3) {
            return match dice.below(4) {
                0 => self.step(json!({ "control": "GET /profiles" })),
                1 => self.remove_profile(OWNERS[0]),
                _ => self.use_profile(dice),
            };
        }
        let step = match dice.below(8) {
            0 | 1 => {
                json!({ "control": if record["run"].is_string() { "GET /runs" } else { "GET /routes" } })
            }
            2 => json!({ "add_route": { run.route.id(): run.route.terms(dice) } }),
            3 => json!({ dice.pick(&["remove_route", "sign_in"]): run.route.id() }),
            4 => super::wait(self.lease * dice.pick(&[35, 97]) / 100),
            5 => run.stop(),
            _ => {
                let rival = self.elsewhere(run, dice);
                let terms = self.schedule(&rival, dice);
                self.starting(&rival, terms)
            }
        };
        self.step(step);
    }

    pub(super) fn stop_all(&mut self) {
        for &gateway in self.gateways {
            if let Some(run) = self.runs.iter().rfind(|run| run.gateway == gateway) {
                self.step(run.stop());
            }
        }
        self.current = None;
    }
}
