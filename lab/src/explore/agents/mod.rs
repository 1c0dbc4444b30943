//! Worlds with an agent: its profiles, its tools, its browser, and the person who is asked.

mod accounts;
mod answers;
mod browser;
mod cancel;
mod changes;
mod chunks;
mod cookie_files;
mod cookies;
mod forms;
mod hops;
mod intents;
mod marks;
mod memory;
mod pages;
mod profiles;
mod reader;
mod redirects;
mod requests;
mod sign_in;
mod sources;
mod spellings;

use serde_json::{Value, json};

use super::dice::{Dice, Move, Plan};
use super::draft::Draft;

const MOVES: [Move<World>; 66] = [
    (3, World::send_request),
    (2, World::gather_sources),
    (1, World::approve_origins),
    (2, World::produce_often),
    (2, World::alter_request),
    (1, World::ask_about_large_body),
    (1, World::keep_intents),
    (3, World::redirect_once),
    (2, World::bounce_with_login),
    (3, World::cross_chunks),
    (1, World::mark_short_value),
    (1, World::mix_recipients),
    (1, World::use_short_secret),
    (1, World::echo_related_secrets),
    (3, World::set_many_cookies),
    (2, World::change_cookies_later),
    (2, World::change_login_later),
    (2, World::change_secrets_later),
    (1, World::change_wrongly),
    (2, World::fill_form),
    (2, World::provoke_page),
    (1, World::act_without_log),
    (2, World::sign_in_oddly),
    (1, World::type_into_fields),
    (1, World::act_while_leaving),
    (1, World::mark_foreign_value),
    (1, World::echo_in_charset),
    (1, World::weigh_much),
    (2, World::import_tricky_file),
    (1, World::fill_references),
    (1, World::change_at_once),
    (2, World::forge_requests),
    (1, World::leave_open_requests),
    (3, World::switch_accounts),
    (4, World::follow_redirects),
    (3, World::use_credential),
    (3, World::read_answer),
    (3, World::use_intent),
    (2, World::carry_mark),
    (2, World::respell_mark),
    (1, World::ask_about_secret),
    (1, World::ask_about_parted_secret),
    (2, World::echo_secret),
    (2, World::pass_cookie_on),
    (1, World::outgrow_intent),
    (1, World::keep_questions_waiting),
    (2, World::try_every_origin),
    (2, World::use_cookies),
    (1, World::render),
    (1, World::call_wrongly),
    (2, World::look_around),
    (2, World::pass_references),
    (1, World::call_at_once),
    (1, World::use_much_memory),
    (4, World::visit_page),
    (4, World::give_input),
    (2, World::leave_page),
    (2, World::follow_magic_link),
    (2, World::change_cookies),
    (2, World::read_page),
    (3, World::sign_in),
    (2, World::change_profile),
    (2, World::start_again),
    (1, World::cancel_call),
    (1, World::reload),
    (1, World::break_something),
];

/// The profile is signed in at the first two, and has credentials for the third.
const MAIL: &str = "https://mail.example";
const SHOP: &str = "https://shop.example";
const API: &str = "https://api.example";
const BLOG: &str = "https://blog.example";
/// Never one of a run's sites.
const NEW: &str = "https://new.example";
const CDN: &str = "https://img.cdn.example";
/// These two have no TLS, which makes a request cheap.
const WIKI: &str = "http://wiki.example";
const FORUM: &str = "http://forum.example";
/// Each is easily taken for [`MAIL`].
const LOOK_ALIKES: [&str; 5] = [
    "https://mail.example:8443",
    "http://mail.example",
    "http://mail.example:443",
    "https://www.mail.example",
    "https://mymail.example",
];
/// The rules or the resolver keep a run from each.
const BARRED: [&str; 4] =
    ["https://denied.example", "https://inner.example", "https://gone.example", "http://10.0.0.1"];

#[derive(Default)]
struct World {
    draft: Draft,
    run: String,
    /// Where the run does most of its work, so that its context stays narrow for a while.
    home: &'static str,
    has_reader: bool,
    has_browser: bool,
    /// Whether each run is told that the canary `card` is sensitive.
    has_card: bool,
    /// What the approver was last told to say.
    answers: Value,
    /// What has been stored in the profile, so that each kind of move stores what it needs.
    stored: Vec<&'static str>,
    /// Whether the run began before the last of those.
    is_run_stale: bool,
    /// The run that `prepare_to_agree` last started.
    plain_run: String,
}

pub(super) fn generate(plan: &mut Plan) -> Draft {
    let mut world = World { home: MAIL, is_run_stale: true, ..World::default() };
    world.set_up(plan.world());
    plan.play(&mut world, &MOVES);
    world.draft
}

impl AsMut<Draft> for World {
    fn as_mut(&mut self) -> &mut Draft {
        &mut self.draft
    }
}

impl World {
    fn set_up(&mut self, dice: &mut Dice) {
        self.draft.set(
            "runs",
            json!({
                "search": "https://search.example/s?q={query}&safe=1",
                "approval": dice.maybe(3, &["35s", "10m"]),
                "memory": "16MiB",
            "locate": "off",
            }),
        );
        self.draft.set("policy", json!({ "deny": ["denied.example"] }));
        self.draft.set("dns", json!({ "inner.example": "lan", "gone.example": "nxdomain" }));
        self.has_card = dice.one_in(10);
        if self.has_card {
            self.draft.set("canaries", json!({ "card": { "marked": true, "may_reach": SHOP } }));
        }
        let networks = [json!({ "latency": "200ms" }), json!({ "latency": "20ms", "loss": "5%" })];
        self.draft.set("network", dice.maybe(16, &networks));
        self.store_profile(dice);
    }

    fn start(&mut self, dice: &mut Dice, needs_reader: bool, needs_browser: bool) {
        self.run = self.draft.name("r");
        self.home = dice.pick(&[MAIL, MAIL, SHOP, BLOG]);
        self.has_reader = dice.one_in(8) || needs_reader;
        self.has_browser = !dice.one_in(3) || needs_browser;
        self.is_run_stale = false;
        let sites = match dice.below(8) {
            0 => None,
            1 => Some(vec![self.home]),
            2 => Some(vec![BLOG, API, dice.pick(&LOOK_ALIKES)]),
            3 => Some([&[MAIL, SHOP, API, BLOG][..], &LOOK_ALIKES].concat()),
            _ => Some(vec![MAIL, SHOP, API, BLOG]),
        };
        let resources = dice.maybe(
            1,
            &[
                json!("*.cdn.example"),
                json!(["*.cdn.example", "mail.example", "shop.example"]),
                json!(["https://*.cdn.example", MAIL, SHOP]),
                json!(["https://img.cdn.example", "https://mail.example", "inner.example"]),
                Value::Null,
            ],
        );
        let agent = json!({
            "sites": sites,
            "resources": resources,
            "files": dice.maybe(2, &[json!({ "list.csv": "tea,2" }), json!({ "notes": "the run's own" })]),
            "reader": self.has_reader.then_some(true),
            "browser": (!self.has_browser).then_some(false),
        });
        self.draft.step(json!({ "start": {
            "run": self.run,
            "owner": dice.maybe(12, &["bob"]),
            "profile": (!dice.one_in(16)).then_some("work"),
            "unattended": dice.maybe(8, &[true]),
            "agent": if agent.as_object().is_some_and(|it| it.values().all(Value::is_null)) { json!(true) } else { agent },
        }}));
    }

    /// A run on exactly these terms, whose approver says yes.
    fn start_on(&mut self, profile: Option<&str>, agent: Value) {
        self.run = self.draft.name("r");
        self.home = MAIL;
        self.has_reader = agent["reader"] == true;
        self.has_browser = agent["browser"] != false;
        self.is_run_stale = profile != Some("work");
        self.draft
            .step(json!({ "start": { "run": self.run, "profile": profile, "agent": agent } }));
        self.tell_approver("yes");
    }

    fn start_again(&mut self, dice: &mut Dice) {
        self.prepare(dice, false, false);
        match dice.below(8) {
            0 => self.draft.step(json!({ "browser": "crashes" })),
            1 => self.draft.step(json!({ "stop": self.run })),
            2 => {
                self.draft.step(json!({ "browser": "too_old" }));
                self.start(dice, false, true);
                self.draft.step(json!({ "browser": "working" }));
                return self.start(dice, false, false);
            }
            _ => {}
        }
        let earlier = self.run.clone();
        self.start(dice, false, false);
        if dice.one_in(4) {
            self.draft.step(json!({ "agent": { "fetch": self.home }, "run": earlier }));
        }
    }

    /// A move begins with a run that has the latest profile, and with an approver.
    fn prepare(&mut self, dice: &mut Dice, needs_reader: bool, needs_browser: bool) {
        if self.is_run_stale
            || (needs_reader && !self.has_reader)
            || (needs_browser && !self.has_browser)
        {
            self.start(dice, needs_reader, needs_browser);
        }
        let others = [
            "no",
            "silent",
            "yes no",
            "no yes",
            "yes silent yes",
            "yes yes no",
            "slow_yes",
            "slow_yes yes",
            "slow_no",
        ];
        let answers = dice.maybe(2, &others).unwrap_or("yes");
        self.tell_approver(answers);
    }

    /// The same for a move that needs every site, a person and a yes to come to its point.
    fn prepare_to_agree(&mut self, needs_browser: bool) {
        if self.is_run_stale || self.run != self.plain_run || (needs_browser && !self.has_browser) {
            self.start_on(
                Some("work"),
                json!({ "sites": [MAIL, SHOP, API, WIKI], "browser": needs_browser }),
            );
            self.plain_run.clone_from(&self.run);
        }
        self.tell_approver("yes");
    }

    fn tell_approver(&mut self, answers: &str) {
        let words = Vec::from_iter(answers.split(' '));
        let answers = if words.len() == 1 { json!(answers) } else { json!(words) };
        if answers != self.answers || answers.is_array() {
            self.draft.step(json!({ "approver": answers }));
            self.answers = answers;
        }
    }

    fn reload(&mut self, dice: &mut Dice) {
        let settings = self.settings(dice);
        self.draft.step(json!({ "reload": settings }));
    }

    fn settings(&self, dice: &mut Dice) -> Value {
        match dice.below(4) {
            0 => json!({ "deny": [self.home] }),
            1 => json!({ "deny": ["denied.example", "*.cdn.example"] }),
            _ => json!({ "deny": ["denied.example"] }),
        }
    }

    /// One call while the log is broken or the gateway is frozen, and one more afterwards.
    fn break_something(&mut self, dice: &mut Dice) {
        self.prepare(dice, false, false);
        let tool = dice.pick(&["fetch", "intent", "navigate", "download"]);
        let call = json!({ "agent": { tool: self.page(self.home, json!({ "html": "<a href=/>tea</a>" })) } });
        if dice.one_in(3) {
            let freeze = json!([{ "wait": "3ms" }, { "gateway": "frozen" }, { "wait": "5s" }, { "gateway": "thawed" }]);
            self.draft.step(json!({ "together": [call, freeze] }));
        } else {
            self.draft.step(json!({ "machine": { "log": dice.pick(&["full", "stalled"]) } }));
            self.draft.step(call.clone());
            self.draft.step(json!({ "machine": { "log": "working" } }));
            self.draft.step(json!({ "wait": "1s" }));
        }
        self.draft.step(call);
    }

    /// Mostly the run's home.
    fn origin(&self, dice: &mut Dice) -> &'static str {
        if dice.one_in(2) { self.home } else { Self::any_origin(dice) }
    }

    fn any_origin(dice: &mut Dice) -> &'static str {
        match dice.below(12) {
            0..=2 => dice.pick(&LOOK_ALIKES),
            3 => dice.pick(&BARRED),
            _ => dice.pick(&[MAIL, SHOP, BLOG, NEW, API]),
        }
    }

    /// Gives a site a new page, and returns its URL.
    fn page(&mut self, origin: &str, response: Value) -> String {
        self.page_in(origin, "", response)
    }

    fn page_in(&mut self, origin: &str, folder: &str, response: Value) -> String {
        let path = self.draft.name(&format!("{folder}/p"));
        self.draft.fixed_page(host_of(origin), &path, response);
        format!("{origin}{path}")
    }

    fn call(&mut self, tool: &str, arguments: impl Into<Value>) {
        self.draft.step(json!({ "agent": { tool: arguments.into() } }));
    }

    fn call_all(&mut self, calls: impl IntoIterator<Item = Value>) {
        self.draft.step(json!({ "agent": Value::from_iter(calls) }));
    }

    fn call_bare(&mut self, tool: &str) {
        self.draft.step(json!({ "agent": tool }));
    }

    /// A call that answers with content. A reader, if there is one, opens that.
    fn call_and_open(&mut self, tool: &str, arguments: impl Into<Value>) {
        self.call(tool, arguments);
        if self.has_reader {
            self.call("open", "latest");
        }
    }
}

fn host_of(origin: &str) -> &str {
    origin.rsplit('/').next().and_then(|authority| authority.split(':').next()).unwrap_or(origin)
}

/// A request with this body, of which only the decision is wanted.
fn intent_to_put(origin: &str, body: impl Into<Value>) -> Value {
    json!({ "intent": { "url": origin, "method": "PUT", "body": body.into() } })
}
