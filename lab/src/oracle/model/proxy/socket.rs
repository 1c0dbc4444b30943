//! A gateway's system calls in time, and what they did to each of its sockets.

use std::fmt;
use std::ops::Range;
use std::time::Duration;

use crate::trace::{Event, Syscall, SyscallKind, Traffic};

/// A time, and a place among all that happened at that time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Moment {
    pub(super) at: Duration,
    /// How many events came before it.
    pub(super) position: u32,
    call: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Call {
    pub(super) moment: Moment,
    pub(super) task: u32,
    pub(super) socket: u32,
    pub(super) kind: SyscallKind,
}

/// One socket, as the gateway used it.
pub(super) struct Pipe<'a> {
    pub(super) traffic: &'a Traffic,
    /// Never empty.
    pub(super) calls: Vec<Call>,
    pub(super) reads: Progress,
    pub(super) writes: Progress,
}

/// For each call that moved bytes, how many had moved by its end.
#[derive(Default)]
pub(super) struct Progress(Vec<(usize, Moment)>);

impl Moment {
    pub(super) const NEVER: Self = Self::of_timer(Duration::from_secs(1 << 40));

    /// Ahead of all that happens at that time.
    pub(super) const fn of_timer(at: Duration) -> Self {
        Self { at, position: 0, call: 0 }
    }

    pub(super) fn of_event(index: usize, event: &Event) -> Self {
        Self { at: event.at, position: index as u32, call: u32::MAX }
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3} s", self.at.as_secs_f64())
    }
}

impl Call {
    pub(super) fn of(index: usize, syscall: &Syscall) -> Self {
        let &Syscall { at, position, task, socket, kind, .. } = syscall;
        Self { moment: Moment { at, position, call: index as u32 }, task, socket, kind }
    }

    /// Whether or not it moved anything.
    pub(super) fn is_write(&self) -> bool {
        matches!(
            self.kind,
            SyscallKind::Wrote(_) | SyscallKind::WriteBlocked | SyscallKind::WriteFailed
        )
    }

    pub(super) fn is_read(&self) -> bool {
        matches!(self.kind, SyscallKind::Read(_)) || self.is_end_of_input()
    }

    pub(super) fn is_end_of_input(&self) -> bool {
        matches!(self.kind, SyscallKind::ReadEnd | SyscallKind::ReadFailed)
    }

    pub(super) fn is_failure(&self) -> bool {
        matches!(self.kind, SyscallKind::ReadFailed | SyscallKind::WriteFailed)
    }

    pub(super) fn is_close(&self) -> bool {
        matches!(self.kind, SyscallKind::Closed | SyscallKind::Reset | SyscallKind::Rejected)
    }

    /// Whether the peer can tell from it that nothing more will come.
    pub(super) fn is_goodbye(&self) -> bool {
        self.is_close() || self.kind == SyscallKind::Shutdown
    }
}

/// Those of these calls, which are in order, that lie in a span.
pub(super) fn within(calls: &[Call], from: Moment, through: Moment) -> &[Call] {
    let rest = &calls[calls.partition_point(|call| call.moment < from)..];
    &rest[..rest.partition_point(|call| call.moment <= through)]
}

impl<'a> Pipe<'a> {
    pub(super) fn new(traffic: &'a Traffic) -> Self {
        Self { traffic, calls: Vec::new(), reads: Progress::default(), writes: Progress::default() }
    }

    pub(super) fn add(&mut self, call: Call) {
        match call.kind {
            SyscallKind::Read(count) => self.reads.add(count, call.moment),
            SyscallKind::Wrote(count) => self.writes.add(count, call.moment),
            _ => {}
        }
        self.calls.push(call);
    }

    pub(super) fn number(&self) -> u32 {
        self.traffic.socket.number
    }

    /// The address that it came from, if it was accepted.
    pub(super) fn peer(&self) -> std::net::IpAddr {
        self.traffic.peer.map_or(crate::net::sim::CLIENT_ADDRESS, |peer| peer.ip())
    }

    /// Whether the task that accepted it also ended it.
    pub(super) fn has_no_task(&self) -> bool {
        self.calls.iter().all(|call| call.task == self.calls[0].task)
    }

    pub(super) fn opened(&self) -> Moment {
        self.calls[0].moment
    }

    /// [`Moment::NEVER`] if the process ended first.
    pub(super) fn closed(&self) -> Moment {
        self.calls.last().filter(|call| call.is_close()).map_or(Moment::NEVER, |call| call.moment)
    }

    pub(super) fn is_reset(&self) -> bool {
        self.calls.last().is_some_and(|call| call.kind == SyscallKind::Reset)
    }

    /// The first such call from this moment on, or [`Moment::NEVER`].
    pub(super) fn next(&self, from: Moment, is_wanted: impl Fn(&Call) -> bool) -> Moment {
        let later = within(&self.calls, from, Moment::NEVER);
        later.iter().find(|call| is_wanted(call)).map_or(Moment::NEVER, |call| call.moment)
    }

    /// What had been read by this moment, as far as it is kept.
    pub(super) fn read_by(&self, moment: Moment) -> &'a [u8] {
        let kept = &self.traffic.read.kept;
        &kept[..self.reads.total_by(moment).min(kept.len())]
    }

    pub(super) fn written_by(&self, moment: Moment) -> &'a [u8] {
        let kept = &self.traffic.written.kept;
        &kept[..self.writes.total_by(moment).min(kept.len())]
    }

    /// When the first byte passed that is not kept, or [`Moment::NEVER`].
    pub(super) fn kept_until(&self) -> Moment {
        let read = self.reads.reached(self.traffic.read.kept.len() + 1);
        read.min(self.writes.reached(self.traffic.written.kept.len() + 1))
    }

    /// Whether all that passed is kept.
    pub(super) fn is_kept(&self) -> bool {
        [&self.traffic.read, &self.traffic.written].iter().all(|it| it.kept.len() == it.length)
    }
}

impl Progress {
    fn add(&mut self, count: u32, moment: Moment) {
        self.0.push((self.total_by(moment) + count as usize, moment));
    }

    pub(super) fn total_by(&self, moment: Moment) -> usize {
        let earlier = &self.0[..self.0.partition_point(|&(_, then)| then <= moment)];
        earlier.last().map_or(0, |&(total, _)| total)
    }

    pub(super) fn total_before(&self, moment: Moment) -> usize {
        let earlier = &self.0[..self.0.partition_point(|&(_, then)| then < moment)];
        earlier.last().map_or(0, |&(total, _)| total)
    }

    /// When this many bytes had moved, or [`Moment::NEVER`].
    pub(super) fn reached(&self, count: usize) -> Moment {
        let index = self.0.partition_point(|&(total, _)| total < count);
        self.0.get(index).map_or(Moment::NEVER, |&(_, moment)| moment)
    }

    /// The calls that moved some of these bytes, each with the bytes of them that it moved.
    pub(super) fn pieces(
        &self,
        bytes: Range<usize>,
    ) -> impl Iterator<Item = (Range<usize>, Moment)> {
        let mut start = bytes.start;
        let later = &self.0[self.0.partition_point(|&(total, _)| total <= start)..];
        later.iter().map_while(move |&(total, moment)| {
            let piece = start..total.min(bytes.end);
            start = piece.end;
            (!piece.is_empty()).then_some((piece, moment))
        })
    }
}
