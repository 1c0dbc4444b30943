//! The signals of a real process.

use std::io;

use futures_lite::future::or;
use futures_util::FutureExt;
use tokio::signal::unix::{self, SignalKind};

use super::program::shares_terminal_with_child;
use crate::host::{Signal, Signals};
use crate::sync::if_any;

/// SIGHUP, SIGTERM and SIGINT.
pub struct OsSignals {
    terminate: unix::Signal,
    interrupt: unix::Signal,
    hangup: Option<unix::Signal>,
}

impl OsSignals {
    pub(super) fn install(is_wrapper: bool) -> io::Result<Self> {
        // A log at the file size limit is a full log, and no reason to die.
        drop(unix::signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);
        // A child inherits that a signal is ignored, but not that it is handled.
        let is_left_alone = is_wrapper && ignores_hangup();
        Ok(Self {
            terminate: unix::signal(SignalKind::terminate())?,
            interrupt: unix::signal(SignalKind::interrupt())?,
            hangup: (!is_left_alone).then(|| unix::signal(SignalKind::hangup())).transpose()?,
        })
    }
}

impl Signals for OsSignals {
    async fn next(&mut self) -> Signal {
        let interrupted = async {
            while self.interrupt.recv().await.is_some() && shares_terminal_with_child() {}
        };
        let stop = or(self.terminate.recv().map(drop), interrupted).map(|()| Signal::Stop);
        or(stop, if_any(self.hangup.as_mut().map(unix::Signal::recv)).map(|_| Signal::Reload)).await
    }
}

/// As under `nohup`. SIGHUP is the lowest bit of the mask.
fn ignores_hangup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok())
        .is_some_and(|mask| mask & 1 == 1)
}
