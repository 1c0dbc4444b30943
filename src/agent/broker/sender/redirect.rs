//! The request that a redirect asks for, by the rules of the Fetch standard.

use crate::agent::broker::action::Action;
use crate::agent::broker::error::ToolError;
use crate::net::http::Answer;
use crate::policy::{Act, Concern, Sources};

/// They describe a body, and go where it goes.
const BODY_FIELDS: [&str; 3] = ["content-language", "content-location", "content-type"];

/// `None` if the answer is no redirect.
pub(super) fn next(from: &Action, answer: &Answer) -> Result<Option<Action>, ToolError> {
    let (301..=303 | 307 | 308, Some(location)) = (answer.status, answer.field("location")) else {
        return Ok(None);
    };
    let url = from
        .url
        .join(&location)
        .map_err(|_| ToolError::Failed("a malformed redirect".to_owned()))?;
    // The site wrote it, so it is the site's data that the next origin would get.
    let mut next = Action::get(from.initiator, url.as_str(), Sources::of(&from.origin))?;
    next.url.set_fragment(None);
    if keeps_method(answer.status, &from.method) {
        next.method.clone_from(&from.method);
        next.body.clone_from(&from.body);
    }
    let is_same_origin = next.origin == from.origin;
    if is_same_origin {
        next.login = from.login.clone();
    }
    let is_download_elsewhere = from.act == Act::Risky(Concern::Download) && !is_same_origin;
    if !next.only_reads() || is_download_elsewhere {
        next.act = from.act;
    }
    let is_body_dropped = next.body.len() < from.body.len();
    for (name, value) in &from.fields {
        let describes_body = BODY_FIELDS.iter().any(|it| it.eq_ignore_ascii_case(name));
        let is_kept = if describes_body {
            !next.body.is_empty() || (is_same_origin && !is_body_dropped)
        } else {
            is_same_origin
        };
        if is_kept {
            next.fields.push((name.clone(), value.clone()));
        }
    }
    Ok(Some(next))
}

/// Otherwise the request becomes a `GET` with no body.
fn keeps_method(status: u16, method: &str) -> bool {
    match status {
        301 | 302 => method != "POST",
        303 => method == "HEAD",
        _ => true,
    }
}
