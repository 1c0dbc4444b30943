//! The reply to a call. Its content is escaped piece by piece, since JSON can be six times as long.

use std::io;

use serde_json::json;

use crate::agent::broker::answer::{Answer, Body};
use crate::agent::broker::error::ToolError;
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
    pub(super) fn new(mut outcome: Result<Answer, ToolError>) -> Self {
        let (key, content) = match outcome.as_mut().ok().and_then(Answer::body_mut) {
            Some(Body::Text(text)) => ("text", std::mem::take(text)),
            Some(Body::Base64(encoded)) => ("base64", std::mem::take(encoded)),
            None => ("text", String::new()),
        };
        let (status, rest) = match outcome {
            Ok(answer) => ("200 OK", json!(answer)),
            Err(error) => {
                (error.status(), json!({ "reason": error.reason(), "error": error.to_string() }))
            }
        };
        let mut before = format!("{rest:#}\n");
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
