//! One line of the audit log, and how it differs from the one that was wanted.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::Value;

use super::life::Life;
use super::socket::Moment;

pub(super) struct Line {
    /// When its last byte was written.
    pub(super) moment: Moment,
    pub(super) fields: Value,
}

impl Line {
    pub(super) fn text(&self, key: &str) -> &str {
        self.fields[key].as_str().unwrap_or_default()
    }

    /// Whether it has these fields, and besides them only its time and its id.
    pub(super) fn says(&self, wanted: &Value) -> bool {
        let own = self.fields.as_object().into_iter().flatten();
        let own = own.filter(|(key, _)| !["time", "id"].contains(&key.as_str()));
        let is_complete = Some(own.clone().count()) == wanted.as_object().map(|it| it.len());
        is_complete && own.into_iter().all(|(key, value)| wanted.get(key) == Some(value))
    }

    pub(super) fn is_dated(&self, life: &Life<'_>, from: Duration, until: Duration) -> bool {
        life.is_date_within(self.text("time"), from, until)
    }
}

/// The objection when the log has this line, or none, in place of the wanted one of that time.
pub(super) fn wrong_line(wanted: &Value, due: Moment, found: Option<&Line>) -> String {
    let event = plain(&wanted["event"]);
    let Some(line) = found else {
        let mut keys = vec!["verdict", "reason", "outcome"];
        keys.retain(|&key| !wanted[key].is_null());
        let detail = if keys.is_empty() {
            String::new()
        } else {
            format!(" with {}", in_words(wanted, &keys))
        };
        return format!("the log had to get its {event} line{detail} at {due}, but never did");
    };
    let all = [wanted, &line.fields].into_iter().filter_map(Value::as_object).flatten();
    let mut keys = Vec::from_iter(BTreeSet::from_iter(all.map(|(key, _)| key.as_str())));
    keys.retain(|&key| !["time", "id"].contains(&key) && wanted.get(key) != line.fields.get(key));
    if keys.is_empty() {
        return format!("its {event} line had to be of {due}, but is dated {}", line.text("time"));
    }
    let wanted = in_words(wanted, &keys);
    let found = in_words(&line.fields, &keys);
    format!("its {event} line had to have {wanted}, but has {found}")
}

fn in_words(fields: &Value, keys: &[&str]) -> String {
    let phrase = |&key: &&str| match fields.get(key) {
        Some(value) => format!("{key} {:.100}", plain(value)),
        None => format!("no {key}"),
    };
    Vec::from_iter(keys.iter().map(phrase)).join(" and ")
}

/// Without JSON's quotes.
fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(plain)).join(", ")),
        other => other.to_string(),
    }
}
