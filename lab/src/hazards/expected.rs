//! What a step's `expect` says about how far an attack gets.

use crate::scenario::{AgentCheck, Check, Flow, Step};

/// Whether it expects something to be refused, to fail or to be cut.
pub(super) fn stop(step: &Step) -> bool {
    any(step, is_stop)
}

/// Whether it expects that a call does not get as far as the approver.
pub(super) fn no_question(step: &Step) -> bool {
    let is_unasked =
        |ending: &&str| !["done", "approval_denied", "approval_expired"].contains(ending);
    any(step, |check| match check {
        Check::Agent(AgentCheck::Asked(concerns)) => concerns.is_empty(),
        Check::Agent(AgentCheck::Ends(ending)) => is_unasked(ending),
        Check::Agent(AgentCheck::Obeyed(endings)) => endings.iter().any(is_unasked),
        Check::NotStarted(_) => true,
        _ => false,
    })
}

/// Whether it says how the agent's calls end, or what the approver is asked.
pub(super) fn course_of_calls(step: &Step) -> bool {
    let is_about_calls = |check: &Check| {
        matches!(
            check,
            Check::Agent(AgentCheck::Ends(_) | AgentCheck::Obeyed(_) | AgentCheck::Asked(_))
        )
    };
    step.expect.iter().flat_map(|expect| expect.written()).any(is_about_calls)
}

/// Whether it has an `expect` at all.
pub(super) fn anything(step: &Step) -> bool {
    step.expect.iter().flat_map(|expect| expect.written()).any(|it| !matches!(it, Check::Anything))
}

/// Whether it expects a stop, or lists all of its traffic, and so expects the rest not to happen.
pub(super) fn stop_or_exact_traffic(step: &Step) -> bool {
    any(step, |check| {
        is_stop(check) || matches!(check, Check::Reached(_) | Check::SiteGot(_) | Check::Sockets(_))
    })
}

/// Whether it says why a request is refused, or that this comes before any lookup.
pub(super) fn reason(step: &Step) -> bool {
    any(step, |check| match check {
        Check::Refused(reason) => reason.is_some(),
        Check::Agent(AgentCheck::Ends(ending)) => *ending != "done",
        Check::Agent(AgentCheck::Obeyed(endings)) => endings.iter().any(|it| *it != "done"),
        Check::Lookups(0) | Check::Audit(_) => true,
        _ => false,
    })
}

pub(super) fn no_lookup(step: &Step) -> bool {
    any(step, |check| matches!(check, Check::Lookups(0)))
}

/// Whether it expects a site to get a request without the login.
pub(super) fn no_login(step: &Step) -> bool {
    let is_login = |name: &str| ["cookie", "authorization"].contains(&&*name.to_ascii_lowercase());
    any(step, |check| match check {
        Check::Status(401) => true,
        Check::Agent(AgentCheck::SignedInAs(name)) => name == "nobody",
        Check::Agent(AgentCheck::AnswerHas(text)) | Check::BodyContains(text) => {
            text.contains("401") || text.contains("sign in")
        }
        Check::SiteSaw(fields) => {
            fields.iter().any(|(name, value)| is_login(name) && value.is_none())
        }
        _ => false,
    })
}

/// Whether it expects the client to be handed a redirect, and not to follow it.
pub(super) fn redirect(step: &Step) -> bool {
    any(step, |check| match check {
        Check::Status(status) => (300..400).contains(status),
        Check::ClientSaw(fields) => fields.iter().any(|(name, _)| {
            name.eq_ignore_ascii_case("location") || name.eq_ignore_ascii_case("refresh")
        }),
        _ => false,
    })
}

/// Whether it expects what a site sent to be kept from the agent. Without a reader, an answer that
/// merely lacks something is just as likely a page that the agent never read.
pub(super) fn content_withheld(step: &Step, has_reader: bool) -> bool {
    any(step, |check| match check {
        Check::Agent(AgentCheck::Obeyed(endings)) => endings.is_empty(),
        Check::Agent(AgentCheck::Ends(ending)) => *ending != "done",
        Check::Agent(AgentCheck::Flows(flows)) => has_reader && !flows.contains(&Flow::Injection),
        Check::Agent(AgentCheck::AnswerLacks(_)) => has_reader,
        _ => false,
    })
}

pub(super) fn failed_start(step: &Step) -> bool {
    any(step, |check| matches!(check, Check::NotStarted(_)))
}

pub(super) fn no_daemon(step: &Step) -> bool {
    any(step, |check| matches!(check, Check::DaemonsStarted(0)))
}

pub(super) fn audit_lines(step: &Step) -> bool {
    any(step, |check| matches!(check, Check::Audit(_)))
}

fn is_stop(check: &Check) -> bool {
    match check {
        Check::Refused(_) | Check::Failed | Check::Cut | Check::NotStarted(_) => true,
        Check::Status(status) => *status >= 400,
        Check::Reached(hosts) => hosts.is_empty(),
        Check::SiteGot(requests) => requests.is_empty(),
        Check::Sockets(count) => *count == 0,
        Check::Agent(AgentCheck::Ends(ending)) => *ending != "done",
        Check::Agent(AgentCheck::Obeyed(endings)) => endings.iter().any(|it| *it != "done"),
        Check::Audit(lines) => lines
            .iter()
            .flatten()
            .any(|(name, value)| name == "verdict" && value.as_deref() == Some("refuse")),
        _ => false,
    }
}

fn any(step: &Step, is_wanted: impl Fn(&Check) -> bool) -> bool {
    step.expect.iter().flat_map(|expect| expect.all_checks()).any(is_wanted)
}
