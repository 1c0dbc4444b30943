//! Sockets. Every method takes `&self`, so one task can drive both directions.

use std::future::poll_fn;
use std::io;
use std::net::SocketAddr;
use std::task::{Context, Poll};

use bytes::BytesMut;

/// A TCP connection. Dropping it closes it.
pub trait Stream: Send + Sync + Unpin + Sized + 'static {
    /// Ready when a read may make progress.
    fn poll_readable(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>>;

    /// Reads into the spare capacity of `buffer`, which must have some. Zero means the peer is done.
    fn poll_read(&self, cx: &mut Context<'_>, buffer: &mut BytesMut) -> Poll<io::Result<usize>>;

    /// Writes some of `bytes`.
    fn poll_write(&self, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>>;

    /// Tells the peer that nothing more will be written. Reading goes on.
    fn close_write(&self) -> io::Result<()>;

    /// Closes with a reset, so that the peer cannot take what it got for the whole.
    fn reset(self);

    /// This end's address: for an accepted connection, the one that the peer dialled.
    fn local_addr(&self) -> io::Result<SocketAddr>;

    /// Reads once, after making room for at least `room` more bytes.
    fn read(
        &self,
        buffer: &mut BytesMut,
        room: usize,
    ) -> impl Future<Output = io::Result<usize>> + Send {
        buffer.reserve(room);
        poll_fn(|cx| self.poll_read(cx, buffer))
    }

    /// Writes all of `bytes`.
    fn write_all(&self, mut bytes: &[u8]) -> impl Future<Output = io::Result<()>> + Send {
        async move {
            while !bytes.is_empty() {
                let written = poll_fn(|cx| self.poll_write(cx, bytes)).await?;
                bytes = &bytes[written..];
            }
            Ok(())
        }
    }

    /// Moves up to `limit` bytes to `other`, holding no buffer while it waits for them.
    /// Zero means the peer is done.
    fn move_to(
        &self,
        other: &Self,
        limit: usize,
    ) -> impl Future<Output = io::Result<usize>> + Send {
        async move {
            poll_fn(|cx| self.poll_readable(cx)).await?;
            let mut buffer = BytesMut::new();
            let moved = self.read(&mut buffer, limit).await?;
            other.write_all(&buffer).await?;
            Ok(moved)
        }
    }
}

/// A TCP listener.
pub trait Listener: Send + Sync + 'static {
    /// What it accepts.
    type Stream: Stream;

    /// The next connection.
    fn accept(&self) -> impl Future<Output = io::Result<Self::Stream>> + Send;

    /// Where it listens, with the real port if port 0 was asked for.
    fn local_addr(&self) -> io::Result<SocketAddr>;
}

/// A UDP socket with one peer.
pub trait Datagrams: Send + Sync + 'static {
    /// Sends one datagram.
    fn send(&self, datagram: &[u8]) -> impl Future<Output = io::Result<()>> + Send;

    /// Receives one datagram, cut to the size of `buffer`.
    fn receive(&self, buffer: &mut [u8]) -> impl Future<Output = io::Result<usize>> + Send;
}
