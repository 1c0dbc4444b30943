//! HTTP/1.1 messages in recorded bytes, read as RFC 9112 and the manual say. Places count from the
//! start of the connection.

use std::ops::Range;

use httparse::{EMPTY_HEADER, Header, ParserConfig, Status};

const MAX_HEAD: usize = 64 * 1024;
const MAX_FIELDS: usize = 256;
const MAX_CHUNK_LINE: usize = 4096;
const MAX_TRAILERS: usize = 64;
const HOP_BY_HOP: [&str; 9] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authentication-info",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "transfer-encoding",
    "upgrade",
];

pub(super) type Field<'a> = (&'a str, &'a [u8]);

/// The head of a request or of a response. What it does not have is empty.
#[derive(Clone, Default)]
pub(super) struct Head<'a> {
    pub(super) method: &'a str,
    pub(super) target: &'a str,
    pub(super) status: u16,
    pub(super) reason: &'a str,
    pub(super) is_http_11: bool,
    pub(super) fields: Vec<Field<'a>>,
    pub(super) end: usize,
}

/// Why some bytes are not a whole head or body.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Flaw {
    Unfinished,
    Invalid,
    TooLarge,
}

/// Who wrote a head. The gateway adds fields, so its own may be a little past the limits.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Author {
    Peer,
    Gateway,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Framing {
    None,
    Length(u64),
    Chunked,
    UntilClose,
}

pub(super) struct Body<'a> {
    bytes: &'a [u8],
    /// Where its content is.
    pub(super) pieces: Vec<Range<usize>>,
    pub(super) trailers: Vec<Field<'a>>,
    /// One that ends with its connection counts as unfinished.
    pub(super) end: Result<usize, Flaw>,
}

impl<'a> Head<'a> {
    pub(super) fn of_request(bytes: &'a [u8], from: usize, author: Author) -> Result<Self, Flaw> {
        let (window, mut slots) = room(bytes, from, author);
        let mut parsed = httparse::Request::new(&mut slots);
        let length = length_of(parsed.parse(window), window, author)?;
        let head = Self {
            method: parsed.method.unwrap_or_default(),
            target: parsed.path.unwrap_or_default(),
            is_http_11: parsed.version == Some(1),
            fields: pairs(parsed.headers),
            end: from + length,
            ..Self::default()
        };
        head.declared_framing()?;
        match head.values("host").count() {
            0 if !head.is_http_11 || head.is_connect() => Ok(head),
            1 => Ok(head),
            _ => Err(Flaw::Invalid),
        }
    }

    pub(super) fn of_response(bytes: &'a [u8], from: usize, author: Author) -> Result<Self, Flaw> {
        let (window, mut slots) = room(bytes, from, author);
        let mut parsed = httparse::Response::new(&mut slots);
        let mut parser = ParserConfig::default();
        parser.allow_spaces_after_header_name_in_responses(author == Author::Peer);
        let length = length_of(parser.parse_response(&mut parsed, window), window, author)?;
        Ok(Self {
            status: parsed.code.unwrap_or_default(),
            reason: parsed.reason.unwrap_or_default(),
            is_http_11: parsed.version == Some(1),
            fields: pairs(parsed.headers),
            end: from + length,
            ..Self::default()
        })
    }

    pub(super) fn is_connect(&self) -> bool {
        self.method == "CONNECT"
    }

    pub(super) fn values(&self, name: &str) -> impl Iterator<Item = &'a [u8]> {
        self.fields.iter().filter(move |(own, _)| own.eq_ignore_ascii_case(name)).map(|it| it.1)
    }

    /// The first line with this name.
    pub(super) fn text(&self, name: &str) -> Option<&'a str> {
        str::from_utf8(self.values(name).next()?).ok()
    }

    pub(super) fn has_member(&self, name: &str, member: &str) -> bool {
        self.members(name).any(|found| found.eq_ignore_ascii_case(member.as_bytes()))
    }

    pub(super) fn keeps_alive(&self) -> bool {
        self.is_http_11 && !self.has_member("connection", "close")
    }

    pub(super) fn request_framing(&self) -> Framing {
        self.declared_framing().ok().flatten().unwrap_or(Framing::None)
    }

    pub(super) fn has_request_body(&self) -> bool {
        !matches!(self.request_framing(), Framing::None | Framing::Length(0))
    }

    /// For a response to a request with this method.
    pub(super) fn response_framing(&self, method: &str) -> Result<Framing, Flaw> {
        match self.status {
            ..100 | 101 => Err(Flaw::Invalid),
            100..200 | 204 | 304 => Ok(Framing::None),
            _ if method == "HEAD" => Ok(Framing::None),
            200 if method == "CONNECT" => Ok(Framing::None),
            _ => Ok(self.declared_framing()?.unwrap_or(Framing::UntilClose)),
        }
    }

    /// Whatever two parsers could read differently is invalid (HTTP-5).
    pub(super) fn declared_framing(&self) -> Result<Option<Framing>, Flaw> {
        let codings = Vec::from_iter(self.members("transfer-encoding"));
        let mut lengths = Vec::from_iter(self.members("content-length").map(decimal));
        lengths.dedup();
        match (&codings[..], &lengths[..]) {
            ([], []) => Ok(None),
            ([], &[Some(length)]) => Ok(Some(Framing::Length(length))),
            ([coding], []) if self.is_http_11 && coding.eq_ignore_ascii_case(b"chunked") => {
                Ok(Some(Framing::Chunked))
            }
            _ => Err(Flaw::Invalid),
        }
    }

    /// Those of this message's fields or trailers that cross the gateway, less `others` (HTTP-3).
    pub(super) fn end_to_end(&self, fields: &[Field<'a>], others: &[&str]) -> Vec<Field<'a>> {
        let mut crossing = without(&without(fields, &HOP_BY_HOP), others);
        crossing.retain(|(name, _)| !self.has_member("connection", name));
        crossing
    }

    fn members(&self, name: &str) -> impl Iterator<Item = &'a [u8]> {
        let parts = self.values(name).flat_map(|value| value.split(|&byte| byte == b','));
        parts.map(<[u8]>::trim_ascii)
    }
}

impl<'a> Body<'a> {
    pub(super) fn read(bytes: &'a [u8], from: usize, framing: Framing) -> Self {
        let mut body = Self { bytes, pieces: Vec::new(), trailers: Vec::new(), end: Ok(from) };
        body.end = match framing {
            Framing::None => Ok(from),
            Framing::Length(length) => body.take(from, length),
            Framing::Chunked => body.take_chunks(from),
            Framing::UntilClose => body.take(from, u64::MAX),
        };
        body
    }

    pub(super) fn content(&self) -> Vec<u8> {
        Vec::from_iter(self.pieces.iter().map(|piece| &self.bytes[piece.clone()])).concat()
    }

    fn take(&mut self, from: usize, length: u64) -> Result<usize, Flaw> {
        let end = from.saturating_add(length as usize);
        self.pieces.push(from..end.min(self.bytes.len()));
        if end <= self.bytes.len() { Ok(end) } else { Err(Flaw::Unfinished) }
    }

    fn take_chunks(&mut self, mut at: usize) -> Result<usize, Flaw> {
        loop {
            let window = &self.bytes[at..self.bytes.len().min(at + MAX_CHUNK_LINE)];
            let Some(line_end) = window.iter().position(|&byte| byte == b'\n') else {
                return Err(if window.len() < MAX_CHUNK_LINE {
                    Flaw::Unfinished
                } else {
                    Flaw::Invalid
                });
            };
            let size = match httparse::parse_chunk_size(&window[..=line_end]) {
                Ok(Status::Complete((_, size))) if window[0].is_ascii_hexdigit() => size,
                _ => return Err(Flaw::Invalid),
            };
            if size == 0 {
                return self.take_trailers(at + line_end + 1);
            }
            at = self.take(at + line_end + 1, size)?;
            match self.bytes[at..] {
                [b'\r', b'\n', ..] => at += 2,
                [] | [b'\r'] => return Err(Flaw::Unfinished),
                _ => return Err(Flaw::Invalid),
            }
        }
    }

    fn take_trailers(&mut self, from: usize) -> Result<usize, Flaw> {
        let rest = &self.bytes[from..];
        match httparse::parse_headers(rest, &mut [EMPTY_HEADER; MAX_TRAILERS]) {
            Ok(Status::Complete((length, parsed))) => {
                self.trailers = pairs(parsed);
                Ok(from + length)
            }
            Ok(Status::Partial) if rest.len() < MAX_HEAD => Err(Flaw::Unfinished),
            _ => Err(Flaw::Invalid),
        }
    }
}

pub(super) fn without<'a>(fields: &[Field<'a>], names: &[&str]) -> Vec<Field<'a>> {
    let is_named = |name: &str| names.iter().any(|other| name.eq_ignore_ascii_case(other));
    fields.iter().filter(|(name, _)| !is_named(name)).copied().collect()
}

/// For an objection.
pub(super) fn shown(fields: &[Field<'_>]) -> String {
    let line =
        |(name, value): &Field<'_>| format!("{name}: {:.40}", String::from_utf8_lossy(value));
    format!("[{:.300}]", Vec::from_iter(fields.iter().map(line)).join("; "))
}

/// The bytes that a head may take, and a slot for each field that it may have.
fn room(bytes: &[u8], from: usize, author: Author) -> (&[u8], Vec<Header<'_>>) {
    let factor = if author == Author::Gateway { 2 } else { 1 };
    let rest = bytes.get(from..).unwrap_or_default();
    let window = &rest[..rest.len().min(factor * MAX_HEAD)];
    (window, vec![EMPTY_HEADER; (window.len() / 3).min(factor * MAX_FIELDS)])
}

fn length_of(
    parsed: httparse::Result<usize>,
    window: &[u8],
    author: Author,
) -> Result<usize, Flaw> {
    match parsed {
        Ok(Status::Complete(length)) => Ok(length),
        Ok(Status::Partial) if window.len() < MAX_HEAD || author == Author::Gateway => {
            Err(Flaw::Unfinished)
        }
        Ok(Status::Partial) | Err(httparse::Error::TooManyHeaders) => Err(Flaw::TooLarge),
        Err(_) => Err(Flaw::Invalid),
    }
}

fn pairs<'a>(parsed: &[Header<'a>]) -> Vec<Field<'a>> {
    parsed.iter().map(|field| (field.name, field.value)).collect()
}

fn decimal(digits: &[u8]) -> Option<u64> {
    if !digits.iter().all(u8::is_ascii_digit) {
        return None;
    }
    str::from_utf8(digits).ok()?.parse().ok()
}
