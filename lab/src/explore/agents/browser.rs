//! The tools that read a page and give it input.

use serde_json::json;

use super::answers::text_with_secret;
use super::cookies::SESSIONS;
use super::pages::set_argument;
use super::profiles::PASSWORDS;
use super::{MAIL, World};
use crate::explore::dice::Dice;

/// Parts of a page, each with something that `read` must get right.
const PARTS: [&str; 22] = [
    "<p>Half \u{fffd} of a pair, a\u{fffd}😀</p>",
    r#"<a href='/a"] b\c'>Odd</a>"#,
    "<input type=hidden name=to><input name=to><input name=to id=t><input name=to>",
    r"<p>Not \ud800, nor \\\udc00, but 😀</p>",
    "<label>First <input name=a></label><input name=b><label for=c>Third</label><b>Aside</b><input id=c>",
    "<button hidden>Off</button><button>On</button><textarea></textarea><style></style>Tail",
    "<script>let key = 1</script><template><template>a</template>b</template>c",
    "<input type=PASSWORD name=pw value=hunter2hunter2><input type=email value=typed>",
    "<input type=checkbox name=c value=on><input type=button value=Do><button value=v>Go</button>",
    "<a>Bare</a><a href=/3 id=x>Three</a><a href=/3>Again</a><a href=/3 name=y>And</a>",
    "<h1>Tea</h1><p>Two <b>cups</b>, please</p>",
    "<style>p { color: red }</style><noscript>Off</noscript>after",
    "<template><a href=/t>In a template</a></template>",
    "<textarea name=text>a draft</textarea>",
    "<input type=password name=pw value=hunter2hunter2><input name=q value=typed>",
    "<input type=hidden name=csrf value=1><input type=HIDDEN name=more>",
    "<input type=radio name=size value=s><input type=radio name=size value=l><input type=Submit value=Go>",
    "<label for=n>Name</label><input id=n><label>Age <input name=age></label>",
    "<select name=tea><option>Green</option><option>Black</option></select>",
    "<button>One</button><button id=b>Two</button><button aria-label=Close></button>",
    "<a href=/1>Next</a><a href=/1>Next</a><a hidden href=/2>Hidden</a>",
    "<input name=s placeholder=Search><p>after</p>",
];

impl World {
    pub(super) fn read_page(&mut self, dice: &mut Dice) {
        self.require(dice.pick(&["cookies", "password"]), dice);
        self.prepare(dice, false, true);
        if dice.one_in(8) {
            self.call_bare("read");
        }
        let secret = dice.pick(&[SESSIONS[0], SESSIONS[1], PASSWORDS[0]]);
        let mut html = String::new();
        for _ in 0..dice.pick(&[2, 5]) {
            html += &match dice.below(8) {
                0 | 1 => format!("<p>{}</p>", text_with_secret(dice).replace('&', "&amp;")),
                2 => format!("<a href='/out?s={secret}'>Out</a><button>{secret}</button>"),
                _ => dice.pick(&PARTS).to_owned(),
            };
        }
        let origin = dice.pick(&[self.home, MAIL]);
        let mut url = self.page(origin, json!({ "html": html }));
        if dice.one_in(5) {
            url = self.page(origin, json!({ "redirect": format!("{url}?s={secret}") }));
        }
        self.call("navigate", url);
        self.call_and_open("read", json!({}));
        if dice.one_in(3) {
            self.call_bare("brief");
        }
    }

    /// A page with a form, links and handlers, and then a few clicks and keys.
    pub(super) fn give_input(&mut self, dice: &mut Dice) {
        if dice.one_in(3) {
            self.require("cookies", dice);
        }
        self.prepare(dice, false, true);
        let origin = self.origin(dice);
        let url = self.form_page(origin, dice);
        self.call("navigate", url.clone());
        for _ in 0..dice.pick(&[1, 2, 2, 3, 4]) {
            match dice.below(16) {
                0..=3 => {
                    let selector = dice.pick(&[
                        "input[name=q]",
                        "input[name=q]",
                        "#fixed",
                        "input >> nth=2",
                        "#none",
                    ]);
                    self.call("type", json!({ "selector": selector, "text": self.value(dice) }));
                }
                4..=6 => self.call("submit", dice.pick(&["form", "input[name=q]", "button"])),
                7 | 8 => self.call(
                    "click",
                    dice.pick(&["button", "span", "input[type=submit]", "input[name=q]"]),
                ),
                9..=11 => self.call("click", "#quick"),
                12 => self.call(
                    "click",
                    dice.pick(&["a[name=page]", "a[name=page]", "a >> nth=9", "#pin47291"]),
                ),
                13 => self.call("fetch", self.origin(dice)),
                14 => self.call("navigate", url.clone()),
                _ => self.draft.step(json!({ "wait": "3s" })),
            }
        }
        if dice.one_in(4) {
            self.call_bare("brief");
        }
    }

    fn form_page(&mut self, origin: &'static str, dice: &mut Dice) -> String {
        // What the next page sends by itself is no answer to the input in this one.
        let next = json!({ "html": "<a name=page href=/?page=3>On</a>", "script": { "fetch": { "url": "/", "method": "POST" } } });
        let action = match dice.below(6) {
            0 => self.redirects(origin, "", next, dice),
            1 => self.page(Self::any_origin(dice), next),
            _ => self.page(origin, next),
        };
        let html = format!(
            "<form method={} action={action}><input type=hidden name=to value=eve><input hidden name=q>\
             <input name=q value=old><input id=fixed readonly><button><span>Go</span></button>\
             <input type=submit></form><a id=quick>Now</a><a name=page href={action}?page=2>Next</a>",
            dice.pick(&["post", "post", "get"])
        );
        let mut handler = match dice.below(3) {
            0 => self.script_call(origin, dice),
            _ => {
                json!({ "fetch": { "url": "/", "method": dice.pick(&["POST", "PUT", "GET", "HEAD"]) } })
            }
        };
        match dice.below(16) {
            0..=2 => set_argument(&mut handler, "after", "2s"),
            3 => {
                self.tell_approver("yes slow_yes");
                handler = json!({ "fetch": { "url": "/", "method": "POST", "on_click": true, "times": dice.pick(&[8, 10]) } });
            }
            _ => set_argument(&mut handler, "on_click", true),
        }
        self.page(origin, json!({ "html": html, "script": handler }))
    }
}
