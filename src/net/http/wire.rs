//! A connection, with the bytes that were read from it and not yet used.

use std::io;
use std::task::{Context, Waker};

use bytes::{Buf, BytesMut};

use super::message::{HeadError, MAX_HEAD_SIZE, Parsed};
use crate::host::Stream;

const HEAD_READ: usize = 4 * 1024;

pub(crate) struct Wire<S> {
    pub(crate) stream: S,
    buffer: BytesMut,
}

/// The reading side, which leaves the stream free for writing.
pub(crate) struct Incoming<'a, S> {
    pub(crate) stream: &'a S,
    pub(crate) buffer: &'a mut BytesMut,
    /// Told of each read.
    pub(crate) note: Option<&'a (dyn Fn(usize) + Sync)>,
}

impl<S: Stream> Wire<S> {
    pub(crate) fn new(stream: S) -> Self {
        Self { stream, buffer: BytesMut::new() }
    }

    pub(crate) fn incoming(&mut self) -> Incoming<'_, S> {
        Incoming { stream: &self.stream, buffer: &mut self.buffer, note: None }
    }

    /// Also gives up the buffer.
    pub(crate) fn take_unread(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.buffer).to_vec()
    }

    /// Closing with unread bytes resets the connection, and that can destroy the last response.
    /// So this reads on until the peer closes too; the caller limits how long.
    pub(crate) async fn close(&mut self) {
        if self.stream.close_write().is_ok() {
            self.discard_input().await;
        }
    }

    /// Reads until the peer closes its side, and keeps nothing.
    pub(crate) async fn discard_input(&mut self) {
        while self.incoming().has_more().await {
            self.buffer.clear();
        }
    }

    /// Whether the peer has neither closed nor said anything that nobody asked for.
    pub(crate) fn is_quiet(&self) -> bool {
        let mut probe = BytesMut::with_capacity(1);
        let cx = &mut Context::from_waker(Waker::noop());
        self.buffer.is_empty() && self.stream.poll_read(cx, &mut probe).is_pending()
    }
}

impl<S: Stream> Incoming<'_, S> {
    /// Waits for at least one unused byte.
    pub(crate) async fn has_more(&mut self) -> bool {
        !self.buffer.is_empty() || matches!(self.fill(HEAD_READ).await, Ok(1..))
    }

    /// The same, but past the empty line that some clients send behind a body (RFC 9112, section 2.2).
    pub(crate) async fn has_next_message(&mut self) -> bool {
        for stray in *b"\r\n" {
            if !self.has_more().await {
                return false;
            }
            self.buffer.advance(usize::from(self.buffer[0] == stray));
        }
        self.has_more().await
    }

    pub(crate) async fn fill(&mut self, room: usize) -> io::Result<usize> {
        let count = self.stream.read(self.buffer, room).await?;
        self.note.inspect(|note| note(count));
        Ok(count)
    }

    /// Reads one head. `None` if the connection ends first.
    pub(crate) async fn head<T>(
        &mut self,
        parse: impl Fn(&[u8]) -> Parsed<T>,
    ) -> Result<Option<T>, HeadError> {
        let mut parsed_up_to = 0;
        loop {
            let window = &self.buffer[..self.buffer.len().min(MAX_HEAD_SIZE)];
            // Parsing again for each byte of a dripped line would be quadratic.
            if (parsed_up_to == 0 || window[parsed_up_to..].contains(&b'\n'))
                && let Some((head, length)) = parse(window)?
            {
                self.buffer.advance(length);
                return Ok(Some(head));
            }
            parsed_up_to = window.len();
            if parsed_up_to == MAX_HEAD_SIZE {
                return Err(HeadError::TooLarge);
            }
            if !matches!(self.fill(HEAD_READ).await, Ok(1..)) {
                return Ok(None);
            }
        }
    }
}
