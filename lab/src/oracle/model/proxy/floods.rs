//! Which refusals may be counted in place of a line (CAP-6).

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use super::line::Line;
use crate::oracle::refusal_limit::{
    COST_OF_LINE, MAX_ALLOWANCES, MAX_DEBT, add_line, allowance_of,
};

/// No refusal is left out before this many have had their line.
const BURST: u64 = 1000;

/// The floods of refusals in one log.
pub(super) enum Floods {
    None,
    /// By reason and client, the time of each line, and when the debt would be paid off after it.
    Known(BTreeMap<(String, String), Vec<(Duration, Duration)>>),
    /// Lines were written late, or clients may have shared an allowance.
    Unclear,
}

impl Floods {
    pub(super) fn of(lines: &[Line], are_on_time: bool) -> Self {
        // A refusal whose line a broken log lost has used its allowance all the same.
        let refusals = |line: &Line| match line.text("cause") {
            "log_unavailable" => line.fields["lines"].as_u64().unwrap_or_default(),
            _ => line.fields["reason"].is_string().into(),
        };
        if lines.iter().map(refusals).sum::<u64>() < BURST {
            return Self::None;
        }
        let mut debts = BTreeMap::<_, Vec<_>>::new();
        for line in lines {
            let Some(allowance) = allowance_of(&line.fields) else { continue };
            let history = debts.entry(allowance).or_default();
            let mut paid_at = history.last().map_or(Duration::ZERO, |&(_, paid_at)| paid_at);
            add_line(&mut paid_at, line.moment.at);
            history.push((line.moment.at, paid_at));
        }
        if are_on_time && debts.len() < MAX_ALLOWANCES { Self::Known(debts) } else { Self::Unclear }
    }

    /// Whether the allowance for this line can have been used up between these times.
    pub(super) fn explain(&self, missing: &Value, from: Duration, until: Duration) -> bool {
        match (self, allowance_of(missing)) {
            (Self::None, _) | (_, None) => false,
            (Self::Unclear, _) => true,
            (Self::Known(debts), Some(allowance)) => {
                let history = debts.get(&allowance).map_or(&[][..], Vec::as_slice);
                let earlier = &history[..history.partition_point(|&(at, _)| at <= until)];
                earlier.last().is_some_and(|&(_, paid_at)| paid_at + COST_OF_LINE > from + MAX_DEBT)
            }
        }
    }
}
