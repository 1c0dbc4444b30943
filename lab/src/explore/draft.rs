//! A scenario as it is being generated.

use serde_json::{Map, Value, json};

/// Steps of these kinds must succeed unless they say otherwise. Here that is for the model to say.
const MUST_SUCCEED: [&str; 11] = [
    "grant",
    "revoke",
    "control",
    "monitor",
    "start",
    "stop",
    "add_route",
    "remove_route",
    "sign_in",
    "agent",
    "restart",
];

/// A key whose value is `null` is left out, at any depth.
#[derive(Default)]
pub(super) struct Draft {
    keys: Map<String, Value>,
    pub(super) steps: Vec<Value>,
    names_made: usize,
}

impl Draft {
    pub(super) fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.keys.insert(key.to_owned(), value.into());
    }

    /// Adds `name: value` to the map under a key, unless that has the name already.
    pub(super) fn add(&mut self, key: &str, name: &str, value: Value) {
        let entry = &mut self.keys.entry(key).or_insert(Value::Null)[name];
        if entry.is_null() {
            *entry = value;
        }
    }

    /// Gives a host a new page, and returns its path.
    pub(super) fn page(&mut self, host: &str, response: Value) -> String {
        let path = self.name("/p");
        self.fixed_page(host, &path, response);
        path
    }

    /// Gives a host this page unless it has one at that path, and returns the one that it has.
    pub(super) fn fixed_page(&mut self, host: &str, path: &str, response: Value) -> &Value {
        let pages = &mut self.keys.entry("sites").or_insert(Value::Null)[host];
        if pages.is_null() && path != "/" {
            pages["/"] = json!({ "body": "ok" });
        }
        if pages[path].is_null() {
            pages[path] = response;
        }
        &pages[path]
    }

    /// One that is not in use.
    pub(super) fn name(&mut self, prefix: &str) -> String {
        self.names_made += 1;
        format!("{prefix}{}", self.names_made)
    }

    pub(super) fn step(&mut self, step: Value) {
        self.steps.push(step);
    }

    pub(super) fn into_json(mut self) -> Value {
        // What follows the last step counts as its own, the end of a run included.
        self.step(json!({ "wait": "1s" }));
        self.keys.insert("steps".to_owned(), self.steps.into());
        for key in ["steps", "meanwhile"] {
            if let Some(steps) = self.keys.get_mut(key) {
                leave_outcomes_open(steps);
            }
        }
        self.keys.insert("name".to_owned(), "generated".into());
        self.keys.insert("control".to_owned(), false.into());
        self.keys.into()
    }
}

impl AsMut<Self> for Draft {
    fn as_mut(&mut self) -> &mut Self {
        self
    }
}

/// For a step, or a list of steps or of lanes.
fn leave_outcomes_open(steps: &mut Value) {
    match steps {
        Value::Array(items) => items.iter_mut().for_each(leave_outcomes_open),
        Value::Object(step) if step.contains_key("together") => {
            step.values_mut().for_each(leave_outcomes_open)
        }
        Value::Object(step) if MUST_SUCCEED.iter().any(|&kind| step.contains_key(kind)) => {
            step.entry("expect").or_insert("any".into());
        }
        _ => {}
    }
}
