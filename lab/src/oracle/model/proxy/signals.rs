//! What a gateway must do when it is told to reload or to stop (CAP-5).

use super::connection::Connection;
use super::deadline::require;
use super::life::Life;
use super::log::PATIENCE;
use super::socket::Moment;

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
            connections.iter().map(|it| it.pipe.closed().at).fold(heard, std::time::Duration::max);
        let due = last_closed.min(self.drain_end().map_or(heard, |(_, latest)| latest)) + PATIENCE;
        require(self.end.at <= due, || {
            format!(
                "the gateway had to exit by {}, but ran until {}",
                Moment::of_timer(due),
                self.end
            )
        })
    }
}
