//! The model's time. It knows bounds, and says nothing where a deadline falls between them.

use std::ops::Add;
use std::time::Duration;

use super::dice::Dice;

/// The most that a step takes when nothing holds it up.
pub(super) const STEP: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Default)]
pub(super) struct Moment {
    earliest: Duration,
    latest: Duration,
}

impl Moment {
    pub(super) fn pass(&mut self, span: Duration) {
        *self = *self + span;
    }

    /// Anything up to this long passes.
    pub(super) fn blur(&mut self, span: Duration) {
        self.latest += span;
    }

    /// Whether `deadline` has passed, if that holds for something that begins now and takes `span`.
    pub(super) fn is_past(self, deadline: Self, span: Duration) -> Option<bool> {
        match () {
            () if self.earliest > deadline.latest => Some(true),
            () if self.latest + span + STEP < deadline.earliest => Some(false),
            () => None,
        }
    }

    /// A wait that ends just before the deadline, on it, or just after it.
    pub(super) fn near(self, deadline: Self, dice: &mut Dice<'_>) -> Duration {
        let wait = match dice.below(5) {
            0 | 1 => (deadline.latest + STEP).saturating_sub(self.earliest),
            2 | 3 => deadline.earliest.saturating_sub(self.latest + 2 * STEP),
            _ => deadline
                .earliest
                .saturating_sub(self.earliest + Duration::from_millis(dice.below(250) as u64)),
        };
        wait.max(Duration::from_millis(1))
    }
}

impl Add<Duration> for Moment {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self { earliest: self.earliest + span, latest: self.latest + span }
    }
}

pub(super) const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}
