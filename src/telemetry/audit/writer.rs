//! Hands lines to the log, whole and in order. What the log does not take waits in a backlog.
//!
//! Other processes may write to the same file, and any of them may have left half a line there.

use std::io::ErrorKind;
use std::time::Duration;

use bytes::{Buf, BytesMut};

use super::WRITE_TIMEOUT;
use super::line::{GapCause, Line};
use crate::host::{Host, Log};

const MAX_BACKLOG_SIZE: usize = 4 << 20;
/// Looking at the file takes system calls, so a busy gateway does not do it for every line.
const INSPECTION_INTERVAL: Duration = Duration::from_millis(10);

/// An open log, and the size at which the gateway rotates it, if it does.
pub(crate) struct LogFile<L> {
    pub(crate) log: L,
    pub(crate) rotate_at: Option<u64>,
}

pub(super) struct Writer<L> {
    file: LogFile<L>,
    backlog: BytesMut,
    /// The start of the backlog's first line, which the log has taken already.
    torn: Vec<u8>,
    /// All the bytes that were ever added to the end of the backlog.
    bytes_queued: u64,
    next_inspection: Duration,
    /// From when the log counts as broken, unless it takes a byte first.
    broken_from: Option<Duration>,
    pub(super) lines_left_out: u64,
}

impl<L: Log> Writer<L> {
    pub(super) fn new(file: LogFile<L>) -> Self {
        Self {
            file,
            backlog: BytesMut::new(),
            torn: Vec::new(),
            bytes_queued: 0,
            next_inspection: Duration::ZERO,
            broken_from: None,
            lines_left_out: 0,
        }
    }

    /// Adds a line to the backlog, and returns a position for [`Writer::has_written`].
    pub(super) fn queue(&mut self, json: &[u8]) -> u64 {
        self.backlog.extend_from_slice(json);
        self.bytes_queued += json.len() as u64;
        self.bytes_queued
    }

    pub(super) fn has_written(&self, position: u64) -> bool {
        self.backlog.len() as u64 <= self.bytes_queued - position
    }

    pub(super) fn has_backlog(&self) -> bool {
        !self.backlog.is_empty()
    }

    pub(super) fn is_broken(&self, now: Duration) -> bool {
        self.broken_from.is_some_and(|from| from <= now)
    }

    pub(super) fn is_overfull(&self, host: &impl Host) -> bool {
        self.has_backlog() && (self.is_broken(host.now()) || self.backlog.len() > MAX_BACKLOG_SIZE)
    }

    pub(super) fn replace(&mut self, file: LogFile<L>) {
        if !file.log.is_same_as(&self.file.log) {
            self.restart_line();
        }
        self.file = file;
        self.next_inspection = Duration::ZERO;
    }

    /// Writes as much of the backlog as the log takes now, and says whether that was anything.
    pub(super) fn flush(&mut self, host: &impl Host) -> bool {
        if !self.has_backlog() {
            return false;
        }
        let now = host.now();
        if now >= self.next_inspection || self.broken_from.is_some() {
            self.next_inspection = now + INSPECTION_INTERVAL;
            self.inspect_file(host);
        }
        let mut made_progress = false;
        while self.has_backlog() {
            match self.file.log.append(&self.backlog) {
                Ok(count @ 1..) => {
                    self.take_written(count);
                    made_progress = true;
                    self.broken_from = None;
                }
                refused => {
                    let is_slow = refused.is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
                    self.broken_from.get_or_insert(if is_slow { now + WRITE_TIMEOUT } else { now });
                    break;
                }
            }
            if !self.has_backlog() && self.lines_left_out > 0 {
                let lines = std::mem::take(&mut self.lines_left_out);
                self.queue(&Line::gap(lines, GapCause::LogUnavailable).to_json(host.date()));
            }
        }
        made_progress
    }

    /// Rotates the file if that is due, and makes sure that the backlog fits onto its end.
    fn inspect_file(&mut self, host: &impl Host) {
        if let Some(size) = self.file.rotate_at {
            self.file.log.rotate_if_past(size);
        }
        let Some(tail) = self.file.log.tail(self.torn.len().max(1)) else { return };
        if !self.torn.is_empty() && tail == self.torn {
            return;
        }
        self.restart_line();
        let ends_inside_line = tail.last().is_some_and(|&byte| byte != b'\n');
        // An earlier try may have queued the line feed already.
        match (ends_inside_line, self.backlog.starts_with(b"\n")) {
            (true, false) => {
                self.prepend(&Line::gap(1, GapCause::TornLine).to_json(host.date()));
                self.prepend(b"\n");
            }
            (false, true) => self.backlog.advance(1),
            (true, true) | (false, false) => {}
        }
    }

    /// The rest of a torn line can no longer follow its start, so all of it is written again.
    fn restart_line(&mut self) {
        let torn = std::mem::take(&mut self.torn);
        if !torn.is_empty() {
            self.prepend(&torn);
        }
    }

    fn prepend(&mut self, bytes: &[u8]) {
        self.backlog = bytes.iter().chain(&self.backlog).collect();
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
}
