//! One request and its reply, for the world's small services.

use std::io;

use tokio::io::{AsyncBufRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::response;
use crate::scenario::Field;
use crate::trace::field;

pub(super) struct Request {
    pub(super) method: String,
    pub(super) target: String,
    pub(super) fields: Vec<Field>,
    pub(super) body: Vec<u8>,
}

pub(super) async fn read(io: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Request> {
    let head = response::lines_until_empty(io).await.map_err(|_| io::ErrorKind::UnexpectedEof)?;
    let line = String::from_utf8_lossy(&head[0]).into_owned();
    let mut words = line.split_whitespace().map(str::to_owned);
    let fields = response::fields(&head[1..]).unwrap_or_default();
    let mut body =
        vec![0; field(&fields, "content-length").and_then(|text| text.parse().ok()).unwrap_or(0)];
    io.read_exact(&mut body).await?;
    Ok(Request {
        method: words.next().unwrap_or_default(),
        target: words.next().unwrap_or_default(),
        fields,
        body,
    })
}

/// `fields` are whole lines.
pub(super) async fn reply(
    io: &mut (impl AsyncWrite + Unpin),
    status: u16,
    fields: &str,
    body: &[u8],
) -> io::Result<()> {
    let head = format!("HTTP/1.1 {status} \r\n{fields}Content-Length: {}\r\n\r\n", body.len());
    io.write_all(&[head.as_bytes(), body].concat()).await?;
    io.flush().await
}
