//! An upstream HTTP proxy. It dials whatever address it is given, so that a wrong one is seen.

use std::io;

use data_encoding::BASE64;
use egress_gateway::host::Listener;
use futures_util::FutureExt;
use tokio::io::AsyncWriteExt;

use super::request::{self, Request};
use crate::addresses::TABLE;
use crate::net::{Io, Stage};
use crate::scenario::Upstream;
use crate::trace::{What, field};

/// Usually in the gateway's hosts file, so that finding the proxy takes no query.
pub(crate) const NAME: &str = Upstream::CANDIDATES[0];
pub(crate) const PASSWORD_FILE: &str = "/run/egress-gateway/upstream-password";

/// A second user and password. In Base64 they have a plus and a slash, and fill more than a line.
pub(crate) const ODD_LOGIN: (&str, &str) =
    ("Zoë @corp", " 40c2e9b1:?>?>~~~ ÿ%41 and some more words to make it long ");

/// The gateway's `upstream` key.
pub(super) fn settings() -> String {
    let user = Upstream::USER;
    format!("upstream: {{ proxy: '{}', user: {user}, password_file: {PASSWORD_FILE} }}\n", url())
}

pub(crate) fn url() -> String {
    format!("http://{NAME}:{}", TABLE.upstream().port())
}

/// Starts accepting connections.
pub(crate) fn start<S: Stage>(stage: &S, behaviour: Upstream) -> io::Result<()> {
    let ((listener, _), own) = (stage.listen(TABLE.upstream())?, stage.clone());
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
    stage.record(What::UpstreamAsked { target: target.clone(), host });

    let has_login =
        |encoded| field(&fields, "proxy-authorization") == Some(format!("Basic {encoded}"));
    let is_odd = has_login(BASE64.encode(format!("{}:{}", ODD_LOGIN.0, ODD_LOGIN.1).as_bytes()));
    let is_known = is_odd || has_login(Upstream::encoded_login());
    let site = match target.parse() {
        _ if !is_known || behaviour == Upstream::RejectsLogin => Err(407),
        Ok(address) => stage.connect(address).await.map_err(|_| 502),
        Err(_) => Err(400),
    };
    match site {
        Ok(site) => {
            let framing = match behaviour {
                Upstream::AddsFraming => "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n",
                Upstream::Working | Upstream::RejectsLogin | Upstream::ShortName => "",
            };
            let status = if is_odd { "103 Early Hints\r\n\r\nHTTP/1.0 299" } else { "200 OK" };
            gateway.write_all(format!("HTTP/1.1 {status}\r\n{framing}\r\n").as_bytes()).await?;
            tokio::io::copy_bidirectional(&mut gateway, &mut Io::new(site)).await.map(drop)
        }
        Err(status) => request::reply(&mut gateway, status, "", b"").await,
    }
}
