//! The paths of the control interface that manage runs, routes, profiles and approvals.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::json;

use super::{BAD_REQUEST, CONFLICT, CREATED, NOT_FOUND, OK, Reply, UNAVAILABLE};
use crate::failure::{Failure, Kind};
use crate::host::Host;
use crate::run::{CatalogueError, Ending, Name, ProfileId, Request, RouteId, Runs, SignIn};

const DEFAULT_HISTORY: u32 = 100;

/// An error is a reply too.
type Outcome = Result<Reply, Reply>;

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
    runs: &Arc<Runs<H>>,
    method: &str,
    target: &str,
    body: &[u8],
) -> Outcome {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let options = Options::parse(query)?;
    let route_id =
        |text: &str| Ok::<_, Reply>(RouteId { owner: options.owner.clone(), name: name(text)? });
    match (method, &path.split('/').skip(1).collect::<Vec<_>>()[..]) {
        ("POST", ["runs"]) => start(runs, parse(body, "a run")?).await,
        ("GET", ["runs"]) => {
            let history = runs.history(options.limit.unwrap_or(DEFAULT_HISTORY)).await;
            Ok(Reply::json(OK, &json!({ "runs": history.map_err(Failure::from)? })))
        }
        ("GET" | "DELETE", ["runs", id]) => {
            let unknown =
                || Reply::error(NOT_FOUND, "this gateway's latest run has another id or owner");
            let run = runs.find(&name(id)?, &options.owner).ok_or_else(unknown)?;
            if method == "DELETE" {
                run.end(Ending::Stopped);
            }
            if method == "DELETE" || options.waits {
                run.over.wait().await;
            }
            Ok(Reply::json(OK, &json!(run.record())))
        }
        ("GET", ["routes"]) => {
            let routes = runs.routes().await.map_err(Failure::from)?;
            Ok(Reply::json(
                OK,
                &json!({ "routes": Vec::from_iter(routes.iter().map(|route| route.described())) }),
            ))
        }
        ("POST", ["routes"]) => {
            let route = runs.add_route(parse(body, "a route")?).await?;
            Ok(Reply::json(
                CREATED,
                &json!({ "route": route.described(), "advice": route.needs() }),
            ))
        }
        ("DELETE", ["routes", route]) => {
            let route = runs.remove_route(&route_id(route)?).await?;
            Ok(Reply::json(OK, &json!({ "removed": route.described(), "advice": route.leaves() })))
        }
        ("POST", ["routes", route, "sign-in"]) => {
            let sign_in = runs.sign_in(route_id(route)?);
            sign_in.settled.wait().await;
            progress(&sign_in)
        }
        ("GET", ["routes", route, "sign-in"]) => {
            let none =
                || Reply::error(NOT_FOUND, "this gateway has not been asked to sign that route in");
            let sign_in = runs.last_sign_in(&route_id(route)?).ok_or_else(none)?;
            if options.waits {
                sign_in.over.wait().await;
            }
            progress(&sign_in)
        }
        ("GET", ["profiles"]) => Ok(Reply::json(
            OK,
            &json!({ "profiles": runs.profiles().await.map_err(Failure::from)? }),
        )),
        ("POST", ["profiles", profile]) => {
            let id = ProfileId { owner: &options.owner, name: &name(profile)? };
            Ok(Reply::json(
                OK,
                &runs.change_profile(id, &parse(body, "a change to a profile")?).await?,
            ))
        }
        ("DELETE", ["profiles", profile]) => {
            runs.remove_profile(ProfileId { owner: &options.owner, name: &name(profile)? }).await?;
            Ok(Reply::json(OK, &json!({ "removed": profile })))
        }
        ("GET", ["approvals"]) => {
            let waiting = runs.questions(options.after, options.waits).await;
            Ok(Reply::json(OK, &json!({ "approvals": waiting })))
        }
        ("POST", ["approvals", id]) => {
            let Verdict { approve } = parse(body, "an answer")?;
            let gone =
                || Reply::error(NOT_FOUND, "no such request is waiting; it may have expired");
            let answered = runs.approvals.answer(id, approve);
            answered.then(|| Reply::json(OK, &json!({ "approved": approve }))).ok_or_else(gone)
        }
        _ => Err(Reply::error(
            NOT_FOUND,
            "try GET or POST /runs, GET or DELETE /runs/ID, GET or POST /routes, DELETE /routes/NAME, GET or POST /routes/NAME/sign-in, GET /profiles, POST or DELETE /profiles/NAME, GET /approvals, or POST /approvals/ID",
        )),
    }
}

async fn start<H: Host>(runs: &Arc<Runs<H>>, request: Request) -> Outcome {
    if let Some(conflict_message) = request.conflict_message() {
        return Err(Reply::error(BAD_REQUEST, conflict_message));
    }
    let run = runs.start(request);
    run.settled.wait().await;
    let record = run.record();
    let mut answer = json!(record);
    if let Some((key, access)) = run.access.get() {
        answer[key] = access.clone();
        return Ok(Reply::json(CREATED, &answer));
    }
    if let Some(Failure { reason, message, .. }) = record.failures.last().map(|last| &last.failure)
    {
        answer["reason"] = json!(reason);
        answer["error"] = format!("The task did not start. {message}").into();
    }
    Err(Reply::json(CONFLICT, &answer))
}

fn progress(sign_in: &SignIn) -> Outcome {
    match sign_in.outcome.get().cloned().transpose()? {
        Some(()) => Ok(Reply::json(OK, &json!({ "signed_in": true }))),
        None => {
            let waiting = json!({ "signed_in": false, "approval_url": sign_in.approval_url.get() });
            Ok(Reply::json("202 Accepted", &waiting))
        }
    }
}

impl Options {
    fn parse(query: &str) -> Result<Self, Reply> {
        let mut options = Self::default();
        for (key, value) in url::form_urlencoded::parse(query.as_bytes()) {
            match (&*key, value.parse()) {
                ("owner", _) => options.owner = name(&value)?,
                ("limit", Ok(limit)) => options.limit = Some(limit),
                ("after", Ok(number)) => options.after = number.into(),
                ("wait", _) if value.is_empty() => options.waits = true,
                _ => {
                    return Err(Reply::error(
                        BAD_REQUEST,
                        "a query may hold owner=NAME, limit=NUMBER, after=NUMBER and wait",
                    ));
                }
            }
        }
        Ok(options)
    }
}

fn name(text: &str) -> Result<Name, Reply> {
    Name::try_from(text.to_owned()).map_err(|advice| Reply::error(BAD_REQUEST, advice))
}

fn parse<T: DeserializeOwned>(body: &[u8], what: &str) -> Result<T, Reply> {
    serde_json::from_slice(body).map_err(|error| {
        let text = error.to_string();
        // The place means nothing to someone who gave options to a command.
        let cause = text
            .rsplit_once(" at line ")
            .filter(|_| error.is_data())
            .map_or(&*text, |(cause, _)| cause);
        Reply::error(BAD_REQUEST, format!("this is not {what}: {cause}"))
    })
}

impl From<Failure> for Reply {
    fn from(Failure { reason, message, .. }: Failure) -> Self {
        let status = match reason {
            Kind::UnknownRoute | Kind::UnknownProfile => NOT_FOUND,
            Kind::Unavailable | Kind::VaultUnavailable => UNAVAILABLE,
            _ => CONFLICT,
        };
        Self::json(status, &json!({ "error": message, "reason": reason }))
    }
}

impl From<CatalogueError> for Reply {
    fn from(error: CatalogueError) -> Self {
        match error {
            CatalogueError::Invalid(_) | CatalogueError::Exists => Self::error(BAD_REQUEST, error),
            CatalogueError::InUse(_) => Kind::InUse.because(error).into(),
            CatalogueError::Failed(failure) => failure.into(),
        }
    }
}
