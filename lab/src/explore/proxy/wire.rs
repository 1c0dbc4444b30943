//! HTTP on the wire: fields, framing, tunnels and time limits.

use std::time::Duration;

use super::super::clock::{STEP, seconds};
use super::super::dice::Dice;
use super::super::draft::{expecting, quoted, texts};
use super::super::model::{Fate, Target};
use super::operator::caller;
use super::{ANSWER_UNDER_GRANT, Cost, IDLE, SILENCE_WITHOUT_GRANT, Visit, World};
use crate::scenario::{Hostname, Origin};

const SERVED: &str = "outcome: served";
const CUT: &str = "outcome: cut";
/// A response after its status line, and whether it is whole and can be read in only one way.
const RESPONSES: [(&str, bool); 8] = [
    ("Content-Length: 5\r\n\r\nhello", true),
    ("Transfer-Encoding: chunked\r\n\r\n2;x=y\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n", true),
    ("Connection: X-Hop\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nX-Hop: back\r\n\r\n", true),
    ("\r\nhello", true),
    ("Content-Length: 50\r\n\r\nhalf", false),
    ("Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n", false),
    ("Content-Length: 5\r\nContent-Length: 2\r\n\r\nhello", false),
    ("Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", false),
];
const AMBIGUOUS: [&str; 4] = [
    "Content-Length: 5\r\nTransfer-Encoding: chunked",
    "Content-Length: 5\r\nContent-Length: 50",
    "Content-Length: +5",
    "Host: b.example",
];

impl World {
    /// A plain request and its response, each with fields that must or must not cross.
    pub(super) fn exchange(&mut self, dice: &mut Dice<'_>) {
        let visit = self.visit_by(false, dice);
        let (typed, host) = (&visit.target.typed, visit.target.host());
        let (deed, checks) = match dice.below(5) {
            4 => {
                let method = dice.pick(&["HEAD", "GET"]);
                let status = if method == "HEAD" { 200 } else { dice.pick(&[204, 304]) };
                let framing = dice.pick(&AMBIGUOUS[..3]);
                let response = format!("HTTP/1.1 {status} Empty\r\n{framing}\r\n\r\n");
                let path = self.draft.page(&host, &format!("{{ raw: {} }}", quoted(&response)));
                let unframed = "client_saw: { Content-Length: absent, Transfer-Encoding: absent }";
                (
                    format!("request: {{ method: {method}, url: \"{typed}{path}\" }}"),
                    vec![SERVED.to_owned(), unframed.to_owned()],
                )
            }
            0 | 1 => {
                let nomination = dice.pick(&[
                    "x-hop",
                    "X-HOP",
                    "[\"\", X-Hop]",
                    "\"keep-alive ,X-Other,, x-HOP\"",
                ]);
                let fields =
                    format!("Connection: {nomination}, X-Hop: a, X-Kept: b, Keep-Alive: timeout=5");
                let (method, status) = (
                    dice.pick(&["GET", "HEAD", "POST", "PROPFIND"]),
                    dice.pick(&[200, 200, 204, 304]),
                );
                let path = self.draft.page(
                    &host,
                    &format!("{{ status: {status}, body: hello, headers: {{ {fields} }} }}"),
                );
                let more = dice
                    .maybe(2, &[", Host: sink.example", ", Cookie: session=cookie123"])
                    .unwrap_or_default();
                let login = if self.model.policy.takes_grants {
                    ""
                } else {
                    ", Proxy-Authorization: Basic c2VjcmV0"
                };
                let crossed = "X-Hop: absent, X-Kept: b, Keep-Alive: absent";
                let checks = vec![
                    SERVED.to_owned(),
                    format!(
                        "site_saw: {{ {crossed}, Proxy-Authorization: absent, Host: \"{}\" }}",
                        &visit.target.origin.to_string()["http://".len()..]
                    ),
                    format!("client_saw: {{ {crossed}, Transfer-Encoding: absent }}"),
                ];
                (
                    format!(
                        "request: {{ method: {method}, url: \"{typed}{path}\", headers: {{ {fields}{more}{login} }} }}"
                    ),
                    checks,
                )
            }
            _ => {
                let (version, (rest, is_sound), interim) = (
                    dice.pick(&["1.1", "1.0"]),
                    dice.pick(&RESPONSES),
                    dice.pick(&[0, 0, 1, 100, 101]),
                );
                let response = format!(
                    "{}HTTP/1.1 200 OK\r\n{rest}",
                    "HTTP/1.1 103 Hints\r\n\r\n".repeat(interim)
                );
                let path = self.draft.page(&host, &format!("{{ raw: {} }}", quoted(&response)));
                let shown = if version == "1.1" && interim == 1 { "\"103\": Hints, " } else { "" };
                let checks = match is_sound && interim <= 100 {
                    true => {
                        vec![SERVED.to_owned(), format!("client_saw: {{ {shown}X-Hop: absent }}")]
                    }
                    false => vec![CUT.to_owned()],
                };
                (
                    raw(&[
                        &format!(
                            "{}GET {typed}{path} HTTP/{version}",
                            dice.pick(&["", "", "\r\n"])
                        ),
                        &format!("Host: {}", visit.target.authority()),
                        "",
                        "",
                    ]),
                    checks,
                )
            }
        };
        let step = self.client(&deed, &visit, Cost { time: Duration::ZERO, bytes: 0 }, &checks);
        self.draft.step(step);
    }

    /// Refused for its form, before any rule is consulted.
    pub(super) fn malformed(&mut self, dice: &mut Dice<'_>) {
        let head = |line: &str, fields: &str| {
            raw(&[&format!("{line} HTTP/1.1"), "Host: a.example", fields, "", "0", "", ""])
        };
        let (deed, reason) = match dice.below(10) {
            0 | 1 => (head("POST http://a.example/", dice.pick(&AMBIGUOUS)), "bad_request"),
            2 => (raw(&["CONNECT a.example HTTP/1.1", "", ""]), "bad_request"),
            3 => (
                raw(&[
                    &format!("GET {}://a.example/ HTTP/1.1", dice.pick(&["ftp", "https"])),
                    "Host: a.example",
                    "",
                    "",
                ]),
                "scheme",
            ),
            4 => ("get: \"http://me:password123@a.example/\"".to_owned(), "userinfo"),
            5 => (
                "get: http://a.example/, headers: { Connection: Upgrade, Upgrade: WebSocket }"
                    .to_owned(),
                "upgrade",
            ),
            6 => ("raw: \"\\x16\\x03 nonsense\\n\\n\"".to_owned(), "bad_request"),
            7 => {
                self.model.now.pass(seconds(10));
                (
                    "raw: \"GET http://a.example/ HT\", partial: true".to_owned(),
                    "bad_request, elapsed: { at_most: 11s }",
                )
            }
            8 => (
                "raw: \"GET http://a.example/ HTTP/1.1\\r\\nX-Long: \", size: 70KiB, partial: true"
                    .to_owned(),
                "bad_request, status: 431",
            ),
            _ => {
                // Whatever follows a refused head must not be taken for a request, nor a refusal's body for an answer.
                let first = dice.pick(&["CONNECT 10.0.0.5:443", "HEAD http://10.0.0.5/"]);
                let second = if first.starts_with("HEAD") { "10.0.0.5" } else { "b.example" };
                let deed = raw(&[
                    &format!("{first} HTTP/1.1"),
                    "Host: x",
                    "",
                    &format!("GET http://{second}/ HTTP/1.1"),
                    "Host: x",
                    "",
                    "",
                ]);
                let checks = ["reached: []", "lookups: 0", "body_contains: refused"];
                let is_refused =
                    self.model.policy.allow_ranges.is_empty() && !self.model.policy.requires_grants;
                self.model.now.blur(seconds(1));
                return self.draft.steps.extend(is_refused.then(|| expecting(&deed, &checks)));
            }
        };
        self.model.now.blur(STEP);
        self.draft.step(expecting(&deed, &[format!("refused: {reason}")]));
    }

    pub(super) fn tunnel(&mut self, dice: &mut Dice<'_>) {
        let visit = self.visit_by(true, dice);
        if self.carries_plain_http(&visit.target.origin, &visit) {
            let target = Target::of(&visit.target.origin.without_tls().to_string());
            return self.send_through_tunnel(&Visit { target, ..visit }, dice);
        }
        let (Visit { target, .. }, needs_hello) = (&visit, self.needs_hello(&visit));
        let authority = format!(
            "{}:{}",
            target.typed["https://".len()..].trim_end_matches(&format!(":{}", target.origin.port)),
            target.origin.port
        );
        let through = |path: &str| {
            raw(&[
                &format!("CONNECT {authority} HTTP/1.1"),
                "",
                &format!("GET {path} HTTP/1.1"),
                &format!("Host: {authority}"),
                "",
                "",
            ])
        };
        let unless_cut = if needs_hello { CUT } else { SERVED };
        let mut cost = Cost::default();
        let (deed, check) = match dice.below(6) {
            0 => (format!("open: \"{authority}\""), SERVED),
            1 => (format!("get: \"{}/\", tls: {{ small_records: true }}", target.typed), SERVED),
            // Without a list, another name is harmless, and the oracle would still object to it.
            2 if needs_hello && matches!(target.origin.host, Hostname::Name(_)) => (
                format!(
                    "get: \"{}/\", tls: {{ server_name: {} }}",
                    target.typed,
                    dice.pick(&["sink.example", "none"])
                ),
                CUT,
            ),
            2 | 3 => (through("/"), unless_cut),
            4 => {
                let path = self.draft.page(
                    &target.host(),
                    "{ after_close: true, raw: [HTTP/1.0 200 OK, \"\", late] }",
                );
                (format!("{}, half_close: true", through(&path)), unless_cut)
            }
            _ => {
                cost.time = if needs_hello { Duration::ZERO } else { self.idle_limit(&visit) };
                (
                    through(&self.draft.page(
                        &target.host(),
                        "{ stall: true, raw: [HTTP/1.0 200 OK, \"\", start] }",
                    )),
                    CUT,
                )
            }
        };
        let step = self.client(&deed, &visit, cost, &[check]);
        self.draft.step(step);
    }

    /// A plain request by way of `CONNECT`, if that is how its origin's tunnels are treated.
    pub(super) fn plain_tunnel(&mut self, dice: &mut Dice<'_>) {
        let visit = self.visit_by(false, dice);
        let tunnel = Origin { tls: true, ..visit.target.origin.clone() };
        if self.carries_plain_http(&tunnel, &visit) {
            self.send_through_tunnel(&visit, dice);
        }
    }

    fn carries_plain_http(&self, tunnel: &Origin, visit: &Visit) -> bool {
        let caller = caller(&self.grants, visit.login, self.model.policy.takes_grants);
        self.model.carries_plain_http(tunnel, caller, Duration::ZERO)
    }

    fn send_through_tunnel(&mut self, visit: &Visit, dice: &mut Dice<'_>) {
        let origin = &visit.target.origin;
        let host = origin.to_string()["http://".len()..].to_owned();
        let port = if origin.port == 80 { ":80" } else { "" };
        let connection = self.draft.name("plain");
        let (opened, _) = self.decide(visit, Cost::default());
        let login = self.presenting(visit.login);
        let open = format!("connection: {connection}, open: \"{host}{port}\"{login}");
        if !matches!(opened, Fate::Served(_)) {
            // The model may not know whether it opens, so the connection is not kept.
            let open = format!("open: \"{host}{port}\"{login}");
            return self.draft.step(expecting(&open, &opened.checks(&[SERVED])));
        }
        self.draft.step(expecting(&open, &[SERVED]));
        let request = |host: &str| {
            let lines =
                raw(&["GET / HTTP/1.1", &format!("Host: {host}"), "Connection: close", "", ""]);
            format!("connection: {connection}, {lines}")
        };
        let step = if dice.one_in(3) {
            let is_live = self.standing(visit.login, Cost { time: STEP, bytes: 0 }).is_ok();
            let check = if is_live { "refused: origin_not_granted" } else { "outcome: any" };
            self.model.now.blur(STEP);
            expecting(&request(dice.pick(&["b.example:81", "sink.example"])), &[check])
        } else {
            // When its grant ends, the tunnel is closed and no refusal is sent.
            let is_served = matches!(self.decide(visit, Cost::default()).0, Fate::Served(_));
            expecting(&request(&host), &[if is_served { SERVED } else { "outcome: any" }])
        };
        self.draft.step(step);
    }

    fn has_grant(&self, visit: &Visit) -> bool {
        visit.login.grant().is_some() && self.model.policy.takes_grants
    }

    fn idle_limit(&self, visit: &Visit) -> Duration {
        if self.has_grant(visit) { IDLE } else { SILENCE_WITHOUT_GRANT }
    }

    /// Just inside or just outside a time limit.
    pub(super) fn test_patience(&mut self, dice: &mut Dice<'_>) {
        let visit = self.visit(dice);
        let (typed, is_plain, is_late) =
            (visit.target.typed.clone(), !visit.target.origin.tls, dice.one_in(2));
        let around = |limit: u64| {
            Duration::from_millis(if is_late { limit * 1000 + 300 } else { limit * 1000 - 300 })
        };
        let idle = self.idle_limit(&visit).as_secs();
        let answer =
            if is_plain && self.has_grant(&visit) { ANSWER_UNDER_GRANT.as_secs() } else { idle };
        let ending = if is_late { CUT } else { SERVED };
        let mut get = |page: String| {
            format!("get: \"{typed}{}\"", self.draft.page(&visit.target.host(), &page))
        };
        let (deed, time, checks) = match dice.below(5) {
            0 => (
                get(format!("{{ delay: {}ms }}", around(answer).as_millis())),
                seconds(answer - 1),
                vec![ending],
            ),
            1 => (
                get(format!("{{ body: x, repeat: 2, every: {}ms }}", around(idle).as_millis())),
                seconds(idle - 1),
                vec![ending],
            ),
            2 => (
                get("{ body: x, repeat: 5, every: 10s }".to_owned()),
                seconds(39),
                vec![SERVED, "longest_pause: { at_most: 25s }"],
            ),
            3 => (
                format!(
                    "request: {{ method: POST, url: \"{typed}/\", body: x, repeat: 3, every: 20s }}"
                ),
                seconds(39),
                vec![SERVED],
            ),
            _ => {
                self.model.now.pass(IDLE);
                self.model.now.blur(STEP);
                return self.draft.step(expecting(
                    "raw: \"\", partial: true",
                    &[CUT, "elapsed: { at_most: 31s }"],
                ));
            }
        };
        // The model is asked about the longest that it can take.
        let (before, longest) = (self.model.now, Cost { time: time + seconds(2), bytes: 0 });
        let (fate, _) = self.decide(&visit, longest);
        self.model.now = before;
        self.model.now.pass(if let Fate::Served(_) = fate { time } else { Duration::ZERO });
        self.model.now.blur(
            if fate == Fate::Unknown
                || !self.model.has_tame_dns
                || !self.model.outages.silent.is_empty()
            {
                seconds(90) + time
            } else {
                seconds(3)
            },
        );
        self.model.now.blur(if deed.contains("POST") { time } else { Duration::ZERO });
        let checks = if deed.contains("POST") {
            fate.checks_of_slow_upload(&checks)
        } else {
            fate.checks(&checks)
        };
        self.draft.step(expecting(&format!("{deed}{}", self.presenting(visit.login)), &checks));
    }
}

fn raw(lines: &[&str]) -> String {
    format!("raw: {}", texts(lines))
}
