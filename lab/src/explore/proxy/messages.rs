//! Plain HTTP on the wire: fields, targets and framing, sound and unsound, in both directions.

use serde_json::{Value, json};

use super::bodies::WAYS;
use super::{World, on};
use crate::explore::dice::Dice;

const METHODS: [&str; 10] =
    ["GET", "POST", "HEAD", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", "PROPFIND", "head"];
const PATHS: [&str; 14] = [
    "?a/b",
    "/a?u=http://b.example/x",
    "/a?b#c#d",
    "/\\/a",
    "/a?",
    "",
    "?q=1",
    "//a/../b/./",
    "/%2e%2E/%2f?%00&a=b?c",
    "/a#part",
    "\\a\\b",
    "/a;b=c/@d:e",
    "#part",
    "/é",
];
/// Lines that a request or a response may hold, and that leave it valid.
const FIELDS: [&str; 22] = [
    "Connection: a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,\tX-Hop\r\nX-Hop: a\r\nQ: a",
    "Test: a\r\nConnection-Id: a\r\nProxy-Ticket: a\r\nHosts: a\r\nContent-Lengths: a",
    "X-Hop : a\r\nConnection : X-Hop",
    "Expect: nothing\r\nVia: 1.1 a\r\nX-Forwarded-For: 10.0.0.5",
    "X-Kept: b\r\nx-kept: a\r\nX-Empty:",
    "Connection: x-hop\r\nX-Hop: a",
    "X-HOP: a\r\nConnection: keep-alive ,X-Other,, x-Hop\r\nX-Hop-2: b\r\nx-hop: c",
    "Connection:\r\nCONNECTION: X-Hop\r\nX-Hop: a",
    "Keep-Alive: timeout=5\r\nTE: trailers\r\nTrailer: X-Sum",
    "Proxy-Connection: close\r\nProxy-Authenticate: Basic\r\nPROXY-AUTHENTICATION-INFO: a",
    "Upgrade: h2c\r\nUpgrade-Insecure-Requests: 1",
    "Connection: Close",
    "Connection: x-hop, close",
    "Connection: keep-alive\r\nConnection: close",
    "Connection: closed",
    "Connection: content-length, transfer-encoding, host",
    "Cookie: session=cookie123\r\nAuthorization: Bearer token123",
    "Set-Cookie: a=1\r\nVia: 1.1 cache\r\nSet-Cookie: b=2",
    "X-Text: é \t é",
    "Proxy-Status: cache; error=none",
    "Content-Encoding: gzip\r\nContent-Type: text/plain",
    "X-Kept: b",
];
/// The last fields of a head, and what follows it.
pub(super) const SOUND_BODIES: [&str; 10] = [
    "Content-Length: 5\r\n\r\nhello",
    "Content-Length: 0\r\n\r\n",
    "content-length: 005\r\nContent-Length: 5, 5\r\n\r\nhello",
    "Transfer-Encoding: chunked\r\n\r\n2;x=y\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n",
    "transfer-encoding: CHUNKED\r\n\r\nA\r\n0123456789\r\n01b\r\nabcdefghijklmnopqrstuvwxyz!\r\n00\r\n\r\n",
    "Transfer-Encoding: chunked\r\n\r\n0\r\nX-Sum: 1\r\nx-sum: 2\r\n\r\n",
    "Connection: X-Hop\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\nx-hop: back\r\nX-Sum: 1\r\n\r\n",
    "Transfer-Encoding: chunked\r\n\r\n0\r\nContent-Length: 9\r\nHost: b.example\r\nProxy-Authorization: a\r\nTE: a\r\n\r\n",
    "Content-Length: 12\r\n\r\n\r\n0\r\n\r\nhello",
    "\r\n",
];
pub(super) const UNSOUND_BODIES: [&str; 30] = [
    "Content-Length: 4294967301\r\n\r\nhello",
    "Content-Length: 5,\r\n\r\nhello",
    "Transfer-Encoding: chunked\r\n\r\n100000005\r\nhello\r\n0\r\n\r\n",
    "Transfer-Encoding: chunked\r\n\r\n;x\r\n\r\n",
    "Transfer-Encoding:\r\nContent-Length: 5\r\n\r\nhello",
    "Transfer-Encoding: identity\r\n\r\nhello",
    "Content-Length: 50\r\n\r\nhalf",
    "Content-Length: 5\r\nContent-Length: 2\r\n\r\nhello",
    "Content-Length: 2, 2, 5\r\n\r\nhello",
    "Content-Length: 5\r\nContent-Length: x\r\n\r\nhello",
    "Content-Length: +5\r\n\r\nhello",
    "Content-Length: -0\r\n\r\n",
    "Content-Length:\r\n\r\n",
    "Content-Length: 18446744073709551621\r\n\r\nhello",
    "Content-Length : 5\r\n\r\nhello",
    "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
    "Transfer-Encoding: chunked\r\nContent-Length: 0\r\n\r\n0\r\n\r\n",
    "Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n",
    "Transfer-Encoding: chunked\r\nTransfer-Encoding: identity\r\n\r\n0\r\n\r\n",
    "Transfer-Encoding: chunked, chunked\r\n\r\n0\r\n\r\n",
    "Transfer-Encoding: xchunked\r\n\r\n0\r\n\r\n",
    "Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n",
    "Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n0\r\nX-Sum: 1\r\n",
    "Transfer-Encoding: chunked\r\n\r\n2\r\nhello\r\n0\r\n\r\n",
    "Transfer-Encoding: chunked\r\n\r\n2\r\nhe\n0\r\n\r\n",
    "Transfer-Encoding: chunked\r\n\r\n2\r\nhe\rx0\r\n\r\n",
    "Transfer-Encoding: chunked\r\n\r\n2;a\nb\r\nhe\r\n0\r\n\r\n",
    "Transfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n\r\n\r\n",
    "Transfer-Encoding: chunked\r\n\r\n0\r\nno colon\r\n\r\n",
    "X-Folded: a\r\n b\r\nContent-Length: 0\r\n\r\n",
];

impl World {
    /// A request and a response that the lab composes, with TLS or without.
    pub(super) fn exchange(&mut self, dice: &mut Dice) {
        let visit = self.visit(dice);
        let mut response = payload(dice);
        response["status"] = dice.pick(&[200, 200, 204, 304, 404, 407, 503]).into();
        response["headers"] = json!({ "Connection": "X-Hop", "X-Hop": "a", "X-Kept": ["b", "a"] });
        let mut request = payload(dice);
        request["method"] = dice.pick(&METHODS).into();
        request["url"] = self.page(&visit, response).into();
        let mut fields =
            vec![json!({ "Expect": "100-continue" }), json!({ "Connection": "close" })];
        if !visit.target.tls {
            fields.extend([
                json!({ "Host": "sink.example" }),
                json!({ "Proxy-Authorization": "Basic c2VjcmV0" }),
            ]);
        }
        request["headers"] = dice.maybe(2, &fields).into();
        let connection = self.draft.name("c");
        self.act(&visit, on(&connection, json!({ "request": request })));
        self.draft.step(on(&connection, visit.get()));
    }

    /// A site's own bytes, and then another request on the same connection.
    pub(super) fn odd_response(&mut self, dice: &mut Dice) {
        let channel = self.channel(dice.pick(&WAYS));
        let interims = [
            "HTTP/1.1 100 Continue\r\n\r\n",
            "HTTP/1.1 103 Hints\r\nLink: <a>\r\nConnection: X-Hop\r\nX-Hop: a\r\nContent-Length: 5\r\n\r\n",
        ];
        let count = dice.maybe(3, &[1, 2, 1, 100, 101]).unwrap_or(0);
        let mut bytes = dice.pick(&interims).repeat(count);
        let lines = [
            "1.0 200 OK",
            "1.1 204 Empty",
            "1.1 304 Same",
            "1.1 205 Reset",
            "1.1 404 Not  here",
            "1.1 299",
            "1.1 999 Odd",
            "1.1 101 Switching",
            "1.1 099 Low",
            "2.0 200 OK",
        ];
        let askers = [("GET", "1.1"), ("GET", "1.0"), ("HEAD", "1.1")];
        let (line, rest, (method, version)) = match dice.below(4) {
            0 => {
                let (line, body) =
                    dice.both(&lines, &[SOUND_BODIES[0], SOUND_BODIES[3], UNSOUND_BODIES[1]]);
                (line, body.to_owned(), askers[0])
            }
            1 => {
                let (body, asker) = dice.both(&SOUND_BODIES, &askers);
                ("1.1 200 OK", body.to_owned(), asker)
            }
            _ => (
                dice.maybe(4, &lines).unwrap_or("1.1 200 OK"),
                rest_of_message(dice),
                dice.maybe(3, &askers).unwrap_or(("POST", "1.1")),
            ),
        };
        bytes += &format!("HTTP/{line}\r\n{rest}");
        let surplus = ["HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nforged", "x"];
        bytes += dice.maybe(4, &surplus).unwrap_or_default();
        if dice.one_in(16) {
            bytes = bytes.chars().take(dice.pick(&[0, 5, 17])).collect();
        }
        let cut = if dice.one_in(3) {
            bytes.floor_char_boundary(dice.below(bytes.len() + 1))
        } else {
            bytes.len()
        };
        let (first, then) = bytes.split_at(cut);
        let path = self
            .path(&channel.visit, json!({ "raw": first, "then": then, "stall": dice.one_in(2) }));

        let usual = channel.asking(channel.head("GET", "/") + "\r\n");
        if dice.one_in(3) {
            self.draft.step(usual.clone());
        }
        let head = channel.head(method, &path).replace("HTTP/1.1", &format!("HTTP/{version}"));
        self.draft.steps.extend([channel.asking(head + "\r\n"), usual]);
    }

    /// A client's own bytes, with another request right behind them or not.
    pub(super) fn odd_request(&mut self, dice: &mut Dice) {
        let visit = self.visit_by(false, dice);
        let mut bytes = dice.maybe(8, &["\r\n", "\n", "\r\n\r\n"]).unwrap_or_default().to_owned();
        let method = dice.pick(&METHODS);
        let version = dice.maybe(5, &["1.0"]).unwrap_or("1.1");
        bytes += &format!(
            "{method} {}{} HTTP/{version}\r\n",
            visit.target.typed(dice),
            dice.pick(&PATHS)
        );
        bytes += dice.pick(&["Host: a\r\n", "Host: a\r\n", "host: sink.example:81\r\n"]);
        bytes += dice
            .maybe(
                8,
                &[
                    "Expect: 100-continue\r\n",
                    "Proxy-Authorization: a\r\nproxy-authorization: b\r\n",
                ],
            )
            .unwrap_or_default();
        bytes += &rest_of_message(dice);
        if dice.one_in(2) {
            bytes += dice.pick(&["", "\r\n"]);
            bytes += &format!(
                "GET {}/ HTTP/1.1\r\nHost: a\r\n\r\n",
                self.visit_by(false, dice).target.origin()
            );
        }
        self.act(&visit, json!({ "raw": bytes, "half_close": dice.one_in(2) }));
    }

    /// Refused for its form, or nearly. What follows a refusal must not be taken amiss.
    pub(super) fn malformed(&mut self, dice: &mut Dice) {
        let visit = self.visit_by(false, dice);
        let host = &visit.target.host;
        let url = visit.target.origin();
        let long_name = |last: usize| format!("{0}.{0}.{0}.{1}", "a".repeat(63), "b".repeat(last));
        let lines = [
            format!("GET ftp://{host}/"),
            format!("GET https://{host}/"),
            format!("HEAD ws://{host}/"),
            format!("GET http://me@{host}/"),
            format!("GET http://:password123@{host}/"),
            format!("GET http://{host}\\@b.example/"),
            format!("GET http:{host}/a"),
            format!("GET http://{host}:65616/"),
            format!("GET http://{}.example/", "a".repeat(64)),
            format!("GET http://{}/", long_name(61)),
            format!("GET http://{}/", long_name(62)),
            "GET http://a..example/".to_owned(),
            "GET http://a.example../".to_owned(),
            "GET /health".to_owned(),
            "OPTIONS *".to_owned(),
            format!("CONNECT {host}"),
            format!("CONNECT {host}:"),
            format!("CONNECT {host}/a:443"),
            format!("CONNECT {host}#:443"),
            format!("CONNECT me@{host}:443"),
            format!("connect {host}:443"),
            "CONNECT 10.0.0.5:443".to_owned(),
            "HEAD http://10.0.0.5/".to_owned(),
            "CONNECT [::1]".to_owned(),
            format!("CONNECT {host}:+443"),
            format!("CONNECT {host}?:443"),
            format!("CONNECT {host}\\:443"),
            format!("GET http://:@{host}/"),
            format!("GET http://{host}:0/"),
        ];
        let many_fields = |count: usize| format!("Host: a\r\n{}", "A: b\r\n".repeat(count - 1));
        let fields = [
            String::new(),
            "Host: a\r\nhost: a\r\n".to_owned(),
            "Host: a\r\nConnection: Upgrade\r\nUpgrade: WebSocket\r\n".to_owned(),
            "Host: a\r\nUpgrade: h2c, websocket\r\n".to_owned(),
            "Host: a\r\nUpgrade: h2c\r\nupgrade: websocket\r\n".to_owned(),
            many_fields(256),
            many_fields(257),
        ];
        let mut bytes = match dice.below(3) {
            0 => format!(
                "GET {url}/ HTTP/{}\r\n{}\r\n",
                dice.pick(&["1.1", "1.1", "1.0"]),
                dice.pick(&fields)
            ),
            _ => format!("{} HTTP/1.1\r\nHost: a\r\n\r\n", dice.pick(&lines)),
        };
        let refused_bodies = [
            "Content-Length: 0",
            "Content-Length: 9",
            "Transfer-Encoding: chunked",
            "Content-Length: 9\r\nExpect: 100-continue",
        ];
        if let Some(framing) = dice.maybe(8, &refused_bodies) {
            bytes = format!(
                "{} http://10.0.0.5/ HTTP/1.1\r\nHost: a\r\n{framing}\r\n\r\n",
                dice.pick(&["POST", "GET"])
            );
        }
        if let Some(length) = dice.maybe(24, &[64 << 10, (64 << 10) + 1]) {
            bytes = format!("GET {url}/ HTTP/1.1\r\nHost: a\r\nA: ");
            bytes += &format!("{}\r\n\r\n", "b".repeat(length - bytes.len() - 4));
            return self.draft.step(json!({ "raw": bytes }));
        }
        bytes += &format!("GET {url}/ HTTP/1.1\r\nHost: a\r\n\r\n");
        self.act(&visit, json!({ "raw": bytes }));
    }
}

/// Fields, framing and a body.
fn rest_of_message(dice: &mut Dice) -> String {
    if dice.one_in(12) {
        return at_bound(dice);
    }
    let body = if dice.one_in(3) { dice.pick(&UNSOUND_BODIES) } else { dice.pick(&SOUND_BODIES) };
    format!("{}\r\n{body}", dice.pick(&FIELDS))
}

/// The same, with as much of one thing as a message may have, or one more.
fn at_bound(dice: &mut Dice) -> String {
    let chunked = "Transfer-Encoding: chunked\r\n\r\n";
    let extra = dice.below(2);
    match dice.below(3) {
        0 => format!("{chunked}1;{}\r\na\r\n0\r\n\r\n", "x".repeat(4092 + extra)),
        1 => format!("{chunked}0\r\n{}\r\n", "A: b\r\n".repeat(64 + extra)),
        _ => format!(
            "{}Connection: a\r\nContent-Length: 0\r\n\r\n",
            "A: b\r\n".repeat(253 + 2 * extra)
        ),
    }
}

fn payload(dice: &mut Dice) -> Value {
    let usual = [
        json!({}),
        json!({ "body": "tea" }),
        json!({ "body": "tea", "repeat": 3, "every": "100ms" }),
        json!({ "size": 5000 }),
    ];
    dice.maybe(24, &[json!({ "size": "150KiB" })]).unwrap_or(dice.pick(&usual))
}
