//! A connection, with the bytes that were read from it and not yet used.

use std::io;
use std::task::{Context, Waker};

use bytes::{Buf, BytesMut};

use super::message::{HeadError, LARGEST_HEAD, Parsed};
use crate::host::Stream;

const HEAD_READ: usize = 4 * 1024;

pub(super) struct Wire<S> {
    pub(super) stream: S,
    buffer: BytesMut,
}

/// The reading side, which leaves the stream free for writing.
pub(super) struct Incoming<'a, S> {
    pub(super) stream: &'a S,
    pub(super) buffer: &'a mut BytesMut,
}

impl<S: Stream> Wire<S> {
    pub(super) fn new(stream: S) -> Self {
        Self { stream, buffer: BytesMut::new() }
    }

    pub(super) fn incoming(&mut self) -> Incoming<'_, S> {
        Incoming { stream: &self.stream, buffer: &mut self.buffer }
    }

    pub(super) fn unread(&self) -> &[u8] {
        &self.buffer
    }

    /// Whether the peer has neither closed nor said anything that nobody asked for.
    pub(super) fn is_quiet(&self) -> bool {
        let mut probe = BytesMut::with_capacity(1);
        let cx = &mut Context::from_waker(Waker::noop());
        self.buffer.is_empty() && self.stream.poll_read(cx, &mut probe).is_pending()
    }
}

impl<S: Stream> Incoming<'_, S> {
    /// Waits for at least one unused byte.
    pub(super) async fn has_more(&mut self) -> bool {
        !self.buffer.is_empty() || matches!(self.fill(HEAD_READ).await, Ok(1..))
    }

    pub(super) async fn fill(&mut self, room: usize) -> io::Result<usize> {
        self.stream.read(self.buffer, room).await
    }

    /// Reads one head. `None` if the connection ends first.
    pub(super) async fn head<T>(
        &mut self,
        parse: impl Fn(&[u8]) -> Parsed<T>,
    ) -> Result<Option<T>, HeadError> {
        let mut parsed_up_to = 0;
        loop {
            let window = &self.buffer[..self.buffer.len().min(LARGEST_HEAD)];
            // Parsing again for each byte of a dripped line would be quadratic.
            if (parsed_up_to == 0 || window[parsed_up_to..].contains(&b'\n'))
                && let Some((head, length)) = parse(window)?
            {
                self.buffer.advance(length);
                return Ok(Some(head));
            }
            parsed_up_to = window.len();
            if parsed_up_to == LARGEST_HEAD {
                return Err(HeadError::TooLarge);
            }
            if !matches!(self.fill(HEAD_READ).await, Ok(1..)) {
                return Ok(None);
            }
        }
    }

    pub(super) async fn discard_rest(mut self) {
        while self.has_more().await {
            self.buffer.clear();
        }
    }
}
