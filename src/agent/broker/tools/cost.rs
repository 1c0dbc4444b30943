//! The memory that a call's arguments take, with what they refer to, until a site has answered.

use serde_json::Value;

use super::Tools;
use crate::agent::broker::call::Tool;
use crate::agent::broker::memory::cost;
use crate::agent::json_size;
use crate::host::Host;

impl<H: Host> Tools<H> {
    /// It is claimed before the arguments are checked, since checking them takes memory too.
    pub(crate) fn cost(&self, tool: Option<Tool>, arguments: &Value) -> usize {
        let of_argument = |(key, value): (&String, &Value)| match (tool, key.as_str()) {
            (_, "body") => cost::of_body(self.given_size(value), &self.run.limits),
            (Some(Tool::Render), "markdown") | (Some(Tool::Produce), "text") => {
                2 * self.given_size(value)
            }
            (Some(Tool::Open), "ref") => cost::of_showing(self.reference_size(value)),
            (Some(Tool::File), "name") => cost::of_showing(self.attachment_size(value)),
            // The dearest kind, so an argument that is not listed is safe.
            _ => cost::of_text(self.given_size(value)),
        };
        match arguments {
            Value::Object(arguments) => arguments.iter().map(of_argument).sum(),
            other => cost::of_text(json_size::held_size(other)),
        }
    }

    fn given_size(&self, given: &Value) -> usize {
        json_size::held_size(given)
            + self.reference_size(&given["ref"])
            + self.attachment_size(&given["file"])
    }

    fn reference_size(&self, name: &Value) -> usize {
        name.as_str().map_or(0, |name| self.sources.reference_size(name))
    }

    fn attachment_size(&self, name: &Value) -> usize {
        let file = name.as_str().and_then(|name| self.run.scope.profile.files.get(name));
        file.map_or(0, |file| file.0.len())
    }
}
