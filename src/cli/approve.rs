//! `egress-gateway approve`

use std::io::{self, IsTerminal, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::ExitCode;

use egress_gateway::host::System;
use egress_gateway::os::Os;
use serde_json::{Value, json};

use super::Stop;
use super::control::{Control, escaped, print};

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

impl Approve {
    pub(super) fn run(self) -> Result<ExitCode, Stop> {
        let control =
            Control::Socket { path: self.control.map_or_else(only_socket, Ok)?, timeout: None };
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
fn attend(control: &Control) -> Result<(), Stop> {
    let mut last = 0;
    while let Some(question) = waiting(control, &format!("?wait&after={last}"))?.first() {
        last = question["number"].as_u64().unwrap_or(last);
        // Keys that were pressed before the request was shown are no answer to it.
        if io::stdin().is_terminal() {
            let _ = rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush);
        }
        write!(io::stdout(), "{}\nApprove? [y/N] ", shown(question))
            .and(io::stdout().flush())
            .map_err(Stop::cannot_work)?;
        let Some(Ok(line)) = io::stdin().lines().next() else { break };
        let is_approved = ["y", "yes"].contains(&line.trim().to_lowercase().as_str());
        if let Err(stop) = answer(control, question["id"].as_str().unwrap_or_default(), is_approved)
        {
            eprintln!("{}", stop.message());
        }
    }
    Ok(())
}

fn waiting(control: &Control, query: &str) -> Result<Vec<Value>, Stop> {
    Ok(control.ask(&format!("GET /approvals{query}"), "")?["approvals"]
        .as_array()
        .cloned()
        .unwrap_or_default())
}

fn answer(control: &Control, id: &str, is_approved: bool) -> Result<(), Stop> {
    control.ask(
        &format!("POST /approvals/{}", escaped(id)),
        &json!({ "approve": is_approved }).to_string(),
    )?;
    print(if is_approved { "Approved." } else { "Refused." })
}

/// The request stands behind a bar, with nothing in it invisible or able to steer the terminal.
fn shown(question: &Value) -> String {
    let text = |value: &Value| visible(value.as_str().unwrap_or_default());
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let mut request = vec![format!("{} {}", text(&question["method"]), text(&question["url"]))];
    request.extend(
        list(&question["headers"])
            .iter()
            .map(|field| format!("{}: {}", text(&field[0]), text(&field[1]))),
    );
    let body = question["body"].as_str().unwrap_or_default().split_inclusive('\n').map(visible);
    let binary = question["body_base64"]
        .as_str()
        .map(|encoded| format!("(not text; in base64) {}", visible(encoded)));
    let body = Vec::from_iter(body.chain(binary));
    request.extend((!body.is_empty()).then(String::new).into_iter().chain(body));
    let mut sources = Vec::from_iter(list(&question["sources"]["origins"]).iter().map(text));
    sources
        .extend((question["sources"]["attachments"] == true).then(|| "attached files".to_owned()));
    // These come last, so that a long request cannot push them off the screen.
    let mut facts = vec![
        format!("Why:     {}", text(&question["concern"]).replace('_', " ")),
        format!("To:      {}", text(&question["origin"])),
        format!(
            "Login:   {}",
            visible(&question["login"].to_string().replace(['"', '{', '}'], ""))
        ),
        format!(
            "Sources: {}",
            if sources.is_empty() { "only the user".to_owned() } else { sources.join(", ") }
        ),
        format!(
            "Id:      {}, of the run {}, until {}",
            text(&question["id"]),
            text(&question["run"]),
            text(&question["expires"])
        ),
    ];
    facts.extend(
        question["bytes_not_shown"]
            .as_u64()
            .filter(|&count| count > 0)
            .map(|count| format!("WARNING: {count} more bytes are not shown.")),
    );
    format!(
        "\n{}{}",
        request.iter().map(|line| format!("| {line}\n")).collect::<String>(),
        facts.join("\n")
    )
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
        let question = json!({ "method": "POST", "url": "https://a.example/", "body": body, "origin": "https://a.example" });
        let expected = "\n| POST https://a.example/\n| \n| hi\\u{1b}[2J\\u{202e}\\u{200b}\\u{e0041}é\\\\n\\r\\n\n| To:      https://safe.example\nWhy:";
        assert!(shown(&question).starts_with(expected), "{}", shown(&question));
    }
}
