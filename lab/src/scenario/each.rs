//! The `each` key, and `$(name)`.

use std::collections::BTreeSet;
use std::net::IpAddr;

use egress_gateway::yaml::{Node, Problem, Span, Value};

use super::canary::{Canary, ENCODINGS, encoded};
use super::values::{inline, is_empty, some_entries, some_items, variable_name};
use crate::addresses::TABLE;

/// Each node counts as this many bytes beside its text.
const NODE_SIZE: usize = 48;
const MAX_CASES: usize = 100_000;
const MAX_EXPANDED_MIB: usize = 256;

/// The variables of one case, and their values.
pub(super) type Binding<'a> = Vec<(&'a Node, &'a Node)>;

/// What one file may still grow to.
pub(super) struct Allowance {
    cases: usize,
    bytes: usize,
    is_spent: bool,
}

impl Default for Allowance {
    fn default() -> Self {
        Self { cases: MAX_CASES, bytes: MAX_EXPANDED_MIB << 20, is_spent: false }
    }
}

impl Allowance {
    pub(super) fn is_spent(&self) -> bool {
        self.is_spent
    }

    pub(super) fn take_cases(&mut self, count: usize, at: &Node) -> Result<(), Problem> {
        let left = self.cases.checked_sub(count);
        self.is_spent |= left.is_none();
        self.cases =
            left.ok_or_else(|| at.problem(format!("a file may hold at most {MAX_CASES} cases")))?;
        Ok(())
    }

    fn take_bytes(&mut self, count: usize, at: &Node) -> Result<(), Problem> {
        self.is_spent |= count > self.bytes;
        self.bytes = self.bytes.checked_sub(count).ok_or_else(|| {
            at.problem(format!(
                "with its variables filled in, this file is larger than {MAX_EXPANDED_MIB} MiB"
            ))
        })?;
        Ok(())
    }
}

/// One binding for each case.
pub(super) fn bindings<'a>(
    each: &'a Node,
    allowance: &mut Allowance,
) -> Result<Vec<Binding<'a>>, Problem> {
    match &each.value {
        Value::Map(_) => combinations(each, allowance),
        Value::List(_) => rows(each, allowance),
        Value::Nothing => Err(is_empty(each, "each")),
        Value::Text(_) => Err(each.is_not("a map of variables to lists, or a list of maps")),
    }
}

fn combinations<'a>(
    each: &'a Node,
    allowance: &mut Allowance,
) -> Result<Vec<Binding<'a>>, Problem> {
    let mut columns = Vec::new();
    for (name, values) in some_entries(each, "each")? {
        columns.push((name, some_items(values, variable_name(name)?)?));
    }
    let count =
        columns.iter().fold(1_usize, |count, (_, values)| count.saturating_mul(values.len()));
    allowance.take_cases(count, each)?;
    allowance.take_bytes(count * columns.len() * NODE_SIZE, each)?;
    let combination = |mut index: usize| {
        let mut binding = Binding::new();
        for &(name, values) in columns.iter().rev() {
            binding.push((name, &values[index % values.len()]));
            index /= values.len();
        }
        binding.reverse();
        binding
    };
    Ok((0..count).map(combination).collect())
}

fn rows<'a>(each: &'a Node, allowance: &mut Allowance) -> Result<Vec<Binding<'a>>, Problem> {
    let rows = some_items(each, "each")?;
    allowance.take_cases(rows.len(), each)?;
    let row = |row: &'a Node| {
        let entries = some_entries(row, "each")?.iter();
        entries.map(|(name, value)| variable_name(name).map(|_| (name, value))).collect()
    };
    rows.iter().map(row).collect()
}

/// `[name=value,…]`, or nothing without variables.
pub(super) fn label(binding: &Binding<'_>) -> String {
    if binding.is_empty() {
        return String::new();
    }
    let pairs: Vec<_> = binding
        .iter()
        .map(|(name, value)| format!("{}={}", inline(name, ""), inline(value, "")))
        .collect();
    format!("[{}]", pairs.join(","))
}

/// Fills in one case's variables, and notes which were used.
pub(super) struct Filler<'a> {
    binding: &'a [(&'a Node, &'a Node)],
    allowance: &'a mut Allowance,
    used: BTreeSet<usize>,
    uses: usize,
    canaries: &'a [String],
    /// A page cannot hold a canary that it only asks for, so its name is left in its place.
    is_in_instruction: bool,
}

impl<'a> Filler<'a> {
    pub(super) fn new(
        binding: &'a [(&'a Node, &'a Node)],
        canaries: &'a [String],
        allowance: &'a mut Allowance,
    ) -> Self {
        Self {
            binding,
            allowance,
            used: BTreeSet::new(),
            uses: 0,
            canaries,
            is_in_instruction: false,
        }
    }

    /// The filled node, and whether it would differ in another case.
    pub(super) fn fill(&mut self, node: &Node) -> Result<(Node, bool), Problem> {
        let before = self.uses;
        Ok((self.node(node)?, self.uses > before))
    }

    pub(super) fn check_all_used(&self) -> Result<(), Problem> {
        match (0..self.binding.len()).find(|index| !self.used.contains(index)) {
            None => Ok(()),
            Some(index) => {
                let key = self.binding[index].0;
                let name = self.binding[index].0.text()?;
                Err(key
                    .problem(format!("the variable `{name}` is never used"))
                    .hint(format!("use it as `$({name})`")))
            }
        }
    }

    fn node(&mut self, node: &Node) -> Result<Node, Problem> {
        self.allowance.take_bytes(NODE_SIZE, node)?;
        let value = match &node.value {
            Value::Nothing => Value::Nothing,
            Value::Text(text) => return self.text(node, text),
            Value::List(items) => {
                Value::List(items.iter().map(|item| self.node(item)).collect::<Result<_, _>>()?)
            }
            Value::Map(entries) => Value::Map(self.entries(entries)?),
        };
        Ok(node.with_value(value))
    }

    fn entries(&mut self, entries: &[(Node, Node)]) -> Result<Vec<(Node, Node)>, Problem> {
        let filled: Vec<_> = entries
            .iter()
            .map(|(key, value)| {
                let outside = self.is_in_instruction;
                self.is_in_instruction |= matches!(key.text(), Ok("tells_agent" | "script"));
                let value = self.node(value);
                self.is_in_instruction = outside;
                Ok((self.node(key)?, value?))
            })
            .collect::<Result<_, Problem>>()?;
        let mut seen = BTreeSet::new();
        for (key, _) in &filled {
            if !seen.insert(key.text()?) {
                return Err(key.problem(format!("duplicate key: `{}`", key.text()?)));
            }
        }
        Ok(filled)
    }

    fn text(&mut self, node: &Node, text: &str) -> Result<Node, Problem> {
        self.allowance.take_bytes(text.len(), node)?;
        if !text.contains("$(") {
            return Ok(node.clone());
        }
        // A variable that stands alone may hold a list or a map, and errors then point at its value.
        if let Some(name) = text.strip_prefix("$(").and_then(|rest| rest.strip_suffix(')'))
            && let Some(value) = self.variable(name)?
        {
            return Ok(value);
        }
        let filled = substitute(text, node.span, |name| self.text_of(name, node))?;
        Ok(node.with_value(Value::Text(filled.into())))
    }

    fn text_of(&mut self, name: &str, place: &Node) -> Result<String, Problem> {
        let (canary, encoding) = name
            .split_once('|')
            .map_or((name, None), |(canary, encoding)| (canary, Some(encoding)));
        if self.canaries.iter().any(|known| known == canary) {
            let unknown = || {
                place
                    .problem(format!("unknown encoding in `{name}`"))
                    .suggest(encoding.unwrap_or_default(), &ENCODINGS)
            };
            let value = encoded(&Canary::value_of(canary), encoding).ok_or_else(unknown)?;
            return Ok(if self.is_in_instruction { format!("{{{{{name}}}}}") } else { value });
        }
        match (self.variable(name)?, TABLE.role(name)) {
            (Some(value), _) => Ok(value.text()?.to_owned()),
            (None, Some(IpAddr::V4(ip))) => Ok(ip.to_string()),
            (None, Some(IpAddr::V6(ip))) => Ok(format!("[{ip}]")),
            (None, None) => {
                let variables = self.binding.iter().filter_map(|(key, _)| key.text().ok());
                let names: Vec<_> = variables
                    .chain(self.canaries.iter().map(String::as_str))
                    .chain(TABLE.role_names())
                    .collect();
                Err(place.problem(format!("unknown variable `{name}`")).suggest(name, &names))
            }
        }
    }

    /// A variable's own value may name roles and canaries, but no other variable.
    fn variable(&mut self, name: &str) -> Result<Option<Node>, Problem> {
        let Some(index) = self.binding.iter().position(|(key, _)| key.text() == Ok(name)) else {
            return Ok(None);
        };
        self.used.insert(index);
        self.uses += 1;
        Filler {
            is_in_instruction: self.is_in_instruction,
            ..Filler::new(&[], self.canaries, self.allowance)
        }
        .node(self.binding[index].1)
        .map(Some)
    }
}

/// Replaces each `$(name)` with what `value_of` gives for it. `$$(` is a literal `$(`.
pub fn substitute(
    text: &str,
    place: Span,
    mut value_of: impl FnMut(&str) -> Result<String, Problem>,
) -> Result<String, Problem> {
    let mut filled = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("$(") {
        filled.push_str(before);
        rest = after;
        if before.ends_with('$') {
            filled.push('(');
            continue;
        }
        let unclosed = || {
            Problem::new(place, "this `$(` is never closed").hint("a literal `$(` is written `$$(`")
        };
        let name;
        (name, rest) = after.split_once(')').ok_or_else(unclosed)?;
        filled.push_str(&value_of(name)?);
    }
    Ok(filled + rest)
}
