//! A connection that gives fixed bytes, a piece at a time, and then ends.

use std::io;
use std::sync::Mutex;
use std::task::{Context, Poll};

use bytes::{Bytes, BytesMut};
use egress_gateway::host::Stream;

pub(crate) struct Recorded {
    unread: Mutex<Bytes>,
    piece: usize,
}

impl Recorded {
    pub(crate) fn new(bytes: &[u8], piece: usize) -> Self {
        Self { unread: Mutex::new(Bytes::copy_from_slice(bytes)), piece }
    }
}

impl Stream for Recorded {
    fn poll_readable(&self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_read(&self, _: &mut Context<'_>, buffer: &mut BytesMut) -> Poll<io::Result<usize>> {
        let mut unread = self.unread.lock().expect("nothing panics with it");
        let count = self.piece.min(unread.len());
        buffer.extend_from_slice(&unread.split_to(count));
        Poll::Ready(Ok(count))
    }

    fn poll_write(&self, _: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Poll::Ready(Ok(bytes.len()))
    }

    fn close_write(&self) -> io::Result<()> {
        Ok(())
    }

    fn reset(self) {}
}
