//! Chromium's DevTools protocol on its pipe: JSON messages, each ended by a zero byte.
//!
//! The maintained clients want a WebSocket on a TCP port, which any local process could use (BRW-3).

use std::collections::BTreeMap;
use std::io;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::{Buf, BytesMut};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use crate::agent::json_size;
use crate::host::Stream;
use crate::sync::{locked, unless};

const READ: usize = 64 * 1024;
/// Of a message that is too large, enough to tell what it is about.
const KEPT_START: usize = 4096;

/// A message was too large to be read. The conversation goes on without it.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("its message is larger than {limit} bytes")]
pub(crate) struct Oversize {
    pub(crate) limit: usize,
}

/// What an event says.
pub(super) enum Params<'a> {
    Whole(Value),
    /// Only the start of their text.
    CutShort(&'a str, Oversize),
}

type Reply = Result<Value, Oversize>;

pub(super) struct DevTools<S> {
    stream: S,
    message_limit: usize,
    last_id: AtomicU64,
    /// By a queue, so that a call which is given up on leaves no half message behind.
    outbox: mpsc::UnboundedSender<String>,
    unsent: tokio::sync::Mutex<mpsc::UnboundedReceiver<String>>,
    /// `None` once the browser has gone.
    waiting: Mutex<Option<BTreeMap<u64, oneshot::Sender<Reply>>>>,
}

impl<S: Stream> DevTools<S> {
    pub(super) fn new(stream: S, message_limit: usize) -> Self {
        let (outbox, unsent) = mpsc::unbounded_channel();
        Self {
            stream,
            message_limit,
            last_id: AtomicU64::new(0),
            outbox,
            unsent: unsent.into(),
            waiting: Mutex::new(Some(BTreeMap::new())),
        }
    }

    /// It makes progress only while [`DevTools::converse`] is polled.
    pub(super) async fn call<R: DeserializeOwned>(
        &self,
        session: Option<&str>,
        method: &str,
        params: Value,
    ) -> io::Result<R> {
        let id = self.last_id.fetch_add(1, Relaxed) + 1;
        let (sender, reply) = oneshot::channel();
        match &mut *locked(&self.waiting) {
            Some(waiting) => waiting.insert(id, sender),
            None => return Err(exited()),
        };
        let mut message = json!({ "id": id, "method": method, "params": params });
        if let Some(session) = session {
            message["sessionId"] = session.into();
        }
        let _ = self.outbox.send(format!("{message}\0"));
        let reply = reply.await.map_err(|_| exited())?;
        let mut reply = reply.map_err(io::Error::other)?;
        match reply["error"]["message"].as_str() {
            Some(error) => Err(io::Error::other(format!("{method}: {error}"))),
            None => serde_json::from_value(reply["result"].take())
                .map_err(|error| io::Error::other(format!("{method}: {error}"))),
        }
    }

    /// Carries calls and replies, and tells `heard` of each event, until the browser goes.
    pub(super) async fn converse(&self, heard: impl Fn(&str, Params<'_>)) {
        let sending = async {
            let mut unsent = self.unsent.lock().await;
            while let Some(message) = unsent.recv().await {
                self.stream.write_all(message.as_bytes()).await.ok()?;
            }
            Some(())
        };
        let _ = unless(sending, self.receive(heard)).await;
        *locked(&self.waiting) = None;
    }

    async fn receive(&self, heard: impl Fn(&str, Params<'_>)) -> Option<()> {
        let mut unread = BytesMut::new();
        loop {
            let (mut bytes, length) = self.next_message(&mut unread).await?;
            if length > self.message_limit
                || json_size::parsing_size(&bytes) > 2 * self.message_limit
            {
                bytes.truncate(KEPT_START);
                self.skip(&String::from_utf8_lossy(&bytes), &heard);
                continue;
            }
            replace_lone_surrogates(&mut bytes);
            let Ok(mut message) = serde_json::from_slice::<Value>(&bytes) else { continue };
            drop(bytes);
            let params = message.get_mut("params").map(Value::take).unwrap_or_default();
            match (message["id"].as_u64(), message["method"].as_str()) {
                (Some(id), _) => self.reply(id, Ok(message)),
                (None, Some(method)) => heard(method, Params::Whole(params)),
                (None, None) => {}
            }
        }
    }

    /// No more of it than the limit, and its whole length.
    async fn next_message(&self, unread: &mut BytesMut) -> Option<(Vec<u8>, usize)> {
        let mut message = Vec::new();
        let mut length = 0;
        loop {
            let end = unread.iter().position(|&byte| byte == 0);
            let piece = unread.split_to(end.unwrap_or(unread.len()));
            length += piece.len();
            if length <= self.message_limit {
                message.extend_from_slice(&piece);
            }
            drop(piece);
            if end.is_some() {
                unread.advance(1);
                return Some((message, length));
            }
            if self.stream.read(unread, READ).await.ok()? == 0 {
                return None;
            }
        }
    }

    /// Tells whoever waits for a message that it is too large. Chromium writes `id` or `method` first.
    fn skip(&self, start: &str, heard: impl Fn(&str, Params<'_>)) {
        let oversize = Oversize { limit: self.message_limit };
        let (first, rest) = start.split_once(',').unwrap_or_default();
        let first: Value = serde_json::from_str(&format!("{first}}}")).unwrap_or_default();
        match (first["id"].as_u64(), first["method"].as_str()) {
            (Some(id), _) => self.reply(id, Err(oversize)),
            (None, Some(method)) => heard(method, Params::CutShort(rest, oversize)),
            (None, None) => {}
        }
    }

    fn reply(&self, id: u64, reply: Reply) {
        if let Some(sender) = locked(&self.waiting).as_mut().and_then(|waiting| waiting.remove(&id))
        {
            // The call may have been given up on.
            let _ = sender.send(reply);
        }
    }
}

fn exited() -> io::Error {
    io::Error::other("it has exited")
}

/// A page's text can hold half of a surrogate pair, which Chromium escapes and no `String` can hold.
fn replace_lone_surrogates(json: &mut [u8]) {
    let unit = |json: &[u8], at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(br"\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut at = 0;
    while at < json.len() {
        at += match (json[at] == b'\\').then(|| (unit(json, at), unit(json, at + 6))) {
            None => 1,
            Some((Some(0xd800..0xdc00), Some(0xdc00..0xe000))) => 12,
            Some((Some(0xd800..0xe000), _)) => {
                json[at..at + 6].copy_from_slice(br"\ufffd");
                6
            }
            Some(_) => 2,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_surrogate_without_its_other_half_is_replaced() {
        let mut json = *br#""\udf75\ud83c\ud83c\udf75 \\ud83c \u00e9\ud83c""#;
        replace_lone_surrogates(&mut json);
        let text: String = serde_json::from_slice(&json).unwrap();
        assert_eq!(text, "\u{fffd}\u{fffd}\u{1f375} \\ud83c é\u{fffd}");
    }
}
