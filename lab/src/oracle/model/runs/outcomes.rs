//! The ways in which a piece of work may end, gathered stage by stage.

use std::collections::BTreeSet;

use super::timeline::Held;
use super::{Verdict, require};

#[derive(Clone)]
pub(super) struct Outcomes {
    pub(super) may_succeed: bool,
    reasons: BTreeSet<&'static str>,
}

impl Outcomes {
    /// Before any stage.
    pub(super) fn success() -> Self {
        Self { may_succeed: true, reasons: BTreeSet::new() }
    }

    /// Adds a stage that fails, for one of these reasons, while something holds. No work gets past
    /// one that fails throughout.
    pub(super) fn fails_while(&mut self, held: Held, reasons: &[&'static str]) {
        if self.may_succeed && held.ever() {
            self.reasons.extend(reasons);
            self.may_succeed = held != Held::Throughout;
        }
    }

    pub(super) fn fails_if(&mut self, holds: bool, reasons: &[&'static str]) {
        self.fails_while(Held::of([holds]), reasons);
    }

    pub(super) fn may_fail_if(&mut self, holds: bool, reasons: &[&'static str]) {
        self.fails_while(Held::of([holds, false]), reasons);
    }

    /// Adds stages that depend on which of several things the work meets.
    pub(super) fn for_any<T>(
        &mut self,
        choices: impl IntoIterator<Item = T>,
        mut add_stages: impl FnMut(&mut Self, T),
    ) {
        if !self.may_succeed {
            return;
        }
        let mut may_succeed = None;
        for choice in choices {
            let mut branch = Self::success();
            add_stages(&mut branch, choice);
            self.reasons.append(&mut branch.reasons);
            *may_succeed.get_or_insert(false) |= branch.may_succeed;
        }
        self.may_succeed = may_succeed.unwrap_or(true);
    }

    /// That `work` may end with this reason, or without one succeed.
    pub(super) fn allow(&self, work: &str, reason: Option<&str>) -> Verdict {
        let is_allowed = reason.map_or(self.may_succeed, |reason| self.reasons.contains(reason));
        require(is_allowed, || {
            let reasons = Vec::from_iter(self.reasons.iter().copied()).join(" or ");
            let wanted = match (self.may_succeed, reasons.is_empty()) {
                (true, true) => "succeed".to_owned(),
                (true, false) => format!("succeed or fail with {reasons}"),
                (false, _) => format!("fail with {reasons}"),
            };
            let found = reason.map_or("succeeded".to_owned(), |it| format!("failed with {it}"));
            format!("{work} {found}, and should {wanted}")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stage_after_a_certain_failure_adds_nothing() {
        let mut outcomes = Outcomes::success();
        outcomes.fails_while(Held::Partly, &["busy"]);
        assert_eq!(outcomes.allow("it", None), Ok(()));
        outcomes.fails_while(Held::Throughout, &["in_use"]);
        outcomes.fails_while(Held::Throughout, &["join_failed"]);
        let objection = "it failed with join_failed, and should fail with busy or in_use";
        assert_eq!(outcomes.allow("it", Some("join_failed")), Err(objection.to_owned()));
    }
}
