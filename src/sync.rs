//! Ways for tasks to wait for one another that involve no clock and no chance.

use std::future::pending;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::FutureExt;
use futures_util::future::Either;
use tokio::sync::Notify;

/// The result of `work`, or of `interruption` if that comes first. When both are ready, `work` is
/// not polled again.
pub(crate) fn unless<I: Future, W: Future>(
    interruption: I,
    work: W,
) -> impl Future<Output = Result<W::Output, I::Output>> {
    // An `async fn` would hold both futures twice, and these nest.
    futures_lite::future::or(interruption.map(Err), work.map(Ok))
}

/// The result of `work`, or `None` if `interruption` comes first. When both are ready, `work` wins.
pub(crate) fn prefer<W: Future, I: Future>(
    work: W,
    interruption: I,
) -> impl Future<Output = Option<W::Output>> {
    futures_lite::future::or(work.map(Some), interruption.map(|_| None))
}

/// The future's result, or never if there is no future.
pub(crate) fn if_any<F: Future>(future: Option<F>) -> impl Future<Output = F::Output> {
    future.map_or(Either::Right(pending()), Either::Left)
}

/// A panic elsewhere is no reason to stop.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Something that happens once.
#[derive(Default)]
pub(crate) struct Latch {
    is_set: AtomicBool,
    change: Notify,
}

impl Latch {
    pub(crate) fn set(&self) {
        self.is_set.store(true, SeqCst);
        self.change.notify_waiters();
    }

    pub(crate) fn is_set(&self) -> bool {
        self.is_set.load(SeqCst)
    }

    pub(crate) async fn wait(&self) {
        let change = self.change.notified();
        if !self.is_set() {
            change.await;
        }
    }
}

/// Counts running tasks.
#[derive(Default)]
pub(crate) struct Tasks(Arc<(AtomicUsize, Notify)>);

/// One task, until this is dropped.
pub(crate) struct Running(Tasks);

impl Tasks {
    pub(crate) fn enter(&self) -> Running {
        self.0.0.fetch_add(1, SeqCst);
        Running(Self(Arc::clone(&self.0)))
    }

    pub(crate) fn count(&self) -> usize {
        self.0.0.load(SeqCst)
    }

    pub(crate) async fn all_done(&self) {
        loop {
            let last_left = self.0.1.notified();
            if self.count() == 0 {
                return;
            }
            last_left.await;
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let (count, last_left) = &*self.0.0;
        if count.fetch_sub(1, SeqCst) == 1 {
            last_left.notify_waiters();
        }
    }
}
