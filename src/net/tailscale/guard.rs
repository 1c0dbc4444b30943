//! The process that owns a daemon. It kills it when the lease runs out or the gateway goes away.

use std::future::pending;
use std::path::Path;
use std::time::Duration;

use bytes::BytesMut;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::host::{Child, Host, Invocation, Program, Stream, System};
use crate::sync::{prefer, unless};

pub(super) const SOCKET: &str = "guard.sock";
const READ: usize = 4096;

#[derive(Deserialize, Serialize)]
pub(super) enum GuardCommand {
    /// The deadline is absolute, in uptime, so a delayed message cannot extend a lease.
    Until(Duration),
    Start(Invocation),
    Terminate,
    Kill,
}

#[derive(Clone, Deserialize, Serialize)]
pub(crate) enum GuardReport {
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
        let report = guard.keep_daemon().await;
        send(&guard.gateway, &report).await;
        // The gateway may still want to save what the daemon left.
        while guard.next_command().await.is_some() {}
    }
    let _ = host.system().remove_folder(folder);
}

impl<H: Host> Guard<H> {
    async fn keep_daemon(&mut self) -> GuardReport {
        let Some(GuardCommand::Start(invocation)) = self.next_command().await else {
            return GuardReport::Exited(String::new());
        };
        if self.host.system().uptime() >= self.until {
            return GuardReport::Exited(String::new());
        }
        let daemon = match self.host.system().start(Program::Daemon(invocation)) {
            Ok(daemon) => daemon,
            Err(error) => return GuardReport::CannotStart(error.to_string()),
        };
        let killing = async {
            self.follow_commands(&daemon).await;
            daemon.kill();
            pending::<()>().await;
        };
        let status = prefer(daemon.exited(), killing).await.unwrap_or_default();
        GuardReport::Exited(
            format!("status {status}, {}", daemon.stderr_tail().await)
                .trim_end_matches([',', ' '])
                .to_owned(),
        )
    }

    async fn follow_commands(&mut self, daemon: &impl Child) {
        loop {
            let lapse = self.host.system().sleep_until_uptime(self.until);
            match unless(lapse, receive(&self.gateway, &mut self.unread)).await {
                Ok(Some(GuardCommand::Until(until))) => self.until = until,
                Ok(Some(GuardCommand::Terminate)) => daemon.terminate(),
                Ok(Some(GuardCommand::Kill | GuardCommand::Start(_)) | None) | Err(()) => return,
            }
        }
    }

    /// The next one that is not just a deadline.
    async fn next_command(&mut self) -> Option<GuardCommand> {
        loop {
            match receive(&self.gateway, &mut self.unread).await? {
                GuardCommand::Until(until) => self.until = until,
                command => return Some(command),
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
