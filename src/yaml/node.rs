//! The tree, and strict ways to read it.

use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use super::Problem;

/// A value and where it was written.
#[derive(Clone, Debug)]
pub struct Node {
    /// The value.
    pub value: Value,
    /// Its place in the source.
    pub span: Span,
}

/// A range of bytes in a source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    /// The first byte.
    pub start: usize,
    /// One past the last byte.
    pub end: usize,
}

/// What a node holds.
#[derive(Clone, Debug)]
pub enum Value {
    /// A key with no value, or `null`.
    Nothing,
    /// Any scalar, as typed.
    Text(Arc<str>),
    /// A sequence.
    List(Vec<Node>),
    /// Keys and values, in the order written.
    Map(Vec<(Node, Node)>),
}

/// A map whose keys are all known.
pub struct Fields<'a> {
    map: &'a Node,
    entries: &'a [(Node, Node)],
}

impl Node {
    /// A node that stands where this one does.
    pub fn with_value(&self, value: Value) -> Self {
        Self { value, span: self.span }
    }

    /// A problem that points at this node.
    pub fn problem(&self, message: impl Into<String>) -> Problem {
        Problem::new(self.span, message)
    }

    /// The problem that this node is not what was `wanted`.
    pub fn is_not(&self, wanted: &str) -> Problem {
        self.problem(match &self.value {
            Value::Nothing => format!("a value is missing here: expected {wanted}"),
            Value::Text(text) => format!("`{text}` is not {wanted}"),
            Value::List(_) => format!("expected {wanted}, found a list"),
            Value::Map(_) => format!("expected {wanted}, found a map"),
        })
    }

    /// The scalar.
    pub fn text(&self) -> Result<&str, Problem> {
        match &self.value {
            Value::Text(text) => Ok(text),
            Value::Nothing => Err(self.is_not("text")),
            _ => Err(self
                .is_not("text")
                .hint("text that starts with `[` or `{`, or holds `: `, needs quotes")),
        }
    }

    /// The scalar as a `T`, which the error calls `wanted`.
    pub fn parse<T: FromStr>(&self, wanted: &str) -> Result<T, Problem> {
        self.text().ok().and_then(|text| text.parse().ok()).ok_or_else(|| self.is_not(wanted))
    }

    /// `true` or `false`, in any letter case.
    pub fn flag(&self) -> Result<bool, Problem> {
        let flag = self.text().ok().and_then(|text| text.to_ascii_lowercase().parse().ok());
        flag.ok_or_else(|| self.is_not("`true` or `false`"))
    }

    /// A length of time with its unit.
    pub fn duration(&self) -> Result<Duration, Problem> {
        self.parse::<humantime::Duration>("a length of time, such as 250ms, 30s or 10m")
            .map(Into::into)
    }

    /// A number of bytes, with or without a unit.
    pub fn size(&self) -> Result<u64, Problem> {
        self.parse::<bytesize::ByteSize>("a size, such as 500, 10KiB or 64MiB")
            .map(|size| size.as_u64())
    }

    /// The value that goes with the name that the scalar is.
    pub fn choice<T: Copy>(&self, wanted: &str, choices: &[(&str, T)]) -> Result<T, Problem> {
        let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
        let text = self.text().map_err(|_| self.is_not(wanted))?;
        let found = choices.iter().find(|&&(name, _)| name == text);
        found.map(|&(_, value)| value).ok_or_else(|| self.is_not(wanted).suggest(text, &names))
    }

    /// The one of `names` that the scalar is. The error calls them `wanted`.
    pub fn one_of<'n>(&self, wanted: &str, names: &[&'n str]) -> Result<&'n str, Problem> {
        self.choice(wanted, &names.iter().map(|&name| (name, name)).collect::<Vec<_>>())
    }

    /// A list's items. A lone value counts as a list of one.
    pub fn items(&self) -> Result<&[Self], Problem> {
        match &self.value {
            Value::List(items) => Ok(items),
            Value::Text(_) | Value::Map(_) => Ok(std::slice::from_ref(self)),
            Value::Nothing => Err(self.is_not("a list").hint("an empty list is `[]`")),
        }
    }

    /// Reads each of [`Node::items`].
    pub fn read_items<'a, T>(
        &'a self,
        read: impl FnMut(&'a Self) -> Result<T, Problem>,
    ) -> Result<Vec<T>, Problem> {
        self.items()?.iter().map(read).collect()
    }

    /// A map's keys and values.
    pub fn entries(&self) -> Result<&[(Self, Self)], Problem> {
        match &self.value {
            Value::Map(entries) => Ok(entries),
            _ => Err(self.is_not("a map of keys to values")),
        }
    }

    /// A map that may hold only the `known` keys. Ignoring another would drop a check.
    pub fn fields(&self, known: &[&str]) -> Result<Fields<'_>, Problem> {
        let entries = self
            .entries()
            .map_err(|problem| problem.hint(format!("its keys are {}", known.join(", "))))?;
        for (key, _) in entries {
            let name = key.text()?;
            if !known.contains(&name) {
                return Err(key.problem(format!("unknown key `{name}`")).suggest(name, known));
            }
        }
        Ok(Fields { map: self, entries })
    }
}

impl<'a> Fields<'a> {
    /// The key and value, if the key is there.
    pub fn entry(&self, name: impl AsRef<str>) -> Option<&'a (Node, Node)> {
        let name = name.as_ref();
        self.entries
            .iter()
            .find(|(key, _)| matches!(&key.value, Value::Text(text) if **text == *name))
    }

    /// The value, if the key is there.
    pub fn get(&self, name: impl AsRef<str>) -> Option<&'a Node> {
        self.entry(name).map(|(_, value)| value)
    }

    /// The value of a key that must be there.
    pub fn require(&self, name: impl AsRef<str>) -> Result<&'a Node, Problem> {
        let name = name.as_ref();
        self.get(name).ok_or_else(|| self.map.problem(format!("the key `{name}` is missing")))
    }

    /// Reads the value, if the key is there.
    pub fn read<T>(
        &self,
        name: impl AsRef<str>,
        read: impl FnOnce(&'a Node) -> Result<T, Problem>,
    ) -> Result<Option<T>, Problem> {
        self.get(name).map(read).transpose()
    }

    /// Reads each item of a list. A missing key is an empty list.
    pub fn read_list<T>(
        &self,
        name: impl AsRef<str>,
        read: impl FnMut(&'a Node) -> Result<T, Problem>,
    ) -> Result<Vec<T>, Problem> {
        self.get(name).map_or(Ok(Vec::new()), |list| list.read_items(read))
    }
}
