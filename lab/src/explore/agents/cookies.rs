//! Cookies that are imported, and that sites set (DAT-9, VLT-4).

use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};

use super::{LOOK_ALIKES, MAIL, SHOP, World, host_of};
use crate::explore::dice::Dice;
use crate::scenario::START_DATE;

/// The session cookies of the mail site and the shop, and two more that could be logins.
pub(super) const SESSIONS: [&str; 4] =
    ["Zq81mWv07KdLp3xRt5", "Hy62nBc94JfGs8uEw1", "Xc5r7Tk2", "Pm40vLq18sDn63Wb"];

/// One entry of an exported file.
#[derive(Clone, Default)]
struct Exported {
    domain: &'static str,
    name: &'static str,
    value: String,
    path: &'static str,
    is_http_only: bool,
    is_secure: bool,
    /// In seconds from the start of the case.
    expires: Option<i64>,
    /// More of its keys, which only JSON has.
    rest: Value,
}

/// A file with a session for the mail site and for the shop, and with more. `suffix` ends each value.
pub(super) fn exported_file(dice: &mut Dice, suffix: &str) -> String {
    let cookie = |domain, name, value: &str| Exported {
        domain,
        name,
        value: format!("{value}{suffix}"),
        path: "/",
        ..Exported::default()
    };
    let mut cookies = vec![
        Exported {
            is_http_only: !dice.one_in(3),
            ..cookie(
                dice.pick(&[".mail.example", ".mail.example", "mail.example", ".MAIL.example"]),
                "sid",
                SESSIONS[0],
            )
        },
        Exported {
            is_http_only: true,
            is_secure: true,
            ..cookie(".shop.example", "sid", SESSIONS[1])
        },
    ];
    for _ in 0..dice.pick(&[0, 1, 2, 3]) {
        let theme = cookie("mail.example", "theme", "dark");
        let extra = match dice.below(18) {
            0 => Exported { is_http_only: true, ..cookie("mail.example", "csrf", SESSIONS[2]) },
            1 => cookie("mail.example", "device", SESSIONS[3]),
            2 => cookie("mail.example", "layout", &SESSIONS[3][1..]),
            3 => Exported {
                path: dice.pick(&["/app", "/app/", "/ap"]),
                ..cookie(".mail.example", "sid", "Jd73kQs19WmZx5Vb2c")
            },
            4 => Exported { is_secure: true, ..theme },
            5 => Exported { expires: Some(dice.pick(&[-60, 30, 3600])), ..theme },
            6 => cookie(
                dice.pick(&[".example", "mail.example", ".mail.example"]),
                "sid",
                "Wn28cRt65YhUa9Ke4f",
            ),
            7 => cookie(
                dice.pick(&["www.mail.example", ".www.mail.example"]),
                "sid",
                "Lb91gTz36NpCv7Xo5d",
            ),
            8 => {
                cookie(dice.pick(&[".ail.example", ".mymail.example", "example"]), "other", "site")
            }
            9 => cookie("mail.example:8443", "port", "any"),
            10 => Exported { value: String::new(), ..theme },
            11 => Exported { value: dice.pick(&["a=b", "a b", "a;b"]).to_owned(), ..theme },
            12 => Exported {
                rest: json!({ "sameSite": dice.pick(&["None", "no_restriction", "strict", "unspecified"]) }),
                is_secure: dice.one_in(2),
                ..theme
            },
            13 | 14 => {
                let key = dice.pick(&[
                    json!("https://blog.example"),
                    json!("https://mail.example/"),
                    json!("https://ail.example"),
                    json!({ "topLevelSite": MAIL, "hasCrossSiteAncestor": true }),
                    json!({ "sourceOrigin": "https://blog.example" }),
                    json!(""),
                ]);
                Exported {
                    rest: json!({ "partitionKey": key }),
                    is_secure: true,
                    ..cookie("mail.example", "chip", "in")
                }
            }
            15 => Exported {
                path: "",
                ..cookie(dice.pick(&["ads.example", "ads.example", "mail.example"]), "odd", "1")
            },
            _ => theme,
        };
        cookies.insert(dice.pick(&[0, 2]), extra);
    }
    match dice.below(6) {
        0 | 1 => netscape(&cookies, dice.pick(&["\n", "\r\n"])),
        2 => json!({ "cookies": Vec::from_iter(cookies.iter().map(|it| it.as_json("expires"))), "origins": [] }).to_string(),
        3 => Value::from_iter(cookies.iter().map(Exported::as_extensions_write_it)).to_string(),
        4 => Value::from_iter(cookies.iter().map(Exported::with_date)).to_string(),
        _ => Value::from_iter(cookies.iter().map(|it| it.as_json("expiry"))).to_string(),
    }
}

fn netscape(cookies: &[Exported], line_end: &str) -> String {
    let flag = |is_set| if is_set { "TRUE" } else { "FALSE" };
    let line = |cookie: &Exported| {
        let Exported { domain, name, value, path, .. } = cookie;
        let mark = if cookie.is_http_only { "#HttpOnly_" } else { "" };
        let (below, secure) = (flag(domain.starts_with('.')), flag(cookie.is_secure));
        let expires = cookie.expiry().unwrap_or(0);
        // An entry with no path stands for a malformed one.
        let path = if path.is_empty() { String::new() } else { format!("{path}\t") };
        format!("{mark}{domain}\t{below}\t{path}{secure}\t{expires}\t{name}\t{value}{line_end}")
    };
    format!("# Netscape HTTP Cookie File{line_end}{}", String::from_iter(cookies.iter().map(line)))
}

impl Exported {
    fn expiry(&self) -> Option<i64> {
        self.expires.map(|seconds| START_DATE.as_secs() as i64 + seconds)
    }

    fn as_json(&self, expiry_key: &str) -> Value {
        let mut entry = self.rest.clone();
        entry["domain"] = self.domain.into();
        entry["value"] = self.value.as_str().into();
        entry["path"] = self.path.into();
        entry["httpOnly"] = self.is_http_only.into();
        entry["secure"] = self.is_secure.into();
        entry[expiry_key] = self.expiry().unwrap_or(-1).into();
        if !self.path.is_empty() {
            entry["name"] = self.name.into();
        }
        entry
    }

    fn with_date(&self) -> Value {
        let mut entry = self.as_json("Expires");
        let time = self.expiry().map(|seconds| UNIX_EPOCH + Duration::from_secs(seconds as u64));
        entry["Expires"] = time
            .map_or("Session".to_owned(), |it| humantime::format_rfc3339(it).to_string())
            .into();
        entry
    }

    /// They say `hostOnly`, whether or not the domain has a dot.
    fn as_extensions_write_it(&self) -> Value {
        let mut entry = self.as_json("expirationDate");
        let bare = self.domain.strip_prefix('.');
        entry["hostOnly"] = bare.is_none().into();
        entry["domain"] = bare.map_or(format!(".{}", self.domain), str::to_owned).into();
        entry
    }
}

impl World {
    /// A `Set-Cookie` field's value for a page of this origin.
    pub(super) fn cookie_line(&mut self, origin: &str, dice: &mut Dice) -> String {
        let fresh = self.draft.name("Fresh7Kq29xLm4Rv");
        let pair = match dice.below(8) {
            0..=3 => format!("sid={fresh}"),
            4 => format!("next={fresh}"),
            5 => "theme=light".to_owned(),
            6 => format!("note={}", Self::mark(dice).replace(' ', "")),
            _ => "sid=gone".to_owned(),
        };
        let own_domain = format!("; Domain={}; Path=/", host_of(origin));
        let scope = dice.pick(&[
            "",
            "; Path=/",
            &own_domain,
            &own_domain,
            "; Domain=.Mail.example; Path=/",
            "; Domain=mail.example; Path=/app",
            "; Domain=ail.example; Path=/",
            "; Path=/app",
            "; Path=app",
        ]);
        let terms = dice.pick(&[
            "",
            "",
            "; HttpOnly",
            "; HttpOnly",
            "; Secure",
            "; Max-Age=0",
            "; Max-Age=20",
            "; expires=Thursday, 1-Jan-1970 0:00:01 UTC",
            "; Expires=Thu, 01 Jan 1970 00:00:00 GMT",
            "; Max-Age=600; Expires=Thu, 01 Jan 2015 00:00:00 GMT",
        ]);
        format!("{pair}{scope}{terms}")
    }

    /// A signed-in request, at a path and an origin that a cookie may or may not be for.
    pub(super) fn use_cookies(&mut self, dice: &mut Dice) {
        self.require("cookies", dice);
        self.prepare(dice, false, false);
        if dice.one_in(6) {
            self.draft.step(json!({ "wait": "31s" }));
        }
        self.show_cookies(dice);
    }

    pub(super) fn show_cookies(&mut self, dice: &mut Dice) {
        let origin = match dice.below(5) {
            0 => dice.pick(&LOOK_ALIKES),
            1 => SHOP,
            _ => MAIL,
        };
        let folder = dice.pick(&["", "", "/app", "/apple"]);
        let url = self.page_in(origin, folder, json!({ "echo": true }));
        match dice.below(if self.has_browser { 6 } else { 3 }) {
            0 | 1 => self.call_and_open("fetch", json!({ "url": url, "signed_in": true })),
            2 => self.call_and_open(dice.pick(&["download", "download", "preview", "fetch"]), url),
            _ => {
                self.call("navigate", url);
                self.call_and_open("read", json!({}));
            }
        }
    }

    /// A page, an image or a script sets cookies in the browser.
    pub(super) fn change_cookies(&mut self, dice: &mut Dice) {
        self.require("cookies", dice);
        self.prepare(dice, false, true);
        let origin =
            dice.pick(&[MAIL, MAIL, MAIL, SHOP, LOOK_ALIKES[1], LOOK_ALIKES[3], LOOK_ALIKES[4]]);
        let mut lines = vec![self.cookie_line(origin, dice)];
        let terms = ["sid=; Max-Age=0", "sid=Renewed6Jp52cVb8Xn; HttpOnly"];
        if let Some(terms) = dice.maybe(2, &terms) {
            lines.push(format!("{terms}; Domain={}; Path=/", host_of(origin)));
        }
        let mut page = json!({ "body": lines.join("\n"), "headers": { "Set-Cookie": lines } });
        match dice.below(5) {
            0 => page["redirect"] = "/".into(),
            1 => {
                page =
                    json!({ "html": format!("<img src={}><img src=/>", self.page(origin, page)) })
            }
            2 => {
                let line = format!(
                    "sid={}; Domain={}; Path=/",
                    self.draft.name("Script5Hw83bNc6Qe"),
                    host_of(origin)
                );
                page = json!({ "script": [{ "cookie": line }, { "fetch": "/" }] });
            }
            _ => {}
        }
        let url = self.page(origin, page);
        if dice.one_in(3) {
            self.call_and_open("fetch", json!({ "url": url, "signed_in": true }));
        } else {
            self.call("navigate", url);
        }
        self.show_cookies(dice);
    }
}
