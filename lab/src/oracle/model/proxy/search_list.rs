//! The lookups of an upstream proxy's name, which the search list completes.

use std::time::Duration;

use super::deadline::require;
use super::life::Life;
use super::query::Query;
use crate::addresses::TABLE;
use crate::scenario::Upstream;

/// That of the proxy's address.
const TTL: Duration = Duration::from_mins(1);

impl Life<'_> {
    /// The candidates are tried in glibc's order, and the answer is kept for its TTL at most.
    pub(super) fn check_search_list(&self) -> Result<(), String> {
        if !self.script.upstream.is_some_and(Upstream::is_looked_up) || self.script.runs.is_some() {
            return Ok(());
        }
        let queries = Vec::from_iter(self.pipes.values().filter_map(Query::of));
        // A question whose connection was never made can have been about any name.
        let may_ask = |query: &Query, name| query.question.as_ref().is_none_or(|it| it.0 == name);
        let [short, whole] = Upstream::CANDIDATES;
        if self.script.upstream == Some(Upstream::AbsoluteName) {
            let mut asked = queries.iter().filter_map(|query| query.question.as_ref());
            return require(asked.all(|(name, _)| name != whole), || {
                format!("the proxy's name ends with a dot, but {whole} was looked up")
            });
        }
        let has_enough_dots = !self.script.resolver_options.contains(&"ndots:2");
        let (first, second) = if has_enough_dots { (short, whole) } else { (whole, short) };
        let earliest = queries.iter().find(|it| may_ask(it, first) || may_ask(it, second));
        require(earliest.is_none_or(|query| may_ask(query, first)), || {
            format!("{first} had to be looked up before {second}, but was not")
        })?;
        for pipe in self.pipes.values().filter(|it| it.traffic.socket.to == TABLE.upstream()) {
            let opened = pipe.opened();
            let is_recent = |it: &Query| it.start < opened && opened.at <= it.end.at + TTL;
            require(queries.iter().any(|it| may_ask(it, whole) && is_recent(it)), || {
                format!("{whole} had to be looked up again before {opened}, but was not")
            })?;
        }
        Ok(())
    }
}
