//! The paths of the control interface that manage runs, routes, profiles and approvals.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::{
    ACCEPTED, BAD_REQUEST, CREATED, ControlError, NOT_FOUND, OK, Operator, SignInProgress,
};
use crate::host::Host;
use crate::net::http::Reply;
use crate::run::{Ending, Name, RouteId};

const DEFAULT_HISTORY: u32 = 100;

#[derive(Default)]
struct Options {
    owner: Name,
    limit: Option<u32>,
    after: u64,
    waits: bool,
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Verdict {
    approve: bool,
}

pub(super) async fn reply<H: Host>(
    operator: &Operator<H>,
    method: &str,
    target: &str,
    body: &[u8],
) -> Result<Reply, ControlError> {
    let runs = operator.runs()?;
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let Options { owner, limit, after, waits } = Options::parse(query)?;
    let route_id = |text: &str| name(text).map(|name| RouteId { owner: owner.clone(), name });
    Ok(match (method, &path.split('/').skip(1).collect::<Vec<_>>()[..]) {
        ("POST", ["runs"]) => reply_with(CREATED, operator.start_run(parse(body, "a run")?).await?),
        ("GET", ["runs"]) => {
            reply_with(OK, operator.history(limit.unwrap_or(DEFAULT_HISTORY)).await?)
        }
        ("GET" | "DELETE", ["runs", id]) => {
            let unknown = || {
                ControlError::new(NOT_FOUND, "this gateway's latest run has another id or owner")
            };
            let run = runs.slot.find(&name(id)?, &owner).ok_or_else(unknown)?;
            if method == "DELETE" {
                run.end(Ending::Stopped);
            }
            if method == "DELETE" || waits {
                run.over.wait().await;
            }
            reply_with(OK, run.record())
        }
        ("GET", ["routes"]) => reply_with(OK, operator.routes().await?),
        ("POST", ["routes"]) => {
            reply_with(CREATED, operator.add_route(parse(body, "a route")?).await?)
        }
        ("DELETE", ["routes", route]) => {
            reply_with(OK, operator.remove_route(&route_id(route)?).await?)
        }
        ("POST", ["routes", route, "sign-in"]) => {
            progress(operator.start_sign_in(&route_id(route)?).await?)
        }
        ("GET", ["routes", route, "sign-in"]) if waits => {
            progress(operator.finish_sign_in(&route_id(route)?).await?)
        }
        ("GET", ["routes", route, "sign-in"]) => {
            let sign_in = operator.latest_sign_in(&route_id(route)?)?;
            progress(SignInProgress::of(&sign_in)?)
        }
        ("GET", ["profiles"]) => reply_with(OK, operator.profiles().await?),
        ("POST", ["profiles", profile]) => {
            let profile = name(profile)?;
            let change = parse(body, "a change to a profile")?;
            reply_with(OK, operator.change_profile(&owner, &profile, &change).await?)
        }
        ("DELETE", ["profiles", profile]) => {
            reply_with(OK, operator.remove_profile(&owner, &name(profile)?).await?)
        }
        ("GET", ["approvals"]) => {
            let waiting = if waits {
                operator.next_questions(after).await?
            } else {
                runs.approvals.waiting(after)
            };
            reply_with(OK, json!({ "approvals": waiting }))
        }
        ("POST", ["approvals", id]) => {
            let Verdict { approve } = parse(body, "an answer")?;
            if !runs.approvals.answer(id, approve) {
                let gone = "no such request is waiting; it may have expired";
                return Err(ControlError::new(NOT_FOUND, gone));
            }
            reply_with(OK, json!({ "approved": approve }))
        }
        _ => Reply::error(
            NOT_FOUND,
            "try GET or POST /runs, GET or DELETE /runs/ID, GET or POST /routes, DELETE /routes/NAME, GET or POST /routes/NAME/sign-in, GET /profiles, POST or DELETE /profiles/NAME, GET /approvals, or POST /approvals/ID",
        ),
    })
}

fn reply_with(status: &'static str, answer: impl Serialize) -> Reply {
    Reply::json(status, &json!(answer))
}

fn progress(progress: SignInProgress) -> Reply {
    reply_with(if progress.signed_in { OK } else { ACCEPTED }, progress)
}

impl Options {
    fn parse(query: &str) -> Result<Self, ControlError> {
        let mut options = Self::default();
        for (key, value) in url::form_urlencoded::parse(query.as_bytes()) {
            match (&*key, value.parse()) {
                ("owner", _) => options.owner = name(&value)?,
                ("limit", Ok(limit)) => options.limit = Some(limit),
                ("after", Ok(number)) => options.after = number.into(),
                ("wait", _) if value.is_empty() => options.waits = true,
                _ => {
                    return Err(ControlError::new(
                        BAD_REQUEST,
                        "a query may hold owner=NAME, limit=NUMBER, after=NUMBER and wait",
                    ));
                }
            }
        }
        Ok(options)
    }
}

fn name(text: &str) -> Result<Name, ControlError> {
    Name::try_from(text.to_owned()).map_err(|advice| ControlError::new(BAD_REQUEST, advice))
}

fn parse<T: DeserializeOwned>(body: &[u8], what: &str) -> Result<T, ControlError> {
    serde_json::from_slice(body).map_err(|error| {
        let text = error.to_string();
        // The cause names the key, so the place adds nothing.
        let cause = match text.rsplit_once(" at line ") {
            Some((cause, _)) if error.is_data() => cause,
            _ => &text,
        };
        ControlError::new(BAD_REQUEST, format!("this is not {what}: {cause}"))
    })
}
