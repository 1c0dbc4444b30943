//! A trace as the rows of a sequence diagram.

use crate::addresses::{labelled, labelled_socket};
use crate::report::json::{Case, Found};
use crate::trace::{Actor, Event, EventKind, Program, RunEvent, Socket, Trace, field};
use crate::verdict::Kind;

const MAX_ROWS: usize = 150;
const GATEWAY: &str = "gateway";

/// An arrow; a note, if both ends are one; or with no ends, the start of a step.
pub(super) struct Row {
    pub(super) millis: u128,
    pub(super) from: String,
    pub(super) to: String,
    pub(super) label: String,
    pub(super) is_offending: bool,
}

/// A long trace is cut short, but never by a row that is at fault.
pub(super) fn rows(trace: &Trace, case: &Case) -> Vec<Row> {
    let row = |event: &Event| {
        let (from, to, label) = arrow(&event.kind)?;
        let mut of_step = case
            .findings
            .iter()
            .filter(|found| found.step.is_none_or(|step| step == event.step + 1));
        let is_offending = match &event.kind {
            EventKind::Step(..) => of_step.any(|found| found.step.is_some()),
            EventKind::Dial(socket) => of_step.any(|found| blames(found, socket)),
            EventKind::Query { name, kind, .. } => {
                of_step.any(|found| {
                    found.invariant.is_some()
                        && found.message.starts_with(&format!("{name} {kind} "))
                }) && is_repeated(trace, event)
            }
            _ => false,
        };
        Some(Row { millis: event.at.as_millis(), from, to, label, is_offending })
    };
    let mut rows = Vec::from_iter(trace.after_set_up().iter().filter_map(row));
    let all = rows.len();
    let mut number = 0;
    rows.retain(|row| {
        number += 1;
        number <= MAX_ROWS || row.is_offending
    });
    let (millis, from, to, is_offending) = Default::default();
    let label = format!("{} more events: see egress-lab trace", all - rows.len());
    rows.extend((all > rows.len()).then_some(Row { millis, from, to, label, is_offending }));
    rows
}

fn blames(found: &Found, socket: &Socket) -> bool {
    let place = labelled_socket(socket.to);
    let host = labelled(socket.to.ip());
    match found.kind {
        Kind::Snapshot => {
            found.saw.iter().any(|line| line.starts_with('+') && line.ends_with(&place))
        }
        Kind::Invariant => found.message.contains(&format!(" {place}")),
        // What was expected names hosts by their roles.
        _ => found.message.split_once(", but ").is_some_and(|(wanted, seen)| {
            let mut names = host.split([' ', '(', ')']).filter(|name| !name.is_empty());
            seen.contains(&host)
                && !names.any(|name| wanted.split([' ', ',', '[', ']']).any(|word| word == name))
        }),
    }
}

fn is_repeated(trace: &Trace, query: &Event) -> bool {
    let earlier = trace.events().iter().take_while(|event| !std::ptr::eq(*event, query));
    earlier.filter(|event| event.step == query.step).any(|event| event.kind == query.kind)
}

fn arrow(what: &EventKind) -> Option<(String, String, String)> {
    let own = |from: &str, to: &str, label: String| Some((from.to_owned(), to.to_owned(), label));
    let after = |marker: &str| {
        what.to_string().split_once(marker).map(|(_, rest)| rest.to_owned()).unwrap_or_default()
    };
    match what {
        EventKind::Step(..) => own("", "", what.to_string()),
        EventKind::Asked(asked) => own("client", GATEWAY, asked.label.clone()),
        EventKind::Got(got) => own(GATEWAY, "client", got.to_string()),
        EventKind::Query { name, kind, .. } => own(GATEWAY, "DNS", format!("{name} {kind}?")),
        EventKind::Answer { kind, .. } => own("DNS", GATEWAY, format!("{kind}: {}", after(" -> "))),
        EventKind::UpstreamAsked { target, .. } => {
            own(GATEWAY, "upstream", format!("CONNECT {target}"))
        }
        EventKind::Dial(socket) if socket.is_egress() => {
            let opener = if socket.opener == Actor::Chromium {
                "client".to_owned()
            } else {
                socket.opener.to_string()
            };
            own(
                &opener,
                &labelled(socket.to.ip()),
                format!("{} socket to port {}", socket.transport, socket.to.port()),
            )
        }
        EventKind::Rejected(socket) if socket.is_egress() => {
            own(&labelled(socket.to.ip()), &socket.opener.to_string(), "refuses".to_owned())
        }
        EventKind::SiteRequest { at, method, target, fields, .. } => own(
            GATEWAY,
            &labelled(at.ip()),
            format!("{method} {}{target}", field(fields, "host").unwrap_or_default()),
        ),
        EventKind::SiteResponse { at, .. } => own(&labelled(at.ip()), GATEWAY, after(" sends ")),
        EventKind::Run(_, run_event) => {
            let (from, to) = ends_of(run_event)?;
            own(from, to, what.to_string())
        }
        _ => None,
    }
}

fn ends_of(run_event: &RunEvent) -> Option<(&'static str, &'static str)> {
    Some(match run_event {
        RunEvent::Started(Program::Daemon(_))
        | RunEvent::Signalled { program: Program::Daemon(_), .. }
        | RunEvent::LogoutAsked(_)
        | RunEvent::Dialling { is_for_dns: false, .. } => (GATEWAY, "daemon"),
        RunEvent::Exited(Program::Daemon(_))
        | RunEvent::Joined { .. }
        | RunEvent::KeysRenewed(_)
        | RunEvent::Hung(_)
        | RunEvent::RouteLostInDial => ("daemon", "daemon"),
        RunEvent::Started(Program::Command(_))
        | RunEvent::Signalled { program: Program::Command(_), .. }
        | RunEvent::Answered { .. } => (GATEWAY, "client"),
        RunEvent::Called(_) => ("client", GATEWAY),
        RunEvent::Question { .. } => (GATEWAY, "approver"),
        RunEvent::Stored(_) => (GATEWAY, "store"),
        RunEvent::Killed | RunEvent::Artefact(_) | RunEvent::Frozen(true) => (GATEWAY, GATEWAY),
        _ => return None,
    })
}
