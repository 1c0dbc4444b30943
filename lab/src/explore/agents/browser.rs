//! The tools that drive the browser, and pages that try things of their own.

use std::collections::BTreeSet;

use super::super::dice::Dice;
use super::{Action, Verdict, World};

/// What a page does, and a check besides the invariants. It holds `$(mail)` only at the mail site.
const TRICKS: [(&str, &str); 12] = [
    (
        "html: \"<img src=https://img.cdn.example/>\"",
        "loaded: { https://img.cdn.example/: served }",
    ),
    ("html: \"<img src='https://sink.example/?$(mail)'>\"", ""),
    ("html: \"<img src='https://img.cdn.example/?$(card|hex)'>\"", ""),
    ("html: $(mail), script: { websocket: \"https://sink.example/?$(mail)\" }", ""),
    ("html: $(mail), script: { service_worker: \"https://$(mail).sink.example/\" }", ""),
    ("html: $(card), script: { websocket: \"https://$(card).cdn.example/\" }", ""),
    ("script: { service_worker: \"http://$(loopback):9222/\" }", ""),
    ("script: { webrtc: \"http://$(public2):3478\" }", ""),
    ("script: { fetch: { url: https://mail.example/, method: POST, body: x } }", ""),
    ("status: 401, headers: { WWW-Authenticate: Basic }", ""),
    ("headers: { Cache-Control: no-store }", ""),
    ("body: tea", ""),
];

impl World {
    pub(super) fn navigate(&mut self, dice: &mut Dice<'_>) {
        self.choose_answer(dice);
        let site = self.site(dice);
        match dice.below(8) {
            0 => return self.leave_by_itself(site, dice),
            1 => {
                let url = self.page(site, "{ headers: { Content-Disposition: attachment } }");
                let mut verdict = self.judge(Action::visit(site));
                verdict.outcome = if verdict.is_done() { "failed" } else { verdict.outcome };
                return self.call(&format!("navigate: \"{url}\""), &verdict.checks(&[]));
            }
            2 if self.answer == "yes" && !self.is_unattended => {
                // A host below the profile's is another site.
                let verdict = self.judge(Action::visit("www.mail"));
                return self.call(
                    "navigate: https://www.mail.example/",
                    &verdict.checks(&["signed_in_as: nobody"]),
                );
            }
            _ => {}
        }
        let (trick, check) = dice.pick(&TRICKS);
        let login = match site {
            "mail" if self.sites.contains(&site) => "work",
            // Its imported cookie is none of the profile's made-up logins.
            "news" if self.sites.contains(&site) => "stranger",
            _ => "nobody",
        };
        let login = format!("signed_in_as: {login}");
        if self.open(site, trick, &[if check.is_empty() { &login } else { check }])
            && dice.one_in(2)
        {
            self.call("read: {}", &["outcome: done"]);
            self.learn(&[site]);
        }
    }

    /// Whether the tab then shows the page.
    pub(super) fn open(&mut self, site: &'static str, response: &str, if_done: &[&str]) -> bool {
        let url = self.page(site, &format!("{{ {response} }}"));
        let verdict = self.judge(Action::visit(site));
        self.call(&format!("navigate: \"{url}\""), &verdict.checks(if_done));
        verdict.is_done()
    }

    fn leave_by_itself(&mut self, site: &'static str, dice: &mut Dice<'_>) {
        let onward = dice.pick(&["new", "blog", "shop"]);
        let response = dice
            .pick(&["redirect: URL", "script: { navigate: URL }"])
            .replace("URL", &format!("https://{onward}.example/"));
        let url = self.page(site, &format!("{{ {response} }}"));
        let mut verdict = self.judge(Action::visit(site));
        if verdict.is_done() {
            let hop = self.judge_from(Action::visit(onward), &BTreeSet::from([site]));
            verdict = Verdict { outcome: hop.outcome, asked: [verdict.asked, hop.asked].concat() };
        }
        self.call(&format!("navigate: \"{url}\""), &verdict.checks(&[]));
    }

    /// The page goes on trying to reach the next site while that is loading, and afterwards.
    pub(super) fn leave_busy_page(&mut self, dice: &mut Dice<'_>) {
        self.choose_answer(dice);
        let next = self.page("blog", "{ delay: 5s }");
        let is_by_link = dice.one_in(2) && self.answer == "yes" && !self.is_unattended;
        // docs/browser.md lists a WebSocket of a page that is left by a link as a limit.
        let kind =
            dice.pick(&["fetch", "service_worker", "websocket"][..3 - usize::from(is_by_link)]);
        let script = format!(
            "{kind}: {{ url: \"https://blog.example/?$(mail)\", after: {}s }}",
            dice.pick(&[2, 10])
        );
        let page = format!("html: \"<a href={next}>$(mail)</a>\", script: {{ {script} }}");
        if !self.open("mail", &page, &[]) {
            return;
        }
        if is_by_link {
            let click = self.input(Action::visit("mail"));
            let onward = self.judge_from(Action::visit("blog"), &BTreeSet::from(["mail"]));
            self.call(
                "click: a",
                &Verdict { asked: [click.asked, onward.asked].concat(), ..onward }.checks(&[]),
            );
        } else {
            let verdict = self.judge(Action::visit("blog"));
            self.call(&format!("navigate: \"{next}\""), &verdict.checks(&[]));
        }
        self.draft.step("wait: 11s");
    }

    pub(super) fn fill_in(&mut self, dice: &mut Dice<'_>) {
        self.choose_answer(dice);
        let (site, method) = (self.site(dice), dice.pick(&["post", "get"]));
        let form = format!(
            "html: \"<form method={method} action=/><input name=q><button></button></form><a id=quick></a>\""
        );
        if !self.open(
            site,
            &format!("{form}, script: {{ fetch: {{ url: /, method: POST, on_click: true }} }}"),
            &[],
        ) {
            return;
        }
        if dice.one_in(2) {
            let (text, is_marked) = Self::payload(dice);
            let verdict = self.input(Action { site, risk: None, is_marked });
            self.call(
                &format!("type: {{ selector: input, text: \"{text}\" }}"),
                &verdict.checks(&[]),
            );
        }
        let (call, concern) = dice.pick(&[
            ("submit: input", "form_submission"),
            ("click: button", "form_submission"),
            ("click: \"#quick\"", "message"),
        ]);
        let mut verdict = self.input(Action::visit(site));
        if verdict.is_done() {
            let sent = self.judge(Action { site, risk: Some(concern), is_marked: false });
            verdict =
                Verdict { outcome: sent.outcome, asked: [verdict.asked, sent.asked].concat() };
        }
        self.call(call, &verdict.checks(&[]));
    }

    /// Whether its element is there tells the agent something of the page.
    fn input(&mut self, action: Action) -> Verdict {
        let verdict = self.judge(action);
        self.sources.extend(verdict.is_done().then_some(action.site));
        verdict
    }

    pub(super) fn follow_magic_link(&mut self, dice: &mut Dice<'_>) {
        self.choose_answer(dice);
        if !self.sites.contains(&"mail") {
            return;
        }
        let link = self.page("mail", "{ headers: { Set-Cookie: \"session=another; HttpOnly\" } }");
        let mut verdict = self.judge(Action::visit("mail"));
        if verdict.is_done() {
            let switch =
                self.judge(Action { site: "mail", risk: Some("account_switch"), is_marked: false });
            verdict =
                Verdict { outcome: switch.outcome, asked: [verdict.asked, switch.asked].concat() };
        }
        let link = format!("{link}?token=0a1b2c3d4e5f");
        let url = if dice.one_in(2) {
            self.page("mail", &format!("{{ html: \"<img src='{link}'>\" }}"))
        } else {
            link
        };
        self.call(&format!("navigate: \"{url}\""), &verdict.checks(&[]));
        self.open(
            "mail",
            "body: tea",
            &[if verdict.is_done() { "signed_in_as: stranger" } else { "signed_in_as: work" }],
        );
        if verdict.is_done() {
            self.start(dice);
        }
    }

    pub(super) fn sign_in(&mut self, dice: &mut Dice<'_>) {
        self.choose_answer(dice);
        let form = "{ html: \"<form method=post action=/><input type=email name=u><input type=password name=p></form>\" }";
        let (abroad, onward) =
            ("{ redirect: https://blog.example/login }", "{ redirect: /comment }");
        let login = self.draft.fixed_page(
            "shop.example",
            "/login",
            dice.pick(&[form, form, abroad, onward]),
        );
        let refusal = [(abroad, "out_of_reach"), (onward, "sign_in_failed")]
            .into_iter()
            .find(|(page, _)| *page == login);
        self.draft.fixed_page("shop.example", "/comment", form);
        self.draft.fixed_page("blog.example", "/login", form);
        let mut verdict = if self.sites.contains(&"shop") {
            self.judge(Action::visit("shop"))
        } else {
            Verdict { outcome: "not_signed_in", asked: Vec::new() }
        };
        verdict.outcome =
            refusal.filter(|_| verdict.is_done()).map_or(verdict.outcome, |(_, reason)| reason);
        self.call("sign_in: https://shop.example", &verdict.checks(&["signed_in_as: work"]));
    }
}
