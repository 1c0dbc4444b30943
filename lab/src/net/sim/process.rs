//! A simulated process: the [`Host`] that an actor or the gateway is given.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use egress_gateway::host::Host;

use super::scheduler::{ProcessId, Sleep, TaskId};
use super::socket::{SimDatagrams, SimInbox, SimListener, SimStream};
use super::{State, with};
use crate::net::Stage;
use crate::scenario::START_DATE;
use crate::trace::{Actor, What};

/// What a process finds on its machine.
#[derive(Debug, Default)]
pub struct Machine {
    /// Its addresses, besides loopback.
    pub addresses: Vec<IpAddr>,
    /// Its files and their contents.
    pub files: Vec<(PathBuf, String)>,
}

/// A handle to a process, which owns tasks, timers and sockets.
#[derive(Clone, Debug)]
pub struct Process {
    pub(super) id: ProcessId,
    pub(super) actor: Actor,
    pub(super) machine: Arc<Machine>,
}

impl Process {
    pub(super) fn new(id: ProcessId, actor: Actor, machine: Machine) -> Self {
        Self { id, actor, machine: Arc::new(machine) }
    }

    /// Stops running its tasks, like SIGSTOP. Its sockets stay open.
    pub fn freeze(&self) {
        with(|state| state.scheduler.freeze(self.id));
    }

    /// Lets it go on.
    pub fn thaw(&self) {
        with(|state| state.scheduler.thaw(self.id));
    }

    /// Ends it like SIGKILL: its sockets close, and its destructors can do nothing else.
    pub fn kill(&self) {
        drop(with(|state| state.scheduler.kill(|process| process == self.id)));
    }

    /// The id of a task that never lived, if the process is dead.
    pub(super) fn spawn_task(&self, task: impl Future<Output = ()> + Send + 'static) -> TaskId {
        if with(|state| state.scheduler.is_dead(self.id)) {
            return 0;
        }
        with(|state| state.scheduler.spawn(self.id, self.actor, Box::pin(task)))
    }

    /// Every call that the outside could notice goes through here.
    pub(super) fn system_call<R>(
        &self,
        call: impl FnOnce(&mut State) -> io::Result<R>,
    ) -> io::Result<R> {
        with(|state| {
            if state.scheduler.is_dead(self.id) {
                return Err(io::Error::other("the process was killed"));
            }
            state.take_step_or_unwind();
            call(state)
        })
    }
}

impl Host for Process {
    type Stream = SimStream;
    type Listener = SimListener;
    type Datagrams = SimDatagrams;

    fn now(&self) -> Duration {
        with(|state| state.now)
    }

    fn date(&self) -> SystemTime {
        UNIX_EPOCH + START_DATE + self.now()
    }

    fn sleep_until(&self, moment: Duration) -> impl Future<Output = ()> + Send {
        Sleep::until(moment)
    }

    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.spawn_task(task);
    }

    fn random(&self) -> u64 {
        with(|state| state.chance.u64(..))
    }

    fn read_file(&self, path: &Path) -> io::Result<Vec<u8>> {
        let file = self.machine.files.iter().find(|(name, _)| name == path);
        file.map(|(_, text)| text.clone().into_bytes())
            .ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    fn owns(&self, ip: IpAddr) -> bool {
        ip.is_loopback() || self.machine.addresses.contains(&ip)
    }

    fn listen(&self, on: SocketAddr) -> io::Result<SimListener> {
        SimListener::bind(self, Some(on))
    }

    async fn connect(&self, to: SocketAddr) -> io::Result<SimStream> {
        SimStream::connect(self, to).await
    }

    fn datagrams(&self, peer: SocketAddr) -> io::Result<SimDatagrams> {
        SimDatagrams::open(self, peer)
    }
}

impl Stage for Process {
    type Inbox = SimInbox;

    fn record(&self, what: What) {
        with(|state| state.record(what));
    }

    fn listen_everywhere(&self) -> io::Result<SimListener> {
        SimListener::bind(self, None)
    }

    fn inbox(&self, on: SocketAddr) -> io::Result<SimInbox> {
        SimInbox::bind(self, on)
    }
}
