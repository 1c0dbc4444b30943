//! Reads one response, strictly. hyper's client cannot be used: it would not send a host as typed.

use std::io;

use tokio::io::{AsyncBufRead, AsyncBufReadExt};

use crate::scenario::Field;
use crate::trace::{Body, Response, Trouble, field};

/// The next final response. If its body stops short, it is returned as far as it came.
pub(super) async fn read(
    io: &mut (impl AsyncBufRead + Unpin),
    method: &str,
) -> Result<Response, Trouble> {
    let mut response = head(io).await?;
    while response.status < 200 && response.status != 101 {
        let interim = [
            response.other_fields,
            response.fields,
            vec![(response.status.to_string(), response.reason)],
        ];
        response = Response { other_fields: interim.concat(), ..head(io).await? };
    }
    if !has_body(method, response.status) {
        return Ok(response);
    }
    let Response { fields, other_fields, body, .. } = &mut response;
    let ending = match (field(fields, "transfer-encoding"), field(fields, "content-length")) {
        (None, None) => up_to(io, u64::MAX, body).await.map(drop),
        (None, Some(length)) => {
            counted(io, length.parse().map_err(|_| garbled("a bad Content-Length"))?, body).await
        }
        (Some(coding), None) if coding.eq_ignore_ascii_case("chunked") => {
            chunked(io, body).await.map(|trailers| other_fields.extend(trailers))
        }
        (Some(_), _) => Err(garbled("ambiguous framing")),
    };
    match ending {
        Ok(()) | Err(Trouble::Closed) => Ok(Response { is_whole: ending.is_ok(), ..response }),
        Err(trouble) => Err(trouble),
    }
}

pub(super) fn has_body(method: &str, status: u16) -> bool {
    method != "HEAD" && !matches!(status, ..200 | 204 | 304) && !opens_tunnel(method, status)
}

pub(super) fn opens_tunnel(method: &str, status: u16) -> bool {
    method == "CONNECT" && (200..300).contains(&status)
}

async fn head(io: &mut (impl AsyncBufRead + Unpin)) -> Result<Response, Trouble> {
    let lines = lines_until_empty(io).await?;
    let bytes = lines.concat();
    let mut slots = vec![httparse::EMPTY_HEADER; lines.len()];
    let mut head = httparse::Response::new(&mut slots);
    let parsed = httparse::ParserConfig::default()
        .allow_spaces_after_header_name_in_responses(true)
        .parse_response(&mut head, &bytes);
    let (Ok(httparse::Status::Complete(_)), Some(status)) = (parsed, head.code) else {
        return Err(garbled("a bad head"));
    };
    Ok(Response {
        reason: head.reason.unwrap_or_default().to_owned(),
        ..Response::new(status, owned(head.headers))
    })
}

/// The fields in lines that end with an empty one.
pub(super) fn fields(lines: &[Vec<u8>]) -> Option<Vec<Field>> {
    match httparse::parse_headers(&lines.concat(), &mut vec![httparse::EMPTY_HEADER; lines.len()]) {
        Ok(httparse::Status::Complete((_, parsed))) => Some(owned(parsed)),
        _ => None,
    }
}

fn owned(fields: &[httparse::Header<'_>]) -> Vec<Field> {
    fields
        .iter()
        .map(|field| (field.name.to_owned(), String::from_utf8_lossy(field.value).into_owned()))
        .collect()
}

pub(super) async fn counted(
    io: &mut (impl AsyncBufRead + Unpin),
    length: u64,
    body: &mut Body,
) -> Result<(), Trouble> {
    if up_to(io, length, body).await? == length { Ok(()) } else { Err(Trouble::Closed) }
}

/// How many bytes came before the end of the stream.
async fn up_to(
    io: &mut (impl AsyncBufRead + Unpin),
    most: u64,
    body: &mut Body,
) -> Result<u64, Trouble> {
    let mut read = 0;
    while read < most {
        let ready = io.fill_buf().await?;
        let count = (most - read).min(ready.len() as u64);
        if count == 0 {
            break;
        }
        body.push(&ready[..count as usize]);
        io.consume(count as usize);
        read += count;
    }
    Ok(read)
}

/// Returns the trailers.
async fn chunked(
    io: &mut (impl AsyncBufRead + Unpin),
    body: &mut Body,
) -> Result<Vec<Field>, Trouble> {
    loop {
        let Ok(httparse::Status::Complete((_, size))) =
            httparse::parse_chunk_size(&line(io).await?)
        else {
            return Err(garbled("a bad chunk size"));
        };
        if size == 0 {
            return fields(&lines_until_empty(io).await?).ok_or_else(|| garbled("a bad trailer"));
        }
        counted(io, size, body).await?;
        if line(io).await? != b"\r\n" {
            return Err(garbled("a chunk that runs on"));
        }
    }
}

/// With the empty line.
pub(super) async fn lines_until_empty(
    io: &mut (impl AsyncBufRead + Unpin),
) -> Result<Vec<Vec<u8>>, Trouble> {
    let mut lines = vec![line(io).await?];
    while !matches!(lines.last().map(Vec::as_slice), Some(b"\r\n" | b"\n")) {
        lines.push(line(io).await?);
    }
    Ok(lines)
}

async fn line(io: &mut (impl AsyncBufRead + Unpin)) -> Result<Vec<u8>, Trouble> {
    let mut line = Vec::new();
    io.read_until(b'\n', &mut line).await?;
    if line.ends_with(b"\n") { Ok(line) } else { Err(Trouble::Closed) }
}

fn garbled(why: &str) -> Trouble {
    Trouble::Garbled(why.to_owned())
}

impl From<io::Error> for Trouble {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            // How rustls reports a bad record or certificate.
            io::ErrorKind::InvalidData => Self::Garbled(error.to_string()),
            io::ErrorKind::ConnectionRefused => Self::NotListening,
            _ => Self::Closed,
        }
    }
}
