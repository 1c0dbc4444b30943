//! Builds the final request of an action, sends it, and decides on each redirect afresh (DAT-2, DAT-4).

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::{Duration, UNIX_EPOCH};

use serde::Deserialize;
use serde_json::json;

use super::action::{Action, Login};
use super::context::{Content, ValueArg};
use super::memory::Claim;
use super::session::ChainCookies;
use super::{Broker, ToolError, charset, redirect};
use crate::agent::profile::{Cookie, Credential, Jar};
use crate::host::Host;
use crate::net::http::{Answer, Room, is_token};
use crate::policy::{Concern, Refusal, Sources};
use crate::proxy::{InternalRequest, RequestError, send_internal};

const MAX_REDIRECTS: usize = 10;
/// They would change the framing or the login, or let a secret come back compressed or in pieces.
const OWN_FIELDS: [&str; 12] = [
    "accept-encoding",
    "connection",
    "content-encoding",
    "content-length",
    "cookie",
    "expect",
    "host",
    "proxy-authorization",
    "range",
    "te",
    "transfer-encoding",
    "upgrade",
];
/// With these, a server treats a `GET` as another method or another path.
const OVERRIDING_WORDS: [&str; 3] = ["-method", "-original-", "-rewrite-"];

/// A request, as an agent describes it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FetchArgs {
    url: String,
    method: Option<String>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    body: Option<ValueArg>,
    credential: Option<String>,
    #[serde(default)]
    signed_in: bool,
    pub(super) intent: Option<String>,
}

/// The last answer, with the run's secrets cut out.
pub(super) struct Fetched {
    pub(super) status: u16,
    pub(super) content: Content,
}

impl<H: Host> Broker<H> {
    pub(super) fn action_for(
        &self,
        tool: &'static str,
        args: FetchArgs,
    ) -> Result<Action, ToolError> {
        let method = args.method.map_or("GET".to_owned(), |method| method.to_ascii_uppercase());
        if !is_token(&method) || ["CONNECT", "TRACE"].contains(&&*method) {
            return Err(ToolError::bad_call("`method` is one such as GET or POST."));
        }
        if !args
            .headers
            .iter()
            .all(|(name, value)| may_set(name) && !value.contains(char::is_control))
        {
            return Err(ToolError::bad_call(
                "A header is malformed, or is one that only the broker sets.",
            ));
        }
        let is_upload = matches!(args.body, Some(ValueArg::File { .. } | ValueArg::Bytes { .. }));
        let (body, sources) = self.resolve(args.body.unwrap_or(ValueArg::Text(String::new())))?;
        let login = match (args.credential, args.signed_in) {
            (None, false) => Login::None,
            (None, true) => Login::Cookies,
            (Some(name), false) => Login::Credential(name),
            (Some(_), true) => {
                return Err(ToolError::bad_call("Give either `credential` or `signed_in`."));
            }
        };
        let mut action = Action {
            method,
            fields: args.headers.into_iter().collect(),
            body,
            login,
            ..Action::get(tool, &args.url, sources)?
        };
        action.url.set_fragment(None);
        self.check_login(&action)?;
        Ok(match action.only_reads() {
            true => action,
            false => action.risky(if is_upload { Concern::Upload } else { Concern::Message }),
        })
    }

    /// Decides, and then sends.
    pub(super) async fn fetch(
        &self,
        action: Action,
        claim: &Claim<H>,
    ) -> Result<Fetched, ToolError> {
        self.check_current(&self.intend(&action).await?, &action)?;
        self.follow(action, claim).await
    }

    /// For an action that has been cleared.
    pub(super) async fn follow(
        &self,
        mut action: Action,
        claim: &Claim<H>,
    ) -> Result<Fetched, ToolError> {
        let carried_login = action.login != Login::None;
        let mut sources = Sources::default();
        let mut chain = ChainCookies::new(&action);
        let mut logins_sent = Vec::new();
        let room = claim.room_for_answer(self.limits.answer);
        for _ in 0..=MAX_REDIRECTS {
            let stored = self.stored_cookies(&action).await?;
            let cookies = self.carried_by(&action, chain.applied_to(stored, &action));
            let answer = self.transmit(&action, &cookies, &room).await?;
            sources.add(&Sources::of(&action.origin));
            if chain.is_at_home(&action) {
                logins_sent.extend(cookies);
            }
            chain.take(&answer, &action, self.since_epoch());
            let Some(mut next) = redirect::next(&action, &answer)? else {
                logins_sent.extend_from_slice(chain.logins());
                self.keep_cookies(chain).await?;
                if carried_login && answer.is_encoded() {
                    return Err(ToolError::AnswerWithheld);
                }
                claim.resize(action.body.len() + self.answer_cost(decoded_size(&answer))).await?;
                return self.fetched(&action, answer, sources, &logins_sent);
            };
            if self.check_login(&next).is_err() {
                next.login = Login::None;
            }
            if next.origin != action.origin {
                self.screen_cookies(&next, &chain.open).await?;
            }
            self.check_current(&self.intend(&next).await?, &next)?;
            action = next;
        }
        Err(ToolError::Failed("too many redirects".to_owned()))
    }

    fn fetched(
        &self,
        action: &Action,
        answer: Answer,
        sources: Sources,
        cookies: &[Cookie],
    ) -> Result<Fetched, ToolError> {
        let content_type = answer.field("content-type").unwrap_or_default();
        let bytes = match charset::declared(&content_type, &answer.body) {
            None => self.without_secrets(answer.body, cookies)?,
            Some(encoding) if action.tool == "download" => {
                self.file_without_secrets(answer.body, encoding, cookies)?
            }
            Some(encoding) => self.text_without_secrets(answer.body, encoding, cookies)?,
        };
        let content_type = self.without_secrets(content_type.into_bytes(), cookies)?;
        let content_type = String::from_utf8_lossy(&content_type);
        let details = json!({ "origin": action.origin, "content_type": content_type });
        Ok(Fetched { status: answer.status, content: Content { bytes, sources, details } })
    }

    /// A cookie for a whole domain can carry a marked value from its recipient to another origin.
    async fn screen_cookies(&self, action: &Action, jar: &Jar) -> Result<(), ToolError> {
        // The path does not count, because the origin may redirect to any of its own.
        let cookies = jar.applied_to(Vec::new());
        let pairs = pairs(cookies.iter().filter(|cookie| cookie.is_for(&action.origin)));
        if self.brief.browser_scope.marks.forbid(&[pairs.join("; ")], Some(&action.origin)) {
            let refusal = Err(Refusal::Sensitive.into());
            self.record(action, &action.digest(&self.digest_key), refusal).await?;
        }
        Ok(())
    }

    async fn transmit(
        &self,
        action: &Action,
        cookies: &[Cookie],
        room: &dyn Room,
    ) -> Result<Answer, ToolError> {
        let mut own = Vec::from_iter(self.credential_for(action).map(Credential::field));
        let mut pairs = pairs(cookies);
        // A request has one such field, and a credential may be a cookie.
        let given = own.pop_if(|(name, _)| name.eq_ignore_ascii_case("cookie"));
        pairs.extend(given.map(|(_, value)| value));
        if !pairs.is_empty() {
            own.push(("Cookie".to_owned(), pairs.join("; ")));
        }
        let is_replaced = |name: &str| own.iter().any(|(own, _)| own.eq_ignore_ascii_case(name));
        let fields = action.fields.iter().filter(|(name, _)| !is_replaced(name)).chain(&own);
        let fields: String = fields.map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let internal = InternalRequest {
            method: &action.method,
            url: &action.url,
            fields: &fields,
            body: &action.body,
            room,
        };
        send_internal(&self.state, &self.binding, internal).await.map_err(|error| match error {
            // The proxy has logged it as a `decision`, or as the end of one.
            RequestError::Refused(refusal) => ToolError::from(refusal).logged(),
            RequestError::NoRoom(error) => error.downcast().unwrap_or_else(ToolError::from),
            RequestError::Failed { reason, .. } => ToolError::Failed(reason.to_owned()),
        })
    }

    fn check_login(&self, action: &Action) -> Result<(), ToolError> {
        match action.login {
            Login::Cookies if !self.brief.profile.sites.contains(&action.origin) => {
                Err(ToolError::NotSignedIn)
            }
            Login::Credential(_) if self.credential_for(action).is_none() => {
                Err(ToolError::CredentialNotAllowed)
            }
            _ => Ok(()),
        }
    }

    fn credential_for(&self, action: &Action) -> Option<&Credential> {
        let Login::Credential(name) = &action.login else { return None };
        let credential = self.brief.profile.secrets.credentials.get(name)?;
        credential.covers(&action.method, &action.origin, &action.url).then_some(credential)
    }

    /// Those that go with this request, with the longest path first as in browsers.
    fn carried_by(&self, action: &Action, mut cookies: Vec<Cookie>) -> Vec<Cookie> {
        let now = self.since_epoch();
        cookies.retain(|cookie| cookie.is_for(&action.origin) && cookie.goes_to(&action.url, now));
        cookies.sort_by_key(|cookie| Reverse(cookie.path.len()));
        cookies
    }

    pub(super) fn since_epoch(&self) -> Duration {
        self.host().date().duration_since(UNIX_EPOCH).unwrap_or_default()
    }
}

fn pairs<'a>(cookies: impl IntoIterator<Item = &'a Cookie>) -> Vec<String> {
    cookies.into_iter().map(|cookie| format!("{}={}", cookie.name, cookie.value)).collect()
}

/// The most that a body can take once it is UTF-8.
fn decoded_size(answer: &Answer) -> usize {
    let content_type = answer.field("content-type").unwrap_or_default();
    let body = &answer.body;
    let decoder = charset::declared(&content_type, body).map(|it| it.new_decoder());
    decoder.and_then(|decoder| decoder.max_utf8_buffer_length(body.len())).unwrap_or(body.len())
}

fn may_set(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    is_token(&name)
        && !OWN_FIELDS.contains(&&*name)
        && !OVERRIDING_WORDS.iter().any(|word| name.contains(word))
}
