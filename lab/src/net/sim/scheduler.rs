//! Tasks, the processes that own them, and timers.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use super::with;
use crate::trace::Actor;

thread_local! {
    /// Apart from the rest of the state, because wakers run while that is borrowed.
    static READY: RefCell<Vec<TaskId>> = const { RefCell::new(Vec::new()) };
    /// The urgent tasks that can run. They go first, and take no turn of chance from the others.
    static URGENT: RefCell<BTreeSet<TaskId>> = const { RefCell::new(BTreeSet::new()) };
}

pub(super) type ProcessId = usize;
pub(super) type TaskId = u64;
type AlarmId = (Duration, u64);

pub(super) struct Scheduler {
    processes: Vec<Condition>,
    /// `None` while the task is being polled.
    tasks: BTreeMap<TaskId, Option<Task>>,
    alarms: BTreeMap<AlarmId, Waker>,
    next_id: u64,
}

enum Condition {
    Running,
    Frozen { woken: Vec<TaskId> },
    Dead,
}

pub(super) struct Task {
    pub(super) actor: Actor,
    pub(super) lane: u32,
    pub(super) lane_is_fixed: bool,
    process: ProcessId,
    future: Pin<Box<dyn Future<Output = ()> + Send>>,
    signal: Arc<Signal>,
}

struct Signal {
    task: TaskId,
    is_urgent: bool,
    is_queued: AtomicBool,
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if self.is_urgent {
            URGENT.with_borrow_mut(|urgent| urgent.insert(self.task));
        } else if !self.is_queued.swap(true, Relaxed) {
            READY.with_borrow_mut(|ready| ready.push(self.task));
        }
    }
}

impl Task {
    pub(super) fn id(&self) -> TaskId {
        self.signal.task
    }

    pub(super) fn poll(&mut self) -> Poll<()> {
        self.signal.is_queued.store(false, Relaxed);
        let waker = Waker::from(Arc::clone(&self.signal));
        self.future.as_mut().poll(&mut Context::from_waker(&waker))
    }
}

impl Scheduler {
    pub(super) fn new() -> Self {
        READY.with_borrow_mut(Vec::clear);
        URGENT.with_borrow_mut(BTreeSet::clear);
        Self { processes: Vec::new(), tasks: BTreeMap::new(), alarms: BTreeMap::new(), next_id: 0 }
    }

    pub(super) fn add_process(&mut self) -> ProcessId {
        self.processes.push(Condition::Running);
        self.processes.len() - 1
    }

    pub(super) fn is_dead(&self, process: ProcessId) -> bool {
        matches!(self.processes[process], Condition::Dead)
    }

    pub(super) fn spawn(
        &mut self,
        process: ProcessId,
        actor: Actor,
        (lane, lane_is_fixed): (u32, bool),
        is_urgent: bool,
        future: Pin<Box<dyn Future<Output = ()> + Send>>,
    ) -> TaskId {
        let id = self.new_id();
        let signal = Arc::new(Signal { task: id, is_urgent, is_queued: AtomicBool::new(false) });
        signal.wake_by_ref();
        self.tasks.insert(id, Some(Task { actor, lane, lane_is_fixed, process, future, signal }));
        id
    }

    /// Not counting one that is being polled.
    pub(super) fn task_count(&self, process: ProcessId) -> usize {
        self.tasks.values().flatten().filter(|task| task.process == process).count()
    }

    pub(super) fn is_alive(&self, task: TaskId) -> bool {
        self.tasks.contains_key(&task)
    }

    /// Any one task that can run. The seed chooses, so that no order of wake-ups is relied on.
    pub(super) fn take_ready(&mut self, chance: &mut fastrand::Rng) -> Option<Task> {
        while let Some(id) = URGENT.with_borrow_mut(BTreeSet::pop_first) {
            if let Some(slot) = self.tasks.get_mut(&id) {
                return slot.take();
            }
        }
        loop {
            let id = READY.with_borrow_mut(|ready| {
                (!ready.is_empty())
                    .then(|| ready.swap_remove(chance.u32(..ready.len() as u32) as usize))
            })?;
            let Some(slot) = self.tasks.get_mut(&id) else { continue };
            match slot.as_ref().map(|task| &mut self.processes[task.process]) {
                Some(Condition::Running) => return slot.take(),
                Some(Condition::Frozen { woken }) => woken.push(id),
                Some(Condition::Dead) | None => {}
            }
        }
    }

    /// Hands the task back for the caller to drop, unless it `waits` and its process still lives.
    #[must_use]
    pub(super) fn put_back(&mut self, task: Task, waits: bool) -> Option<Task> {
        if waits && !self.is_dead(task.process) {
            self.tasks.insert(task.signal.task, Some(task));
            return None;
        }
        self.tasks.remove(&task.signal.task);
        Some(task)
    }

    pub(super) fn freeze(&mut self, process: ProcessId) {
        if let condition @ Condition::Running = &mut self.processes[process] {
            *condition = Condition::Frozen { woken: Vec::new() };
        }
    }

    pub(super) fn thaw(&mut self, process: ProcessId) {
        if let Condition::Frozen { woken } = &mut self.processes[process] {
            READY.with_borrow_mut(|ready| ready.append(woken));
            self.processes[process] = Condition::Running;
        }
    }

    /// Marks processes dead first, so that dropping the returned tasks can do nothing more.
    #[must_use]
    pub(super) fn kill(&mut self, is_victim: impl Fn(ProcessId) -> bool) -> Vec<Task> {
        for process in (0..self.processes.len()).filter(|&process| is_victim(process)) {
            self.processes[process] = Condition::Dead;
        }
        let victims = self
            .tasks
            .extract_if(.., |_, slot| slot.as_ref().is_some_and(|task| is_victim(task.process)));
        victims.filter_map(|(_, task)| task).collect()
    }

    pub(super) fn next_alarm(&self) -> Option<Duration> {
        self.alarms.first_key_value().map(|(&(moment, _), _)| moment)
    }

    pub(super) fn ring_alarms(&mut self, now: Duration) {
        self.alarms.extract_if(..=(now, u64::MAX), |_, _| true).for_each(|(_, waker)| waker.wake());
    }

    fn new_id(&mut self) -> u64 {
        self.next_id += 1;
        self.next_id
    }
}

/// Completes at a simulated moment.
pub(super) struct Sleep {
    until: Duration,
    alarm: Option<AlarmId>,
}

impl Sleep {
    pub(super) fn until(until: Duration) -> Self {
        Self { until, alarm: None }
    }
}

impl Future for Sleep {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let until = self.until;
        with(|state| {
            state.take_step_or_unwind();
            if state.now >= until {
                return Poll::Ready(());
            }
            let alarm = *self.alarm.get_or_insert_with(|| (until, state.scheduler.new_id()));
            state.scheduler.alarms.insert(alarm, cx.waker().clone());
            Poll::Pending
        })
    }
}

impl Drop for Sleep {
    fn drop(&mut self) {
        if let Some(alarm) = self.alarm {
            with(|state| state.scheduler.alarms.remove(&alarm));
        }
    }
}
