//! Sockets. Every method takes `&self`, so one task can drive both directions.

use std::future::poll_fn;
use std::io;
use std::net::SocketAddr;
use std::task::{Context, Poll};

use bytes::{Buf, BytesMut};

const MAX_COPY_SIZE: usize = 64 * 1024;

/// A connection. Dropping it closes it.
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

    /// Moves up to `limit` bytes to `other`, holding no buffer while it waits for them, and tells
    /// `note` of each write. Zero means the peer is done.
    fn move_to(
        &self,
        other: &impl Stream,
        limit: usize,
        note: impl FnMut(usize) + Send,
    ) -> impl Future<Output = Result<usize, MoveError>> + Send {
        copy(self, other, limit, note)
    }
}

/// Which connection broke during [`Stream::move_to`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MoveError {
    /// The one that was read.
    Read,
    /// The one that was written to.
    Write,
}

/// [`Stream::move_to`], through memory.
pub async fn copy(
    from: &impl Stream,
    to: &impl Stream,
    limit: usize,
    mut note: impl FnMut(usize),
) -> Result<usize, MoveError> {
    poll_fn(|cx| from.poll_readable(cx)).await.map_err(|_| MoveError::Read)?;
    let mut buffer = BytesMut::with_capacity(limit.min(MAX_COPY_SIZE));
    let moved = poll_fn(|cx| from.poll_read(cx, &mut buffer)).await.map_err(|_| MoveError::Read)?;
    while !buffer.is_empty() {
        let written =
            poll_fn(|cx| to.poll_write(cx, &buffer)).await.map_err(|_| MoveError::Write)?;
        buffer.advance(written);
        note(written);
    }
    Ok(moved)
}

/// A listener.
pub trait Listener: Send + Sync + 'static {
    /// What it accepts.
    type Stream: Stream;

    /// The next connection, and its peer's address if it has one.
    fn accept(&self)
    -> impl Future<Output = io::Result<(Self::Stream, Option<SocketAddr>)>> + Send;
}

/// A UDP socket with one peer.
pub trait Datagrams: Send + Sync + 'static {
    /// Sends one datagram.
    fn send(&self, datagram: &[u8]) -> impl Future<Output = io::Result<()>> + Send;

    /// Receives one datagram, cut to the size of `buffer`.
    fn receive(&self, buffer: &mut [u8]) -> impl Future<Output = io::Result<usize>> + Send;
}
