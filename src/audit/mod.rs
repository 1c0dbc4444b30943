//! The audit log (AUD-1). A request waits for its line, and is refused if that cannot be written.
//!
//! What the log does not take waits in a backlog, so lines stay whole and in order, and no
//! connection's end is lost to a full disk.

mod line;

use std::io::ErrorKind;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use bytes::{Buf, BytesMut};
use tokio::sync::Notify;

pub(crate) use line::{Date, DecisionId, Line, Stage};

use crate::host::{Host, Log};
use crate::sync::locked;

/// How long a slow reader of the log may hold a request up.
const PATIENCE: Duration = Duration::from_secs(1);
const FIRST_RETRY: Duration = Duration::from_millis(1);
const SLOWEST_RETRY: Duration = Duration::from_millis(100);
const LARGEST_BACKLOG: usize = 4 << 20;

pub(crate) struct Audit<H: Host> {
    host: H,
    writer: Mutex<Writer<H::Log>>,
    backlog_grew: Notify,
    retried: Notify,
    life: u32,
    decisions: AtomicU64,
}

struct Writer<L> {
    log: L,
    backlog: BytesMut,
    /// The start of the backlog's first line, which the log has taken already.
    torn: Vec<u8>,

    bytes_written: u64,
    /// From when the log counts as broken, unless it takes a byte first.
    broken_from: Option<Duration>,
    lines_left_out: u64,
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
    pub(crate) fn new(host: H, log: H::Log) -> Self {
        let writer = Writer {
            log,
            backlog: BytesMut::new(),
            torn: Vec::new(),
            bytes_written: 0,
            broken_from: None,
            lines_left_out: 0,
        };
        Self {
            life: host.random() as u32,
            host,
            writer: Mutex::new(writer),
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
    pub(crate) fn replace(&self, log: H::Log) {
        let writer = &mut *self.writer();
        if !log.is_same_as(&writer.log) {
            let torn = std::mem::take(&mut writer.torn);
            writer.bytes_written -= torn.len() as u64;
            writer.backlog = torn.iter().chain(&writer.backlog).collect();
        }
        writer.log = log;
    }

    /// Retries the backlog for as long as it is polled.
    pub(crate) async fn keep_writing(&self) {
        loop {
            self.backlog_grew.notified().await;
            self.write_backlog().await;
        }
    }

    /// A last try, before the process ends.
    pub(crate) async fn finish(&self) {
        self.host.within(PATIENCE, self.write_backlog()).await;
    }

    async fn write_backlog(&self) {
        let mut pause = FIRST_RETRY;
        while !self.writer().backlog.is_empty() {
            self.host.sleep(pause).await;
            let made_progress = self.writer().flush(&self.host);
            pause = if made_progress { FIRST_RETRY } else { SLOWEST_RETRY.min(2 * pause) };
            self.retried.notify_waiters();
        }
    }

    /// Where in the log the line will end, or 0 if it is there already.
    fn enqueue(&self, line: &Line<'_>) -> Option<u64> {
        let json = line.to_json(self.host.date());
        let mut writer = self.writer();
        writer.flush(&self.host);
        // The other lines follow a decision that was let in, or an act of the operator.
        let is_overfull = !writer.backlog.is_empty()
            && (writer.is_broken(self.host.now()) || writer.backlog.len() > LARGEST_BACKLOG);
        if is_overfull && matches!(line, Line::Decision { .. }) {
            writer.lines_left_out += 1;
            return None;
        }
        writer.backlog.extend_from_slice(&json);
        let end = writer.bytes_written + writer.backlog.len() as u64;
        writer.flush(&self.host);
        if writer.backlog.is_empty() {
            return Some(0);
        }
        self.backlog_grew.notify_one();
        Some(end)
    }

    async fn wait_for(&self, end: u64) -> Recorded {
        let gives_up_at = self.host.now() + PATIENCE;
        loop {
            let retried = self.retried.notified();
            if self.writer().bytes_written >= end {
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

impl<L: Log> Writer<L> {
    /// Writes as much of the backlog as the log takes now, and says whether that was anything.
    fn flush(&mut self, host: &impl Host) -> bool {
        let before = self.bytes_written;
        while !self.backlog.is_empty() {
            match self.log.append(&self.backlog) {
                Ok(count @ 1..) => {
                    self.take_written(count);
                    self.bytes_written += count as u64;
                    self.broken_from = None;
                }
                refused => {
                    let is_slow = refused.is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
                    self.broken_from.get_or_insert(
                        host.now() + if is_slow { PATIENCE } else { Duration::ZERO },
                    );
                    break;
                }
            }
            if self.backlog.is_empty() && self.lines_left_out > 0 {
                let gap = Line::Gap { lines: std::mem::take(&mut self.lines_left_out) };
                self.backlog.extend_from_slice(&gap.to_json(host.date()));
            }
        }
        self.bytes_written > before
    }

    fn take_written(&mut self, count: usize) {
        let written = &self.backlog[..count];
        let line_start = written.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        if line_start > 0 {
            self.torn.clear();
        }
        self.torn.extend_from_slice(&written[line_start..]);
        self.backlog.advance(count);
    }

    fn is_broken(&self, now: Duration) -> bool {
        self.broken_from.is_some_and(|from| from <= now)
    }
}
