//! Redirects in each combination that the Fetch standard or a login tells apart (DAT-4, DAT-9).

use serde_json::{Value, json};

use super::cookies::SESSIONS;
use super::{API, FORUM, LOOK_ALIKES, MAIL, WIKI, World, host_of};
use crate::explore::dice::Dice;

const STATUSES: [u16; 5] = [301, 302, 303, 307, 308];
const REQUESTS: [(&str, Option<&str>); 6] = [
    ("GET", None),
    ("HEAD", None),
    ("POST", Some("a,1")),
    ("POST", None),
    ("PUT", Some("a,1")),
    ("DELETE", None),
];

impl World {
    /// Each status with each kind of request, to the same origin and to another.
    pub(super) fn redirect_once(&mut self, dice: &mut Dice) {
        self.prepare_to_agree(false);
        let other = dice.pick(&[FORUM, "http://wiki.example:8080", "https://wiki.example"]);
        for _ in 0..3 {
            let number = dice.below(2 * STATUSES.len() * REQUESTS.len());
            let to = if number.is_multiple_of(2) { WIKI } else { other };
            let status = STATUSES[number / 2 % STATUSES.len()];
            let (method, body) = REQUESTS[number / 2 / STATUSES.len()];
            let url = self.page(WIKI, json!({ "status": status, "redirect": format!("{to}/") }));
            let headers = json!({ "Authorization": "mine", "CONTENT-TYPE": "text/csv", "content-language": "de", "Content-Location": "/x" });
            self.call(
                "fetch",
                json!({ "url": url, "method": method, "body": body, "headers": headers }),
            );
        }
    }

    /// A login leaves its origin or its path and may come back, and the last answer shows what it can.
    pub(super) fn bounce_with_login(&mut self, dice: &mut Dice) {
        let (login, route) = dice.pick(&[
            ("cookies", &[(MAIL, ""), (MAIL, "")][..]),
            ("cookies", &[(MAIL, "/app"), (MAIL, ""), (MAIL, "")]),
            ("cookies", &[(MAIL, ""), (WIKI, "")]),
            ("cookies", &[(MAIL, ""), (WIKI, ""), (MAIL, "")]),
            ("cookies", &[(MAIL, ""), (LOOK_ALIKES[0], "")]),
            ("cookies", &[(MAIL, ""), (LOOK_ALIKES[1], "")]),
            ("download", &[(MAIL, ""), (MAIL, "")]),
            ("download", &[(MAIL, ""), (MAIL, ""), (WIKI, "")]),
            ("download", &[(WIKI, ""), (MAIL, "")]),
            ("credentials", &[(API, "/v1"), (API, "/v1")]),
            ("credentials", &[(API, "/v1"), (API, "/v2"), (API, "/v1")]),
            ("credentials", &[(API, "/v1"), (WIKI, "/v1"), (API, "/v1")]),
            ("credentials", &[(API, "/v1"), ("https://api.example:8443", "/v1")]),
        ]);
        self.require(if login == "credentials" { login } else { "cookies" }, dice);
        self.prepare_to_agree(false);
        let fresh = self.draft.name("Fresh7Kq29xLm4Rv");
        let told =
            json!({ "body": format!("Once ({}), then ({fresh}-0), or ({fresh}-1).", SESSIONS[0]) });
        for mut page in
            [told, json!({ "body": "packed", "headers": { "Content-Encoding": "gzip" } })]
        {
            let mut url = String::new();
            for (hop, &(origin, folder)) in route.iter().enumerate().rev() {
                page["headers"]["Set-Cookie"] =
                    format!("sid={fresh}-{hop}; Domain={}; Path=/", host_of(origin)).into();
                url = self.page_in(origin, folder, page);
                page = json!({ "redirect": url });
            }
            let (tool, request): (_, Value) = match login {
                "download" => (login, url.into()),
                "cookies" => ("fetch", json!({ "url": url, "signed_in": true })),
                _ => ("fetch", json!({ "url": url, "credential": "api" })),
            };
            self.call_and_open(tool, request);
        }
        self.call("fetch", json!({ "url": MAIL, "signed_in": true }));
    }
}
