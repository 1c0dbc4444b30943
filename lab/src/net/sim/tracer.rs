//! Records the gateways' system calls.

use std::io;
use std::net::SocketAddr;
use std::task::Poll;

use super::{Process, State, with};
use crate::trace::{Actor, Socket, Syscall, SyscallKind};

/// A socket that has been opened and is no stream yet. Dropping this records that it is closed.
pub(super) struct Dialled {
    owner: Process,
    socket: Socket,
    ending: SyscallKind,
}

impl Dialled {
    pub(super) fn end(mut self, is_connected: bool) {
        self.ending = if is_connected { SyscallKind::Connected } else { SyscallKind::Rejected };
    }
}

impl Drop for Dialled {
    fn drop(&mut self) {
        self.owner.trace_call(self.ending, Some(self.socket), &[]);
    }
}

impl Process {
    pub(super) fn trace_dial(&self, socket: Socket) -> Dialled {
        self.trace_call(SyscallKind::Dialled, Some(socket), &[]);
        Dialled { owner: self.clone(), socket, ending: SyscallKind::Closed }
    }

    pub(super) fn trace_call(&self, kind: SyscallKind, socket: Option<Socket>, bytes: &[u8]) {
        if self.actor == Actor::Gateway {
            with(|state| {
                if !state.scheduler.is_dead(self.id) {
                    state.trace_call(self.gateway(), kind, socket, bytes);
                }
            });
        }
    }

    pub(super) fn trace_accept(&self, socket: Socket, peer: SocketAddr) {
        self.trace_call(SyscallKind::Accepted, Some(socket), &[]);
        with(|state| {
            state.trace.syscalls.traffic.entry(socket.number).and_modify(|it| it.peer = Some(peer));
        });
    }

    /// For a read that succeeded.
    pub(super) fn trace_read(&self, socket: Socket, bytes: &[u8]) {
        let kind = match bytes.len() {
            0 => SyscallKind::ReadEnd,
            count => SyscallKind::Read(count as u32),
        };
        self.trace_call(kind, Some(socket), bytes);
    }

    /// For a look at whether there is anything to read.
    pub(super) fn trace_readiness(&self, socket: Socket, result: &Poll<io::Result<()>>) {
        match result {
            Poll::Ready(Err(_)) => self.trace_call(SyscallKind::ReadFailed, Some(socket), &[]),
            Poll::Pending if self.actor == Actor::Gateway => with(|state| {
                let traffic = state.trace.syscalls.traffic.entry(socket.number);
                traffic.and_modify(|it| it.is_drained = true);
            }),
            _ => {}
        }
    }

    pub(super) fn trace_write(
        &self,
        socket: Socket,
        bytes: &[u8],
        result: &Poll<io::Result<usize>>,
    ) {
        let (kind, count) = match *result {
            Poll::Ready(Ok(count)) => (SyscallKind::Wrote(count as u32), count),
            Poll::Ready(Err(_)) => (SyscallKind::WriteFailed, 0),
            Poll::Pending => (SyscallKind::WriteBlocked, 0),
        };
        self.trace_call(kind, Some(socket), &bytes[..count]);
    }
}

impl State {
    pub(super) fn trace_call(
        &mut self,
        gateway: usize,
        kind: SyscallKind,
        socket: Option<Socket>,
        bytes: &[u8],
    ) {
        let call = Syscall {
            at: self.now,
            position: self.trace.events().len() as u32,
            task: self.task as u32,
            socket: socket.map_or(0, |socket| socket.number),
            gateway: gateway as u16,
            kind,
        };
        self.trace.syscalls.add(call, socket, bytes);
    }
}
