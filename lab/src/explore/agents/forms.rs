//! Sequences of input to one page, after which only some of its requests are a form or a message (ZON-3).

use serde_json::{Value, json};

use super::{FORUM, WIKI, World, intent_to_put};
use crate::explore::dice::Dice;

/// `type`, `write` and `submit` use those tools on the field, the text area and the form. `wait` is a
/// pause, `again` a reload, `yes` and `no` are for the approver, and the other words are clicked.
const SEQUENCES: [&str; 15] = [
    "type #query",
    "write #query",
    "type #plain #query",
    "type #box #query",
    "type #none #query",
    "type again #query",
    "type #file #query",
    "type #barred #query",
    "type no #query yes #query",
    "input #query",
    "#box #query",
    "#none #query",
    "span #query",
    "no span yes #query",
    "submit #query",
];

impl World {
    pub(super) fn fill_form(&mut self, dice: &mut Dice) {
        for _ in 0..2 {
            self.use_form(Value::Null, dice.pick(&SEQUENCES));
        }
    }

    /// The page answers a click, or a timer, with requests of its own.
    pub(super) fn provoke_page(&mut self, dice: &mut Dice) {
        let on_click = |kind: &str, url: &str, method: Option<&str>, body: Option<&str>| json!({ kind: { "url": url, "method": method, "body": body, "on_click": true } });
        let post = on_click("fetch", "/", Some("POST"), Some("a=1"));
        let marked = on_click("fetch", "/", Some("POST"), Some("pin47291"));
        let upload = on_click("upload", "/", None, None);
        let late_post = json!({ "fetch": { "url": "/", "method": "POST", "after": "2s" } });
        let onward = self.page(WIKI, json!({ "status": 307, "redirect": "/" }));
        let rows = [
            (post.clone(), "no #box yes #box"),
            (on_click("xhr", "/", Some("DELETE"), None), "#box"),
            (on_click("fetch", "/", Some("OPTIONS"), None), "#box"),
            (on_click("beacon", "/", None, Some("a=1")), "#box"),
            (on_click("stream", "/", None, None), "#box"),
            (on_click("navigate", "/?sent=1", None, None), "#box"),
            (on_click("navigate", "/?sent=1", None, None), "type #box"),
            (on_click("fetch", FORUM, Some("POST"), None), "#box"),
            (on_click("image", "/?d=pin47291", None, None), "#box"),
            (json!([on_click("frame", "/", None, None), post]), "#box"),
            (json!([{ "confirm": { "text": "Sure?", "on_click": true } }, post]), "#box #box"),
            (on_click("fetch", &onward, Some("PUT"), Some("a=1")), "#box"),
            (on_click("navigate", "/#pin47291", None, None), "#box"),
            (json!([marked, upload]), "#box type"),
            (json!([upload, marked]), "#box"),
            (json!({ "upload": { "url": "/", "after": "2s" } }), "#box wait type"),
            (late_post.clone(), "#none wait"),
            (late_post.clone(), "type wait type"),
            (late_post.clone(), "#file wait type"),
            (late_post.clone(), "#barred wait type"),
            (late_post, "#box again wait"),
        ];
        for _ in 0..2 {
            let (script, sequence) = dice.pick(&rows);
            self.use_form(script, sequence);
        }
    }

    /// Fields and lists of each kind, which take a text, a part of it or nothing.
    pub(super) fn type_into_fields(&mut self, dice: &mut Dice) {
        self.prepare_to_agree(true);
        let html = "<form method=post action=/><select name=tea><option>Green tea</option><option>Grey</option></select>\
        <input name=pw type=password><input name=pin maxlength=4><input name=town list=towns value=old>\
        <input name=id readonly value=7><input name=none maxlength=0 value=old></form>";
        let url = self.page(WIKI, json!({ "html": html }));
        self.call("navigate", url);
        let entries = [
            ("tea", &["grey", "Green tea"][..]),
            ("tea", &["Gre", "Black"]),
            ("pw", &["two words", "one other"]),
            ("pin", &["123456", "123456", "12"]),
            ("town", &["Lindau", "Lindau", ""]),
            ("id", &["7", "8"]),
            ("none", &["tea"]),
        ];
        for _ in 0..2 {
            let (name, texts) = dice.pick(&entries);
            self.call_all(texts.iter().map(
                |text| json!({ "type": { "selector": format!("[name={name}]"), "text": text } }),
            ));
        }
        self.call("submit", "form");
    }

    /// Actions that the proxy never sees, while their lines cannot be written and afterwards.
    pub(super) fn act_without_log(&mut self, dice: &mut Dice) {
        self.start_on(None, json!({ "sites": WIKI }));
        let url = self.page(WIKI, json!({ "html": "<input name=q>" }));
        self.call("navigate", url);
        let call = dice.pick(&[
            json!({ "intent": WIKI }),
            intent_to_put(WIKI, "tea"),
            json!({ "click": "input" }),
            json!({ "type": { "selector": "input", "text": "tea" } }),
        ]);
        self.draft.step(json!({ "machine": { "log": dice.pick(&["full", "stalled"]) } }));
        self.call_all([call.clone()]);
        self.draft.step(json!({ "machine": { "log": "working" } }));
        self.draft.step(json!({ "wait": "1s" }));
        self.call_all([call]);
    }

    fn use_form(&mut self, script: Value, sequence: &str) {
        self.prepare_to_agree(true);
        let file = self.page(WIKI, json!({ "headers": { "Content-Disposition": "attachment" } }));
        let path = self.draft.name("/form");
        let html = format!(
            "<form action={path}><input name=q><textarea></textarea><button><span>Go</span></button></form>\
             <div id=box>Do</div><a id=query href={path}?n=2>A</a><a id=plain href={path}>B</a>\
             <a id=file href={file}>C</a><a id=barred href=http://denied.example/>D</a>"
        );
        self.draft.fixed_page("wiki.example", &path, json!({ "html": html, "script": script }));
        let url = format!("{WIKI}{path}");
        self.call("navigate", url.clone());
        for word in sequence.split(' ') {
            match word {
                "type" => self.call("type", json!({ "selector": "input", "text": "tea" })),
                "write" => self.call("type", json!({ "selector": "textarea", "text": "tea" })),
                "submit" => self.call("submit", "form"),
                "wait" => self.draft.step(json!({ "wait": "3s" })),
                "again" => self.call("navigate", url.clone()),
                "yes" | "no" => self.tell_approver(word),
                selector => self.call("click", selector),
            }
        }
    }
}
