//! The most memory that each kind of work can take, which is claimed before it starts (CAP-7).

use serde_json::Value;

use super::Broker;
use crate::agent::chromium::PausedRequest;
use crate::agent::json_size;
use crate::host::Host;

/// A URL, a field, a selector or typed text is encoded and copied several times over.
const TEXT_COPIES: usize = 32;
/// The task of a paused request, and its line in the log.
const PER_PAUSED_REQUEST: usize = 8 << 10;

impl<H: Host> Broker<H> {
    /// For a call's arguments and what they refer to, until a site has answered.
    pub(super) fn call_cost(&self, tool: &str, arguments: &Value) -> usize {
        let cost = |(key, value): (&String, &Value)| match (tool, key.as_str()) {
            (_, "body") => self.body_cost(self.given_size(value)),
            ("render", "markdown") | ("produce", "text") => 2 * self.given_size(value),
            ("open", "ref") => shown_cost(self.reference_size(value)),
            ("file", "name") => shown_cost(self.attachment_size(value)),
            _ => TEXT_COPIES * self.given_size(value),
        };
        match arguments {
            Value::Object(arguments) => arguments.iter().map(cost).sum(),
            other => TEXT_COPIES * json_size::held_size(other),
        }
    }

    /// The request, and a copy of it as an action.
    pub(super) fn paused_cost(&self, request: &PausedRequest) -> usize {
        let fields = request.fields.iter().map(|(name, value)| name.len() + value.len());
        let head = request.url.len() + fields.sum::<usize>();
        let body = request.body.as_ref().map_or(0, Vec::len);
        // The browser has encoded its URL and fields already, so they grow no more than a body.
        PER_PAUSED_REQUEST + 2 * (head + body) + self.body_cost(head + body)
    }

    /// For text from a site, while secrets are cut out of it and it is handed over.
    pub(super) fn answer_cost(&self, size: usize) -> usize {
        let profile = &self.brief.profile;
        if profile.own_secrets().next().is_none() && profile.sites.is_empty() {
            shown_cost(size)
        } else {
            hiding_cost(size)
        }
    }

    /// The body, one copy to send, and the part of it that a question shows.
    fn body_cost(&self, size: usize) -> usize {
        2 * size + hiding_cost(size.min(self.limits.shown))
    }

    fn given_size(&self, given: &Value) -> usize {
        json_size::held_size(given)
            + self.reference_size(&given["ref"])
            + self.attachment_size(&given["file"])
    }

    fn attachment_size(&self, name: &Value) -> usize {
        let file = name.as_str().and_then(|name| self.brief.profile.files.get(name));
        file.map_or(0, |file| file.0.len())
    }
}

/// The bytes, and their base64.
fn shown_cost(size: usize) -> usize {
    size * 5 / 2
}

/// The bytes, a copy without secrets, and the list of the secrets' places, which can be dense.
fn hiding_cost(size: usize) -> usize {
    size * 11 / 2
}

/// For the parser's tree, which can have a node for each line and each mark, and for the HTML.
pub(super) fn markdown_cost(markdown: &[u8]) -> usize {
    let marks = markdown.iter().filter(|&&byte| byte.is_ascii_punctuation() || byte < b' ');
    10 * markdown.len() + 192 * marks.count()
}
