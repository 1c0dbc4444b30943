//! Finds marked values in bytes, however ordinary software has spelled them (DAT-3).
//!
//! Each value is encoded ahead of time into its `forms`, which the `finder` knows by their hashes.
//! A text is decoded into its `readings`, with and without its `escapes` and `unicode` differences,
//! and the `scanner` drops the separators of each. All of that streams, so a scan's memory does not
//! grow with the text. A few `secrets` are also looked for as they are, however short.
//!
//! A value that is reworded or encrypted is not found: [`super::zone`] is the defence against that.

mod charsets;
mod escapes;
mod finder;
mod forms;
mod readings;
mod scanner;
mod secrets;
mod spans;
#[cfg(test)]
mod tests;
mod unicode;

use super::{Origin, Site};
use finder::Finder;
use readings::Readings;
use scanner::{Place, Scanner};
use secrets::{Search, Secrets};
use spans::Spans;

const HIDDEN: &[u8] = b"[hidden]";

/// Values, each with the origins that may receive it.
pub(crate) struct Marks {
    finder: Finder,
    secrets: Secrets,
    /// By the value's number.
    recipients: Vec<Vec<Origin>>,
}

impl Marks {
    /// A value that it [cannot find](Self::can_find) is left out.
    pub(crate) fn new<'a>(values: impl IntoIterator<Item = (&'a str, Vec<Origin>)>) -> Self {
        Self::with_secrets(values, [])
    }

    /// The same, with a few more that are found whatever their length.
    pub(crate) fn with_secrets<'a>(
        values: impl IntoIterator<Item = (&'a str, Vec<Origin>)>,
        secrets: impl IntoIterator<Item = (&'a str, Vec<Origin>)>,
    ) -> Self {
        let mut all = Vec::from_iter(secrets);
        let mut secrets = Secrets::default();
        for (number, (secret, _)) in (0..).zip(&all) {
            secrets.insert(secret, number);
        }
        all.extend(values);
        let (values, recipients): (Vec<_>, Vec<_>) = all.into_iter().unzip();
        let mut finder = Finder::with_capacity(values.iter().map(|it| forms::estimate(it)).sum());
        let mut forms = forms::Writer::default();
        for (number, value) in (0..).zip(values) {
            forms.each(value, &mut |form| finder.insert(form, number));
        }
        Self { finder: finder.sorted(), secrets, recipients }
    }

    /// Whether a value can be told from ordinary text.
    pub(crate) fn can_find(value: &str) -> bool {
        value.bytes().filter(|&byte| scanner::is_kept(byte)).count() >= finder::MIN_LENGTH
    }

    /// Whether a text, given in parts, holds a value that `recipient` may not have. With no
    /// recipient, any value counts.
    pub(crate) fn forbid(&self, parts: &[impl AsRef<[u8]>], recipient: Option<&Origin>) -> bool {
        if self.finder.is_empty() && self.secrets.is_empty() {
            return false;
        }
        let is_forbidden = |value: u32| {
            !recipient.is_some_and(|origin| self.recipients[value as usize].contains(origin))
        };
        let parts = Vec::from_iter(parts.iter().map(AsRef::as_ref));
        let name = recipient.and_then(name_in_unicode);
        self.holds(&parts, &is_forbidden)
            || name.is_some_and(|name| self.holds(&[name.as_bytes()], &is_forbidden))
    }

    /// The bytes with every value replaced. `None` if one is there in a form that cannot be cut out.
    pub(crate) fn hide(&self, bytes: Vec<u8>) -> Option<Vec<u8>> {
        if !self.forbid(&[&bytes], None) {
            return Some(bytes);
        }
        let hidden = self.places_in(&bytes).replace(&bytes, HIDDEN);
        if self.forbid(&[&hidden], None) { None } else { Some(hidden) }
    }

    /// How many of the bytes to keep, up to `limit`, so that they do not end inside a value. The
    /// start of one could not be found, and so not be hidden. It reads `limit` bytes at most.
    pub(crate) fn safe_length(&self, bytes: &[u8], limit: usize) -> usize {
        if bytes.len() <= limit {
            return bytes.len();
        }
        let start = limit / 2;
        let around = &bytes[start..bytes.len().min(start + limit)];
        if !self.forbid(&[around], None) {
            return limit;
        }
        self.places_in(around).start_of_parted(limit - start).map_or(limit, |at| start + at)
    }

    fn holds(&self, text: &[&[u8]], is_wanted: &impl Fn(u32) -> bool) -> bool {
        let mut readings = Readings::of(text);
        let mut is_found = false;
        while !is_found && !readings.is_done() {
            let mut scanner = Scanner::new(&self.finder);
            let mut search = Search::new(&self.secrets);
            readings.read_next(|chunk| {
                if !is_found {
                    scanner.push(chunk, |value, _| is_found |= is_wanted(value));
                    search.push(chunk, |value, _| is_found |= is_wanted(value));
                }
            });
            search.finish(|value, _| is_found |= is_wanted(value));
        }
        is_found
    }

    /// Where values stand in one piece.
    fn places_in(&self, bytes: &[u8]) -> Spans {
        let text = [bytes];
        let mut readings = Readings::of(&text);
        let mut all = Spans::default();
        while !readings.is_done() {
            let mut scanner = Scanner::new(&self.finder);
            let mut search = Search::new(&self.secrets);
            let mut found = Spans::default();
            let mut exact = Spans::default();
            let layers = readings.read_next(|chunk| {
                scanner.push(chunk, |_, place| {
                    if let Place::Whole(range) = place {
                        found.add(range);
                    }
                });
                search.push(chunk, |_, range| exact.add(range));
            });
            search.finish(|_, range| exact.add(range));
            found.trace_to_reading(&text, &layers);
            found.add_all(exact);
            all.add_all(found.traced_to_source(&text, &layers));
        }
        all
    }
}

/// A URL's parser writes a host that is not ASCII in Punycode, which reorders its letters.
fn name_in_unicode(origin: &Origin) -> Option<String> {
    match origin.host() {
        Site::Name(name) if name.contains("xn--") => Some(idna::domain_to_unicode(name).0),
        _ => None,
    }
}
