//! What the daemon's health report adds to a start that failed. Some causes show nowhere else.

use super::quote::quote;
use super::status::Status;
use crate::failure::{Failure, Kind};

/// How the report begins to quote why a login failed.
const LOGIN_ERROR: &str = "The last login error was: ";
const NEEDS_LOGS: &str = "tailnet requires logging";
const FLOW_LOGS: &str = "https://tailscale.com/cap/data-plane-audit-logs";
const LOCKED_OUT: &str = "node is locked out";

impl Status {
    /// `failure` with the report quoted, and with the real cause if that is a tailnet's setting.
    pub(crate) fn explain(&self, failure: Failure, secrets: &[&str]) -> Failure {
        let quotes = Vec::from_iter(self.health().map(|line| quote(line, secrets)));
        if quotes.is_empty() {
            return failure;
        }
        let Failure { reason, message, .. } = self.refusal_by_tailnet().unwrap_or(failure);
        reason.because(format_args!("{message} tailscaled reports: {}", quotes.join(", ")))
    }

    pub(super) fn login_error(&self) -> Option<&str> {
        self.health().find_map(|line| Some(line.split_once(LOGIN_ERROR)?.1))
    }

    /// The daemon has then stopped itself, so waiting is of no use.
    pub(super) fn refusal_for_logs(&self) -> Option<Failure> {
        // The report says so only once something else makes the daemon write it anew.
        let capabilities = self.own.as_ref().and_then(|own| own.capabilities.as_ref());
        let has_flow_logs = capabilities.is_some_and(|all| all.contains_key(FLOW_LOGS));
        if !has_flow_logs && !self.health().any(|line| line.contains(NEEDS_LOGS)) {
            return None;
        }
        Some(Kind::Misconfigured.because(
            "The tailnet has network flow logs on, and the gateway's nodes upload no logs. Turn flow logs off in the admin console, or use another tailnet.",
        ))
    }

    fn refusal_by_tailnet(&self) -> Option<Failure> {
        if self.health().any(|line| line.contains(LOCKED_OUT)) {
            return Some(Kind::Misconfigured.because(
                "The tailnet has tailnet lock on, and this node is not signed. Use a sign-in route, and sign its device with `tailscale lock sign`.",
            ));
        }
        self.refusal_for_logs()
    }

    fn health(&self) -> impl Iterator<Item = &str> {
        self.health.iter().flatten().map(String::as_str)
    }
}
