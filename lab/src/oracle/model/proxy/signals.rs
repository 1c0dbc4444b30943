//! What a gateway must do when it is told to reload or to stop, or fails to accept (CAP-5, HTTP-5).

use std::time::Duration;

use super::connection::Connection;
use super::deadline::require;
use super::life::Life;
use super::log::WRITE_TIMEOUT;
use super::socket::Moment;
use crate::trace::SyscallKind;

/// Far longer than any pause between two tries to accept.
const MAX_BACKOFF: Duration = Duration::from_mins(1);

impl Life<'_> {
    pub(super) fn check_reloads(&self) -> Result<(), String> {
        for reload in &self.reloads {
            let is_right = match reload.number {
                Some(number) => reload.report == format!("reloaded as revision {number}"),
                None => reload.report.starts_with("error"),
            };
            let wanted =
                reload.number.map_or("be rejected".to_owned(), |it| format!("make revision {it}"));
            require(is_right, || {
                format!("the reload had to {wanted}, but the gateway said: {}", reload.report)
            })?;
        }
        let stop = self.stop_signals.first().unwrap_or(&self.end);
        for signal in self.reload_signals.iter().filter(|signal| self.awake(signal.at) < stop.at) {
            let is_heeded = self
                .reloads
                .iter()
                .any(|it| it.moment > *signal && self.is_on_time(signal.at, it.moment.at));
            require(is_heeded, || {
                format!("the settings had to be read again at {signal}, but were not")
            })?;
        }
        Ok(())
    }

    /// A failure to accept passes, so it must try again.
    pub(super) fn check_accepting(&self) -> Result<(), String> {
        let is_failure = |kind| kind == SyscallKind::AcceptFailed;
        let Some(failure) = self.machine_calls.iter().rfind(|call| is_failure(call.kind)) else {
            return Ok(());
        };
        let stop = self.stop_signals.first().unwrap_or(&self.end);
        let is_ignored = |(moment, number): &&(Moment, u32)| {
            let due = self.awake(moment.at.max(failure.moment.at) + MAX_BACKOFF);
            due < stop.at && !self.pipes.contains_key(number)
        };
        match self.arrivals.iter().find(is_ignored) {
            Some((moment, _)) => {
                Err(format!("the client that came at {moment} had to be accepted, but never was"))
            }
            None => Ok(()),
        }
    }

    /// It takes no new client, and exits once its last one is done and its log is written.
    pub(super) fn check_stop(&self, connections: &[Connection<'_>]) -> Result<(), String> {
        let Some(stop) = self.stop_signals.first() else {
            return require(!self.has_exited, || {
                format!("the gateway exited at {}, though nobody stopped it", self.end)
            });
        };
        let heard = self.awake(stop.at);
        if let Some(late) = connections.iter().find(|it| it.pipe.opened().at > heard) {
            return Err(format!(
                "the gateway was stopping, but took a client at {}",
                late.pipe.opened()
            ));
        }
        // A run's teardown takes its own time.
        if self.script.runs.is_some() {
            return Ok(());
        }
        let last_closed =
            connections.iter().map(|it| it.pipe.closed().at).fold(heard, Duration::max);
        let due =
            last_closed.min(self.drain_end().map_or(heard, |(_, latest)| latest)) + WRITE_TIMEOUT;
        require(self.end.at <= due, || {
            format!(
                "the gateway had to exit by {}, but ran until {}",
                Moment::of_timer(due),
                self.end
            )
        })
    }
}
