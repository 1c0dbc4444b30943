//! An upstream HTTP proxy. It dials whatever address it is given, so that a wrong one is seen.

use std::io;

use base64::prelude::{BASE64_STANDARD, Engine};
use egress_gateway::host::Listener;
use futures_util::FutureExt;
use tokio::io::AsyncWriteExt;

use super::response;
use crate::addresses::TABLE;
use crate::net::{Io, Stage};
use crate::scenario::Upstream;
use crate::trace::{What, field};

/// In the gateway's hosts file, so that finding the proxy takes no query.
pub(crate) const NAME: &str = "upstream.lab";
pub(crate) const PASSWORD_FILE: &str = "/run/egress-gateway/upstream-password";
pub(crate) const PASSWORD: &str = "upstream-password-7391";
const USER: &str = "lab";

/// The gateway's `upstream` key.
pub(super) fn settings() -> String {
    format!(
        "upstream: {{ proxy: 'http://{NAME}:{}', user: {USER}, password_file: {PASSWORD_FILE} }}\n",
        TABLE.upstream().port()
    )
}

/// The user and password, as Basic authentication encodes them.
pub(crate) fn encoded_login() -> String {
    BASE64_STANDARD.encode(format!("{USER}:{PASSWORD}"))
}

/// Starts accepting connections.
pub(crate) fn start<S: Stage>(stage: &S, behaviour: Upstream) -> io::Result<()> {
    let ((listener, _), own) = (stage.listen(TABLE.upstream())?, stage.clone());
    stage.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            own.spawn(serve(own.clone(), behaviour, Io::new(stream)).map(drop));
        }
    });
    Ok(())
}

async fn serve<S: Stage>(
    stage: S,
    behaviour: Upstream,
    mut gateway: Io<S::Stream>,
) -> io::Result<()> {
    let head = response::lines_until_empty(&mut gateway)
        .await
        .map_err(|_| io::ErrorKind::UnexpectedEof)?;
    let line = String::from_utf8_lossy(&head[0]).into_owned();
    let fields = response::fields(&head[1..]).unwrap_or_default();
    let target = line
        .strip_prefix("CONNECT ")
        .and_then(|rest| rest.split(' ').next())
        .unwrap_or(line.trim_end());
    stage.record(What::UpstreamAsked {
        target: target.to_owned(),
        host: field(&fields, "host").unwrap_or_default(),
    });

    let is_known =
        field(&fields, "proxy-authorization") == Some(format!("Basic {}", encoded_login()));
    let site = match target.parse() {
        _ if !is_known || behaviour == Upstream::RejectsLogin => {
            Err("407 Proxy Authentication Required")
        }
        Ok(address) => stage.connect(address).await.map_err(|_| "502 Bad Gateway"),
        Err(_) => Err("400 Bad Request"),
    };
    match site {
        Ok(site) => {
            gateway.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
            tokio::io::copy_bidirectional(&mut gateway, &mut Io::new(site)).await.map(drop)
        }
        Err(status) => {
            gateway
                .write_all(format!("HTTP/1.1 {status}\r\nContent-Length: 0\r\n\r\n").as_bytes())
                .await
        }
    }
}
