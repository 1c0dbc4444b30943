//! One stock `tailscaled` in userspace mode, from its start to its exit (TUN-1, LEA-3).
//!
//! A guard process owns the daemon, so that it ends on time even if the gateway freezes or dies.

mod api;
mod guard;
mod health;
mod join;
mod keys;
mod quote;
mod status;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::sync::Mutex;

pub(crate) use api::{Api, DialFailure};
pub(crate) use guard::GuardReport;
pub use guard::guard;
pub(crate) use join::{Joining, Node};
pub(crate) use keys::OauthClient;
pub(crate) use status::Peer;

use crate::host::{Child, Host, Invocation, Listener, Program, System};
use crate::store::liveness::Lock;
use crate::sync::unless;
use guard::GuardCommand;

const STATE_FILE: &str = "state.json";
const API_SOCKET: &str = "api.sock";
/// With this, the daemon says when a dial would bypass the tailnet, where it would otherwise make it.
const FAIL_CLOSED: (&str, &str) = ("TS_DEBUG_DNS_FORWARD_USE_ROUTES", "false");
const GUARD_TIMEOUT: Duration = Duration::from_secs(1);
const MIN_POLL: Duration = Duration::from_millis(2);
const MAX_POLL: Duration = Duration::from_millis(100);

type LocalStream<H> = <<H as Host>::LocalListener as Listener>::Stream;

/// A private folder, the guard in it, and the daemon once that is launched.
pub(crate) struct Daemon<H: Host> {
    host: H,
    folder: <H::System as System>::Folder,
    guard: <H::System as System>::Child,
    /// Kept until the daemon is known to have ended, in case a script around it closed its copy.
    _lock: Option<Arc<Lock<H>>>,
    listener: H::LocalListener,
    line: OnceLock<GuardChannel<LocalStream<H>>>,
    pub(crate) api: Api<H>,
}

struct GuardChannel<S> {
    stream: S,
    unread: Mutex<bytes::BytesMut>,
    /// A guard reports once.
    report: OnceLock<Option<GuardReport>>,
}

/// Where a daemon keeps its device's keys.
pub(crate) enum Keys<'a> {
    InMemory,
    InFile {
        /// What it starts with, if the device has signed in before.
        state: Option<&'a [u8]>,
        /// An exit node answers a device at its last UDP port for some seconds, so a quick restart
        /// on another stalls. If this one is taken, the daemon picks another.
        port: u16,
    },
}

impl<H: Host> Daemon<H> {
    /// No key is on disk until there is a guard to remove it. The guard and the daemon inherit `lock`.
    pub(crate) fn prepare(host: &H, lock: Option<Arc<Lock<H>>>) -> io::Result<Self> {
        let folder = host.system().private_folder()?;
        let path = folder.as_ref().to_owned();
        let started = host.listen_locally(&path.join(guard::SOCKET)).and_then(|listener| {
            let program = Program::Guard(path.clone());
            let guard = match lock.as_deref() {
                Some(lock) => host.system().start_with_lock(program, lock)?,
                None => host.system().start(program)?,
            };
            Ok((listener, guard))
        });
        let (listener, guard) =
            started.inspect_err(|_| drop(host.system().remove_folder(&path)))?;
        let api = Api::new(host.clone(), path.join(API_SOCKET));
        Ok(Self {
            host: host.clone(),
            folder,
            guard,
            _lock: lock,
            listener,
            line: OnceLock::new(),
            api,
        })
    }

    /// Has the guard start the daemon, and kill it at the uptime that `until` then gives.
    pub(crate) async fn launch(
        &self,
        program: &str,
        keys: Keys<'_>,
        until: impl Fn() -> Duration,
    ) -> io::Result<()> {
        let accepted = unless(self.guard.exited(), self.listener.accept()).await;
        let (stream, _) = accepted.map_err(|_| io::Error::other("its guard did not start"))??;
        self.line.get_or_init(|| GuardChannel {
            stream,
            unread: Mutex::default(),
            report: OnceLock::new(),
        });
        if let Keys::InFile { state: Some(state), .. } = keys {
            self.host.system().create_file(&self.file(STATE_FILE), state)?;
        }
        self.extend(until()).await;
        self.command(&GuardCommand::Start(self.invocation(program, &keys))).await;
        Ok(())
    }

    pub(crate) async fn extend(&self, until: Duration) {
        self.command(&GuardCommand::Until(until)).await;
    }

    /// The device's keys as the daemon last wrote them.
    pub(crate) fn state(&self) -> io::Result<Vec<u8>> {
        self.host.read_file(&self.file(STATE_FILE))
    }

    /// Completes once [`Daemon::state`] is no longer `known`.
    pub(crate) async fn state_changed(&self, known: &[u8]) {
        self.host.system().file_changed(&self.file(STATE_FILE), known).await;
    }

    pub(crate) async fn terminate(&self) {
        self.command(&GuardCommand::Terminate).await;
    }

    /// A guard that does not answer is killed, and takes the daemon with it.
    pub(crate) async fn kill(&self) {
        self.command(&GuardCommand::Kill).await;
        if self.host.within(GUARD_TIMEOUT, self.ended()).await.is_none() {
            self.guard.kill();
        }
    }

    /// Completes once the daemon is known not to be running, with what its guard said.
    pub(crate) async fn ended(&self) -> Option<GuardReport> {
        let report = self.line.get()?.report().await.cloned();
        // What the guard saw exit may have been a script around the daemon.
        let mut pause = MIN_POLL;
        while self.api.is_listening().await {
            self.host.sleep(pause).await;
            pause = MAX_POLL.min(2 * pause);
        }
        report
    }

    /// Ends the guard, and removes the folder with the keys in it.
    pub(crate) async fn clean_up(&self) {
        let _ = self.host.system().remove_folder(self.folder.as_ref());
        self.guard.kill();
        self.host.within(GUARD_TIMEOUT, self.guard.exited()).await;
    }

    fn invocation(&self, program: &str, keys: &Keys<'_>) -> Invocation {
        let text = |path: &Path| path.display().to_string();
        let (state, port) = match keys {
            Keys::InMemory => ("mem:".to_owned(), 0),
            Keys::InFile { port, .. } => (text(&self.file(STATE_FILE)), *port),
        };
        let home = text(self.folder.as_ref());
        // No proxy listener: that would be a way into the tailnet for any local process.
        let flags = ["--tun=userspace-networking", "--no-logs-no-support"];
        let mut command = Vec::from_iter([program].into_iter().chain(flags).map(str::to_owned));
        command.extend([
            format!("--port={port}"),
            format!("--state={state}"),
            format!("--statedir={home}"),
            format!("--socket={}", text(&self.file(API_SOCKET))),
        ]);
        // Without `TS_LOGS_DIR` it writes to /var/lib/tailscale, whatever its flags say.
        let variables = [("HOME", home.as_str()), ("TS_LOGS_DIR", home.as_str()), FAIL_CLOSED];
        let environment = variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        Invocation { command, environment }
    }

    /// If the guard is gone, [`Daemon::ended`] finds that out.
    async fn command(&self, command: &GuardCommand) {
        if let Some(line) = self.line.get() {
            self.host.within(GUARD_TIMEOUT, guard::send(&line.stream, command)).await;
        }
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.as_ref().join(name)
    }
}

impl<S: crate::host::Stream> GuardChannel<S> {
    /// `None` if the guard went away without a word.
    async fn report(&self) -> Option<&GuardReport> {
        let unread = &mut *self.unread.lock().await;
        if self.report.get().is_none() {
            let report = guard::receive(&self.stream, unread).await;
            self.report.get_or_init(|| report);
        }
        self.report.get()?.as_ref()
    }
}
