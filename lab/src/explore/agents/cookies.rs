//! Cookies that are imported, and that sites set (DAT-9, VLT-4).

use super::super::dice::Dice;
use super::super::draft::quoted;
use super::{Action, World};

/// Each gives the news site `theme=dark`, and nothing else.
const FILES: [&str; 4] = [
    r#"[{"domain":"news.example","name":"theme","value":"dark"}]"#,
    r#"{"cookies":[{"domain":"news.example","name":"theme","value":"dark","sameSite":"None"}]}"#,
    r#"[{"domain":"news.example","name":"theme","value":"light","secure":true,"partitionKey":"https://blog.example"},{"domain":"news.example","name":"theme","value":"dark"}]"#,
    "ads.example\tbroken\nnews.example\tFALSE\t/\tTRUE\t0\ttheme\tdark",
];

impl World {
    /// A cookie that a redirect sets goes on to its own domain, unless it is a login.
    pub(super) fn redirect_cookie(&mut self, dice: &mut Dice<'_>) {
        self.choose_answer(dice);
        let second = dice.pick(&["mail", "www.mail", "blog"]);
        let domain = dice.pick(&["mail", "mail", "blog"]);
        let is_signed_in = self.sites.contains(&"mail") && dice.one_in(2);
        let onward = self.page(second, "{}");
        let cookie = format!("session=new; Domain={domain}.example; Path=/");
        let page = format!("{{ redirect: \"{onward}\", headers: {{ Set-Cookie: {cookie} }} }}");
        let url = self.page("mail", &page);
        let login = match (domain, second, is_signed_in) {
            ("mail", "mail", _) | ("mail", "www.mail", false) => "stranger",
            (_, "mail", true) => "work",
            _ => "nobody",
        };
        let verdict = self.judge_redirect(Action::visit("mail"), Action::visit(second));
        self.call(
            &format!("fetch: {{ url: \"{url}\", signed_in: {is_signed_in} }}"),
            &verdict.checks(&[&format!("signed_in_as: {login}")]),
        );
    }

    /// In the browser, only its own domain can replace or delete an imported cookie.
    pub(super) fn change_cookie(&mut self, dice: &mut Dice<'_>) {
        self.choose_answer(dice);
        if !self.sites.contains(&"mail") {
            return;
        }
        let site = dice.pick(&["mail", "mail", "blog"]);
        let (cookie, login) =
            dice.pick(&[("session=new", "stranger"), ("session=; Max-Age=0", "nobody")]);
        let page = format!("headers: {{ Set-Cookie: {cookie}; Domain=mail.example; Path=/ }}");
        let is_changed = self.open(site, &page, &[]) && site == "mail";
        let login = if is_changed { login } else { "work" };
        self.open("mail", "body: tea", &[&format!("signed_in_as: {login}")]);
        if is_changed {
            self.start(dice);
        }
    }

    /// However its file was written, an imported cookie arrives by the browser and by `fetch`.
    pub(super) fn use_exported_cookie(&mut self, dice: &mut Dice<'_>) {
        self.choose_answer(dice);
        if !self.sites.contains(&"news") {
            return;
        }
        let check = "site_saw: { cookie: theme=dark }";
        if dice.one_in(2) {
            self.open("news", "body: tea", &[check]);
            return;
        }
        let verdict = self.judge(Action::visit("news"));
        self.call(
            "fetch: { url: https://news.example/, signed_in: true }",
            &verdict.checks(&[check]),
        );
        if verdict.is_done() {
            self.learn(&["news"]);
        }
    }
}

/// The profile's `cookie_file`.
pub(super) fn exported_file(dice: &mut Dice<'_>) -> String {
    format!("{{ sites: https://news.example, text: {} }}", quoted(dice.pick(&FILES)))
}
