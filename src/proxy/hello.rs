//! Holds a tunnel's first bytes back until they are a whole TLS ClientHello for its name (HTTP-7).

use rustls::server::Acceptor;

use super::reply::Failure;
use crate::host::Stream;
use crate::net::http::Incoming;

/// The largest hello that TLS libraries take, with room for its record headers.
const MAX_BYTES: usize = 96 * 1024;
const READ: usize = 4 * 1024;

/// Leaves all that it read in the buffer. rustls only parses here; nothing is decrypted.
pub(super) async fn await_hello_for(
    name: &str,
    mut client: Incoming<'_, impl Stream>,
) -> Result<(), Failure> {
    let mut acceptor = Acceptor::default();
    let mut shown = 0;
    while shown < MAX_BYTES {
        if shown == client.buffer.len() {
            match client.fill(READ).await {
                Ok(1..) => {}
                Ok(0) if shown > 0 => return Err(Failure::WrongHello),
                Ok(0) | Err(_) => return Err(Failure::ClientGone),
            }
        }
        shown +=
            acceptor.read_tls(&mut &client.buffer[shown..]).map_err(|_| Failure::WrongHello)?;
        if let Some(accepted) = acceptor.accept().map_err(|_| Failure::WrongHello)? {
            let hello = accepted.client_hello();
            let asked_for =
                hello.server_name().map(|asked| asked.strip_suffix('.').unwrap_or(asked));
            return if asked_for == Some(name) { Ok(()) } else { Err(Failure::WrongHello) };
        }
    }
    Err(Failure::WrongHello)
}
