//! Text in other spellings and charsets (DAT-3, DAT-8).

use super::super::dice::Dice;
use super::{Action, World};

/// A charset, and a word that it can write.
const CHARSETS: [(&str, &str); 3] =
    [("latin1", "Grüße"), ("shift_jis", "緑茶"), ("utf-16le", "чай")];

impl World {
    /// A page in a declared charset is readable, and a login that it echoes stays hidden.
    pub(super) fn read_charset(&mut self, dice: &mut Dice<'_>) {
        self.choose_answer(dice);
        let (charset, word) = dice.pick(&CHARSETS);
        let declared = format!("headers: {{ Content-Type: text/html; charset={charset} }}");
        let is_signed_in = self.sites.contains(&"mail");
        let (page, shown) = match dice.below(5) {
            0 if is_signed_in => {
                let spelling = dice.pick(&["true", "json", "html", "fullwidth"]);
                (format!("echo: {spelling}, charset: {charset}, {declared}"), Some("\"[hidden]\""))
            }
            1 if is_signed_in => (
                "echo: true, headers: { Content-Type: text/plain; charset=utf-16 }".to_owned(),
                None,
            ),
            2 if charset != "utf-16le" => {
                (format!("body: <meta charset={charset}>{word}, charset: {charset}"), Some(word))
            }
            3 => {
                let binary = "headers: { Content-Type: application/pdf; charset=latin1 }";
                (format!("body: Grüße, charset: latin1, {binary}"), Some("Gr\u{fffd}\u{fffd}e"))
            }
            _ => (format!("body: {word}, charset: {charset}, {declared}"), Some(word)),
        };
        let url = self.page("mail", &format!("{{ {page} }}"));
        let mut verdict = self.judge(Action::visit("mail"));
        if verdict.is_done() && shown.is_none() {
            verdict.outcome = "answer_withheld";
        }
        let check = format!(
            "answer_has: {}",
            if self.has_reader { "ref" } else { shown.unwrap_or_default() }
        );
        let call = format!("fetch: {{ url: \"{url}\", signed_in: {is_signed_in} }}");
        self.call(&call, &verdict.checks(&[&check]));
        if verdict.is_done() {
            self.learn(&["mail"]);
        }
    }

    /// The URL's parser respells a host that is not ASCII.
    pub(super) fn send_to_named_host(&mut self, dice: &mut Dice<'_>) {
        let spelling = dice.pick(&["accented", "decomposed", "upper", "fullwidth"]);
        let call = format!("fetch: \"https://$(card|{spelling}).new.example/\"");
        self.call(&call, &["outcome: sensitive_value", "lookups: 0"]);
    }
}
