//! Simulated sockets. Each records what is done with it, whoever does it.

use std::cell::RefCell;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, ready};

use bytes::{Buf, BytesMut};
use egress_gateway::host::{Datagrams, Listener, Stream};
use futures_util::FutureExt;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf};
use turmoil_net::shim::tokio::net::{TcpListener, TcpStream, UdpSocket};

use super::tracer::Dialled;
use super::wire::{Address, FAR, Hosts, NEAR, Side};
use super::{Process, with};
use crate::addresses::{PROXY_PORT, arrival};
use crate::net::{Inbox, Stage};
use crate::trace::{EventKind, Socket, SyscallKind};

/// A whole receive buffer. turmoil-net reopens a full window only after a large read.
const DRAIN: usize = 64 * 1024;
const ONE_WRITE_SHORT_IN: u32 = 8;

thread_local! {
    static SCRATCH: RefCell<Vec<u8>> = RefCell::new(vec![0; DRAIN]);
}

/// A turmoil-net socket, which must be used and dropped on its own host.
struct Placed<T> {
    socket: Option<T>,
    hosts: Hosts,
    side: Side,
    _descriptor: Arc<()>,
}

impl<T> Placed<T> {
    fn new(owner: &Process, socket: T, side: Side) -> Self {
        Self {
            socket: Some(socket),
            hosts: with(|state| state.wire.hosts),
            side,
            _descriptor: owner.descriptors.open(),
        }
    }

    fn call<R>(&self, call: impl FnOnce(&T) -> R) -> R {
        self.hosts
            .on(self.side, || call(self.socket.as_ref().expect("it is taken only when dropped")))
    }

    fn call_mut<R>(&mut self, call: impl FnOnce(&mut T) -> R) -> R {
        self.hosts
            .on(self.side, || call(self.socket.as_mut().expect("it is taken only when dropped")))
    }
}

impl<T> Drop for Placed<T> {
    fn drop(&mut self) {
        self.hosts.on(self.side, || self.socket = None);
    }
}

/// turmoil-net's binds and sends are async in name only.
fn at_once<T>(call: impl Future<Output = T>) -> T {
    call.now_or_never().expect("this call never waits")
}

/// A TCP connection.
pub struct SimStream {
    owner: Process,
    socket: Socket,
    near_port: u16,
    /// Whether it is the server's end.
    is_accepted: bool,
    end: Mutex<End>,
}

struct End {
    tcp: Placed<TcpStream>,
    unread: BytesMut,
    read: u64,
    resets: bool,
}

impl SimStream {
    pub(super) async fn connect(owner: &Process, to: Address) -> io::Result<Self> {
        let (socket, far) = owner.system_call(|state| {
            state.wire.join_backlog(owner, &to)?;
            Ok(state.wire.open(owner, &to, state.lane))
        })?;
        let dialled = owner.trace_dial(socket);
        owner.record(EventKind::Dial(socket));
        let tcp = TcpStream::connect(far).await;
        dialled.end(tcp.is_ok());
        let tcp = tcp.inspect_err(|error| {
            assert_ne!(error.kind(), io::ErrorKind::AddrInUse, "the simulator ran out of ports");
            owner.record(EventKind::Rejected(socket));
        })?;
        owner.record(EventKind::Connected(socket));
        let near_port = tcp.local_addr()?.port();
        Ok(Self::new(owner, socket, near_port, Placed::new(owner, tcp, Side::Near)))
    }

    fn new(owner: &Process, socket: Socket, near_port: u16, tcp: Placed<TcpStream>) -> Self {
        let is_accepted = matches!(tcp.side, Side::Far);
        let end = Mutex::new(End { tcp, unread: BytesMut::new(), read: 0, resets: false });
        Self { owner: owner.clone(), socket, near_port, is_accepted, end }
    }

    /// What it was opened as.
    pub fn socket(&self) -> Socket {
        self.socket
    }

    pub(super) fn dialled(&self) -> SocketAddr {
        arrival(self.socket.to)
    }

    fn end(&self) -> MutexGuard<'_, End> {
        self.end.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Stream for SimStream {
    fn poll_readable(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.owner.system_call(|_| Ok(()))?;
        let End { tcp, unread, .. } = &mut *self.end();
        if !unread.is_empty() {
            return Poll::Ready(Ok(()));
        }
        SCRATCH.with_borrow_mut(|scratch| {
            let mut drained = ReadBuf::new(scratch);
            let result = tcp.call_mut(|tcp| Pin::new(tcp).poll_read(cx, &mut drained));
            self.owner.trace_readiness(self.socket, &result);
            ready!(result)?;
            unread.extend_from_slice(drained.filled());
            with(|state| {
                let lane = state.wire.lane_of(self.near_port, 0);
                state.follow(lane.max(state.lane));
            });
            Poll::Ready(Ok(()))
        })
    }

    fn poll_read(&self, cx: &mut Context<'_>, buffer: &mut BytesMut) -> Poll<io::Result<usize>> {
        ready!(self.poll_readable(cx))?;
        let End { unread, read, .. } = &mut *self.end();
        let count = unread.len().min(buffer.capacity() - buffer.len());
        buffer.extend_from_slice(&unread[..count]);
        self.owner.trace_read(self.socket, &unread[..count]);
        unread.advance(count);
        if unread.is_empty() {
            // Frees the buffer, so that an idle socket holds no memory.
            *unread = BytesMut::new();
        }
        *read += count as u64;
        if self.is_accepted {
            with(|state| state.note_served_read(self.socket, count));
        }
        Poll::Ready(Ok(count))
    }

    fn poll_write(&self, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let length = self.owner.system_call(|state| {
            state.wire.lane_of(self.near_port, state.lane);
            let is_short = bytes.len() > 1 && state.chance.u32(..ONE_WRITE_SHORT_IN) == 0;
            Ok(if is_short {
                state.chance.u64(1..bytes.len() as u64) as usize
            } else {
                bytes.len()
            })
        })?;
        let result = self.end().tcp.call_mut(|tcp| Pin::new(tcp).poll_write(cx, &bytes[..length]));
        self.owner.trace_write(self.socket, bytes, &result);
        let written = ready!(result)?;
        self.owner.record(EventKind::Sent {
            socket: self.socket,
            by: self.owner.actor,
            bytes: written,
        });
        with(|state| {
            state.carry(self.socket, self.owner.actor == self.socket.opener, &bytes[..written])
        });
        if self.is_accepted {
            with(|state| state.note_served_write(self.socket));
        }
        Poll::Ready(Ok(written))
    }

    fn close_write(&self) -> io::Result<()> {
        self.owner.system_call(|_| Ok(()))?;
        self.owner.trace_call(SyscallKind::Shutdown, Some(self.socket), &[]);
        self.end().tcp.call_mut(|tcp| at_once(tcp.shutdown()))
    }

    fn reset(self) {
        self.end().resets = true;
    }
}

impl Drop for SimStream {
    fn drop(&mut self) {
        let end = self.end();
        let kind = if end.resets { SyscallKind::Reset } else { SyscallKind::Closed };
        self.owner.trace_call(kind, Some(self.socket), &[]);
        with(|state| {
            // As on Linux, closing with unread bytes is a reset.
            let is_reset = end.resets || !end.unread.is_empty();
            let socket = self.socket;
            let by = self.owner.actor;
            state.record(EventKind::Closed { socket, by, read: end.read, is_reset });
            state.wire.note_closed(self.near_port, end.tcp.side);
            if is_reset {
                state.wire.reset(self.near_port, end.tcp.side, state.now, &mut state.chance);
            }
        });
    }
}

/// A far port that stands for an address, for as long as this value lives.
struct Bound(Address, u16);

impl Bound {
    fn new<T>(
        owner: &Process,
        address: Address,
        bind: impl FnOnce(SocketAddr) -> io::Result<(T, SocketAddr)>,
    ) -> io::Result<(Placed<T>, Self)> {
        let (socket, far) = owner.system_call(|state| {
            state.wire.hosts.on(Side::Far, || bind(SocketAddr::new(FAR, 0)))
        })?;
        let placed = Placed::new(owner, socket, Side::Far);
        with(|state| state.wire.bind(owner, address.clone(), far.port()))?;
        Ok((placed, Self(address, far.port())))
    }
}

impl Drop for Bound {
    fn drop(&mut self) {
        with(|state| state.wire.unbind(&self.0, self.1));
    }
}

/// A listener.
pub struct SimListener {
    owner: Process,
    tcp: Placed<TcpListener>,
    bound: Bound,
}

impl SimListener {
    pub(super) fn bind(owner: &Process, address: Address) -> io::Result<Self> {
        let (tcp, bound) = Bound::new(owner, address, |far| {
            let tcp = at_once(TcpListener::bind(far))?;
            tcp.local_addr().map(|far| (tcp, far))
        })?;
        Ok(Self { owner: owner.clone(), tcp, bound })
    }
}

impl Listener for SimListener {
    type Stream = SimStream;

    async fn accept(&self) -> io::Result<(SimStream, Option<SocketAddr>)> {
        let accepting = std::future::poll_fn(|cx| {
            self.owner.system_call(|_| Ok(()))?;
            // The other listeners are spared, so that a scenario can still ask how the gateway is.
            if self.owner.machine.accept_fails()
                && matches!(self.bound.0, Address::Tcp(on) if on.port() == PROXY_PORT)
            {
                self.owner.trace_call(SyscallKind::AcceptFailed, None, &[]);
                return Poll::Ready(Err(io::Error::other("too many open files")));
            }
            self.tcp.call(|tcp| tcp.poll_accept(cx))
        });
        let (tcp, near) = accepting.await?;
        let socket = with(|state| {
            state.wire.leave_backlog(self.bound.1);
            let lane = state.wire.lane_of(near.port(), 0);
            state.follow(lane);
            state.wire.socket_at(near.port())
        });
        let peer = with(|state| state.wire.peer_at(near.port(), &self.bound.0));
        self.owner.trace_accept(socket, peer);
        Ok((
            SimStream::new(
                &self.owner,
                socket,
                near.port(),
                Placed::new(&self.owner, tcp, Side::Far),
            ),
            Some(peer),
        ))
    }
}

/// A UDP socket with one peer.
pub struct SimDatagrams {
    owner: Process,
    socket: Socket,
    udp: UdpSocket,
    _dialled: Dialled,
    _descriptor: Arc<()>,
}

impl SimDatagrams {
    pub(super) fn open(owner: &Process, peer: SocketAddr) -> io::Result<Self> {
        let (socket, far) = owner
            .system_call(|state| Ok(state.wire.open(owner, &Address::Udp(peer), state.lane)))?;
        let dialled = owner.trace_dial(socket);
        owner.record(EventKind::Dial(socket));
        let udp = at_once(UdpSocket::bind((NEAR, 0)))?;
        at_once(udp.connect(far))?;
        let near_port = udp.local_addr()?.port();
        with(|state| state.wire.datagram_sockets.insert(near_port, (socket, state.lane)));
        Ok(Self {
            owner: owner.clone(),
            socket,
            udp,
            _dialled: dialled,
            _descriptor: owner.descriptors.open(),
        })
    }
}

impl Datagrams for SimDatagrams {
    async fn send(&self, datagram: &[u8]) -> io::Result<()> {
        let bytes = self.owner.system_call(|_| self.udp.try_send(datagram))?;
        self.owner.record(EventKind::Sent { socket: self.socket, by: self.owner.actor, bytes });
        self.owner.trace_write(self.socket, datagram, &Poll::Ready(Ok(bytes)));
        with(|state| state.carry(self.socket, true, datagram));
        Ok(())
    }

    async fn receive(&self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.udp.recv(buffer).await?;
        self.owner.trace_read(self.socket, &buffer[..length]);
        with(|state| state.carry(self.socket, false, &buffer[..length]));
        Ok(length)
    }
}

/// A UDP socket that hears anyone.
pub struct SimInbox {
    owner: Process,
    udp: Placed<UdpSocket>,
    _bound: Bound,
}

impl SimInbox {
    pub(super) fn bind(owner: &Process, on: SocketAddr) -> io::Result<Self> {
        let (udp, _bound) = Bound::new(owner, Address::Udp(on), |far| {
            let udp = at_once(UdpSocket::bind(far))?;
            udp.local_addr().map(|far| (udp, far))
        })?;
        Ok(Self { owner: owner.clone(), udp, _bound })
    }
}

impl Inbox for SimInbox {
    async fn receive_from(&self, buffer: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        let receiving = std::future::poll_fn(|cx| {
            self.udp.call(|udp| std::pin::pin!(udp.recv_from(buffer)).poll(cx))
        });
        let (length, from) = receiving.await?;
        with(|state| state.follow(state.wire.datagram_sockets[&from.port()].1));
        Ok((length, from))
    }

    async fn send_to(&self, datagram: &[u8], to: SocketAddr) -> io::Result<()> {
        self.owner.system_call(|_| self.udp.call(|udp| udp.try_send_to(datagram, to))).map(drop)
    }
}
