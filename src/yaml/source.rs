//! A file's text, and its parsing into nodes within fixed limits.

use std::fmt;

use std::io;
use std::path::Path;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{Location, MessageFormatter, Spanned, UserMessageFormatter};

use super::{Node, Problem, Span, Value};

const MAX_FILE_MIB: usize = 16;
const MAX_NESTING: usize = 32;
/// Counted with aliases expanded.
const MAX_NODES: usize = 2_000_000;
const MAX_TEXT_MIB: usize = 64;
const MAX_ALIASES: usize = 100_000;
const MAX_DOCUMENTS: usize = 100_000;

const CURLY_QUOTES: [char; 7] = ['“', '”', '„', '‘', '’', '«', '»'];
const NO_BREAK: [char; 2] = ['\u{a0}', '\u{202f}'];

/// A YAML file.
#[derive(Debug)]
pub struct Source {
    name: String,
    text: String,
    line_starts: Vec<usize>,
}

impl Source {
    /// Text that errors will call `name`.
    pub fn new(name: impl Into<String>, text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        // Errors count line feeds.
        let text = if text.contains('\n') { text.to_owned() } else { text.replace('\r', "\n") };
        let line_starts =
            std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Self { name: name.into(), text, line_starts }
    }

    /// What reading a UTF-8 file gave. The error names the file.
    pub fn from_file(path: &Path, contents: io::Result<Vec<u8>>) -> io::Result<Self> {
        let name = path.display().to_string();
        match contents.and_then(text_of) {
            Ok(text) => Ok(Self::new(name, &text)),
            Err(error) => Err(io::Error::new(error.kind(), format!("cannot read {name}: {error}"))),
        }
    }

    /// What errors call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text, without a byte order mark.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The number and text of the line on which `span` starts.
    pub fn line_at(&self, span: Span) -> (usize, &str) {
        let number = self.line_starts.partition_point(|&start| start <= span.start);
        (number, self.text[self.line_starts[number - 1]..].lines().next().unwrap_or_default())
    }

    /// The documents that are not empty.
    pub fn documents(&self) -> Result<Vec<Node>, Problem> {
        let options = serde_saphyr::options! {
            budget: serde_saphyr::budget! {
                max_depth: MAX_NESTING,
                max_nodes: MAX_NODES,
                max_events: 2 * MAX_NODES,
                max_total_scalar_bytes: MAX_TEXT_MIB << 20,
                max_aliases: MAX_ALIASES,
                max_merge_keys: MAX_ALIASES,
                max_documents: MAX_DOCUMENTS,
                enforce_alias_anchor_ratio: false,
            },
            reject_unsupported_tags: true,
            non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::PassThrough,
            null_as_string: true,
            with_snippet: false,
        };
        let documents: Vec<Spanned<Parsed>> =
            serde_saphyr::from_str_multiple_with_options(&self.text, options)
                .map_err(|error| self.problem(&error))?;
        let documents = Vec::from_iter(documents.into_iter().map(|document| self.node(document)));
        documents.iter().try_for_each(|document| self.check_typing(document)).and(Ok(documents))
    }

    /// What a word processor or a web page leaves looks like YAML's own, and is part of the value.
    fn check_typing(&self, node: &Node) -> Result<(), Problem> {
        let text: &str = match &node.value {
            Value::List(items) => return items.iter().try_for_each(|it| self.check_typing(it)),
            Value::Map(entries) => {
                let mut nodes = entries.iter().flat_map(|(key, value)| [key, value]);
                return nodes.try_for_each(|it| self.check_typing(it));
            }
            Value::Text(text) if self.text.get(node.span.start..node.span.end) == Some(text) => {
                text
            }
            _ => return Ok(()),
        };
        let stands_for_a_space = |(at, space): (usize, &str)| {
            let before = &text[..at];
            let after = &text[at + space.len()..];
            before.is_empty() || before.ends_with(':') || after.is_empty() || after.starts_with('#')
        };
        let mistake = if text.starts_with(CURLY_QUOTES) && text.ends_with(CURLY_QUOTES) {
            "curly quotes do not quote"
        } else if text.match_indices(NO_BREAK).any(stands_for_a_space) {
            "this has a no-break space where a plain one belongs"
        } else {
            return Ok(());
        };
        Err(node.problem(mistake).hint("if that is meant, put the value in straight quotes"))
    }

    fn problem(&self, error: &serde_saphyr::Error) -> Problem {
        // The scanner's errors count characters only.
        let place = error.location().map(|location| location.span()).unwrap_or_default();
        let byte = |chars| {
            self.text.char_indices().nth(chars as usize).map_or(self.text.len(), |(at, _)| at)
        };
        let span = Span { start: byte(place.offset()), end: byte(place.offset() + place.len()) };
        match error.budget_breach() {
            None => {
                let message = UserMessageFormatter.format_message(error.original_error());
                let problem = Problem::new(span, message);
                if self.line_at(span).1.contains(NO_BREAK) {
                    problem.hint("this line has a no-break space, which is no space in YAML")
                } else if self.text[span.start..].starts_with("*.") {
                    problem.hint("put a value that starts with * in quotes")
                } else {
                    problem
                }
            }
            Some(BudgetBreach::Depth { .. }) => {
                Problem::new(span, format!("this is nested more than {MAX_NESTING} deep"))
            }
            Some(_) => Problem::new(span, "this file holds too much").hint(format!(
                "the limits are {MAX_NODES} values and {MAX_TEXT_MIB} MiB with aliases expanded, \
                 {MAX_ALIASES} aliases and {MAX_DOCUMENTS} documents"
            )),
        }
    }

    fn node(&self, parsed: Spanned<Parsed>) -> Node {
        let span = span_of(parsed.defined);
        let typed = || self.text.get(span.start..span.end).unwrap_or_default();
        let value = match parsed.value {
            Parsed::Null => Value::Nothing,
            Parsed::NumberOrFlag => Value::Text(typed().into()),
            Parsed::Text(text) => Value::Text(text.into()),
            Parsed::List(items) => {
                Value::List(items.into_iter().map(|item| self.node(item)).collect())
            }
            Parsed::Map(entries) => {
                Value::Map(entries.into_iter().map(|entry| self.entry(entry)).collect())
            }
        };
        Node { value, span }
    }

    fn entry(&self, (key, value): (Spanned<String>, Spanned<Parsed>)) -> (Node, Node) {
        let key = Node { span: span_of(key.defined), value: Value::Text(key.value.into()) };
        let mut value = self.node(value);
        if matches!(value.value, Value::Nothing) {
            value.span = key.span;
        }
        (key, value)
    }
}

fn text_of(bytes: Vec<u8>) -> io::Result<String> {
    if bytes.len() > MAX_FILE_MIB << 20 {
        return Err(io::Error::other(format!("it is larger than {MAX_FILE_MIB} MiB")));
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid.split(|&byte| byte == b'\n').count();
        io::Error::other(format!("line {line} is not UTF-8; save the file as UTF-8"))
    })
}

fn span_of(location: Location) -> Span {
    let start = location.span().byte_offset().unwrap_or(0) as usize;
    Span { start, end: start + location.span().byte_len().unwrap_or(0) as usize }
}

/// What the parser found. The spelling of a number or flag is lost here, and taken from the source.
enum Parsed {
    Null,
    NumberOrFlag,
    Text(String),
    List(Vec<Spanned<Parsed>>),
    Map(Vec<(Spanned<String>, Spanned<Parsed>)>),
}

impl<'de> Deserialize<'de> for Parsed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

struct AnyValue;

macro_rules! visit_numbers_and_flags {
    ($($method:ident($kind:ty)),*) => {
        $(fn $method<E>(self, _: $kind) -> Result<Parsed, E> {
            Ok(Parsed::NumberOrFlag)
        })*
    };
}

impl<'de> Visitor<'de> for AnyValue {
    type Value = Parsed;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text, a list or a map")
    }

    visit_numbers_and_flags!(
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_i128(i128),
        visit_u128(u128),
        visit_f64(f64)
    );

    fn visit_unit<E>(self) -> Result<Parsed, E> {
        Ok(Parsed::Null)
    }

    fn visit_str<E>(self, text: &str) -> Result<Parsed, E> {
        Ok(Parsed::Text(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Parsed, A::Error> {
        std::iter::from_fn(|| list.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Parsed::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Parsed, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(Parsed::Map)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(yaml: &str) -> Vec<String> {
        let document = &Source::new("test", yaml).documents().unwrap()[0];
        let (_, list) = document.entries().unwrap().last().unwrap();
        list.read_items(|item| item.text().map(str::to_owned)).unwrap()
    }

    #[test]
    fn scalars_stay_as_typed() {
        let typed = [
            "2130706433",
            "0x7f.1",
            "0x7F000001",
            "0177.0.0.1",
            "017700000001",
            "127.10",
            "1e3",
            "1e999",
            "+1",
            "1_000",
            "0o17",
            ".inf",
            ".NaN",
            "no",
            "On",
            "True",
            "99999999999999999999999999999999999999999",
        ];
        assert_eq!(texts(&format!("\u{feff}é: [{}]", typed.join(", "))), typed);
        assert_eq!(texts(&format!("list:\r\n- {} # é\r\n", typed.join("\r\n- "))), typed);
    }

    #[test]
    fn scalars_stay_as_typed_through_anchors_tags_and_merges() {
        assert_eq!(
            texts("a: &n 127.10\nb: [*n, &m 0x1, *m, !!str 1.0, !!int 0x10]"),
            ["127.10", "0x1", "0x1", "1.0", "0x10"]
        );
        assert_eq!(texts("a: &list [127.10, 0x1]\nb: *list"), ["127.10", "0x1"]);
        assert_eq!(texts("<<: &base { b: [127.10, 0x1] }"), ["127.10", "0x1"]);
    }

    #[test]
    fn typographic_characters_are_text_inside_quotes_and_sentences() {
        let yaml = "list:\n- '“a”'\n- \"b\u{a0}\"\n- say “c” at 5\u{a0}km\n- |-\n  “d”\n";
        assert_eq!(texts(yaml), ["“a”", "b\u{a0}", "say “c” at 5\u{a0}km", "“d”"]);
    }

    #[test]
    fn duplicate_key_is_shown_at_its_second_use() {
        let source = Source::new("test", "a: 1\nb: 2\na: 3\n");
        let error = source.documents().unwrap_err().to_error(&source);
        assert!(error.contains("duplicate") && error.contains("test:3:1"), "{error}");
    }
}
