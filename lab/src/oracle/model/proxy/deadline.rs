//! Why and when something may end, or must.

use std::time::Duration;

use super::life::Life;
use super::socket::Moment;

/// One reason for which something may end at some time in an interval.
#[derive(Clone, Copy)]
pub(super) struct Cause {
    pub(super) reason: &'static str,
    pub(super) from: Duration,
    pub(super) until: Duration,
    /// Whether it must have ended by the end of the interval.
    pub(super) is_due: bool,
}

impl Cause {
    /// One that the model cannot see coming.
    pub(super) fn at_any_time(reason: &'static str) -> Self {
        Self { reason, from: Duration::ZERO, until: Moment::NEVER.at, is_due: false }
    }

    pub(super) fn due_if(self, is_due: bool) -> Self {
        Self { is_due, ..self }
    }

    /// For what cannot be acted on before this time.
    pub(super) fn not_before(self, at: Duration) -> Self {
        Self { until: self.until.max(at), ..self }
    }
}

impl Life<'_> {
    pub(super) fn due(&self, reason: &'static str, at: Duration) -> Cause {
        self.due_between(reason, at, at)
    }

    pub(super) fn due_between(
        &self,
        reason: &'static str,
        from: Duration,
        until: Duration,
    ) -> Cause {
        Cause { reason, from, until: self.awake(until), is_due: true }
    }

    /// For a timer that is set at `start`.
    pub(super) fn due_after(&self, reason: &'static str, start: Duration, span: Duration) -> Cause {
        self.due_between(reason, start + span, self.awake(start) + span)
    }

    pub(super) fn shutdown(&self) -> Option<Cause> {
        self.drain_end().map(|(from, until)| Cause {
            reason: "shutdown",
            from,
            until,
            is_due: true,
        })
    }

    /// Objects if something went on until `end`, though it had to end before.
    pub(super) fn check_not_overdue(&self, causes: &[Cause], end: Moment) -> Result<(), String> {
        let end = end.min(self.end);
        let overdue = causes.iter().filter(|cause| cause.is_due && cause.until < end.at);
        match overdue.min_by_key(|cause| cause.until) {
            Some(Cause { reason, until, .. }) => Err(format!(
                "it had to end as `{reason}` by {}, but went on until {end}",
                Moment::of_timer(*until)
            )),
            None => Ok(()),
        }
    }

    /// The reasons for which something may have ended at `end`. None, if the process died first.
    pub(super) fn explain(
        &self,
        causes: &[Cause],
        end: Moment,
    ) -> Result<Vec<&'static str>, String> {
        self.check_not_overdue(causes, end)?;
        if end >= self.end {
            return Ok(Vec::new());
        }
        let fitting = causes.iter().filter(|cause| (cause.from..=cause.until).contains(&end.at));
        let reasons = Vec::from_iter(fitting.map(|cause| cause.reason));
        if reasons.is_empty() {
            return Err(format!("it had to go on, but the gateway ended it at {end}"));
        }
        Ok(reasons)
    }
}

pub(super) fn require(holds: bool, objection: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(objection()) }
}
