//! An HTTP proxy as the way out (RTE-1). It is given a checked address, never a name to resolve.

use std::io;

use std::path::Path;

use data_encoding::BASE64;

use super::{DialError, Route, read_file};
use crate::config::{self, NameForm};
use crate::host::{Host, Stream};
use crate::net::http::{Response, Wire};
use crate::policy::{CheckedAddr, Origin};

/// It has no `Debug`, so that its login cannot be printed by accident.
pub(crate) struct Upstream {
    /// A service endpoint: the operator chose it, so it is not judged.
    proxy: Origin,
    form: NameForm,
    /// A whole field line, or nothing.
    authorization: String,
}

impl Upstream {
    pub(crate) fn new(proxy: Origin, form: NameForm, login: Option<(&str, &str)>) -> Self {
        let authorization = login.map(|(user, password)| {
            let login = BASE64.encode(format!("{user}:{password}").as_bytes());
            format!("Proxy-Authorization: Basic {login}\r\n")
        });
        Self { proxy, form, authorization: authorization.unwrap_or_default() }
    }

    pub(crate) fn configured(
        host: &impl Host,
        config::Upstream { proxy, form, login }: config::Upstream,
    ) -> io::Result<Self> {
        Ok(match login {
            Some((user, file)) => Self::new(proxy, form, Some((&user, &password_in(host, &file)?))),
            None => Self::new(proxy, form, None),
        })
    }

    pub(super) async fn tunnel<H: Host>(
        &self,
        route: &Route<H>,
        to: &CheckedAddr,
    ) -> Result<Wire<H::Stream>, DialError> {
        let stream = route.reach_service(&self.proxy, self.form).await;
        let mut wire = Wire::new(stream.map_err(|_| DialError::UpstreamUnreachable)?);
        let target = to.get().to_string();
        let request =
            format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{}\r\n", self.authorization);
        wire.stream
            .write_all(request.as_bytes())
            .await
            .map_err(|_| DialError::UpstreamUnreachable)?;
        loop {
            let status = wire.incoming().head(Response::status_only).await;
            match status.ok().flatten().ok_or(DialError::UpstreamUnreachable)? {
                ..200 => {}
                200..300 => return Ok(wire),
                407 => return Err(DialError::UpstreamLogin),
                _ => return Err(DialError::UpstreamSaidNo),
            }
        }
    }
}

fn password_in(host: &impl Host, path: &Path) -> io::Result<String> {
    let file = read_file(host, path)?;
    let text = str::from_utf8(&file)
        .map_err(|_| io::Error::other(format!("{} is not UTF-8", path.display())))?;
    Ok(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned())
}
