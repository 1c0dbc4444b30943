//! The process that owns a daemon. It kills it when the lease runs out or the gateway goes away.

use std::future::pending;
use std::path::Path;
use std::time::Duration;

use bytes::BytesMut;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::host::{Child, Host, Invocation, Program, Stream, System};
use crate::sync::unless;

pub(super) const SOCKET: &str = "guard.sock";
const READ: usize = 4096;

#[derive(Deserialize, Serialize)]
pub(super) enum Order {
    /// In uptime, so that an order which is read late does not reach further.
    Until(Duration),
    Start(Invocation),
    Terminate,
    Kill,
}

#[derive(Clone, Deserialize, Serialize)]
pub(crate) enum News {
    /// With its exit status and last words, if it ran.
    Exited(String),
    CannotStart(String),
}

struct Guard<H: Host> {
    host: H,
    gateway: H::Stream,
    unread: BytesMut,
    until: Duration,
}

/// The whole life of a guard process, for the daemon of one folder.
pub async fn guard<H: Host>(host: H, folder: &Path) {
    if let Ok(gateway) = host.connect_locally(&folder.join(SOCKET)).await {
        let mut guard =
            Guard { host: host.clone(), gateway, unread: BytesMut::new(), until: Duration::ZERO };
        let news = guard.keep_daemon().await;
        send(&guard.gateway, &news).await;
        // The gateway may still want to save what the daemon left.
        while guard.next_order().await.is_some() {}
    }
    let _ = host.system().remove_folder(folder);
}

impl<H: Host> Guard<H> {
    async fn keep_daemon(&mut self) -> News {
        let Some(Order::Start(invocation)) = self.next_order().await else {
            return News::Exited(String::new());
        };
        if self.host.system().uptime() >= self.until {
            return News::Exited(String::new());
        }
        let daemon = match self.host.system().start(Program::Daemon(invocation)) {
            Ok(daemon) => daemon,
            Err(error) => return News::CannotStart(error.to_string()),
        };
        let killing = async {
            self.obey_until_kill(&daemon).await;
            daemon.kill();
            pending::<()>().await;
        };
        let status = unless(daemon.exited(), killing).await.err().unwrap_or_default();
        News::Exited(
            format!("status {status}, {}", daemon.last_words().await)
                .trim_end_matches([',', ' '])
                .to_owned(),
        )
    }

    async fn obey_until_kill(&mut self, daemon: &impl Child) {
        loop {
            let lapse = self.host.system().sleep_until_uptime(self.until);
            match unless(lapse, receive(&self.gateway, &mut self.unread)).await {
                Ok(Some(Order::Until(until))) => self.until = until,
                Ok(Some(Order::Terminate)) => daemon.terminate(),
                Ok(Some(Order::Kill | Order::Start(_)) | None) | Err(()) => return,
            }
        }
    }

    /// The next one that is not just a deadline.
    async fn next_order(&mut self) -> Option<Order> {
        loop {
            match receive(&self.gateway, &mut self.unread).await? {
                Order::Until(until) => self.until = until,
                order => return Some(order),
            }
        }
    }
}

/// One line of JSON. Whoever reads learns of a failure when the connection ends.
pub(super) async fn send(stream: &impl Stream, message: &(impl Serialize + Sync)) {
    let line = serde_json::to_string(message).expect("every message can be JSON") + "\n";
    let _ = stream.write_all(line.as_bytes()).await;
}

/// `None` if the other side has gone.
pub(super) async fn receive<T: DeserializeOwned>(
    stream: &impl Stream,
    unread: &mut BytesMut,
) -> Option<T> {
    loop {
        if let Some(end) = unread.iter().position(|&byte| byte == b'\n') {
            return serde_json::from_slice(&unread.split_to(end + 1)).ok();
        }
        stream.read(unread, READ).await.ok().filter(|&count| count > 0)?;
    }
}
