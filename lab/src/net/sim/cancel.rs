//! Drops the task that serves a request at one of its waits, as a server does whose caller has left.

use super::scheduler::TaskId;
use super::{Process, State, with};
use crate::trace::Socket;

/// One request whose task is to be dropped.
pub(super) struct Cancellation {
    socket: Socket,
    phase: Phase,
    waits_left: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// So many bytes of the request are unread.
    Arriving(usize),
    Working(TaskId),
    Replying,
    Dropped,
}

impl Process {
    /// The task that reads `length` bytes from this socket is dropped at its `wait`th wait after
    /// that, unless it has begun to reply.
    pub(crate) fn cancel_request(&self, socket: Socket, length: usize, wait: u32) {
        let cancellation =
            Cancellation { socket, phase: Phase::Arriving(length), waits_left: wait };
        with(|state| state.cancellations.push(cancellation));
    }

    /// Whether that happened. It answers only once.
    pub(crate) fn was_cancelled(&self, socket: Socket) -> bool {
        with(|state| {
            let own = state.cancellations.extract_if(.., |it| it.socket.number == socket.number);
            own.last().is_some_and(|it| it.phase == Phase::Dropped)
        })
    }
}

impl State {
    /// The running task has read from the server's end of a socket.
    pub(super) fn note_served_read(&mut self, socket: Socket, count: usize) {
        for it in self.cancellations.iter_mut().filter(|it| it.socket.number == socket.number) {
            it.phase = match it.phase {
                Phase::Arriving(unread) if unread > count => Phase::Arriving(unread - count),
                Phase::Arriving(_) => Phase::Working(self.task),
                later => later,
            };
        }
    }

    /// It has written to that end.
    pub(super) fn note_served_write(&mut self, socket: Socket) {
        for it in self.cancellations.iter_mut().filter(|it| it.socket.number == socket.number) {
            it.phase = Phase::Replying;
        }
    }

    /// Counts a wait of the running task, and says whether it is to be dropped at this one.
    pub(super) fn cancels_at_this_wait(&mut self) -> bool {
        let working = Phase::Working(self.task);
        let Some(own) = self.cancellations.iter_mut().find(|it| it.phase == working) else {
            return false;
        };
        own.waits_left -= 1;
        if own.waits_left == 0 {
            own.phase = Phase::Dropped;
        }
        own.phase == Phase::Dropped
    }
}
