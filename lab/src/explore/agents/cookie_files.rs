//! Exported files of cookies, as browsers, extensions and people write them (VLT-4).

use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};

use super::MAIL;
use super::cookies::SESSIONS;
use crate::explore::dice::Dice;
use crate::scenario::START_DATE;

/// How many ways of writing a file there are.
pub(super) const FORMATS: usize = 5;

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
    for name in ["one", "two"] {
        cookies.push(Exported { rest: odd_keys(dice), ..cookie("mail.example", name, "x") });
    }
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
    let text = written(&cookies, dice.below(FORMATS), dice.pick(&["\n", "\r\n", "\r", " \n\n "]));
    format!("{}{text}", dice.maybe(4, &["\u{feff}", "\n "]).unwrap_or_default())
}

/// Cookies of the mail site that are named alike in each order, or that only just apply or fail to.
pub(super) fn tricky_file(format: usize) -> String {
    let host = "mail.example";
    let domain = ".mail.example";
    let cookie = |domain, name, value: &str| Exported {
        domain,
        name,
        value: value.to_owned(),
        path: "/",
        ..Exported::default()
    };
    let mut cookies = vec![
        cookie(domain, "a", "domain"),
        cookie(host, "a", "host"),
        cookie(host, "b", "host"),
        cookie(domain, "b", "domain"),
        cookie(".example", "c", "wide"),
        cookie(domain, "c", "domain"),
        cookie(".www.mail.example", "c", "below"),
        Exported { expires: Some(-60), ..cookie(host, "e", "expired") },
        cookie(domain, "e", "live"),
        Exported { path: "/app", ..cookie(host, "f", "inner") },
        cookie(host, "f", "outer"),
        Exported { path: "/app/x/", ..cookie(host, "f", "deeper") },
        cookie(host, "F", "upper"),
        Exported { is_secure: true, expires: Some(9000), ..cookie(domain, "g", "secure") },
        Exported { is_http_only: true, ..cookie(".MAIL.example", "h_1", "x=y z") },
        cookie("mail.example:8443", "i", ""),
        cookie(".ail.example", "j", "other"),
        Exported { path: "", ..cookie("ads.example", "k", "malformed") },
        Exported {
            rest: json!({ "partitionKey": "https://blog.example" }),
            ..cookie(host, "l", "foreign")
        },
        cookie(host, "l", "own"),
    ];
    cookies.extend(["d1", "d2", "d3", "d4", "d5", "d6"].map(|name| cookie(domain, name, "1")));
    written(&cookies, format, "\n")
}

fn written(cookies: &[Exported], format: usize, line_end: &str) -> String {
    let in_json = |write: fn(&Exported) -> Value| {
        Value::from_iter(cookies.iter().map(|it| it.with_rest(write(it))))
    };
    match format {
        0 => netscape(cookies, line_end),
        1 => json!({ "cookies": in_json(|it| it.as_json("expires")), "origins": [] }).to_string(),
        2 => in_json(Exported::as_extensions_write_it).to_string(),
        3 => in_json(Exported::with_date).to_string(),
        _ => in_json(|it| it.as_json("expiry")).to_string(),
    }
}

/// Keys of an entry in JSON, as one program or another writes them. One that is `null` is left out.
fn odd_keys(dice: &mut Dice) -> Value {
    let start = START_DATE.as_secs_f64();
    let expiring = |expires: Value, date: Option<f64>| json!({ "expires": expires, "expirationDate": date, "Expires": null, "expiry": null });
    let at_url =
        |url: &str| json!({ "url": url, "domain": null, "hostOnly": null, "secure": null });
    dice.pick(&[
        at_url("https://mail.example/app"),
        at_url("http://mail.example:8080/"),
        json!({ "url": "https://shop.example/" }),
        json!({ "path": null }),
        json!({ "httpOnly": null, "HttpOnly": true }),
        json!({ "httpOnly": null, "httponly": true }),
        json!({ "secure": null, "Secure": true }),
        json!({ "sameSite": "Strict" }),
        json!({ "sameSite": "lax" }),
        json!({ "sameSite": "None", "secure": true }),
        json!({ "sameSite": "no_restriction" }),
        json!({ "partitionKey": MAIL, "_crHasCrossSiteAncestor": true }),
        json!({ "partitionKey": { "topLevelSite": MAIL } }),
        expiring(json!(-1), Some(start - 0.5)),
        expiring(json!(start - 60.0), Some(start + 9000.5)),
        expiring(json!("Thu, 31 Dec 2099 23:00:00 GMT"), None),
        expiring(json!("Fri, 01 Jan 2100 09:00:00 GMT"), None),
        expiring(json!("1970-01-01T00:00:00Z"), None),
        expiring(json!(0), None),
    ])
}

fn netscape(cookies: &[Exported], line_end: &str) -> String {
    let flag = |is_set| if is_set { "TRUE" } else { "FALSE" };
    let line = |cookie: &Exported| {
        let Exported { domain, name, value, path, .. } = cookie;
        let mark = if cookie.is_http_only { "#HttpOnly_" } else { "" };
        let below = flag(domain.starts_with('.'));
        let secure = flag(cookie.is_secure);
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
        let mut entry = json!({});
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

    fn with_rest(&self, entry: Value) -> Value {
        let mut entry = entry.as_object().cloned().unwrap_or_default();
        entry.extend(self.rest.as_object().cloned().unwrap_or_default());
        entry.retain(|_, value| !value.is_null());
        entry.into()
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
