//! An HTTP proxy as the way out (RTE-1). It is given a checked address, never a name to resolve.

use std::io;
use std::net::SocketAddr;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::resolver::Resolver;
use super::{DialError, dial, read_file};
use crate::config;
use crate::host::{Host, Stream};
use crate::http::{Response, Wire};
use crate::policy::{CheckedAddr, Origin, Site};

/// It has no `Debug`, so that its login cannot be printed by accident.
pub(super) struct Upstream {
    /// A service endpoint: the operator chose it, so it is not judged.
    proxy: Origin,
    /// A whole field line, or nothing.
    authorization: String,
}

impl Upstream {
    pub(super) fn new(
        host: &impl Host,
        config::Upstream { proxy, login }: config::Upstream,
    ) -> io::Result<Self> {
        let authorization =
            login.map(|(user, file)| authorization(host, &user, &file)).transpose()?;
        Ok(Self { proxy, authorization: authorization.unwrap_or_default() })
    }

    pub(super) async fn tunnel<H: Host>(
        &self,
        host: &H,
        resolver: &Resolver<H>,
        to: &CheckedAddr,
    ) -> Result<Wire<H::Stream>, DialError> {
        let mut wire =
            Wire::new(self.connect(host, resolver).await.ok_or(DialError::UpstreamUnreachable)?);
        let target = to.get().to_string();
        let request =
            format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{}\r\n", self.authorization);
        wire.stream
            .write_all(request.as_bytes())
            .await
            .map_err(|_| DialError::UpstreamUnreachable)?;
        loop {
            let response = wire.incoming().head(|bytes| Response::parse(bytes, false)).await;
            match response.ok().flatten().ok_or(DialError::UpstreamUnreachable)?.status {
                ..200 => {}
                200..300 => return Ok(wire),
                407 => return Err(DialError::UpstreamLogin),
                _ => return Err(DialError::UpstreamSaidNo),
            }
        }
    }

    async fn connect<H: Host>(&self, host: &H, resolver: &Resolver<H>) -> Option<H::Stream> {
        let addresses = match self.proxy.site() {
            Site::Name(name) => resolver.resolve(name).await,
            Site::Address(ip) => [*ip].into(),
        };
        let attempts = (0..addresses.len())
            .map(|index| host.connect(SocketAddr::new(addresses[index], self.proxy.port())));
        dial::first_to_connect(host, attempts).await?.ok()
    }
}

fn authorization(host: &impl Host, user: &str, password_file: &Path) -> io::Result<String> {
    let file = read_file(host, password_file)?;
    let text = str::from_utf8(&file)
        .map_err(|_| io::Error::other(format!("{} is not UTF-8", password_file.display())))?;
    let password = text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
    Ok(format!(
        "Proxy-Authorization: Basic {}\r\n",
        BASE64_STANDARD.encode(format!("{user}:{password}"))
    ))
}
