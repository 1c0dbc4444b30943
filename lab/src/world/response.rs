//! Reads one response, strictly. hyper's client cannot be used: it would not send a host as typed.

use std::io;

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

use crate::trace::{Response, Trouble, field};

/// The next final response. If its body stops short, it is returned as far as it came.
pub(super) async fn read(
    io: &mut (impl AsyncBufRead + Unpin),
    method: &str,
) -> Result<Response, Trouble> {
    let mut response = head(io).await?;
    while response.status < 200 && response.status != 101 {
        response = head(io).await?;
    }
    if !has_body(method, response.status) {
        return Ok(response);
    }
    let mut body = Vec::new();
    let ending = match (
        field(&response.fields, "transfer-encoding"),
        field(&response.fields, "content-length"),
    ) {
        (None, None) => io.read_to_end(&mut body).await.map(drop).map_err(Trouble::from),
        (None, Some(length)) => {
            counted(io, length.parse().map_err(|_| garbled("a bad Content-Length"))?, &mut body)
                .await
        }
        (Some(coding), None) if coding.eq_ignore_ascii_case("chunked") => {
            chunked(io, &mut body).await
        }
        (Some(_), _) => Err(garbled("ambiguous framing")),
    };
    match ending {
        Ok(()) | Err(Trouble::Closed) => {
            Ok(Response { body: body.into(), is_whole: ending.is_ok(), ..response })
        }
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
    let fields = head
        .headers
        .iter()
        .map(|field| (field.name.to_owned(), String::from_utf8_lossy(field.value).into_owned()));
    Ok(Response { status, fields: fields.collect(), body: bytes::Bytes::new(), is_whole: true })
}

async fn counted(
    io: &mut (impl AsyncBufRead + Unpin),
    length: u64,
    body: &mut Vec<u8>,
) -> Result<(), Trouble> {
    if io.take(length).read_to_end(body).await? as u64 == length {
        Ok(())
    } else {
        Err(Trouble::Closed)
    }
}

async fn chunked(io: &mut (impl AsyncBufRead + Unpin), body: &mut Vec<u8>) -> Result<(), Trouble> {
    loop {
        let Ok(httparse::Status::Complete((_, size))) =
            httparse::parse_chunk_size(&line(io).await?)
        else {
            return Err(garbled("a bad chunk size"));
        };
        if size == 0 {
            return lines_until_empty(io).await.map(drop);
        }
        counted(io, size, body).await?;
        if line(io).await? != b"\r\n" {
            return Err(garbled("a chunk that runs on"));
        }
    }
}

/// With the empty line.
async fn lines_until_empty(io: &mut (impl AsyncBufRead + Unpin)) -> Result<Vec<Vec<u8>>, Trouble> {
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
            _ => Self::Closed,
        }
    }
}
