//! The rare things that an exploration should reach. One that it never does is a blind spot.

use crate::scenario::Field;
use crate::trace::{DnsReply, EventKind, Program, Purpose, RunEvent, Trace, field};

/// How the world shows each.
enum Sign {
    Logged(&'static str),
    Reported(&'static str),
    Recorded(&'static str, &'static str),
    Told(&'static str),
    Event(fn(&EventKind) -> bool),
    /// The operator asked for something while a daemon was being stopped.
    AskedInTeardown,
}

const SITUATIONS: [(&str, Sign); 24] = [
    ("a name resolved to a private address", Sign::Logged("\"private_destination\"")),
    (
        "a DNS reply was truncated",
        Sign::Event(|what| matches!(what, EventKind::Answer { reply: DnsReply::Truncated, .. })),
    ),
    ("a revocation cut a transfer", Sign::Logged("\"outcome\":\"grant_revoked\"")),
    ("a grant expired in a transfer", Sign::Logged("\"outcome\":\"grant_expired\"")),
    ("a budget ran out", Sign::Logged("\"outcome\":\"budget_spent\"")),
    ("a reload cut a transfer", Sign::Logged("\"outcome\":\"origin_not_granted\"")),
    ("a stop cut a transfer", Sign::Logged("\"outcome\":\"shutdown\"")),
    ("a tunnel began with a wrong hello", Sign::Logged("\"wrong_hello\"")),
    ("the audit log held a request back", Sign::Logged("\"audit_unavailable\"")),
    (
        "the exit node went inside a dial",
        Sign::Event(|what| matches!(what, EventKind::Run(_, RunEvent::RouteLostInDial))),
    ),
    ("the watchdog fired", Sign::Recorded("ending", "lease_lost")),
    ("a former holder's write was fenced, or lost", Sign::Reported("state was not saved")),
    ("a lease was left to expire", Sign::Reported("left to expire")),
    (
        "a daemon needed SIGKILL",
        Sign::Event(|what| {
            matches!(
                what,
                EventKind::Run(
                    _,
                    RunEvent::Signalled { program: Program::Daemon(_), is_kill: true }
                )
            )
        }),
    ),
    ("a start was cancelled", Sign::Recorded("failures", "cancelled")),
    ("a cancel or a new request came in a teardown", Sign::AskedInTeardown),
    ("a run fell back", Sign::Reported("falls back")),
    ("a profile was busy", Sign::Recorded("failures", "busy")),
    (
        "an agent obeyed a page",
        Sign::Event(
            |what| matches!(what, EventKind::Run(_, RunEvent::Called(call)) if call.is_obeying),
        ),
    ),
    ("a marked value was refused", Sign::Told("sensitive_value")),
    ("an approval expired", Sign::Told("approval_expired")),
    ("an intent was outdated", Sign::Told("intent_outdated")),
    (
        "the proxy stopped what the browser did not show",
        Sign::Logged("\"reason\":\"out_of_reach\",\"addresses\""),
    ),
    (
        "a link switched accounts",
        Sign::Event(
            |what| matches!(what, EventKind::Run(_, RunEvent::Question { question, .. }) if question["concern"] == "account_switch"),
        ),
    ),
];

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    SITUATIONS.iter().map(|&(name, _)| name)
}

/// For each of [`names`], whether the trace shows it.
pub(super) fn reached(trace: &Trace) -> Vec<bool> {
    let mut is_reached = vec![false; SITUATIONS.len()];
    let mut is_in_teardown = false;
    let holds = |fields: &[Field], name, text| {
        field(fields, name).is_some_and(|value| value.contains(text))
    };
    for what in trace.events().iter().map(|event| &event.kind) {
        match what {
            EventKind::Sent { .. }
            | EventKind::Dial(_)
            | EventKind::Connected(_)
            | EventKind::Closed { .. } => {
                continue;
            }
            EventKind::Run(_, RunEvent::Signalled { program: Program::Daemon(_), .. }) => {
                is_in_teardown = true
            }
            EventKind::Run(_, RunEvent::Exited(Program::Daemon(_))) => is_in_teardown = false,
            _ => {}
        }
        for (is_reached, (_, sign)) in is_reached.iter_mut().zip(&SITUATIONS) {
            *is_reached |= match (sign, what) {
                (Sign::Logged(text), EventKind::Logged(line))
                | (Sign::Reported(text), EventKind::Reported(line)) => line.contains(text),
                (
                    Sign::Recorded(name, text),
                    EventKind::Run(_, RunEvent::Noted { subject: "record", fields }),
                ) => holds(fields, name, text),
                (Sign::Told(wanted), EventKind::Run(_, RunEvent::Answered { outcome, .. })) => {
                    outcome == wanted
                }
                (Sign::AskedInTeardown, EventKind::Asked(asked)) => {
                    is_in_teardown
                        && (asked.purpose == Purpose::Start
                            || asked.label.starts_with("DELETE /runs"))
                }
                (Sign::Event(shows), what) => shows(what),
                _ => false,
            };
        }
    }
    is_reached
}
