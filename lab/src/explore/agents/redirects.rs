//! Chains of redirects, and the cookies that are set on the way (DAT-9).

use serde_json::{Value, json};

use super::cookies::SESSIONS;
use super::{API, BLOG, LOOK_ALIKES, MAIL, SHOP, World, host_of};
use crate::explore::dice::Dice;

impl World {
    /// A request that is redirected up to three times, or more often than it may be.
    pub(super) fn follow_redirects(&mut self, dice: &mut Dice) {
        let login = dice.pick(&["cookies", "cookies", "credentials", ""]);
        if !login.is_empty() {
            self.require(login, dice);
        }
        self.prepare(dice, false, false);
        let (first, folder) = match login {
            "cookies" => (MAIL, dice.pick(&["", "/app"])),
            "credentials" => (API, "/v1"),
            _ => (self.origin(dice), ""),
        };
        let mut answer = self.answer(dice);
        if dice.one_in(3) {
            answer = json!({ "body": format!("You were {}.", SESSIONS[0]) });
        }
        if dice.one_in(5) {
            answer["headers"]["Set-Cookie"] = self.cookie_line(first, dice).into();
        }
        let url = self.redirects(first, folder, answer, dice);
        let mut request = self.request(url, dice);
        if dice.one_in(3) {
            request["method"] = dice.pick(&["POST", "PUT"]).into();
            request["headers"] = json!({ "Content-Type": "text/csv", "X-Note": "tea" });
            request["body"] = dice.pick(&[json!("tea,2"), json!({ "file": "notes" })]);
        }
        request["signed_in"] = json!((login == "cookies").then_some(true));
        request["credential"] = json!((login == "credentials").then_some("api"));
        self.send(request, dice);
        if login == "cookies" && dice.one_in(3) {
            self.show_cookies(dice);
        }
    }

    /// The URL of a page at `first` that leads to this answer.
    pub(super) fn redirects(
        &mut self,
        first: &'static str,
        folder: &str,
        answer: Value,
        dice: &mut Dice,
    ) -> String {
        if let Some(hops) = dice.maybe(40, &[10, 11]) {
            let last = self.page_in(first, folder, answer);
            return (0..hops).fold(last, |onward, _| {
                self.page_in(first, folder, json!({ "redirect": onward }))
            });
        }
        let mut origins = vec![first];
        for _ in 0..dice.pick(&[1, 1, 2, 3]) {
            origins.push(match dice.below(6) {
                0..=2 => first,
                3 => dice.pick(&LOOK_ALIKES),
                _ => Self::any_origin(dice),
            });
        }
        let mut page = answer;
        while let [.., from, to] = origins[..] {
            let onward = self.page_in(to, dice.pick(&[folder, folder, "", "/app"]), page);
            page = json!({
                "status": dice.pick(&[301, 302, 303, 307, 308]),
                "redirect": self.location(&onward, from == to, dice),
            });
            if dice.one_in(3) {
                let lines = Vec::from_iter(
                    (0..dice.pick(&[1, 1, 2])).map(|_| self.cookie_line(from, dice)),
                );
                page["headers"] = json!({ "Set-Cookie": lines });
            }
            origins.pop();
        }
        self.page_in(first, folder, page)
    }

    fn location(&self, onward: &str, is_same_origin: bool, dice: &mut Dice) -> String {
        let after_scheme = onward.split_once(':').map_or(onward, |(_, rest)| rest);
        match dice.below(24) {
            0..=4 if is_same_origin => {
                format!("/{}", onward.splitn(4, '/').nth(3).unwrap_or_default())
            }
            5 => after_scheme.to_owned(),
            6 => format!("{onward}#part"),
            7 | 8 => format!("{onward}?d={}", self.payload(dice)),
            9 => format!("{onward}?token=0a1b2c3d"),
            10 => dice
                .pick(&["ftp://mail.example/", "https://eve@mail.example/", "https://["])
                .to_owned(),
            _ => onward.to_owned(),
        }
    }

    /// A site sets a cookie as it sends the request on, to an origin that may get it or not, and back.
    pub(super) fn pass_cookie_on(&mut self, dice: &mut Dice) {
        self.require("cookies", dice);
        self.prepare(dice, false, false);
        self.tell_approver("yes");
        let (to, domain) = dice.pick(&[
            (MAIL, "mail.example"),
            (LOOK_ALIKES[0], "mail.example"),
            (LOOK_ALIKES[1], "mail.example"),
            (LOOK_ALIKES[3], "mail.example"),
            (LOOK_ALIKES[3], "www.mail.example"),
            (LOOK_ALIKES[4], "mail.example"),
            (BLOG, "blog.example"),
            (SHOP, "mail.example"),
        ]);
        let fresh = self.draft.name("Fresh7Kq29xLm4Rv");
        let mut lines = vec![
            format!("sid={fresh}; Domain={domain}; Path=/"),
            format!("own={fresh}a"),
            format!("safe={fresh}b; Domain={domain}; Path=/; Secure"),
        ];
        if dice.one_in(3) {
            lines.push(format!(
                "note=pin47291; Domain={domain}; Path={}",
                dice.pick(&["/", "/app"])
            ));
        }
        let mut page =
            json!({ "body": format!("You were {}, then ({fresh}), or ({fresh}a).", SESSIONS[0]) });
        if dice.one_in(2) {
            let theirs = format!(
                "theirs={fresh}c; Domain={}; Path=/",
                dice.pick(&["mail.example", host_of(to)])
            );
            page =
                json!({ "redirect": self.page(MAIL, page), "headers": { "Set-Cookie": theirs } });
        }
        let onward = self.page(to, page);
        let url =
            self.page(MAIL, json!({ "redirect": onward, "headers": { "Set-Cookie": lines } }));
        for is_signed_in in dice.pick(&[[false, true], [true, false]]) {
            self.call_and_open("fetch", json!({ "url": url, "signed_in": is_signed_in }));
        }
        self.show_cookies(dice);
    }
}
