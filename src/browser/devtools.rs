//! Chromium's DevTools protocol on its pipe: JSON messages, each ended by a zero byte.
//!
//! The maintained clients want a WebSocket on a TCP port, which any local process could use (BRW-3).

use std::collections::BTreeMap;
use std::io;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::BytesMut;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use crate::host::Stream;
use crate::sync::{locked, unless};

const READ: usize = 64 * 1024;
const LARGEST_MESSAGE: usize = 256 << 20;

pub(super) struct DevTools<S> {
    stream: S,
    last_id: AtomicU64,
    /// By a queue, so that a call which is given up on leaves no half message behind.
    outbox: mpsc::UnboundedSender<String>,
    unsent: tokio::sync::Mutex<mpsc::UnboundedReceiver<String>>,
    /// `None` once the browser has gone.
    waiting: Mutex<Option<BTreeMap<u64, oneshot::Sender<Value>>>>,
}

impl<S: Stream> DevTools<S> {
    pub(super) fn new(stream: S) -> Self {
        let (outbox, unsent) = mpsc::unbounded_channel();
        Self {
            stream,
            last_id: AtomicU64::new(0),
            outbox,
            unsent: unsent.into(),
            waiting: Mutex::new(Some(BTreeMap::new())),
        }
    }

    /// It makes progress only while [`DevTools::converse`] is polled.
    pub(super) async fn call(
        &self,
        session: Option<&str>,
        method: &str,
        params: Value,
    ) -> io::Result<Value> {
        let (id, (sender, reply)) = (self.last_id.fetch_add(1, Relaxed) + 1, oneshot::channel());
        locked(&self.waiting).as_mut().map(|waiting| waiting.insert(id, sender));
        let mut message = json!({ "id": id, "method": method, "params": params });
        if let Some(session) = session {
            message["sessionId"] = session.into();
        }
        let _ = self.outbox.send(format!("{message}\0"));
        let mut reply = reply.await.map_err(|_| io::Error::other("it has exited"))?;
        match reply["error"]["message"].as_str() {
            Some(error) => Err(io::Error::other(format!("{method}: {error}"))),
            None => Ok(reply["result"].take()),
        }
    }

    /// Carries calls and replies, and tells `heard` of each event, until the browser goes.
    pub(super) async fn converse(&self, heard: impl Fn(&str, Value)) {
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

    async fn receive(&self, heard: impl Fn(&str, Value)) -> Option<()> {
        let (mut unread, mut searched) = (BytesMut::new(), 0);
        loop {
            let Some(end) = unread[searched..].iter().position(|&byte| byte == 0) else {
                searched = unread.len();
                self.stream
                    .read(&mut unread, READ)
                    .await
                    .ok()
                    .filter(|&count| count > 0 && searched < LARGEST_MESSAGE)?;
                continue;
            };
            let mut bytes = unread.split_to(std::mem::take(&mut searched) + end + 1);
            replace_lone_surrogates(&mut bytes);
            let Ok(mut message) = serde_json::from_slice::<Value>(&bytes[..bytes.len() - 1]) else {
                continue;
            };
            match (message["id"].as_u64(), message["method"].take()) {
                (Some(id), _) => drop(
                    locked(&self.waiting).as_mut()?.remove(&id).map(|sender| sender.send(message)),
                ),
                (None, method) => {
                    heard(method.as_str().unwrap_or_default(), message["params"].take())
                }
            }
        }
    }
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
