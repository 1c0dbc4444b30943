//! The audit log of one process: when it could be written, and that it holds each line once (AUD-1).

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Duration;

use serde_json::Value;

use super::deadline::require;
use super::floods::Floods;
use super::life::Life;
use super::line::{Line, wrong_line};
use super::socket::Moment;
use crate::trace::SyscallKind;

/// How long a slow log may hold a request up.
pub(super) const WRITE_TIMEOUT: Duration = Duration::from_secs(1);
/// How soon the gateway must notice that its log has room again.
pub(super) const NOTICE: Duration = Duration::from_millis(100);

pub(super) struct Log {
    lines: Vec<Line>,
    /// The decisions about each client's address, and how many of them have been matched.
    decisions: BTreeMap<String, (Vec<usize>, Cell<usize>)>,
    /// By the id of their decision.
    ends: BTreeMap<String, usize>,
    /// When it turned bytes down.
    refusals: Vec<Moment>,
    /// When it had failed, or had taken nothing for too long.
    outages: Vec<Range<Moment>>,
    /// Whether lines were still waiting when the process ended.
    has_lost_lines: bool,
    floods: Floods,
    left_out: Cell<u64>,
}

impl Log {
    pub(super) fn of(life: &Life<'_>) -> Self {
        // `audit-matches-sockets` objects to a line that is not JSON.
        let read = |&(moment, text): &(Moment, &str)| {
            Some(Line { moment, fields: serde_json::from_str(text).ok()? })
        };
        let lines = Vec::from_iter(life.lines.iter().filter_map(read));
        let mut log = Self {
            floods: Floods::None,
            lines,
            decisions: BTreeMap::new(),
            ends: BTreeMap::new(),
            refusals: Vec::new(),
            outages: Vec::new(),
            has_lost_lines: false,
            left_out: Cell::new(0),
        };
        for (index, line) in log.lines.iter().enumerate() {
            match (line.text("event"), line.fields["client"].as_str()) {
                ("decision", Some(client)) => {
                    log.decisions.entry(client.to_owned()).or_default().0.push(index)
                }
                ("end", _) => drop(log.ends.insert(line.text("id").to_owned(), index)),
                _ => {}
            }
        }
        for call in &life.machine_calls {
            log.observe(call.moment, call.kind);
        }
        log.floods = Floods::of(&log.lines, log.refusals.is_empty());
        log
    }

    fn observe(&mut self, moment: Moment, kind: SyscallKind) {
        let broken_from = match kind {
            SyscallKind::LogFailed => moment,
            SyscallKind::LogBlocked => Moment::of_timer(moment.at + WRITE_TIMEOUT),
            SyscallKind::LogTook(_) if self.has_lost_lines => {
                self.has_lost_lines = false;
                let from = self.outages.pop().map_or(moment, |outage| outage.start);
                return self.outages.extend(Some(from..moment).filter(|it| !it.is_empty()));
            }
            _ => return,
        };
        self.refusals.push(moment);
        if !self.has_lost_lines {
            self.has_lost_lines = true;
            self.outages.push(broken_from..Moment::NEVER);
        }
    }

    pub(super) fn is_broken(&self, moment: Moment) -> bool {
        self.outages.iter().any(|outage| outage.contains(&moment))
    }

    /// Whether it broke or recovered between these moments, and at the time of the first.
    pub(super) fn has_changed(&self, from: Moment, until: Moment) -> bool {
        let mut changes = self.outages.iter().flat_map(|outage| [outage.start, outage.end]);
        changes.any(|change| change.at == from.at && (from..until).contains(&change))
    }

    pub(super) fn was_broken(&self, from: Duration, until: Duration) -> bool {
        self.outages.iter().any(|outage| outage.start.at <= until && from <= outage.end.at)
    }

    pub(super) fn was_held_up(&self, from: Duration, until: Duration) -> bool {
        let next = self.refusals.partition_point(|refusal| refusal.at < from);
        self.refusals.get(next).is_some_and(|refusal| refusal.at <= until)
    }

    /// Whether a line of this time can have been waiting when the process ended.
    pub(super) fn may_have_lost(&self, life: &Life<'_>, at: Duration) -> bool {
        let is_later = |line: &Line| {
            life.is_date_within(line.text("time"), at + Duration::from_millis(1), Moment::NEVER.at)
        };
        let last = self.lines.iter().rfind(|line| line.text("event") != "gap");
        self.has_lost_lines
            && (life.has_clock_jump(Moment::of_timer(Duration::ZERO))
                || !last.is_some_and(is_later))
    }

    /// Counts a refusal of about this time as left out, if it may be.
    pub(super) fn leave_out(&self, missing: &Value, from: Duration, until: Duration) -> bool {
        let may = self.floods.explain(missing, from, until) || self.was_broken(from, until);
        self.left_out.set(self.left_out.get() + u64::from(may));
        may
    }

    /// The first decision about a client's address that has not been matched.
    pub(super) fn next_decision(&self, client: &str) -> Option<&Line> {
        let (indices, matched) = self.decisions.get(client)?;
        indices.get(matched.get()).map(|&index| &self.lines[index])
    }

    pub(super) fn match_decision(&self, client: &str) {
        if let Some((_, matched)) = self.decisions.get(client) {
            matched.set(matched.get() + 1);
        }
    }

    pub(super) fn end_of(&self, id: &str) -> Option<&Line> {
        self.ends.get(id).map(|&index| &self.lines[index])
    }

    /// Compares the lines about the operator's acts with those that are wanted, in order.
    pub(super) fn check_acts(
        &self,
        life: &Life<'_>,
        wanted: &[(Moment, Value)],
    ) -> Result<(), String> {
        let is_act = |line: &&Line| ["grant", "revoke", "reload"].contains(&line.text("event"));
        let mut lines = self.lines.iter().filter(is_act);
        for (moment, wanted) in wanted {
            match lines.next() {
                Some(line) if line.says(wanted) && line.is_dated(life, moment.at, moment.at) => {}
                None if self.may_have_lost(life, moment.at) => {}
                found => return Err(wrong_line(wanted, *moment, found)),
            }
        }
        lines
            .next()
            .map_or(Ok(()), |line| Err(format!("nothing called for the line {}", line.fields)))
    }

    /// For when every client's requests have been matched with their lines.
    pub(super) fn check_nothing_left(&self, life: &Life<'_>) -> Result<(), String> {
        if let Some(line) = self.decisions.keys().find_map(|client| self.next_decision(client)) {
            return Err(format!("no request called for the line {}", line.fields));
        }
        let gaps = self.lines.iter().filter(|line| line.text("cause") != "torn_line");
        let counted: u64 = gaps.filter_map(|line| line.fields["lines"].as_u64()).sum();
        let missing = self.left_out.get();
        // A run's own requests can be left out too, and a count dies with its process.
        let is_too_high = counted > missing && life.script.runs.is_none();
        let is_too_low = counted < missing && life.has_exited && !self.has_lost_lines;
        require(!is_too_high && !is_too_low, || {
            format!("{missing} lines are missing from the log, but its gaps count {counted}")
        })
    }

    /// That it goes to the right file, is tried until it takes its lines, and has no id twice.
    pub(super) fn check_writing(&self, life: &Life<'_>) -> Result<(), String> {
        let mut retry_by = Moment::NEVER.at;
        let is_for_log = |kind| kind != SyscallKind::AcceptFailed;
        for call in life.machine_calls.iter().filter(|call| is_for_log(call.kind)) {
            let at = call.moment;
            require(at.at <= retry_by, || {
                format!("lines were waiting, but the log was not tried again until {at}")
            })?;
            retry_by = life.awake(at.at + NOTICE);
            // No request waits for a gateway that stops, and its last try follows its runs' teardown.
            if life.stop_signals.first().is_some_and(|stop| stop.at <= retry_by) {
                retry_by = Moment::NEVER.at;
            }
            if let SyscallKind::LogTook(file) = call.kind {
                retry_by = Moment::NEVER.at;
                // A reload writes its line before it reports.
                let current = life.revision(at);
                let next = life.revisions.get(current.number).filter(|next| next.from.at == at.at);
                require(
                    file == current.log_file || next.is_some_and(|it| file == it.log_file),
                    || {
                        format!(
                            "the log had to go to the file that its settings opened, but another was written at {at}"
                        )
                    },
                )?;
            }
        }
        require(life.end.at <= retry_by, || {
            "lines were waiting, but the log was never tried again".to_owned()
        })?;
        if life.has_exited && self.has_lost_lines {
            let stop = life.stop_signals.first().unwrap_or(&life.end).at;
            require(life.end.at >= stop + WRITE_TIMEOUT, || {
                "the gateway exited with no last try of its log".to_owned()
            })?;
        }
        let mut ids = BTreeSet::new();
        let mut decisions = self.lines.iter().filter(|line| line.text("event") == "decision");
        let repeated = decisions.find(|line| !ids.insert(line.text("id")));
        repeated.map_or(Ok(()), |line| {
            Err(format!("an earlier decision has the id of {}", line.fields))
        })
    }
}
