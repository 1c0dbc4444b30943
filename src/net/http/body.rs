//! Takes a body out of its framing and puts it into new framing, piece by piece.

use std::io::Write;

use bytes::{Buf, BytesMut};
use httparse::Status;

use super::fields::Fields;
use super::hop::HopFilter;
use super::message::MAX_HEAD_SIZE;

const MAX_CHUNK_LINE_LEN: usize = 4096;
const MAX_TRAILERS: usize = 64;

/// How the end of a body is marked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Framing {
    None,
    Length(u64),
    Chunked,
    UntilClose,
}

impl Framing {
    /// Zero unless the head gives it.
    pub(super) fn declared_length(self) -> usize {
        match self {
            Self::Length(length) => length.try_into().unwrap_or(usize::MAX),
            Self::None | Self::Chunked | Self::UntilClose => 0,
        }
    }

    pub(crate) fn write_field(self, out: &mut Vec<u8>) {
        match self {
            Self::Length(length) => drop(write!(out, "Content-Length: {length}\r\n")),
            Self::Chunked => out.extend_from_slice(b"Transfer-Encoding: chunked\r\n"),
            Self::None | Self::UntilClose => {}
        }
    }
}

/// The body is malformed, or stopped before its end.
#[derive(Debug, PartialEq)]
pub(crate) struct BrokenBody;

pub(crate) struct Reframer<'a> {
    state: State,
    writes_chunks: bool,
    hop: &'a HopFilter<'a>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Counted { left: u64 },
    UntilClose,
    ChunkLine,
    Chunk { left: u64 },
    ChunkEnd,
    Trailers,
    Done,
}

impl<'a> Reframer<'a> {
    pub(crate) fn new(from: Framing, to: Framing, hop: &'a HopFilter<'a>) -> Self {
        let state = match from {
            Framing::None | Framing::Length(0) => State::Done,
            Framing::Length(left) => State::Counted { left },
            Framing::Chunked => State::ChunkLine,
            Framing::UntilClose => State::UntilClose,
        };
        Self { state, writes_chunks: to == Framing::Chunked, hop }
    }

    pub(crate) fn is_done(&self) -> bool {
        self.state == State::Done
    }

    /// Uses as much of `input` as belongs to the body and can be understood yet.
    pub(crate) fn feed(
        &mut self,
        input: &mut BytesMut,
        out: &mut Vec<u8>,
    ) -> Result<(), BrokenBody> {
        while !input.is_empty()
            && let Some(next) = self.step(input, out)?
        {
            self.state = next;
        }
        Ok(())
    }

    /// The sender has closed its side.
    pub(crate) fn end_of_input(&mut self, out: &mut Vec<u8>) -> Result<(), BrokenBody> {
        if self.state != State::UntilClose {
            return Err(BrokenBody);
        }
        self.state = self.finish(&Fields::default(), out);
        Ok(())
    }

    fn step(&self, input: &mut BytesMut, out: &mut Vec<u8>) -> Result<Option<State>, BrokenBody> {
        Ok(match self.state {
            State::Counted { left } => match left - self.pass_on(left, input, out) {
                0 => Some(State::Done),
                left => Some(State::Counted { left }),
            },
            State::UntilClose => {
                self.pass_on(u64::MAX, input, out);
                Some(State::UntilClose)
            }
            State::ChunkLine => chunk_size(input)?.map(|size| match size {
                0 => State::Trailers,
                left => State::Chunk { left },
            }),
            State::Chunk { left } => match left - self.pass_on(left, input, out) {
                0 => Some(State::ChunkEnd),
                left => Some(State::Chunk { left }),
            },
            State::ChunkEnd => match input[..] {
                [b'\r'] => None,
                [b'\r', b'\n', ..] => {
                    input.advance(2);
                    Some(State::ChunkLine)
                }
                _ => return Err(BrokenBody),
            },
            State::Trailers => trailers(input)?.map(|trailers| self.finish(&trailers, out)),
            State::Done => None,
        })
    }

    fn pass_on(&self, most: u64, input: &mut BytesMut, out: &mut Vec<u8>) -> u64 {
        let count = most.min(input.len() as u64);
        if self.writes_chunks {
            let _ = write!(out, "{count:x}\r\n");
        }
        out.extend_from_slice(&input[..count as usize]);
        if self.writes_chunks {
            out.extend_from_slice(b"\r\n");
        }
        input.advance(count as usize);
        count
    }

    fn finish(&self, trailers: &Fields, out: &mut Vec<u8>) -> State {
        if self.writes_chunks {
            out.extend_from_slice(b"0\r\n");
            self.hop.copy_end_to_end(trailers, out);
            out.extend_from_slice(b"\r\n");
        }
        State::Done
    }
}

fn chunk_size(input: &mut BytesMut) -> Result<Option<u64>, BrokenBody> {
    // httparse reads an empty line as zero, and lets a bare line feed into an extension.
    let window = &input[..input.len().min(MAX_CHUNK_LINE_LEN)];
    let Some(end) = window.iter().position(|&byte| byte == b'\n') else {
        return if window.len() < MAX_CHUNK_LINE_LEN { Ok(None) } else { Err(BrokenBody) };
    };
    match httparse::parse_chunk_size(&window[..=end]) {
        Ok(Status::Complete((length, size))) if window[0].is_ascii_hexdigit() => {
            input.advance(length);
            Ok(Some(size))
        }
        _ => Err(BrokenBody),
    }
}

fn trailers(input: &mut BytesMut) -> Result<Option<Fields>, BrokenBody> {
    let mut slots = [httparse::EMPTY_HEADER; MAX_TRAILERS];
    match httparse::parse_headers(input, &mut slots) {
        Ok(Status::Complete((length, parsed))) => {
            let trailers = Fields::new(parsed);
            input.advance(length);
            Ok(Some(trailers))
        }
        Ok(Status::Partial) if input.len() < MAX_HEAD_SIZE => Ok(None),
        _ => Err(BrokenBody),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// The new framing's bytes, and what was left unused.
    fn reframe(input: &[u8], to: Framing, piece: usize) -> Result<(Vec<u8>, Vec<u8>), BrokenBody> {
        let head = Fields::new(&[httparse::Header { name: "Connection", value: b"X-Hop" }]);
        let hop = HopFilter::new(&head, &[]);
        let mut reframer = Reframer::new(Framing::Chunked, to, &hop);
        let mut buffer = BytesMut::new();
        let mut out = Vec::new();
        for piece in input.chunks(piece) {
            buffer.extend_from_slice(piece);
            reframer.feed(&mut buffer, &mut out)?;
        }
        if !reframer.is_done() {
            reframer.end_of_input(&mut out)?;
        }
        Ok((out, buffer.to_vec()))
    }

    #[test]
    fn extensions_and_hop_trailers_are_dropped() {
        let (out, _) =
            reframe(b"02;x=y\r\nhi\r\n0\r\nX-Hop: 1\r\nX-Sum: 2\r\n\r\n", Framing::Chunked, 99)
                .unwrap();
        assert_eq!(out, b"2\r\nhi\r\n0\r\nX-Sum: 2\r\n\r\n");
    }

    #[test]
    fn chunks_that_parsers_disagree_on_are_broken() {
        for body in [
            "\r\n\r\n",
            "2\nhi\r\n0\r\n\r\n",
            "2;a\nb\r\nhi\r\n0\r\n\r\n",
            "2\r\nhi\n0\r\n\r\n",
            "1\r\nhi\r\n0\r\n\r\n",
            "+2\r\nhi\r\n0\r\n\r\n",
            "0x2\r\nhi\r\n0\r\n\r\n",
            "10000000000000002\r\nhi\r\n0\r\n\r\n",
            "2\r\nhi\r\n",
        ] {
            assert_eq!(reframe(body.as_bytes(), Framing::Chunked, 99), Err(BrokenBody), "{body:?}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn body_survives_any_split_and_leaves_the_next_message(
            chunks in prop::collection::vec(prop::collection::vec(any::<u8>(), 1..40), 0..6),
            piece in 1_usize..50,
        ) {
            let mut input = Vec::new();
            for chunk in &chunks {
                input.extend([format!("{:X}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
            }
            input.extend(b"0\r\n\r\nNEXT");
            let (rechunked, rest) = reframe(&input, Framing::Chunked, piece).unwrap();
            prop_assert_eq!(rest, b"NEXT");
            prop_assert_eq!(reframe(&rechunked, Framing::UntilClose, 7).unwrap().0, chunks.concat());
        }
    }
}
