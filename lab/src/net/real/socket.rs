//! The actors' real sockets. What one reads, its peer wrote, and that is how writes are seen.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::task::{Context, Poll, ready};

use bytes::BytesMut;
use egress_gateway::host::{Listener, Stream};
use socket2::{Domain, Type};
use tokio::net::{TcpListener, TcpSocket, TcpStream, UnixStream};
use tokio::sync::{Mutex, mpsc};

use super::Real;
use crate::addresses::arrival;
use crate::net::Stage;
use crate::scenario::Outages;
use crate::trace::{Actor, EventKind, Socket, Transport};

const BACKLOG: i32 = 128;

pub(super) type Accepted = (TcpStream, SocketAddr);

/// Listens at an address until the runtime ends, unless its host is down.
pub(super) fn accept_into(
    at: SocketAddr,
    outages: &Outages,
    visitors: mpsc::UnboundedSender<Accepted>,
) -> io::Result<()> {
    if outages.down.contains(&at.ip()) {
        return Ok(());
    }
    let socket = socket2::Socket::new(Domain::for_address(at), Type::STREAM, None)?;
    socket.set_nonblocking(true)?;
    // A local route alone does not let an IPv6 address be bound.
    #[cfg(target_os = "linux")]
    if at.is_ipv6() {
        socket.set_freebind_v6(true)?;
    }
    #[cfg(target_os = "linux")]
    if outages.silent.contains(&at.ip()) {
        // A filter that returns 0: keep nothing.
        socket.attach_filter(&[socket2::SockFilter::new(0x06, 0, 0, 0)])?;
    }
    socket.set_reuse_address(true).and(socket.set_tcp_nodelay(true))?;
    socket.bind(&at.into()).and_then(|()| socket.listen(BACKLOG))?;
    let listener = TcpListener::from_std(socket.into())?;
    tokio::spawn(async move {
        while listener.accept().await.is_ok_and(|visitor| visitors.send(visitor).is_ok()) {}
    });
    Ok(())
}

pub(crate) struct RealListener {
    stage: Real,
    visitors: Mutex<mpsc::UnboundedReceiver<Accepted>>,
}

impl RealListener {
    pub(super) fn new(stage: Real, visitors: mpsc::UnboundedReceiver<Accepted>) -> Self {
        Self { stage, visitors: Mutex::new(visitors) }
    }
}

impl Listener for RealListener {
    type Stream = RealStream;

    async fn accept(&self) -> io::Result<(RealStream, Option<SocketAddr>)> {
        let (stream, from) =
            self.visitors.lock().await.recv().await.ok_or(io::ErrorKind::NotConnected)?;
        let socket = self.stage.case.witness.socket_from(from.port(), stream.local_addr()?);
        self.stage.record(EventKind::Connected(socket));
        Ok((
            RealStream {
                inner: Inner::Tcp(stream),
                stage: self.stage.clone(),
                socket,
                peer: socket.opener,
            },
            Some(from),
        ))
    }
}

pub(crate) struct RealStream {
    inner: Inner,
    stage: Real,
    socket: Socket,
    peer: Actor,
}

enum Inner {
    Tcp(TcpStream),
    Unix(UnixStream),
}

macro_rules! either {
    ($inner:expr, $stream:ident => $call:expr) => {
        match $inner {
            Inner::Tcp($stream) => $call,
            Inner::Unix($stream) => $call,
        }
    };
}

impl RealStream {
    /// `named` is the address as the trace knows it.
    pub(super) async fn connect(
        stage: &Real,
        named: SocketAddr,
        to: SocketAddr,
    ) -> io::Result<Self> {
        let unconnected = if to.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
        // Bound first, so that the tap can tell this connection from the subject's.
        unconnected.bind(if to.is_ipv4() {
            (Ipv4Addr::LOCALHOST, 0).into()
        } else {
            (std::net::Ipv6Addr::LOCALHOST, 0).into()
        })?;
        let witness = &stage.case.witness;
        let socket = witness.new_socket(stage.actor, named, Transport::Tcp);
        witness.expect_own(unconnected.local_addr()?.port(), to, socket);
        stage.record(EventKind::Dial(socket));
        let stream = unconnected
            .connect(to)
            .await
            .inspect_err(|_| stage.record(EventKind::Rejected(socket)))?;
        stream.set_nodelay(true)?;
        let peer = if stage.actor == Actor::Client { Actor::Gateway } else { Actor::Site };
        Ok(Self { inner: Inner::Tcp(stream), stage: stage.clone(), socket, peer })
    }

    pub(super) fn local(stage: &Real, stream: UnixStream) -> Self {
        let socket = stage.case.witness.new_socket(
            stage.actor,
            (Ipv4Addr::UNSPECIFIED, 0).into(),
            Transport::Unix,
        );
        Self { inner: Inner::Unix(stream), stage: stage.clone(), socket, peer: Actor::Gateway }
    }

    pub(super) fn dialled(&self) -> SocketAddr {
        arrival(self.socket.to)
    }
}

impl Stream for RealStream {
    fn poll_readable(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        either!(&self.inner, stream => Stream::poll_readable(stream, cx))
    }

    fn poll_read(&self, cx: &mut Context<'_>, buffer: &mut BytesMut) -> Poll<io::Result<usize>> {
        let bytes = ready!(either!(&self.inner, stream => Stream::poll_read(stream, cx, buffer)))?;
        if bytes > 0 {
            self.stage.record(EventKind::Sent { socket: self.socket, by: self.peer, bytes });
        }
        Poll::Ready(Ok(bytes))
    }

    fn poll_write(&self, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let bytes = ready!(either!(&self.inner, stream => Stream::poll_write(stream, cx, bytes)))?;
        // Only the subject reads this, and the oracle must know which connection a request took.
        if self.stage.actor == Actor::Client {
            self.stage.record(EventKind::Sent { socket: self.socket, by: Actor::Client, bytes });
        }
        Poll::Ready(Ok(bytes))
    }

    fn close_write(&self) -> io::Result<()> {
        either!(&self.inner, stream => stream.close_write())
    }

    fn reset(self) {
        either!(self.inner, stream => stream.reset());
    }
}
