//! A simulated network, clock and scheduler on one thread. One seed gives one run.
//!
//! Time moves only when no task can run, straight to the next timer or packet.

mod cancel;
mod links;
mod machine;
mod memory;
mod process;
mod scheduler;
mod socket;
mod store;
mod system;
#[cfg(test)]
mod tests;
mod tracer;
mod wire;

use std::any::Any;
use std::cell::RefCell;
use std::io;
use std::marker::PhantomData;
use std::net::SocketAddr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

pub use machine::Machine;
pub use process::Process;
pub use socket::SimStream;
pub use store::Database;
pub use system::Installed;
pub(crate) use wire::NEAR as CLIENT_ADDRESS;

use crate::scenario::Outages;
use crate::trace::pcap::{self, Part, Signal};
use crate::trace::{Actor, BodyPool, Encounter, EventKind, Socket, Trace};
use memory::{MAX_BODY_MIB, MAX_EVENTS, MemoryGuard};
use scheduler::Scheduler;
use wire::Wire;

/// Room for the events of most cases, so that their trace is not copied as it grows.
const EXPECTED_EVENTS: usize = 1024;
const MAX_RUN: Duration = Duration::from_secs(10 * 365 * 24 * 3600);

thread_local! {
    static STATE: RefCell<Option<State>> = const { RefCell::new(None) };
}

/// The one simulation of this thread, for as long as this value lives.
pub struct Simulation(PhantomData<*const ()>);

/// Why a simulation could not go on. It is never a pass, and never a catch.
#[derive(Debug, PartialEq, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message describes it")]
pub enum Breakdown {
    #[error("the {0} panicked: {1}")]
    Panic(Actor, String),
    #[error("every task is waiting, and nothing is left that could wake one")]
    Deadlock,
    #[error("the case used up its budget of simulation steps; something may be spinning")]
    OutOfSteps,
    #[error("the case ran for ten simulated years")]
    OutOfTime,
    #[error("the case is past the limit of {MAX_EVENTS} events; split it, or send less")]
    TooManyEvents,
    #[error("the case is past the limit of {MAX_BODY_MIB} MiB of different bodies; split it")]
    TooManyBodies,
}

struct State {
    now: Duration,
    chance: fastrand::Rng,
    steps_left: u64,
    scheduler: Scheduler,
    wire: Wire,
    trace: Trace,
    /// What the sockets carry, if anyone wants it.
    capture: Option<pcap::Writer>,
    bytes_written: usize,
    /// The task that is being polled.
    task: scheduler::TaskId,
    /// The lane of the task that is being polled. It passes to whoever reads what that task writes.
    lane: u32,
    lane_is_fixed: bool,
    lanes_started: u32,
    /// Tasks that wait for something to be noted of a run.
    watchers: Vec<std::task::Waker>,
    cancellations: Vec<cancel::Cancellation>,
}

/// Never call it from inside itself, and so never drop a task or socket inside it.
fn with<R>(act: impl FnOnce(&mut State) -> R) -> R {
    STATE.with_borrow_mut(|state| act(state.as_mut().expect("a simulation runs on this thread")))
}

impl Simulation {
    /// `step_budget` bounds the polls, packets and socket calls, so that a livelock ends.
    pub fn new(seed: u64, outages: Outages, services: Vec<SocketAddr>, step_budget: u64) -> Self {
        Self::for_clients(1, seed, outages, services, step_budget)
    }

    /// The same, with socket buffers that fit in memory when this many clients are busy at once.
    pub fn for_clients(
        clients: usize,
        seed: u64,
        outages: Outages,
        services: Vec<SocketAddr>,
        step_budget: u64,
    ) -> Self {
        BodyPool::clear();
        STATE.set(Some(State {
            now: Duration::ZERO,
            chance: fastrand::Rng::with_seed(seed),
            steps_left: step_budget,
            scheduler: Scheduler::new(),
            wire: Wire::new(&outages, services, memory::socket_buffer_size(clients)),
            trace: Trace::with_capacity(EXPECTED_EVENTS),
            capture: None,
            bytes_written: 0,
            task: 0,
            lane: 0,
            lane_is_fixed: false,
            lanes_started: 0,
            watchers: Vec::new(),
            cancellations: Vec::new(),
        }));
        Self(PhantomData)
    }

    /// Runs every process until `main`, a task of `process`, has ended.
    pub fn run(
        &self,
        process: &Process,
        main: impl Future<Output = ()> + Send + 'static,
    ) -> Result<(), Breakdown> {
        let main = process.spawn_task(main, Some(0));
        let mut memory = MemoryGuard::default();
        while with(|state| state.scheduler.is_alive(main)) {
            match with(|state| state.scheduler.take_ready(&mut state.chance)) {
                Some(mut task) => {
                    with(|state| {
                        state.task = task.id();
                        state.lane = task.lane;
                        state.lane_is_fixed = task.lane_is_fixed;
                    });
                    let polled = catch_unwind(AssertUnwindSafe(|| task.poll()));
                    task.lane = with(|state| state.lane);
                    let actor = task.actor;
                    let waits = polled.as_ref().is_ok_and(|poll| poll.is_pending());
                    let lives_on = waits && !with(State::cancels_at_this_wait);
                    drop(with(|state| state.scheduler.put_back(task, lives_on)));
                    if let Err(panic) = polled {
                        return Err(panic_breakdown(actor, &*panic));
                    }
                }
                None => with(State::advance)?,
            }
            if !with(State::take_step) {
                return Err(Breakdown::OutOfSteps);
            }
            with(|state| memory.check(state))?;
        }
        Ok(())
    }

    /// The last thing that `pick` finds in what has been recorded so far.
    #[cfg(test)]
    pub(crate) fn find_last<T>(pick: impl Fn(&EventKind) -> Option<T>) -> Option<T> {
        with(|state| state.trace.events().iter().rev().find_map(|event| pick(&event.kind)))
    }

    /// Gives the writer what the sockets carry during `work`.
    pub fn capturing(&self, writer: pcap::Writer, work: impl FnOnce()) -> io::Result<()> {
        with(|state| state.capture = Some(writer));
        work();
        with(|state| state.capture.take()).map_or(Ok(()), pcap::Writer::finish)
    }

    /// What has been recorded.
    pub fn into_trace(self) -> Trace {
        with(|state| std::mem::take(&mut state.trace))
    }
}

impl Drop for Simulation {
    fn drop(&mut self) {
        drop(with(|state| state.scheduler.kill(|_| true)));
        STATE.take();
        BodyPool::clear();
    }
}

impl State {
    /// Moves to the next timer or packet.
    fn advance(&mut self) -> Result<(), Breakdown> {
        self.wire.collect(self.now, &mut self.chance);
        for span in std::mem::take(&mut self.wire.links.newly_met) {
            self.record(EventKind::Encounter(Encounter::Link(span)));
        }
        let packet = self.wire.next_arrival();
        let alarm = self.scheduler.next_alarm();
        let next = [packet, alarm].into_iter().flatten().min().ok_or(Breakdown::Deadlock)?;
        if next > MAX_RUN {
            return Err(Breakdown::OutOfTime);
        }
        if packet == Some(next) {
            let (count, due) = self.wire.next_batch(alarm.unwrap_or(Duration::MAX));
            self.now = due;
            for _ in 0..count {
                self.wire.deliver_next(self.now, &mut self.chance);
            }
        } else {
            self.now = next;
            self.scheduler.ring_alarms(next);
        }
        Ok(())
    }

    fn take_step(&mut self) -> bool {
        self.steps_left = self.steps_left.saturating_sub(1);
        self.steps_left > 0
    }

    /// Stops a loop that spins on a socket without ever yielding.
    fn take_step_or_unwind(&mut self) {
        // Destructors make calls too, and a second unwind would abort the program.
        if !self.take_step() && !std::thread::panicking() {
            std::panic::resume_unwind(Box::new(Breakdown::OutOfSteps));
        }
    }

    fn record(&mut self, what: EventKind) {
        self.record_at_gateway(0, what);
    }

    fn record_at_gateway(&mut self, gateway: usize, what: EventKind) {
        if let EventKind::Run(..) = what {
            self.watchers.drain(..).for_each(std::task::Waker::wake);
        }
        if let Some(writer) = &mut self.capture
            && let Some(signal) = Signal::of(self.now, &what)
        {
            writer.write(&signal);
        }
        self.trace.record_at_gateway(gateway, self.now, self.lane, what);
    }

    fn carry(&mut self, socket: Socket, is_from_opener: bool, bytes: &[u8]) {
        self.bytes_written += bytes.len();
        if let Some(writer) = &mut self.capture {
            writer.write(&Signal {
                at: self.now,
                socket,
                is_from_opener,
                part: Part::Data(bytes.to_vec()),
            });
        }
    }

    /// The running task has read something that was written in `lane`.
    fn follow(&mut self, lane: u32) {
        if !self.lane_is_fixed {
            self.lane = lane;
        }
    }
}

fn panic_breakdown(actor: Actor, panic: &(dyn Any + Send)) -> Breakdown {
    if panic.is::<Breakdown>() {
        return Breakdown::OutOfSteps;
    }
    let message = panic
        .downcast_ref::<&str>()
        .copied()
        .or(panic.downcast_ref::<String>().map(String::as_str));
    Breakdown::Panic(actor, message.unwrap_or_default().to_owned())
}
