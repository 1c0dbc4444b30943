//! The socket traits on tokio's sockets.

use std::io::{self, ErrorKind::WouldBlock};
use std::net::SocketAddr;
use std::os::fd::AsFd;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::BytesMut;
use tokio::io::Interest;
use tokio::net::{TcpListener, TcpStream, UdpSocket, UnixStream};

use crate::host::{Datagrams, Listener, Stream};

/// The kernel would otherwise take megabytes at once, and a slow, steady reader would look idle.
#[cfg(target_os = "linux")]
const MAX_UNSENT: u32 = 64 * 1024;

pub(super) fn tune(socket: &impl AsFd) -> io::Result<()> {
    let socket = socket2::SockRef::from(socket);
    #[cfg(target_os = "linux")]
    socket.set_tcp_notsent_lowat(MAX_UNSENT)?;
    socket.set_tcp_nodelay(true)
}

/// tokio's two kinds of stream have the same methods, and no trait for them.
macro_rules! stream_methods {
    () => {
        fn poll_readable(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
            self.poll_read_ready(cx)
        }

        fn poll_read(
            &self,
            cx: &mut Context<'_>,
            buffer: &mut BytesMut,
        ) -> Poll<io::Result<usize>> {
            let room = buffer.capacity() - buffer.len();
            let mut read = None;
            loop {
                ready!(self.poll_read_ready(cx))?;
                // A short read has drained the socket. Saying so saves the next, empty, system call.
                let attempt = self.try_io(Interest::READABLE, || {
                    let count = *read.insert(self.try_read_buf(buffer)?);
                    if count < room { Err(WouldBlock.into()) } else { Ok(()) }
                });
                match (read, attempt) {
                    (Some(count), _) => return Poll::Ready(Ok(count)),
                    (None, Err(error)) if error.kind() != WouldBlock => {
                        return Poll::Ready(Err(error));
                    }
                    (None, _) => {}
                }
            }
        }

        fn poll_write(&self, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
            loop {
                ready!(self.poll_write_ready(cx))?;
                match self.try_write(bytes) {
                    Err(error) if error.kind() == WouldBlock => {}
                    result => return Poll::Ready(result),
                }
            }
        }

        fn close_write(&self) -> io::Result<()> {
            Ok(rustix::net::shutdown(self, rustix::net::Shutdown::Write)?)
        }

        fn reset(self) {
            // This fails only on a connection that is gone already.
            let _ = rustix::net::sockopt::set_socket_linger(&self, Some(Duration::ZERO));
        }
    };
}

impl Stream for UnixStream {
    stream_methods!();
}

impl Stream for TcpStream {
    stream_methods!();

    #[cfg(target_os = "linux")]
    async fn move_to(
        &self,
        other: &impl Stream,
        limit: usize,
        note: impl FnMut(usize) + Send,
    ) -> Result<usize, crate::host::MoveError> {
        match (other as &dyn std::any::Any).downcast_ref() {
            Some(also_tcp) => super::splice::move_bytes(self, also_tcp, limit, note).await,
            None => crate::host::copy(self, other, limit, note).await,
        }
    }
}

impl Listener for TcpListener {
    type Stream = TcpStream;

    async fn accept(&self) -> io::Result<(TcpStream, Option<SocketAddr>)> {
        TcpListener::accept(self).await.map(|(stream, peer)| (stream, Some(peer)))
    }
}

impl Datagrams for UdpSocket {
    async fn send(&self, datagram: &[u8]) -> io::Result<()> {
        UdpSocket::send(self, datagram).await.map(drop)
    }

    async fn receive(&self, buffer: &mut [u8]) -> io::Result<usize> {
        self.recv(buffer).await
    }
}
