//! An upstream HTTP proxy. It dials whatever address it is given, so that a wrong one is seen.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use data_encoding::BASE64;
use egress_gateway::host::Listener;
use futures_util::FutureExt;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt};

use super::request::{self, Request};
use super::site::GREETING_PORT;
use crate::addresses::TABLE;
use crate::net::{Io, Stage};
use crate::scenario::Upstream;
use crate::trace::{EventKind, field};

/// Usually in the gateway's hosts file, so that finding the proxy takes no query.
pub(crate) const NAME: &str = Upstream::CANDIDATES[0];
pub(crate) const PASSWORD_FILE: &str = "/run/egress-gateway/upstream-password";

/// A second user and password. In Base64 they have a plus and a slash, and fill more than a line.
pub(crate) const ODD_LOGIN: (&str, &str) =
    ("Zoë @corp", " 40c2e9b1:?>?>~~~ ÿ%41 and some more words to make it long ");

const GREETING_TIMEOUT: Duration = Duration::from_millis(20);

/// The gateway's `upstream` key.
pub(super) fn settings(behaviour: Upstream) -> String {
    let user = if behaviour == Upstream::Chatty { ODD_LOGIN.0 } else { Upstream::USER };
    let mut url = url();
    if behaviour == Upstream::AbsoluteName {
        url = url.replace(NAME, &format!("{NAME}."));
    }
    format!("upstream: {{ proxy: '{url}', user: {user}, password_file: {PASSWORD_FILE} }}\n")
}

pub(crate) fn url() -> String {
    format!("http://{NAME}:{}", TABLE.upstream().port())
}

/// Starts accepting connections.
pub(crate) fn start<S: Stage>(stage: &S, behaviour: Upstream) -> io::Result<()> {
    let (listener, _) = stage.listen(TABLE.upstream())?;
    let own = stage.clone();
    stage.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            own.spawn(serve(own.relaying_for(&stream), behaviour, Io::new(stream)).map(drop));
        }
    });
    Ok(())
}

async fn serve<S: Stage>(
    stage: S,
    behaviour: Upstream,
    mut gateway: Io<S::Stream>,
) -> io::Result<()> {
    let Request { method, target, fields, .. } = request::read(&mut gateway).await?;
    let target = if method == "CONNECT" { target } else { format!("{method} {target}") };
    let host = field(&fields, "host").unwrap_or_default();
    stage.record(EventKind::UpstreamAsked { target: target.clone(), host });

    let has_login =
        |encoded| field(&fields, "proxy-authorization") == Some(format!("Basic {encoded}"));
    let is_odd = has_login(BASE64.encode(format!("{}:{}", ODD_LOGIN.0, ODD_LOGIN.1).as_bytes()));
    let is_known = is_odd || has_login(Upstream::encoded_login());
    if behaviour == Upstream::HangsUp {
        return gateway.write_all(b"HTTP/1.1 200 OK\r\n").await;
    }
    let site = match target.parse::<SocketAddr>() {
        _ if !is_known || behaviour == Upstream::RejectsLogin => Err(407),
        _ if behaviour == Upstream::Redirects => Err(302),
        Ok(address) => stage.connect(address).await.map(|site| (site, address)).map_err(|_| 502),
        Err(_) => Err(400),
    };
    match site {
        Ok((site, address)) => {
            let framing = match behaviour {
                Upstream::AddsFraming => "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n",
                _ => "",
            };
            let status = if is_odd { "103 Early Hints\r\n\r\nHTTP/1.0 299" } else { "200 OK" };
            let mut answer = format!("HTTP/1.1 {status}\r\n{framing}\r\n").into_bytes();
            let mut site = Io::new(site);
            if behaviour == Upstream::Chatty
                && address.port() == GREETING_PORT
                && let Some(Ok(greeting)) = stage.within(GREETING_TIMEOUT, site.fill_buf()).await
            {
                let length = greeting.len();
                answer.extend_from_slice(greeting);
                site.consume(length);
            }
            gateway.write_all(&answer).await?;
            tokio::io::copy_bidirectional(&mut gateway, &mut site).await.map(drop)
        }
        Err(status) => request::reply(&mut gateway, status, "", b"").await,
    }
}
