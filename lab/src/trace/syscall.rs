//! The system calls that gateways made on sockets and on the log, as a tracer would see them.
//!
//! They show exactly what a gateway knew and did at each moment, whatever the network delayed.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use super::Socket;

/// Of each direction of each socket.
const MAX_KEPT: usize = 256 << 10;
/// Past this much in one case, only the first bytes of each direction are kept.
const MAX_KEPT_IN_ALL: usize = 16 << 20;
const ALWAYS_KEPT: usize = 2 << 10;

/// All the calls of one case.
#[derive(Debug, Default, PartialEq)]
pub struct Syscalls {
    /// In order.
    pub all: Vec<Syscall>,
    /// By the socket's number.
    pub traffic: BTreeMap<u32, Traffic>,
    kept: usize,
}

/// One call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Syscall {
    /// Simulated time since the case began.
    pub at: Duration,
    /// How many events came before it.
    pub position: u32,
    /// The task that made it.
    pub task: u32,
    /// The socket's number, or 0 if it is about none.
    pub socket: u32,
    /// The index of the gateway.
    pub gateway: u16,
    /// What it did.
    pub kind: SyscallKind,
}

/// What a call did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SyscallKind {
    /// It took a connection from a listener.
    Accepted,
    /// The proxy's listener failed to give one.
    AcceptFailed,
    /// It opened a socket.
    Dialled,
    /// That got through.
    Connected,
    /// That was turned down.
    Rejected,
    /// It read this many bytes, or one datagram.
    Read(u32),
    /// It found that the peer has closed its side.
    ReadEnd,
    /// It found that the connection is broken.
    ReadFailed,
    /// It wrote this many bytes, or one datagram.
    Wrote(u32),
    /// It had bytes to write, and there was no room.
    WriteBlocked,
    /// It had bytes to write, and the connection is broken.
    WriteFailed,
    /// It closed its side.
    Shutdown,
    /// It closed the socket, or gave up connecting. If there were unread bytes, that is a reset too.
    Closed,
    /// It asked for a reset.
    Reset,
    /// The log's file with this number took some bytes.
    LogTook(u32),
    /// The log would have blocked.
    LogBlocked,
    /// The log failed.
    LogFailed,
    /// No call of its own: the machine's calendar is now this many seconds ahead of true time.
    ClockSet(i32),
}

/// What passed through one of a gateway's sockets.
#[derive(Debug, PartialEq)]
pub struct Traffic {
    /// The socket.
    pub socket: Socket,
    /// Where it came from, if it was accepted.
    pub peer: Option<SocketAddr>,
    /// What the gateway read.
    pub read: Recorded,
    /// What it wrote.
    pub written: Recorded,
    /// Whether its last try to read found nothing.
    pub is_drained: bool,
}

/// The bytes of one direction.
#[derive(Debug, Default)]
pub struct Recorded {
    /// The first of them.
    pub kept: Vec<u8>,
    /// How many there were.
    pub length: usize,
}

impl Syscalls {
    /// Adds a call, with the bytes that it moved.
    pub(crate) fn add(&mut self, call: Syscall, socket: Option<Socket>, bytes: &[u8]) {
        self.all.push(call);
        let Some(socket) = socket else { return };
        let traffic = self.traffic.entry(socket.number).or_insert_with(|| Traffic {
            socket,
            peer: None,
            read: Recorded::default(),
            written: Recorded::default(),
            is_drained: false,
        });
        let recorded = match call.kind {
            SyscallKind::Read(_) => {
                traffic.is_drained = false;
                &mut traffic.read
            }
            _ => &mut traffic.written,
        };
        if recorded.kept.len() == recorded.length {
            let limit = if self.kept < MAX_KEPT_IN_ALL { MAX_KEPT } else { ALWAYS_KEPT };
            let count = bytes.len().min(limit.saturating_sub(recorded.length));
            recorded.kept.extend_from_slice(&bytes[..count]);
            self.kept += count;
        }
        recorded.length += bytes.len();
    }
}

/// TLS draws on real randomness, so only sizes are the same in every run.
impl PartialEq for Recorded {
    fn eq(&self, other: &Self) -> bool {
        self.length == other.length
    }
}
