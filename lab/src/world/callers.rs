//! Connections that send what they are told to, read nothing, and stay.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use egress_gateway::host::Stream;
use futures_util::future::join_all;

use crate::addresses::{MONITOR_PORT, TABLE};
use crate::net::Stage;
use crate::scenario::{CONTROL_SOCKET, Callers, Endpoint};
use crate::trace::{Asked, EventKind, Got, Purpose, Trouble};

/// Longer than the control interface waits for a caller.
const STAY: Duration = Duration::from_secs(15);

/// Returns once each has sent its bytes, or has failed to.
pub(super) async fn call<S: Stage>(stage: &S, callers: &Callers) {
    let Callers { at, count, ref bytes, half_close } = *callers;
    let purpose = if at == Endpoint::Proxy { Purpose::Raw } else { Purpose::Control };
    stage.record(EventKind::Asked(Asked::new(&format!("{} raw bytes", bytes.len()), purpose)));
    let call_once = || async move {
        let stream = connect(stage, at).await?;
        stream.write_all(bytes).await?;
        if half_close {
            stream.close_write()?;
        }
        Ok::<_, io::Error>(stream)
    };
    let streams = stage.within(STAY, join_all((0..count).map(|_| call_once()))).await;
    stage.record(EventKind::Got(Got { trouble: Some(Trouble::Unawaited), ..Got::default() }));
    let own = stage.clone();
    stage.spawn(async move {
        own.sleep(STAY).await;
        drop(streams);
    });
}

/// To a listener of the stage's gateway.
pub(super) async fn connect<S: Stage>(stage: &S, at: Endpoint) -> io::Result<S::Stream> {
    match at {
        Endpoint::Control => stage.connect_locally(CONTROL_SOCKET.as_ref()).await,
        Endpoint::Monitor => stage.connect(SocketAddr::new(TABLE.proxy().ip(), MONITOR_PORT)).await,
        Endpoint::Proxy => stage.connect(TABLE.proxy()).await,
    }
}
