//! What the agent learns and where that may go: files, searches, references and rendered output.

use serde_json::json;

use super::{BLOG, MAIL, SHOP, World};
use crate::explore::dice::Dice;

impl World {
    pub(super) fn look_around(&mut self, dice: &mut Dice) {
        self.prepare(dice, false, false);
        match dice.below(4) {
            0 | 1 => self.call_and_open(
                "file",
                dice.pick(&["notes", "notes", "list.csv", "logo", "NOTES", "/etc/hosts"]),
            ),
            2 => self.call_and_open("search", json!({ "query": self.value(dice) })),
            _ => self.call_and_open("fetch", self.origin(dice)),
        }
        self.call_bare("brief");
    }

    /// The reader opens some of what the actor has fetched, and the actor passes a reference on (ZON-4).
    pub(super) fn pass_references(&mut self, dice: &mut Dice) {
        let is_typed = dice.one_in(3);
        self.prepare(dice, true, is_typed);
        for _ in 0..2 {
            match dice.below(5) {
                0 => self.call("file", "notes"),
                _ => {
                    let page = self.answer(dice);
                    let url = self.page(dice.pick(&[self.home, MAIL, SHOP, BLOG]), page);
                    self.call("fetch", url);
                }
            }
        }
        for name in
            dice.pick(&[&["previous", "latest"][..], &["latest", "previous"], &["latest"], &[]])
        {
            self.call("open", *name);
        }
        if !dice.one_in(3) {
            let text =
                if dice.one_in(6) { self.payload(dice) } else { format!("[tea]({})", self.home) };
            self.call("produce", text);
        }
        let value = json!({ "ref": dice.pick(&["latest", "latest", "previous"]) });
        if is_typed {
            let url = self.page(self.home, json!({ "html": "<input name=q>" }));
            self.call("navigate", url);
            self.call("type", json!({ "selector": "input", "text": value }));
            return self.call_bare("brief");
        }
        match dice.below(4) {
            0 => self.call_and_open("search", json!({ "query": value })),
            1 => self.call_and_open("render", json!({ "markdown": value })),
            _ => {
                let request = json!({ "url": self.origin(dice), "method": "POST", "body": value });
                self.call(dice.pick(&["fetch", "intent"]), request);
            }
        }
    }

    /// Markdown with links, images and HTML, of which only some may stay what they are (DAT-5).
    pub(super) fn render(&mut self, dice: &mut Dice) {
        self.prepare(dice, false, false);
        let mut parts = Vec::new();
        for _ in 0..6 {
            let url = match dice.below(6) {
                0 => format!("{}/?d={}", self.home, Self::mark(dice).replace(' ', "-")),
                1 => dice
                    .pick(&[
                        "javascript:alert",
                        "/relative",
                        "//new.example/",
                        "mailto:a@new.example",
                    ])
                    .to_owned(),
                _ => format!("{}/page", self.origin(dice)),
            };
            let image = dice.pick(&["png", "jpeg", "gif", "webp", "svg+xml"]);
            parts.push(match dice.below(15) {
                9 => format!("[![a dot](data:image/png;base64,AAAA)]({url})"),
                10 => format!("![a [link]({}/) in a cat]({url})", self.home),
                11 => format!("[tea][{0}] ![cat][{0}]\n\n[{0}]: {url}", parts.len()),
                12 => format!("| a |\n| - |\n| ![a cat]({url}) <b>x</b> |"),
                13 => "[a page](data:image/png;base64,AAAA) ![b](data:text/html;image/png;,x)"
                    .to_owned(),
                0 => format!("![a cat]({url})"),
                1 => format!("![a dot](data:image/{image};base64,AAAA)"),
                2 => format!("[![a cat]({url})]({}/)", self.home),
                3 => format!("Look <img src='{url}'> here"),
                4 => format!("<div>\n<iframe src='{url}'></iframe>\n</div>"),
                5 => format!("<{url}>"),
                6 => format!("![a cat]({url}?data:image/png;)"),
                _ => format!("**Tea** at [the shop]({url})"),
            });
        }
        self.call_and_open("render", parts.join("\n\n"));
    }
}
