//! Values that change over time, and whether something held during a span of it.

use std::time::Duration;

/// When something that has not happened by the end of a case happens.
pub(super) const NEVER: Duration = Duration::from_secs(1 << 40);

/// A span of time, with both its ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Window {
    pub(super) from: Duration,
    pub(super) until: Duration,
}

/// For how much of a window something held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Held {
    Never,
    Partly,
    Throughout,
}

/// Each value, with the time from which it held.
pub(super) struct Timeline<T>(Vec<(Duration, T)>);

impl Window {
    pub(super) fn new(from: Duration, until: Duration) -> Self {
        Self { from, until }
    }

    pub(super) fn around(moment: Duration, margin: Duration) -> Self {
        Self::new(moment.saturating_sub(margin), moment + margin)
    }

    pub(super) fn contains(self, moment: Duration) -> bool {
        self.from <= moment && moment <= self.until
    }

    pub(super) fn overlaps(self, other: Self) -> bool {
        self.from <= other.until && other.from <= self.until
    }

    pub(super) fn length(self) -> Duration {
        self.until.saturating_sub(self.from)
    }
}

impl Held {
    /// Of the parts of a window, each of which says whether it held then.
    pub(super) fn of(parts: impl IntoIterator<Item = bool>) -> Self {
        let mut has_held = false;
        let mut has_failed = false;
        for holds in parts {
            has_held |= holds;
            has_failed |= !holds;
        }
        match (has_held, has_failed) {
            (false, _) => Self::Never,
            (true, true) => Self::Partly,
            (true, false) => Self::Throughout,
        }
    }

    pub(super) fn ever(self) -> bool {
        self != Self::Never
    }
}

impl<T> Timeline<T> {
    pub(super) fn new(first: T) -> Self {
        Self(vec![(Duration::ZERO, first)])
    }

    pub(super) fn set(&mut self, at: Duration, value: T) {
        self.0.push((at, value));
    }

    pub(super) fn last(&self) -> &T {
        &self.0[self.0.len() - 1].1
    }

    /// After all that happened at that moment.
    pub(super) fn at(&self, moment: Duration) -> &T {
        &self.0[self.index_at(moment)].1
    }

    /// Each value that held in a window, with the part of the window in which it did.
    pub(super) fn spans(&self, window: Window) -> impl Iterator<Item = (Window, &T)> {
        (self.index_at(window.from)..=self.index_at(window.until)).map(move |index| {
            let (since, value) = &self.0[index];
            let next = self.0.get(index + 1).map_or(NEVER, |(at, _)| *at);
            (Window::new(window.from.max(*since), window.until.min(next)), value)
        })
    }

    pub(super) fn during(&self, window: Window) -> impl Iterator<Item = &T> {
        self.spans(window).map(|(_, value)| value)
    }

    pub(super) fn held(&self, window: Window, holds: impl Fn(&T) -> bool) -> Held {
        Held::of(self.during(window).map(holds))
    }

    /// The spans of the whole case in which something held.
    pub(super) fn whenever(&self, holds: impl Fn(&T) -> bool) -> impl Iterator<Item = Window> {
        let all = self.spans(Window::new(Duration::ZERO, NEVER));
        all.filter(move |(_, value)| holds(value)).map(|(span, _)| span)
    }

    fn index_at(&self, moment: Duration) -> usize {
        self.0.partition_point(|(since, _)| *since <= moment) - 1
    }
}

impl<T: PartialEq> Timeline<T> {
    pub(super) fn was(&self, window: Window, values: &[T]) -> Held {
        self.held(window, |value| values.contains(value))
    }

    /// Whether it had this value, and no other.
    pub(super) fn stayed(&self, window: Window, value: T) -> bool {
        self.was(window, &[value]) == Held::Throughout
    }
}

impl<T: Default> Default for Timeline<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

/// When work that begins at `from` and takes `span` is done, if it must begin anew after each of
/// these interruptions, which are in order.
pub(super) fn done_by(from: Duration, span: Duration, interruptions: &[Window]) -> Duration {
    let mut deadline = from + span;
    for interruption in interruptions {
        if interruption.overlaps(Window::new(from, deadline)) {
            deadline = deadline.max(interruption.until + span);
        }
    }
    deadline
}

/// Such as "12.030 s".
pub(super) fn seconds(time: Duration) -> String {
    format!("{:.3} s", time.as_secs_f64())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn window(from: u64, until: u64) -> Window {
        Window::new(Duration::from_secs(from), Duration::from_secs(until))
    }

    #[test]
    fn change_at_the_start_of_a_window_holds_throughout_it() {
        let mut is_down = Timeline::new(false);
        is_down.set(Duration::from_secs(5), true);
        assert_eq!(is_down.was(window(0, 4), &[true]), Held::Never);
        assert_eq!(is_down.was(window(0, 5), &[true]), Held::Partly);
        assert_eq!(is_down.was(window(5, 9), &[true]), Held::Throughout);
    }

    #[test]
    fn only_an_interruption_before_the_deadline_moves_it() {
        let second = Duration::from_secs(1);
        let interruptions = [window(0, 1), window(3, 10), window(11, 12), window(20, 30)];
        assert_eq!(done_by(2 * second, second, &interruptions), 13 * second);
    }
}
