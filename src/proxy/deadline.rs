//! A time limit that progress pushes back.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Poll, ready};
use std::time::Duration;

use super::transfer::AllowedTransfer;
use crate::access::connections::Connection;
use crate::host::Host;

pub(super) struct Deadline<'a, H> {
    host: &'a H,
    /// It is told of progress too, because a silent connection is the first to be evicted.
    connection: Option<&'a Connection>,
    idle_limit: Duration,
    due_nanos: AtomicU64,
}

impl<'a, H: Host> Deadline<'a, H> {
    pub(super) fn new(transfer: &AllowedTransfer<'a, H>, idle_limit: Duration) -> Self {
        let deadline = Self {
            host: transfer.host(),
            connection: transfer.connection(),
            idle_limit,
            due_nanos: AtomicU64::new(0),
        };
        deadline.note_progress();
        deadline
    }

    pub(super) fn note_progress(&self) {
        self.set(self.idle_limit);
    }

    pub(super) fn set(&self, from_now: Duration) {
        let now = self.host.now();
        self.due_nanos.store((now + from_now).as_nanos() as u64, Relaxed);
        if let Some(connection) = self.connection {
            connection.note_progress(now);
        }
    }

    /// The result of `work`, or `None` once the deadline passes. Only `work` may move the deadline.
    pub(super) async fn guard<F: Future>(&self, mut work: Pin<&mut F>) -> Option<F::Output> {
        let mut alarm_at = self.due();
        let mut alarm = pin!(self.host.sleep_until(alarm_at));
        poll_fn(|cx| {
            if let Poll::Ready(result) = work.as_mut().poll(cx) {
                return Poll::Ready(Some(result));
            }
            // A later deadline waits for the old alarm, so that progress costs no timer.
            loop {
                let due = self.due();
                if alarm_at <= due {
                    ready!(alarm.as_mut().poll(cx));
                    if alarm_at == due {
                        return Poll::Ready(None);
                    }
                }
                alarm_at = due;
                alarm.set(self.host.sleep_until(due));
            }
        })
        .await
    }

    fn due(&self) -> Duration {
        Duration::from_nanos(self.due_nanos.load(Relaxed))
    }
}
