//! A simulated process: the [`Host`] that an actor or the gateway is given.

use std::collections::VecDeque;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::Poll;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use egress_gateway::host::{Host, Signal, Signals};
use tokio::sync::Notify;

use super::machine::{Machine, SimLog};
use super::scheduler::{ProcessId, Sleep, TaskId};
use super::socket::{SimDatagrams, SimInbox, SimListener, SimStream};
use super::system::Life;
use super::wire::Address;
use super::{State, with};
use crate::net::{Pace, Stage};
use crate::scenario::{NetworkChange, START_DATE};
use crate::trace::{Actor, Encounter, EventKind, RunEvent};

/// Enough for some dozens of packets in a row, on sound links.
const SETTLING_TIME: Duration = Duration::from_millis(50);

/// A handle to a process, which owns tasks, timers and sockets.
#[derive(Clone, Debug)]
pub struct Process {
    pub(super) id: ProcessId,
    pub(super) actor: Actor,
    pub(super) machine: Arc<Machine>,
    pub(super) descriptors: Arc<Descriptors>,
    pub(super) life: Arc<Life>,
    signals: Arc<PendingSignals>,
}

#[derive(Debug, Default)]
struct PendingSignals {
    /// Each with the lane of whoever sent it.
    queue: Mutex<VecDeque<(Signal, u32)>>,
    arrival: Notify,
}

/// Each open socket holds a clone of the inner handle, so that they can be counted.
#[derive(Debug, Default)]
pub(super) struct Descriptors(Arc<()>);

impl Descriptors {
    pub(super) fn open(&self) -> Arc<()> {
        Arc::clone(&self.0)
    }
}

impl Process {
    /// Starts a process that has no task yet.
    pub fn start(actor: Actor, machine: Arc<Machine>) -> Self {
        let id = with(|state| state.scheduler.add_process());
        Self {
            id,
            actor,
            machine,
            descriptors: Arc::default(),
            life: Arc::default(),
            signals: Arc::default(),
        }
    }

    /// Sends it a signal.
    pub fn signal(&self, signal: Signal) {
        self.record(EventKind::Signalled(signal));
        self.deliver(signal);
    }

    /// The machine that it runs on.
    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// The index of that machine's gateway.
    pub fn gateway(&self) -> usize {
        self.machine.gateway
    }

    /// A handle to a relay, whose sockets are put down to the gateway with this index.
    pub fn on_behalf_of(&self, gateway: usize) -> Self {
        let mut machine = Machine::default();
        machine.addresses.clone_from(&self.machine.addresses);
        machine.gateway = gateway;
        Self { machine: Arc::new(machine), ..self.clone() }
    }

    /// Completes when such a fact is next noted, on any machine.
    pub fn next_run_event(
        &self,
        is_wanted: impl Fn(&RunEvent) -> bool + Send,
    ) -> impl Future<Output = ()> + Send {
        let mut seen = with(|state| state.trace.events().len());
        std::future::poll_fn(move |cx| {
            with(|state| {
                let new = &state.trace.events()[seen..];
                seen += new.len();
                if new
                    .iter()
                    .any(|event| matches!(&event.kind, EventKind::Run(_, run_event) if is_wanted(run_event)))
                {
                    return Poll::Ready(());
                }
                state.watchers.push(cx.waker().clone());
                Poll::Pending
            })
        })
    }

    pub(super) fn deliver(&self, signal: Signal) {
        self.signals
            .queue
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push_back((signal, with(|state| state.lane)));
        self.signals.arrival.notify_one();
    }

    /// Ends it from within its main task, and records what else was still alive.
    pub fn exit(&self) {
        let tasks = with(|state| state.scheduler.task_count(self.id));
        let sockets = Arc::strong_count(&self.descriptors.0) - 1;
        self.record(EventKind::Exited { tasks, sockets });
        self.end(0);
    }

    /// Stops running its tasks, like SIGSTOP. Its sockets stay open.
    pub fn freeze(&self) {
        with(|state| state.scheduler.freeze(self.id));
    }

    /// Lets it go on.
    pub fn thaw(&self) {
        with(|state| state.scheduler.thaw(self.id));
    }

    /// Runs a task that goes ahead of all others whenever it can run, and leaves their order as it
    /// would be without it.
    pub fn spawn_urgent(&self, task: impl Future<Output = ()> + Send + 'static) {
        with(|state| state.scheduler.spawn(self.id, self.actor, (0, true), true, Box::pin(task)));
    }

    /// Moves the running task to a new lane, which lasts until the task next calls this.
    pub fn enter_lasting_lane(&self) {
        with(|state| {
            state.lanes_started += 1;
            state.trace.replace_lasting_lane(state.lane, state.lanes_started);
            state.lane = state.lanes_started;
        });
    }

    /// Changes the conditions of links. Packets that are on their way keep the old ones.
    pub fn change_network(&self, changes: &[NetworkChange]) {
        with(|state| {
            state.wire.change_network(changes, state.now, &mut state.chance);
            if state.wire.backlog_until > state.now {
                state.record(EventKind::Encounter(Encounter::Backlog(state.wire.backlog_until)));
            }
        });
    }

    /// The id of a task that never lived, if the process is dead.
    pub(super) fn spawn_task(
        &self,
        task: impl Future<Output = ()> + Send + 'static,
        fixed_lane: Option<u32>,
    ) -> TaskId {
        if with(|state| state.scheduler.is_dead(self.id)) {
            return 0;
        }
        with(|state| {
            state.scheduler.spawn(
                self.id,
                self.actor,
                (fixed_lane.unwrap_or(state.lane), fixed_lane.is_some()),
                false,
                Box::pin(task),
            )
        })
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
    type LocalListener = SimListener;
    type Log = SimLog;
    type Signals = Self;
    type System = Self;

    fn system(&self) -> &Self {
        self
    }

    fn now(&self) -> Duration {
        with(|state| state.now)
    }

    fn date(&self) -> SystemTime {
        self.machine.skewed(UNIX_EPOCH + START_DATE + self.now())
    }

    fn sleep_until(&self, moment: Duration) -> impl Future<Output = ()> + Send {
        Sleep::until(moment)
    }

    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.spawn_task(task, None);
    }

    fn random(&self) -> u64 {
        with(|state| state.chance.u64(..))
    }

    fn read_file(&self, path: &Path) -> io::Result<Vec<u8>> {
        if self.actor == Actor::Gateway && self.machine.is_private(path) {
            self.note(crate::trace::RunEvent::StateRead);
        }
        self.machine.read_file(path)
    }

    fn open_log(&self, path: Option<&Path>) -> io::Result<SimLog> {
        SimLog::open(self, path)
    }

    fn report(&self, message: &str) {
        self.record(EventKind::Reported(message.to_owned()));
    }

    fn signals(&self) -> io::Result<Self> {
        Ok(self.clone())
    }

    fn owns(&self, ip: IpAddr) -> bool {
        ip.is_loopback() || self.machine.addresses.contains(&ip)
    }

    fn listen(&self, on: SocketAddr) -> io::Result<(SimListener, SocketAddr)> {
        Ok((SimListener::bind(self, Address::Tcp(on))?, on))
    }

    fn listen_locally(&self, path: &Path) -> io::Result<SimListener> {
        SimListener::bind(self, Address::Unix(path.to_owned()))
    }

    async fn connect(&self, to: SocketAddr) -> io::Result<SimStream> {
        SimStream::connect(self, Address::Tcp(to)).await
    }

    async fn connect_locally(&self, path: &Path) -> io::Result<SimStream> {
        SimStream::connect(self, Address::Unix(path.to_owned())).await
    }

    fn datagrams(&self, peer: SocketAddr) -> io::Result<SimDatagrams> {
        SimDatagrams::open(self, peer)
    }
}

impl Stage for Process {
    type Inbox = SimInbox;

    /// Longer than any limit of the gateway, so that it is the gateway's limits that show.
    const PACE: Pace = Pace {
        timeout: Duration::from_secs(48 * 3600),
        aftermath: Duration::from_secs(120),
        long_aftermath: Duration::from_mins(12),
    };

    async fn settle(&self) {
        let began = self.now();
        self.sleep(SETTLING_TIME).await;
        let backlog_until = with(|state| state.wire.backlog_until);
        if backlog_until > began {
            self.sleep_until(backlog_until + SETTLING_TIME).await;
        }
    }

    fn record(&self, what: EventKind) {
        with(|state| state.record_at_gateway(self.gateway(), what));
    }

    fn relaying_for(&self, caller: &SimStream) -> Self {
        self.on_behalf_of(caller.socket().gateway)
    }

    fn calling_from(&self, address: IpAddr) -> Self {
        let mut machine = Machine::default();
        machine.source = Some(address);
        Self { machine: Arc::new(machine), ..self.clone() }
    }

    fn listen_everywhere(&self) -> io::Result<SimListener> {
        SimListener::bind(self, Address::Everywhere)
    }

    fn spawn_in_own_lane(&self, task: impl Future<Output = ()> + Send + 'static) {
        let lane = with(|state| {
            state.lanes_started += 1;
            state.lanes_started
        });
        self.spawn_task(task, Some(lane));
    }

    fn dialled(stream: &SimStream) -> SocketAddr {
        stream.dialled()
    }

    fn inbox(&self, on: SocketAddr) -> io::Result<SimInbox> {
        SimInbox::bind(self, on)
    }
}

impl Signals for Process {
    async fn next(&mut self) -> Signal {
        loop {
            if let Some((signal, lane)) =
                self.signals.queue.lock().unwrap_or_else(PoisonError::into_inner).pop_front()
            {
                with(|state| state.follow(lane));
                return signal;
            }
            self.signals.arrival.notified().await;
        }
    }
}
