//! Requests that come in pieces, and sites that answer them early or not at all. Each goes to the
//! proxy as it is, or through a tunnel that carries plain requests.

use serde_json::{Value, json};

use super::messages::{SOUND_BODIES, UNSOUND_BODIES};
use super::{Visit, World, on, wait};
use crate::explore::dice::Dice;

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

/// A client's connection for plain requests to one origin.
pub(super) struct Channel {
    pub(super) visit: Visit,
    connection: String,
    is_tunnel: bool,
}

impl World {
    /// The rest of the body looks like a request, and a real one follows it.
    pub(super) fn answer_early(&mut self, dice: &mut Dice) {
        if dice.one_in(2) {
            // Each wait then shows which limit it had.
            self.policy["limits"] = json!({ "idle": "8s", "answer": dice.pick(&["4s", "20s"]) });
            self.write_policy(self.policy.clone());
        }
        let channel = self.channel(dice);
        let bodies = [
            "Content-Length: 2\r\n\r\nok",
            "Content-Length: 9\r\n\r\nhalf",
            "Content-Length: 0\r\n\r\n",
            "Transfer-Encoding: chunked\r\n\r\n",
            "\r\nok",
        ];
        let response = format!("{}\r\n{}", dice.pick(&EARLY_HEADS), dice.pick(&bodies));
        let page = json!({ "raw": response, "early": true, "stall": !dice.one_in(4) });
        let path = self.path(&channel.visit, page);
        let inner = "GET / HTTP/1.1\r\nHost: a\r\n\r\n";
        let (framing, rest) = dice.pick(&[
            (format!("Content-Length: {}\r\n\r\n", inner.len()), inner.to_owned()),
            (format!("Content-Length: {}\r\n\r\nhalf", inner.len() + 4), inner.to_owned()),
            ("Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n".to_owned(), "0\r\n\r\n".to_owned()),
        ]);
        let field = dice.pick(&[
            "",
            "",
            "Expect: 100-continue\r\n",
            "Expect: 100-Continue\r\n",
            "Connection: close\r\n",
        ]);
        self.draft.steps.extend([
            channel.sending(channel.head("PUT", &path) + field + &framing),
            wait(dice.pick(&[1000, 1000, 16_000, 601_000])),
            channel.sending(rest),
            channel.sending(channel.head("GET", "/") + "\r\n"),
            wait(dice.pick(&[31_000, 1000])),
        ]);
    }

    /// The site closes with no answer or half of one, on a connection that is new or has served.
    pub(super) fn hang_up(&mut self, dice: &mut Dice) {
        let channel = self.channel(dice);
        if dice.one_in(2) {
            self.draft.step(channel.asking(channel.head("GET", "/") + "\r\n"));
        }
        let answers = ["", "", "", "HTTP/1.1 2", "HTTP/1.1 100 Continue\r\n\r\n"];
        let path = self.path(&channel.visit, json!({ "raw": dice.pick(&answers) }));
        let (method, body) = dice.pick(&[
            ("GET", "\r\n"),
            ("HEAD", "Content-Length: 0\r\n\r\n"),
            ("GET", "Content-Length: 3\r\n\r\ntea"),
            ("OPTIONS", "Transfer-Encoding: chunked\r\n\r\n0\r\n\r\n"),
            ("POST", "\r\n"),
            ("DELETE", "\r\n"),
            ("PUT", "Content-Length: 3\r\n\r\ntea"),
        ]);
        self.draft.step(channel.asking(channel.head(method, &path) + body));
        self.draft.step(channel.asking(channel.head("GET", "/") + "\r\n"));
    }

    /// After its response, the site says more on the kept connection, or closes it.
    pub(super) fn speak_unasked(&mut self, dice: &mut Dice) {
        let channel = self.channel(dice);
        let response = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";
        let later = ["HTTP/1.1 408 Timeout\r\nContent-Length: 0\r\n\r\n", "\r\n", "x"];
        let page = json!({ "raw": response, "then": dice.pick(&later), "stall": !dice.one_in(3) });
        for path in [self.path(&channel.visit, page), "/".to_owned()] {
            self.draft.step(channel.asking(channel.head("GET", &path) + "\r\n"));
        }
    }

    /// It is cut beside the ends of its lines, where a reader must remember what it has seen.
    pub(super) fn drip_request(&mut self, dice: &mut Dice) {
        let channel = self.channel(dice);
        let long_lines = format!(
            "Transfer-Encoding: chunked\r\n\r\n1;{0}\r\na\r\n0\r\nA: {0}\r\nB: {0}\r\n\r\n",
            "x".repeat(3000)
        );
        let body = match dice.below(8) {
            0 => &*long_lines,
            1 | 2 => dice.pick(&UNSOUND_BODIES),
            _ => dice.pick(&SOUND_BODIES),
        };
        let shift = dice.below(4);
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

    pub(super) fn channel(&mut self, dice: &mut Dice) -> Channel {
        let mut visit = if dice.one_in(3) { self.visit_with_grant(dice) } else { self.visit(dice) };
        visit.target = visit.target.with_scheme(false);
        let connection = self.draft.name("c");
        let is_tunnel = dice.one_in(3);
        if is_tunnel {
            // Only a list makes the gateway read a tunnel's requests.
            let targets = self.targets.iter().chain([&visit.target]);
            self.policy["allow"] = targets.map(|target| target.origin()).collect();
            self.write_policy(self.policy.clone());
            if self.takes_grants() {
                visit.login = self.grant_for(vec![visit.target.clone()], dice).into();
            }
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
