//! Logs the refusals that no decision has logged, so that each has a line (AUD-1).
//!
//! Those are refusals before an action has been formed, as of a URL that is not `http`, and after it
//! has been allowed, as of an answer that is too large.

use serde_json::Value;

use super::Judge;
use crate::agent::broker::action::Initiator;
use crate::agent::broker::call::Tool;
use crate::agent::broker::error::ToolError;
use crate::agent::chromium::PausedRequest;
use crate::host::Host;
use crate::policy::Origin;
use crate::proxy::loggable_method;
use crate::telemetry::audit::Line;

/// What is known of a call or a page's request before it is an action.
pub(crate) struct Attempt {
    tool: &'static str,
    method: &'static str,
    url: String,
}

impl Attempt {
    /// A name that is no tool's is text that the caller chose, so it becomes `other`.
    pub(crate) fn of(tool: Option<Tool>) -> Self {
        Self { tool: tool.map_or("other", Tool::name), method: "other", url: String::new() }
    }

    pub(crate) fn by_page(request: &PausedRequest) -> Self {
        Self {
            tool: Initiator::Page.name(),
            method: loggable_method(&request.method),
            url: request.url.clone(),
        }
    }

    /// Adds the destination that a call's arguments name, if any.
    pub(crate) fn note(&mut self, arguments: &Value) {
        if let Some(url) = arguments["url"].as_str().or(arguments["site"].as_str()) {
            let method = arguments["method"].as_str().unwrap_or("GET");
            self.method = loggable_method(&method.to_ascii_uppercase());
            self.url = url.to_owned();
        }
    }
}

impl<H: Host> Judge<H> {
    /// The refusal stands whether or not its line can be written.
    pub(crate) async fn log_refusal(&self, attempt: &Attempt, error: ToolError) -> ToolError {
        if !error.needs_line() {
            return error;
        }
        // Nothing may have screened the URL yet, and a marked value can be in its name.
        let marks = &self.run.scope.browser_scope.marks;
        let may_be_logged =
            |origin: &Origin| !marks.forbid(&[attempt.url.as_bytes()], Some(origin));
        let origin = Origin::of_url(&attempt.url).ok().filter(may_be_logged);
        let line = Line::Tool {
            run: &self.run.binding.run,
            tool: attempt.tool,
            method: attempt.method,
            origin: origin.as_ref(),
            digest: None,
            verdict: "refuse",
            reason: Some(error.reason()),
            approved: false,
        };
        self.run.state.audit.write(&line).await;
        error.logged()
    }
}
