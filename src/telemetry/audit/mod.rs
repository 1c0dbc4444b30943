//! The audit log (AUD-1). A request waits for its line, and is refused if that cannot be written.
//!
//! What the log does not take waits in a backlog, so lines stay whole and in order, and no
//! connection's end is lost to a full disk.

mod line;
mod refusals;
mod writer;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use futures_lite::future::or;
use tokio::sync::Notify;

pub(crate) use line::{Date, DecisionId, Line, Stage};
pub(crate) use writer::LogFile;

use crate::host::Host;
use crate::sync::locked;
use line::GapCause;
use refusals::RefusalLimit;
use writer::Writer;

/// How long a slow reader of the log may hold a request up.
const WRITE_TIMEOUT: Duration = Duration::from_secs(1);
const FIRST_RETRY: Duration = Duration::from_millis(1);
const MAX_RETRY_PAUSE: Duration = Duration::from_millis(100);
/// How long refusals past their limit are counted before a `gap` line reports them.
const SUMMARY_DELAY: Duration = Duration::from_secs(1);

pub(crate) struct Audit<H: Host> {
    host: H,
    writer: Mutex<Writer<H::Log>>,
    refusal_limit: Mutex<RefusalLimit>,
    refusal_left_out: Notify,
    backlog_grew: Notify,
    retried: Notify,
    life: u32,
    decisions: AtomicU64,
}

/// What became of a line.
#[derive(PartialEq)]
pub(crate) enum Recorded {
    Written,
    /// It will be, if the log recovers.
    Waiting,
    LeftOut,
}

impl<H: Host> Audit<H> {
    pub(crate) fn new(host: H, file: LogFile<H::Log>) -> Self {
        Self {
            life: host.random() as u32,
            host,
            writer: Mutex::new(Writer::new(file)),
            refusal_limit: Mutex::default(),
            refusal_left_out: Notify::new(),
            backlog_grew: Notify::new(),
            retried: Notify::new(),
            decisions: AtomicU64::new(0),
        }
    }

    pub(crate) fn next_id(&self) -> DecisionId {
        DecisionId { life: self.life, number: self.decisions.fetch_add(1, Relaxed) + 1 }
    }

    /// Writes a line, waiting briefly if the log is slow.
    pub(crate) async fn write(&self, line: &Line<'_>) -> Recorded {
        match self.enqueue(line) {
            None => Recorded::LeftOut,
            Some(0) => Recorded::Written,
            Some(end) => Box::pin(self.wait_for(end)).await,
        }
    }

    /// Writes a line that nothing waits for.
    pub(crate) fn note(&self, line: &Line<'_>) {
        self.enqueue(line);
    }

    pub(crate) fn is_broken(&self) -> bool {
        self.writer().is_broken(self.host.now())
    }

    /// Goes on in another file, as after a rotation. That begins with a whole line.
    pub(crate) fn replace(&self, file: LogFile<H::Log>) {
        self.writer().replace(file);
    }

    /// Retries the backlog, and reports refusals that were left out, for as long as it is polled.
    pub(crate) async fn keep_writing(&self) {
        let retrying = async {
            loop {
                self.backlog_grew.notified().await;
                self.write_backlog().await;
            }
        };
        let summarising = async {
            loop {
                self.refusal_left_out.notified().await;
                self.host.sleep(SUMMARY_DELAY).await;
                // Summaries must not pile up in the backlog of a broken log.
                while self.is_broken() {
                    self.host.sleep(SUMMARY_DELAY).await;
                }
                self.summarise_refusals();
            }
        };
        or(retrying, summarising).await
    }

    /// A last try, before the process ends.
    pub(crate) async fn finish(&self) {
        self.summarise_refusals();
        self.host.within(WRITE_TIMEOUT, self.write_backlog()).await;
    }

    fn summarise_refusals(&self) {
        let reasons = locked(&self.refusal_limit).take_left_out();
        if !reasons.is_empty() {
            let lines = reasons.values().sum();
            self.note(&Line::Gap { lines, cause: GapCause::TooManyRefusals, reasons });
        }
    }

    async fn write_backlog(&self) {
        let mut pause = FIRST_RETRY;
        while self.writer().has_backlog() {
            self.host.sleep(pause).await;
            let made_progress = self.writer().flush(&self.host);
            pause = if made_progress { FIRST_RETRY } else { MAX_RETRY_PAUSE.min(2 * pause) };
            self.retried.notify_waiters();
        }
    }

    /// Where in the log the line will end, or 0 if it is there already.
    fn enqueue(&self, line: &Line<'_>) -> Option<u64> {
        if let Some((client, reason)) = line.refusal()
            && !locked(&self.refusal_limit).admits(client, reason, self.host.now())
        {
            self.refusal_left_out.notify_one();
            return None;
        }
        let json = line.to_json(self.host.date());
        let mut writer = self.writer();
        writer.flush(&self.host);
        // The other lines follow a decision that was let in, or an act of the operator.
        if writer.is_overfull(&self.host) && matches!(line, Line::Decision { .. }) {
            writer.lines_left_out += 1;
            return None;
        }
        let end = writer.queue(&json);
        writer.flush(&self.host);
        if !writer.has_backlog() {
            return Some(0);
        }
        self.backlog_grew.notify_one();
        Some(end)
    }

    async fn wait_for(&self, end: u64) -> Recorded {
        let gives_up_at = self.host.now() + WRITE_TIMEOUT;
        loop {
            let retried = self.retried.notified();
            if self.writer().has_written(end) {
                return Recorded::Written;
            }
            if self.is_broken() || self.host.until(gives_up_at, retried).await.is_none() {
                return Recorded::Waiting;
            }
        }
    }

    fn writer(&self) -> MutexGuard<'_, Writer<H::Log>> {
        locked(&self.writer)
    }
}
