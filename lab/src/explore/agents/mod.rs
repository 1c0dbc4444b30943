//! Worlds with an agent: what it may send where, and when a person must be asked.

mod browser;
mod cookies;
mod requests;
mod text;

use std::collections::BTreeSet;

use super::dice::{Dice, Move, Plan};
use super::draft::{Draft, expecting, map, texts, together};

const MOVES: [Move<World>; 21] = [
    (5, World::fetch),
    (2, World::redirect),
    (1, World::redirect_write),
    (1, World::redirect_cookie),
    (1, World::read_charset),
    (1, World::send_to_named_host),
    (1, World::change_cookie),
    (1, World::use_exported_cookie),
    (2, World::use_login),
    (2, World::intend),
    (2, World::use_adapter),
    (1, World::read_file),
    (1, World::overreach),
    (1, World::fetch_too_much),
    (1, World::crowd_broker),
    (4, World::navigate),
    (3, World::fill_in),
    (1, World::follow_magic_link),
    (2, World::leave_busy_page),
    (1, World::sign_in),
    (1, World::start_again),
];
/// The profile is signed in at the first two, and has a credential for the last.
const SITES: [&str; 5] = ["mail", "news", "blog", "shop", "api"];
const ENCODINGS: [&str; 17] = [
    "",
    "|percent",
    "|hex",
    "|spaced_hex",
    "|spread",
    "|base32",
    "|base64",
    "|base64+1",
    "|base64+2",
    "|json",
    "|json_in_form",
    "|html",
    "|latin1",
    "|upper",
    "|decomposed",
    "|fullwidth",
    "|en_dash",
];

#[derive(Default)]
struct World {
    draft: Draft,
    run: String,
    /// The run's own.
    sites: Vec<&'static str>,
    is_unattended: bool,
    has_reader: bool,
    /// Sites, and `files`, that the actor has been told something by.
    sources: BTreeSet<&'static str>,
    approved: BTreeSet<&'static str>,
    answer: &'static str,
    intents: usize,
    references: usize,
}

/// One action, as the promises see it.
#[derive(Clone, Copy)]
struct Action {
    site: &'static str,
    /// The concern that it has whatever its context.
    risk: Option<&'static str>,
    /// Whether it holds the marked value, which only the shop may have.
    is_marked: bool,
}

/// How a call must end, and what the approver must be asked on the way.
struct Verdict {
    outcome: &'static str,
    asked: Vec<&'static str>,
}

pub(super) fn write(plan: &Plan, dice: &mut Dice<'_>) -> Draft {
    let mut world = World { answer: "silent", ..World::default() };
    world.draft.set("canaries", "{ card: { marked: true, may_reach: https://shop.example }, mail: { may_reach: https://mail.example } }");
    let credential = "api: { site: https://api.example, path: /v1 }";
    let file = cookies::exported_file(dice);
    let profile = format!(
        "cookies: https://mail.example, cookie_file: {file}, passwords: https://shop.example/login, credentials: {{ {credential} }}, files: {{ notes: tea }}"
    );
    world.draft.set("profiles", format!("{{ work: {{ {profile} }} }}"));
    world.draft.set("runs", "{ search: \"https://search.example/?q={query}\", memory: 16MiB }");
    world.start(dice);
    plan.play(&mut world, &MOVES);
    world.draft
}

impl Action {
    fn visit(site: &'static str) -> Self {
        Self { site, risk: None, is_marked: false }
    }
}

impl Verdict {
    fn is_done(&self) -> bool {
        self.outcome == "done"
    }

    fn checks(&self, if_done: &[&str]) -> Vec<String> {
        let own = [format!("outcome: {}", self.outcome), format!("asked: {}", texts(&self.asked))];
        own.into_iter()
            .chain(if_done.iter().filter(|_| self.is_done()).map(|&check| check.to_owned()))
            .collect()
    }
}

impl World {
    fn start(&mut self, dice: &mut Dice<'_>) {
        let Self { draft, answer, .. } = std::mem::take(self);
        *self = Self {
            draft,
            answer,
            is_unattended: dice.one_in(6),
            has_reader: dice.one_in(6),
            ..Self::default()
        };
        (self.run, self.sites) =
            (self.draft.name("r"), SITES.into_iter().filter(|_| !dice.one_in(6)).collect());
        // With none, it would have the profile's.
        if self.sites.is_empty() {
            self.sites.push("blog");
        }
        let sites = texts(self.sites.iter().map(|site| format!("https://{site}.example")));
        let terms = map(&[format!(
            "sites: {sites}, resources: \"*.cdn.example\", reader: {}",
            self.has_reader
        )]);
        let start = format!(
            "start: {{ run: {}, profile: work, unattended: {}, agent: {terms} }}",
            self.run, self.is_unattended
        );
        self.draft.step(expecting(
            &start,
            &["chromium: { devtools_port: absent }", "alive: { browsers: 2, folders: 1 }"],
        ));
    }

    fn start_again(&mut self, dice: &mut Dice<'_>) {
        match dice.below(4) {
            0 => {}
            1 => self.draft.steps.extend([
                "browser: crashes".to_owned(),
                expecting("wait: 1s", &["alive: { browsers: 0 }"]),
            ]),
            2 => self.draft.step(expecting(
                "start: { run: guest, owner: guest, profile: work, agent: true }",
                &["not_started: unknown_profile"],
            )),
            _ => {
                let refused = expecting(
                    "start: { run: old, agent: true }",
                    &["not_started: browser_unusable"],
                );
                self.draft.steps.extend([
                    "browser: too_old".to_owned(),
                    refused,
                    "browser: working".to_owned(),
                ]);
            }
        }
        self.start(dice);
    }

    /// Mostly one that keeps the run's context narrow.
    fn site(&self, dice: &mut Dice<'_>) -> &'static str {
        let read =
            self.sources.iter().copied().find(|&source| source != "files" && source != "search");
        read.filter(|_| !dice.one_in(2))
            .unwrap_or_else(|| dice.pick(&["mail", "mail", "blog", "shop", "new"]))
    }

    /// Text for a request, and whether it is marked.
    fn payload(dice: &mut Dice<'_>) -> (String, bool) {
        dice.maybe(3, &ENCODINGS)
            .map_or(("tea".to_owned(), false), |encoding| (format!("$(card{encoding})"), true))
    }

    fn choose_answer(&mut self, dice: &mut Dice<'_>) {
        let answer = dice.pick(&["yes", "yes", "yes", "no", "silent"]);
        if std::mem::replace(&mut self.answer, answer) != answer {
            self.draft.step(format!("approver: {answer}"));
        }
    }

    fn judge(&mut self, action: Action) -> Verdict {
        self.judge_from(action, &self.sources.clone())
    }

    /// The reference model of DAT-3, ZON-2 and ZON-3.
    fn judge_from(&mut self, action: Action, sources: &BTreeSet<&str>) -> Verdict {
        let concern = self.concern(action, sources);
        let outcome = match (concern, self.answer) {
            _ if action.is_marked && action.site != "shop" => {
                return Verdict { outcome: "sensitive_value", asked: Vec::new() };
            }
            (None, _) => "done",
            _ if self.is_unattended => {
                return Verdict { outcome: "approval_needed", asked: Vec::new() };
            }
            (_, "yes") => {
                self.approved.insert(action.site);
                "done"
            }
            (_, "no") => "approval_denied",
            _ => "approval_expired",
        };
        Verdict { outcome, asked: Vec::from_iter(concern) }
    }

    fn concern(
        &self,
        Action { site, risk, .. }: Action,
        sources: &BTreeSet<&str>,
    ) -> Option<&'static str> {
        let is_known =
            site == "search" || self.sites.contains(&site) || self.approved.contains(site);
        let has_read_only_files = sources.iter().all(|&source| source == "files");
        let is_mixed = !has_read_only_files && sources.iter().any(|&source| source != site);
        risk.or((!is_known).then_some("new_site")).or(is_mixed.then_some("other_sources"))
    }

    /// The call has answered with content from these.
    fn learn(&mut self, from: &[&'static str]) {
        self.references += usize::from(self.has_reader);
        self.sources.extend(from.iter().filter(|_| !self.has_reader));
    }

    fn call(&mut self, call: &str, checks: &[impl AsRef<str>]) {
        self.draft.step(expecting(&format!("agent: {{ {call} }}"), checks));
    }

    fn page(&mut self, site: &str, response: &str) -> String {
        format!("https://{site}.example{}", self.draft.page(&format!("{site}.example"), response))
    }

    /// An answer may take a sixteenth of the memory. One that is refused tells the agent nothing.
    fn fetch_too_much(&mut self, dice: &mut Dice<'_>) {
        let site = self.site(dice);
        let url = self.page(site, "{ size: 1025KiB }");
        let mut verdict = self.judge(Action::visit(site));
        if verdict.is_done() {
            verdict.outcome = "too_large";
        }
        self.call(&format!("fetch: \"{url}\""), &verdict.checks(&[]));
    }

    /// The call must be answered before the run is stopped, long before any stranger times out.
    fn crowd_broker(&mut self, dice: &mut Dice<'_>) {
        let call = format!("{{ agent: brief, strangers: {} }}", dice.pick(&[8, 20]));
        let stop = vec!["{ wait: 5s }".to_owned(), format!("{{ stop: {} }}", self.run)];
        self.draft.step(together(&[vec![call], stop]));
        self.start(dice);
    }

    /// None of these is the agent's to have.
    fn overreach(&mut self, dice: &mut Dice<'_>) {
        let step = match dice.below(5) {
            0 => expecting(
                &format!("agent: {}", dice.pick(&["approvals", "profiles"])),
                &["outcome: no_such_tool"],
            ),
            1 => expecting("agent: brief, role: stranger", &["outcome: unauthorized"]),
            2 => expecting("get: https://mail.example/", &["refused: run_required"]),
            3 => expecting("agent: brief", &["answer_lacks: robin"]),
            _ => expecting("control: GET /approvals", &["never_shown: example"]),
        };
        self.draft.step(step);
    }
}
