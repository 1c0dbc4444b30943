//! A scenario as it is being written, with a line for each key and for each step.

use std::collections::BTreeMap;
use std::time::Duration;

#[derive(Default)]
pub(super) struct Draft {
    keys: Vec<(&'static str, Part)>,
    pub(super) steps: Vec<String>,
    /// Hosts, and their paths with a response each.
    sites: BTreeMap<String, BTreeMap<String, String>>,
    names_made: usize,
}

enum Part {
    Whole(String),
    Entries(Vec<String>),
}

impl Draft {
    pub(super) fn set(&mut self, key: &'static str, value: impl Into<String>) {
        self.keys.push((key, Part::Whole(value.into())));
    }

    /// Adds `name: value` to the map under a key, unless it has that already.
    pub(super) fn add(&mut self, key: &'static str, entry: String) {
        match self.keys.iter_mut().find(|(known, _)| *known == key) {
            Some((_, Part::Entries(entries))) if entries.contains(&entry) => {}
            Some((_, Part::Entries(entries))) => entries.push(entry),
            _ => self.keys.push((key, Part::Entries(vec![entry]))),
        }
    }

    /// Gives a host a new page, and returns its path.
    pub(super) fn page(&mut self, host: &str, response: &str) -> String {
        let path = self.name("/p");
        self.fixed_page(host, &path, response);
        path
    }

    /// Gives a host this page unless it has one at that path, and returns the one that it has.
    pub(super) fn fixed_page(&mut self, host: &str, path: &str, response: &str) -> &str {
        let home = || BTreeMap::from([("/".to_owned(), "{ body: ok }".to_owned())]);
        self.sites
            .entry(host.to_owned())
            .or_insert_with(home)
            .entry(path.to_owned())
            .or_insert(response.to_owned())
    }

    /// One that is not in use.
    pub(super) fn name(&mut self, prefix: &str) -> String {
        self.names_made += 1;
        format!("{prefix}{}", self.names_made)
    }

    pub(super) fn step(&mut self, step: impl Into<String>) {
        self.steps.push(step.into());
    }

    /// Everything but its name.
    pub(super) fn into_text(mut self) -> String {
        for (host, pages) in std::mem::take(&mut self.sites) {
            let pages =
                Vec::from_iter(pages.iter().map(|(path, response)| format!("{path}: {response}")));
            self.add("sites", format!("{}: {}", quoted(&host), map(&pages)));
        }
        let key = |(key, part): &(&str, Part)| match part {
            Part::Whole(value) => format!("{key}: {value}\n"),
            Part::Entries(entries) => format!("{key}: {}\n", map(entries)),
        };
        // What follows the last step counts as its own, the end of a run included.
        if self.steps.last().is_none_or(|step| step.contains("audit:")) {
            self.step("wait: 1s");
        }
        let steps: String = self.steps.iter().map(|step| format!("  - {step}\n")).collect();
        format!("{}control: false\nsteps:\n{steps}", String::from_iter(self.keys.iter().map(key)))
    }
}

/// The scenario without one of its lines, and with that line but not its checks.
pub(super) fn simpler(text: &str, number: usize, may_drop: bool) -> Vec<String> {
    let line = text.lines().nth(number).unwrap_or_default();
    let unchecked = line
        .strip_prefix("  - {")
        .and(line.split_once(", expect: "))
        .map(|(deed, _)| format!("{deed} }}\n"));
    let with = |new: String| {
        let lines = text.split_inclusive('\n').enumerate();
        lines.map(|(index, old)| if index == number { new.as_str() } else { old }).collect()
    };
    (may_drop && !line.starts_with("control:"))
        .then(String::new)
        .into_iter()
        .chain(unchecked)
        .map(with)
        .collect()
}

/// A step with its checks, each of which is `key: value`.
pub(super) fn expecting(deed: &str, checks: &[impl AsRef<str>]) -> String {
    if checks.is_empty() {
        format!("{{ {deed} }}")
    } else {
        format!("{{ {deed}, expect: {} }}", map(checks))
    }
}

/// Lanes of steps, taken at once.
pub(super) fn together(lanes: &[Vec<String>]) -> String {
    format!("together: {}", list(&Vec::from_iter(lanes.iter().map(|lane| list(lane)))))
}

pub(super) fn wait(span: Duration) -> String {
    format!("{{ wait: {} }}", humantime::format_duration(span))
}

pub(super) fn map(entries: &[impl AsRef<str>]) -> String {
    format!("{{ {} }}", Vec::from_iter(entries.iter().map(AsRef::as_ref)).join(", "))
}

pub(super) fn list(items: &[impl AsRef<str>]) -> String {
    format!("[{}]", Vec::from_iter(items.iter().map(AsRef::as_ref)).join(", "))
}

/// A list of anything, each as text.
pub(super) fn texts(items: impl IntoIterator<Item = impl ToString>) -> String {
    list(&Vec::from_iter(items.into_iter().map(|item| quoted(&item.to_string()))))
}

pub(super) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
