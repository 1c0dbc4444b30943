//! Readers for the small values that many keys share.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::net::IpAddr;
use std::time::Duration;

use egress_gateway::yaml::{Node, Problem, Span, Value, printable};

use crate::addresses::TABLE;

const MAX_PAUSE: Duration = Duration::from_secs(30 * 24 * 3600);

/// A role or a literal address.
pub(super) fn host(node: &Node) -> Result<IpAddr, Problem> {
    let text = node.text().map_err(|_| node.is_not("a role or an address"))?;
    role_or_address(text).ok_or_else(|| neither_role_nor_address(node, text, &[]))
}

/// Where a host is named, a bare role would be a DNS name that leads to `public`.
pub(super) fn not_a_role(host: &str, place: Span) -> Result<(), Problem> {
    if TABLE.role(host).is_none() {
        return Ok(());
    }
    let problem = Problem::new(place, format!("here `{host}` is a DNS name, not the role"));
    Err(problem
        .hint(format!("write `$({host})` for the role's address, or `{host}.` for the name")))
}

pub(super) fn role_or_address(text: &str) -> Option<IpAddr> {
    let bare = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
    TABLE.role(text).or_else(|| bare.parse().ok())
}

pub(super) fn neither_role_nor_address(node: &Node, text: &str, other_words: &[&str]) -> Problem {
    let names = [&TABLE.role_names(), other_words].concat();
    node.problem(format!("`{text}` is neither a role nor an address")).suggest(text, &names)
}

/// A list that must hold something, since an empty one would test nothing.
pub(super) fn some_items(node: &Node, key: impl Display) -> Result<&[Node], Problem> {
    match node.items() {
        Ok(items) if !items.is_empty() => Ok(items),
        _ => Err(is_empty(node, key)),
    }
}

/// A map that must hold something.
pub(super) fn some_entries(node: &Node, key: impl Display) -> Result<&[(Node, Node)], Problem> {
    match node.entries()? {
        [] => Err(is_empty(node, key)),
        entries => Ok(entries),
    }
}

/// Text that must hold something.
pub(super) fn some_text(node: &Node) -> Result<String, Problem> {
    match node.text()? {
        "" => Err(node.problem("this text is empty")),
        text => Ok(text.to_owned()),
    }
}

pub(super) fn is_empty(node: &Node, key: impl Display) -> Problem {
    node.problem(format!("`{key}` is empty"))
}

/// A number from 1 to `max`.
pub(super) fn count(node: &Node, max: usize) -> Result<usize, Problem> {
    let wanted = format!("a number from 1 to {max}");
    Some(node.parse(&wanted)?)
        .filter(|count| (1..=max).contains(count))
        .ok_or_else(|| node.is_not(&wanted))
}

/// A time that a scenario may let pass.
pub(super) fn pause(node: &Node) -> Result<Duration, Problem> {
    Some(node.duration()?)
        .filter(|&span| span <= MAX_PAUSE)
        .ok_or_else(|| node.is_not("within the limit of 30 days"))
}

/// A map whose keys must also differ in what they mean.
pub(super) fn unique_entries<K: Ord, V>(
    node: &Node,
    read_key: impl Fn(&Node) -> Result<K, Problem>,
    read_value: impl Fn(&Node) -> Result<V, Problem>,
) -> Result<BTreeMap<K, V>, Problem> {
    let mut map = BTreeMap::new();
    for (key, value) in node.entries()? {
        if map.insert(read_key(key)?, read_value(value)?).is_some() {
            return Err(key.problem(format!(
                "duplicate key: an earlier one means the same as `{}`",
                key.text()?
            )));
        }
    }
    Ok(map)
}

pub(super) fn variable_name(node: &Node) -> Result<&str, Problem> {
    let name = node.text()?;
    let is_word =
        !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-');
    if is_word {
        Ok(name)
    } else {
        Err(node.is_not("a variable's name: use letters, digits, `_` and `-`"))
    }
}

/// A node on one line, with `gap` after each comma and colon.
pub(super) fn inline(node: &Node, gap: &str) -> String {
    let joined = |parts: Vec<String>| parts.join(&format!(",{gap}"));
    match &node.value {
        Value::Nothing => String::new(),
        Value::Text(text) => printable(text).into_owned(),
        Value::List(items) => {
            format!("[{}]", joined(items.iter().map(|item| inline(item, gap)).collect()))
        }
        Value::Map(entries) => {
            let pairs = entries
                .iter()
                .map(|(key, value)| format!("{}:{gap}{}", inline(key, gap), inline(value, gap)));
            format!("{{{gap}{}{gap}}}", joined(pairs.collect()))
        }
    }
}

/// A map with one entry, whose key is a `what`.
pub(super) fn one_entry<'a>(node: &'a Node, what: &str) -> Result<&'a (Node, Node), Problem> {
    match node.entries() {
        Ok([entry]) => Ok(entry),
        _ => Err(node.problem(format!("this step takes a map with one {what} as its key"))),
    }
}

/// Names, each with its value or `None` for `absent`.
pub type FieldChecks = Vec<(String, Option<String>)>;

pub(super) fn field_checks(
    node: &Node,
    key: impl Display,
    read_name: fn(&Node) -> Result<&str, Problem>,
) -> Result<FieldChecks, Problem> {
    let field = |(name, value): &(Node, Node)| {
        let value = Some(value.text()?).filter(|&text| text != "absent");
        Ok((read_name(name)?.to_owned(), value.map(str::to_owned)))
    };
    some_entries(node, key)?.iter().map(field).collect()
}
