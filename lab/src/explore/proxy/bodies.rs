//! Requests that come in pieces, and sites that answer them early or not at all. Each goes to the
//! proxy as it is, or through a tunnel that carries plain requests.

use serde_json::{Value, json};

use super::messages::{SOUND_BODIES, UNSOUND_BODIES};
use super::{Visit, World, on, wait};
use crate::explore::dice::Dice;
use crate::explore::policies::Target;

const EARLY_HEADS: [&str; 10] = [
    "HTTP/1.1 200 OK",
    "HTTP/1.1 299 Fine",
    "HTTP/1.1 300 Choose",
    "HTTP/1.1 413 Too Large",
    "HTTP/1.1 200 OK\r\nConnection: close",
    "HTTP/1.0 200 OK",
    "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK",
    "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 401 Who",
    "HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 200 OK",
    "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 200 OK",
];

pub(super) const WAYS: [Way; 4] =
    [Way::Proxy, Way::ProxyWithGrant, Way::Tunnel, Way::TunnelWithGrant];

/// How plain requests reach the gateway.
#[derive(Clone, Copy)]
pub(super) enum Way {
    Proxy,
    ProxyWithGrant,
    Tunnel,
    TunnelWithGrant,
}

/// A client's connection for plain requests to one origin.
pub(super) struct Channel {
    pub(super) visit: Visit,
    connection: String,
    is_tunnel: bool,
}

impl World {
    /// The rest of the body looks like a request, and a real one follows it.
    pub(super) fn answer_early(&mut self, dice: &mut Dice) {
        let inner = "GET / HTTP/1.1\r\nHost: a\r\n\r\n";
        let uploads = [
            (format!("Content-Length: {}\r\n\r\nhalf", inner.len() + 4), inner),
            (format!("Expect: 100-Continue\r\nContent-Length: {}\r\n\r\n", inner.len()), inner),
            (
                "Connection: close\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n".to_owned(),
                "0\r\n\r\n",
            ),
        ];
        let endings = [
            ("Content-Length: 2\r\n\r\nok", true, 601_000),
            ("Content-Length: 2\r\n\r\nok", false, 1000),
            ("Content-Length: 9\r\n\r\nhalf", true, 1000),
            ("\r\nok", true, 1000),
            ("\r\nok", false, 1000),
        ];
        let (head, (start, rest), (body, stalls, pause)) = if dice.one_in(3) {
            let (upload, ending) = dice.both(&uploads, &endings);
            (EARLY_HEADS[0], upload, ending)
        } else {
            let (head, upload) = dice.both(&EARLY_HEADS, &uploads);
            (head, upload, ("Content-Length: 2\r\n\r\nok", true, 1000))
        };
        // Each wait then shows which limit it had.
        self.policy["limits"] = json!({ "idle": "8s", "answer": "4s" });
        let channel = self.channel(dice.pick(&WAYS));
        let page = json!({ "raw": format!("{head}\r\n{body}"), "early": true, "stall": stalls });
        let path = self.path(&channel.visit, page);
        self.draft.steps.extend([
            channel.sending(channel.head("PUT", &path) + &start),
            wait(pause),
            channel.sending(rest.to_owned()),
            channel.sending(channel.head("GET", "/") + "\r\n"),
            wait(9000),
        ]);
    }

    /// The site closes with no answer or half of one, on a connection that is new or has served.
    pub(super) fn hang_up(&mut self, dice: &mut Dice) {
        let requests = [
            ("GET", "\r\n", ""),
            ("GET", "\r\n", "HTTP/1.1 2"),
            ("GET", "\r\n", "HTTP/1.1 100 Continue\r\n\r\n"),
            ("HEAD", "Content-Length: 0\r\n\r\n", ""),
            ("GET", "Content-Length: 3\r\n\r\ntea", ""),
            ("OPTIONS", "Transfer-Encoding: chunked\r\n\r\n0\r\n\r\n", ""),
            ("POST", "\r\n", ""),
            ("DELETE", "\r\n", ""),
            ("PUT", "Content-Length: 0\r\n\r\n", ""),
        ];
        let starts = [(Way::Proxy, true), (Way::Tunnel, false), (Way::TunnelWithGrant, true)];
        let ((way, has_served), (method, body, answer)) = dice.both(&starts, &requests);
        let channel = self.channel(way);
        let usual = channel.asking(channel.head("GET", "/") + "\r\n");
        if has_served {
            self.draft.step(usual.clone());
        }
        let path = self.path(&channel.visit, json!({ "raw": answer }));
        self.draft.steps.extend([channel.asking(channel.head(method, &path) + body), usual]);
    }

    /// After its response, the site says more on the kept connection, or closes it.
    pub(super) fn speak_unasked(&mut self, dice: &mut Dice) {
        let channel = self.channel(dice.pick(&WAYS));
        let response = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";
        let later = ["HTTP/1.1 408 Timeout\r\nContent-Length: 0\r\n\r\n", "\r\n", "x"];
        let page = json!({ "raw": response, "then": dice.pick(&later), "stall": !dice.one_in(3) });
        for path in [self.path(&channel.visit, page), "/".to_owned()] {
            self.draft.step(channel.asking(channel.head("GET", &path) + "\r\n"));
        }
    }

    /// It is cut beside the ends of its lines, where a reader must remember what it has seen.
    pub(super) fn drip_request(&mut self, dice: &mut Dice) {
        let channel = self.channel(dice.pick(&WAYS));
        let long_lines = format!(
            "Transfer-Encoding: chunked\r\n\r\n1;{0}\r\na\r\n0\r\nA: {0}\r\nB: {0}\r\n\r\n",
            "x".repeat(3000)
        );
        let (body, shift) = match dice.below(8) {
            0 => (&*long_lines, dice.below(4)),
            1 | 2 => (dice.pick(&UNSOUND_BODIES), 2),
            _ => dice.both(&SOUND_BODIES[3..7], &[0, 1, 2, 3]),
        };
        let mut pieces = vec![channel.head("POST", "/")];
        let mut start = 0;
        let line_ends = body.match_indices("\r\n").map(|(at, _)| (at + shift).saturating_sub(1));
        for cut in line_ends.filter(|&cut| cut > 0 && cut < body.len()) {
            pieces.push(body[start..cut].to_owned());
            start = cut;
        }
        pieces.push(body[start..].to_owned());
        pieces.push(channel.head("GET", "/") + "\r\n");
        self.draft.steps.extend(pieces.into_iter().map(|piece| channel.sending(piece)));
        self.draft.step(wait(1000));
    }

    /// A request in a tunnel that names another origin or brings a login of its own, and then a usual one.
    pub(super) fn ask_in_tunnel(&mut self, dice: &mut Dice) {
        let requests = [
            "GET / HTTP/1.1\r\nHost: c.example\r\nProxy-Authorization: Basic YTpi\r\nproxy-authorization: a",
            "GET / HTTP/1.1\r\nHost: C.Example.:80",
            "GET / HTTP/1.1\r\nHost: c.example:8080",
            "GET / HTTP/1.1\r\nHost: www.c.example",
            "GET / HTTP/1.1\r\nHost: www.c.example@c.example",
            "GET / HTTP/1.1\r\nHost:",
            "GET /?a HTTP/1.0",
            "GET http://c.example:8080/ HTTP/1.1\r\nHost: c.example",
            "GET http://c.example/ HTTP/1.1\r\nHost: www.c.example",
            "CONNECT c.example:80 HTTP/1.1",
            "OPTIONS * HTTP/1.1\r\nHost: c.example",
        ];
        let (way, request) = dice.both(&[Way::Tunnel, Way::TunnelWithGrant], &requests);
        let channel = self.channel(way);
        self.draft.step(channel.asking(format!("{request}\r\n\r\n")));
        self.draft.step(channel.asking(channel.head("GET", "/") + "\r\n"));
    }

    /// Only the limits are left as they were, so that no rule keeps the story from happening.
    pub(super) fn channel(&mut self, way: Way) -> Channel {
        let target = Target { tls: false, host: "c.example".to_owned(), port: 80 };
        let neighbours = [
            Target { port: 8080, ..target.clone() },
            Target { host: "www.c.example".to_owned(), ..target.clone() },
        ];
        let targets = [&neighbours[..], std::slice::from_ref(&target)].concat();
        self.draft.add("dns", &target.host, json!({ "answer": "public", "ttl": 60 }));
        // Only a list makes the gateway read a tunnel's requests.
        let allow = Vec::from_iter(targets.iter().map(Target::origin));
        self.write_policy(
            json!({ "grants": "optional", "allow": allow, "limits": self.policy["limits"] }),
        );
        let mut visit = Visit { target, login: Value::Null };
        if matches!(way, Way::ProxyWithGrant | Way::TunnelWithGrant) && self.takes_grants() {
            let name = self.draft.name("g");
            self.draft.step(json!({ "grant": { "name": name, "origins": allow } }));
            visit.login = name.into();
        }
        let connection = self.draft.name("c");
        let is_tunnel = matches!(way, Way::Tunnel | Way::TunnelWithGrant);
        if is_tunnel {
            self.act(&visit, on(&connection, json!({ "open": visit.target.authority() })));
        }
        Channel { visit, connection, is_tunnel }
    }
}

impl Channel {
    /// A request's line and its `Host`.
    pub(super) fn head(&self, method: &str, path: &str) -> String {
        let target = &self.visit.target;
        let origin = if self.is_tunnel { String::new() } else { target.origin() };
        format!("{method} {origin}{path} HTTP/1.1\r\nHost: {}\r\n", target.authority())
    }

    /// A step that sends a whole request, and waits for its response.
    pub(super) fn asking(&self, bytes: String) -> Value {
        self.visit.presenting(on(&self.connection, json!({ "raw": bytes })))
    }

    /// A step that waits for nothing.
    fn sending(&self, bytes: String) -> Value {
        let mut step = self.asking(bytes);
        step["partial"] = true.into();
        step
    }
}
