//! The reply to a call. Its content is escaped piece by piece, since JSON can be six times as long.

use std::io;

use serde_json::{Value, json};

use super::ToolError;
use crate::agent::json_size;
use crate::host::Stream;
use crate::net::http::reply_head;

const PIECE: usize = 16 << 10;

pub(super) struct Reply {
    status: &'static str,
    /// The JSON up to the content's opening quote, and from its closing one.
    before: String,
    after: String,
    content: String,
}

impl Reply {
    pub(super) fn new(outcome: Result<Value, ToolError>) -> Self {
        let (status, mut answer) = match outcome {
            Ok(answer) => ("200 OK", answer),
            Err(denial) => {
                (denial.status(), json!({ "reason": denial.reason(), "error": denial.to_string() }))
            }
        };
        let key = if answer.get("base64").is_some() { "base64" } else { "text" };
        let content = match answer.get_mut(key) {
            Some(Value::String(content)) => std::mem::take(content),
            _ => String::new(),
        };
        let mut before = format!("{answer:#}\n");
        // Only a key of the outermost object starts a line with this indentation.
        let opening = format!("\n  \"{key}\": \"");
        let gap = before.find(&opening).map_or(before.len(), |at| at + opening.len());
        let after = before.split_off(gap);
        Self { status, before, after, content }
    }

    /// The memory that it holds.
    pub(super) fn size(&self) -> usize {
        self.before.len() + self.content.len() + self.after.len()
    }

    pub(super) async fn send(&self, stream: &impl Stream) -> io::Result<()> {
        let escaped_length = json_size::written_size(&self.content) - r#""""#.len();
        let length = self.before.len() + escaped_length + self.after.len();
        stream.write_all(reply_head(self.status, "application/json", length).as_bytes()).await?;
        stream.write_all(self.before.as_bytes()).await?;
        let mut rest = self.content.as_str();
        while !rest.is_empty() {
            let (piece, later) = rest.split_at(rest.floor_char_boundary(PIECE));
            let quoted = serde_json::to_vec(piece)?;
            stream.write_all(&quoted[1..quoted.len() - 1]).await?;
            rest = later;
        }
        stream.write_all(self.after.as_bytes()).await
    }
}
