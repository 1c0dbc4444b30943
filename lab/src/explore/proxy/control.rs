//! Requests on the control socket and at the monitor: odd ones, broken ones, and too many at once.

use serde_json::json;

use super::{World, wait};
use crate::explore::dice::Dice;

const TERMS: &str = r#"{"origins":["http://a.example"]}"#;
const MAX_BODY: usize = 64 << 10;

impl World {
    pub(super) fn ask_operator(&mut self, dice: &mut Dice) {
        let requests = [
            "GET /health",
            "GET /metrics",
            "GET /grants",
            "POST /reload",
            "POST /grants",
            "GET /health?x",
            "GET /metrics?a=/grants?b",
            "POST /reload?/health",
            "GET /health/../grants",
            "GET /healthz",
            "GET /reload",
            "POST /health",
            "PUT /grants",
            "DELETE /grants",
            "DELETE /grants/",
            "DELETE /grants/g-",
            "GET /grants/",
            "GET /runs",
            "POST /profiles/a",
            "GET /",
        ];
        for _ in 0..3 {
            let socket = dice.pick(&["control", "monitor"]);
            let request = dice.pick(&requests);
            self.draft.step(json!({ socket: request, "body": TERMS }));
        }
    }

    /// Requests that nearly revoke a grant, and one that does.
    pub(super) fn name_grant(&mut self, dice: &mut Dice) {
        let visit = self.visit_with_grant(dice);
        let id = format!("{{{}}}", visit.login.as_str().unwrap_or_default());
        let requests = [
            ("monitor", "DELETE /grants/ID"),
            ("control", "GET /grants/ID"),
            ("control", "POST /grants/ID"),
            ("control", "DELETE /grants/ID0"),
            ("control", "DELETE /grants/x/ID"),
            ("control", "DELETE /grants/ID?why=done"),
        ];
        for _ in 0..2 {
            let (socket, request) = dice.pick(&requests);
            self.draft.step(json!({ socket: request.replace("ID", &id) }));
        }
        self.draft.step(json!({ "control": "GET /grants" }));
    }

    /// Terms in every framing, whole or not. Only a whole request may be acted on.
    pub(super) fn call_oddly(&mut self, dice: &mut Dice) {
        self.take_grants();
        let length = TERMS.len();
        let chunked = "Transfer-Encoding: chunked\r\n\r\n";
        let (start, rest) = TERMS.split_at(16);
        let mut endings = vec![
            format!(
                "Content-Length: {length}\r\n\r\n{TERMS}POST /reload HTTP/1.1\r\nHost: a\r\n\r\n"
            ),
            format!("Content-Length: {length}\r\nExpect: 100-Continue\r\n\r\n{TERMS}"),
            format!("Content-Length: {}\r\n\r\n{TERMS}", length + 1),
            format!("Content-Length: {}\r\n\r\n{TERMS}", MAX_BODY + 1),
            format!("Content-Length: {length}\r\n{chunked}{TERMS}"),
            format!("{chunked}10\r\n{start}\r\n10\r\n{rest}\r\n0\r\n\r\n"),
            format!("{chunked}20\r\n{TERMS}\r\n"),
            format!("{chunked}20\r\n{TERMS}\r\nx\r\n"),
            format!("\r\n{TERMS}"),
            "Content-Length: 0\r\n".to_owned(),
        ];
        for size in [MAX_BODY, MAX_BODY + 1] {
            endings.push(format!("{chunked}20\r\n{TERMS}\r\n{:x}\r\n", size - length));
        }
        let (ending, half_close) = dice.both(&endings, &[false, true]);
        let mut raw = format!("POST /grants HTTP/1.1\r\nHost: a\r\n{ending}");
        // A chunk that has only begun is filled with spaces, and the body ended if the caller is done.
        if let Some(Ok(size)) = ending
            .strip_suffix("\r\n")
            .and_then(|it| it.rsplit('\n').next())
            .map(|it| usize::from_str_radix(it, 16))
        {
            raw += &" ".repeat(size);
            raw += if half_close { "\r\n0\r\n\r\n" } else { "\r\n" };
        }
        self.draft
            .step(json!({ "callers": { "at": "control", "raw": raw, "half_close": half_close } }));
        self.draft.step(wait(dice.pick(&[1, 4000])));
        self.draft.step(json!({ "control": "GET /grants" }));
    }
}
