//! A [`Stream`] as tokio's I/O traits, which `tokio-rustls` needs. No tokio runtime is involved.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::{Buf, BytesMut};
use tokio::io::{AsyncBufRead, AsyncRead, AsyncWrite, ReadBuf};

use crate::host::Stream;

const READ: usize = 16 * 1024;

/// Told the bytes that each system call sent and received.
pub(super) type Counter<'a> = &'a (dyn Fn(usize, usize) + Sync);

pub(super) struct AsyncIo<'a, S> {
    stream: &'a S,
    count: Counter<'a>,
    unread: BytesMut,
}

impl<'a, S> AsyncIo<'a, S> {
    pub(super) fn new(stream: &'a S, count: Counter<'a>) -> Self {
        Self { stream, count, unread: BytesMut::new() }
    }
}

impl<S: Stream> AsyncBufRead for AsyncIo<'_, S> {
    fn poll_fill_buf(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
        let Self { stream, count, unread } = self.get_mut();
        if unread.is_empty() {
            unread.reserve(READ);
            count(0, ready!(stream.poll_read(cx, unread))?);
        }
        Poll::Ready(Ok(unread))
    }

    fn consume(self: Pin<&mut Self>, count: usize) {
        self.get_mut().unread.advance(count);
    }
}

impl<S: Stream> AsyncRead for AsyncIo<'_, S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let unread = ready!(self.as_mut().poll_fill_buf(cx))?;
        let count = unread.len().min(out.remaining());
        out.put_slice(&unread[..count]);
        self.consume(count);
        Poll::Ready(Ok(()))
    }
}

impl<S: Stream> AsyncWrite for AsyncIo<'_, S> {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let sent = ready!(self.stream.poll_write(cx, bytes))?;
        (self.count)(sent, 0);
        Poll::Ready(Ok(sent))
    }

    /// TLS records that are ready together go in one write.
    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        records: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let records = Vec::from_iter(records.iter().map(|record| &**record));
        self.poll_write(cx, &records.concat())
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(self.stream.close_write())
    }
}
