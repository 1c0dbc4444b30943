//! Which bodies of `POST /runs` and `POST /routes` are valid, and what they leave to defaults.

use serde_json::{Value, json};

use super::requests::{DEFAULT_OWNER, is_name};
use super::store::{items, text, via};
use crate::scenario::{DIRECT, Origin};

const DEFAULT_API: &str = "https://api.tailscale.com";
const DEFAULT_LOGIN_SERVER: &str = "https://controlplane.tailscale.com";
const MAX_TEXT_LENGTH: usize = 16 * 1024;
const MAX_LOCALE_LENGTH: usize = 64;

/// What `agent` holds is for the model of agents to judge.
pub(super) fn is_valid_run(body: &Value) -> bool {
    let keys = ["id", "owner", "route", "profile", "unattended", "fallback", "command", "agent"];
    let names = ["id", "route", "profile", "fallback"];
    let is_command = |words: &Value| words.is_array() && items(words).iter().all(Value::is_string);
    has_only(body, &keys)
        && names.iter().all(|&key| body[key].is_null() || is_name(text(&body[key])))
        && is_name(owner_of(body))
        && body.get("unattended").is_none_or(Value::is_boolean)
        && body.get("command").is_none_or(is_command)
        && (body["agent"].is_null() || body["agent"].is_object())
        && (body["fallback"].is_null() || body["unattended"] == true)
}

pub(super) fn owner_of(body: &Value) -> &str {
    body.get("owner").map_or(DEFAULT_OWNER, text)
}

/// The route as it is to be stored and listed, without its secret. `None` if it is not valid.
pub(super) fn route_asked_for(body: &Value) -> Option<Value> {
    let name = text(&body["name"]);
    let secret = &body["secret"];
    let locale = &body["locale"];
    let is_locale =
        |locale| has_only(locale, &["time_zone", "language"]) && is_valid_locale(locale);
    let is_valid = has_only(body, &["name", "owner", "via", "secret", "locale"])
        && is_name(name)
        && name != DIRECT
        && is_name(owner_of(body))
        && (secret.is_null() || is_text(secret))
        && body.get("locale").is_none_or(is_locale)
        && body["via"].as_object().is_some_and(|via| via.len() == 1);
    if !is_valid {
        return None;
    }
    let (kind, terms) = via(body);
    let terms = match kind {
        "proxy" => proxy(terms, !secret.is_null())?,
        "oauth" if !secret.is_null() => oauth(terms)?,
        "sign_in" if secret.is_null() && has_only(terms, &["exit_node", "login_server"]) => {
            tailnet(terms)?
        }
        _ => return None,
    };
    Some(json!({
        "name": name,
        "owner": owner_of(body),
        "via": { kind: terms },
        "locale": { "time_zone": locale["time_zone"], "language": locale["language"] },
    }))
}

/// Neither of its values may be taken for a path.
pub(super) fn is_valid_locale(locale: &Value) -> bool {
    let is_word = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_alphabetic())
            && word.len() <= MAX_LOCALE_LENGTH
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "/_+-".contains(c))
    };
    let values = [&locale["time_zone"], &locale["language"]];
    values.into_iter().all(|value| value.is_null() || is_word(text(value)))
}

fn proxy(terms: &Value, has_password: bool) -> Option<Value> {
    let user = &terms["user"];
    let is_login_valid =
        if has_password { is_text(user) && !text(user).contains(':') } else { user.is_null() };
    let is_http = origin(&terms["url"]).is_some_and(|url| !url.tls);
    if !has_only(terms, &["url", "user"]) || !is_http || !is_login_valid {
        return None;
    }
    Some(json!({ "url": terms["url"], "user": user }))
}

fn oauth(terms: &Value) -> Option<Value> {
    let api = terms.get("api").cloned().unwrap_or(DEFAULT_API.into());
    let tags = items(&terms["tags"]);
    let is_tag = |tag| text(tag).strip_prefix("tag:").is_some_and(|rest| is_text(&rest.into()));
    let is_valid = has_only(terms, &["exit_node", "client_id", "tags", "api", "login_server"])
        && is_text(&terms["client_id"])
        && !tags.is_empty()
        && tags.iter().all(is_tag)
        && origin(&api).is_some_and(|api| api.tls);
    if !is_valid {
        return None;
    }
    let mut whole = tailnet(terms)?;
    whole["client_id"] = terms["client_id"].clone();
    whole["tags"] = tags.into();
    whole["api"] = api;
    Some(whole)
}

fn tailnet(terms: &Value) -> Option<Value> {
    let login_server = terms.get("login_server").cloned().unwrap_or(DEFAULT_LOGIN_SERVER.into());
    if !is_text(&terms["exit_node"]) || origin(&login_server).is_none() {
        return None;
    }
    Some(json!({ "exit_node": terms["exit_node"], "login_server": login_server }))
}

/// A scheme, a host and perhaps a port, with nothing else.
fn origin(value: &Value) -> Option<Origin> {
    let (_, authority) = text(value).split_once("://")?;
    if authority.trim_end_matches('/').contains(['/', '?', '#', '@']) {
        return None;
    }
    Origin::of_url(text(value))
}

/// One line that is not blank.
fn is_text(value: &Value) -> bool {
    let line = text(value);
    (1..=MAX_TEXT_LENGTH).contains(&line.trim().len()) && !line.contains(char::is_control)
}

fn has_only(value: &Value, keys: &[&str]) -> bool {
    value.as_object().is_some_and(|map| map.keys().all(|key| keys.contains(&key.as_str())))
}
