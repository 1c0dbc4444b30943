//! Sends a message that is in several parts, without a copy of the whole for each connection.

use std::io;

use bytes::Bytes;
use tokio::io::{AsyncWrite, AsyncWriteExt};

const WRITE_SIZE: usize = 64 * 1024;

/// Writes the parts as if they were joined, so a short message is one write, and then flushes.
pub(super) async fn write(io: &mut (impl AsyncWrite + Unpin), parts: &[Bytes]) -> io::Result<()> {
    let mut buffer = Vec::new();
    for part in parts {
        let mut rest = &part[..];
        while !rest.is_empty() {
            let count = rest.len().min(WRITE_SIZE - buffer.len());
            buffer.extend_from_slice(&rest[..count]);
            rest = &rest[count..];
            if buffer.len() == WRITE_SIZE {
                io.write_all(&buffer).await?;
                buffer.clear();
            }
        }
    }
    io.write_all(&buffer).await?;
    io.flush().await
}
