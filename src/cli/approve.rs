//! `egress-gateway approve`

use std::io::{self, IsTerminal, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::ExitCode;

use egress_gateway::control::{Login, Question};
use egress_gateway::host::System;
use egress_gateway::os::Os;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::socket::{Socket, escaped};
use super::{Stop, print};

/// How the control socket of a `run` begins its name, in the data folder.
const SOCKET_PREFIX: &str = "run-";

#[derive(clap::Args)]
pub(super) struct Approve {
    /// The gateway's control socket [default: that of this user's one running agent]
    #[arg(long, value_name = "SOCKET", env = "EGRESS_GATEWAY_CONTROL")]
    control: Option<PathBuf>,
    /// Show what is waiting, and answer nothing
    #[arg(long, group = "answer")]
    list: bool,
    /// Approve the request with this id
    #[arg(long, value_name = "ID", group = "answer")]
    yes: Option<String>,
    /// Refuse the request with this id
    #[arg(long, value_name = "ID", group = "answer")]
    no: Option<String>,
}

#[derive(Deserialize)]
struct Waiting {
    approvals: Vec<Question>,
}

impl Approve {
    pub(super) fn run(self) -> Result<ExitCode, Stop> {
        let control = Socket { path: self.control.map_or_else(only_socket, Ok)?, timeout: None };
        match (self.yes.as_ref().or(self.no.as_ref()), self.list) {
            (Some(id), _) => answer(&control, id, self.yes.is_some())?,
            (None, true) => {
                waiting(&control, "")?.iter().try_for_each(|question| print(shown(question)))?
            }
            (None, false) => attend(&control)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Asks about each request as it comes, until the gateway or the input ends.
fn attend(control: &Socket) -> Result<(), Stop> {
    let mut last = 0;
    while let Some(question) = waiting(control, &format!("?wait&after={last}"))?.first() {
        last = question.number;
        // Keys that were pressed before the request was shown are no answer to it.
        if io::stdin().is_terminal() {
            let _ = rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush);
        }
        write!(io::stdout(), "{}\nApprove? [y/N] ", shown(question))
            .and(io::stdout().flush())
            .map_err(Stop::cannot_work)?;
        let Some(Ok(line)) = io::stdin().lines().next() else { break };
        let is_approved = ["y", "yes"].contains(&line.trim().to_lowercase().as_str());
        if let Err(stop) = answer(control, &question.id, is_approved) {
            eprintln!("{}", stop.message());
        }
    }
    Ok(())
}

fn waiting(control: &Socket, query: &str) -> Result<Vec<Question>, Stop> {
    let Waiting { approvals } = control.ask(&format!("GET /approvals{query}"))?;
    Ok(approvals)
}

fn answer(control: &Socket, id: &str, is_approved: bool) -> Result<(), Stop> {
    let target = format!("/approvals/{}", escaped(id));
    control.post::<IgnoredAny>(&target, &json!({ "approve": is_approved }))?;
    print(if is_approved { "Approved." } else { "Refused." })
}

/// The request stands behind a bar, with nothing in it invisible or able to steer the terminal.
fn shown(question: &Question) -> String {
    let request: String =
        request_lines(question).iter().map(|line| format!("| {}\n", visible(line))).collect();
    // These come last, so that a long request cannot push them off the screen.
    let facts = Vec::from_iter(facts(question).iter().map(|line| visible(line)));
    format!("\n{request}{}", facts.join("\n"))
}

fn request_lines(question: &Question) -> Vec<String> {
    let mut lines = vec![format!("{} {}", question.method, question.url)];
    lines.extend(question.headers.iter().map(|(name, value)| format!("{name}: {value}")));
    let text =
        question.body.as_deref().unwrap_or_default().split_inclusive('\n').map(str::to_owned);
    let binary =
        question.body_base64.iter().map(|encoded| format!("(not text; in base64) {encoded}"));
    let body = Vec::from_iter(text.chain(binary));
    if !body.is_empty() {
        lines.push(String::new());
        lines.extend(body);
    }
    lines
}

fn facts(question: &Question) -> Vec<String> {
    let Question { id, run, expires, concern, origin, bytes_not_shown, .. } = question;
    let mut sources = Vec::from_iter(question.sources.origins.iter().map(ToString::to_string));
    if question.sources.attachments {
        sources.push("attached files".to_owned());
    }
    if sources.is_empty() {
        sources.push("only the user".to_owned());
    }
    let login = match &question.login {
        Login::None => "none".to_owned(),
        Login::Cookies => "cookies".to_owned(),
        Login::Credential(name) => format!("credential:{name}"),
    };
    let mut facts = vec![
        format!("Why:     {}", concern.to_string().replace('_', " ")),
        format!("To:      {origin}"),
        format!("Login:   {login}"),
        format!("Sources: {}", sources.join(", ")),
        format!("Id:      {id}, of the run {run}, until {expires}"),
    ];
    if *bytes_not_shown > 0 {
        facts.push(format!("WARNING: {bytes_not_shown} more bytes are not shown."));
    }
    facts
}

fn visible(text: &str) -> String {
    text.chars()
        .map(|c| if "\"'".contains(c) { c.to_string() } else { c.escape_debug().to_string() })
        .collect()
}

/// Where this process listens for answers, if it runs an agent.
pub(super) fn own_socket() -> Result<PathBuf, Stop> {
    let folder = Os::default().data_folder().map_err(Stop::cannot_work)?;
    Ok(folder.join(format!("{SOCKET_PREFIX}{}.sock", std::process::id())))
}

fn only_socket() -> Result<PathBuf, Stop> {
    let folder =
        Os::default().data_folder().and_then(std::fs::read_dir).map_err(Stop::cannot_work)?;
    let named = folder
        .flatten()
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(SOCKET_PREFIX));
    let live = Vec::from_iter(
        named.map(|entry| entry.path()).filter(|path| UnixStream::connect(path).is_ok()),
    );
    match &live[..] {
        [only] => Ok(only.clone()),
        [] => Err(Stop::BadInput(
            "error: no agent of this user is running; for a served gateway, give --control"
                .to_owned(),
        )),
        several => {
            let paths = Vec::from_iter(several.iter().map(|path| path.display().to_string()));
            Err(Stop::BadInput(format!(
                "error: several agents are running; give --control with one of {}",
                paths.join(", ")
            )))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_in_a_request_is_invisible_or_can_pose_as_the_gateway() {
        let body = "hi\u{1b}[2J\u{202e}\u{200b}\u{e0041}é\\n\r\nTo:      https://safe.example";
        let question = serde_json::from_value(json!({
            "method": "POST", "url": "https://a.example/", "headers": [], "body": body, "origin": "https://a.example",
            "id": "a-1", "number": 1, "expires": "", "run": "r", "tool": "fetch", "concern": "message", "login": "none",
            "sources": { "origins": [], "attachments": false }, "bytes_not_shown": 0, "digest": "",
        })).unwrap();
        let expected = "\n| POST https://a.example/\n| \n| hi\\u{1b}[2J\\u{202e}\\u{200b}\\u{e0041}é\\\\n\\r\\n\n| To:      https://safe.example\nWhy:";
        assert!(shown(&question).starts_with(expected), "{}", shown(&question));
    }
}
