//! Builds the final request of an action, sends it, and decides on each redirect afresh (DAT-2, DAT-4).

use std::collections::BTreeMap;
use std::time::UNIX_EPOCH;

use serde::Deserialize;
use serde_json::json;

use super::action::{Action, Login};
use super::context::{Content, Given};
use super::memory::Claim;
use super::{Broker, Denial};
use crate::host::Host;
use crate::http::{Answer, Room, is_token};
use crate::policy::{Act, Concern, Sources};
use crate::profile::{Cookie, Credential};
use crate::proxy::{Errand, Setback, run_errand};

const MOST_REDIRECTS: usize = 10;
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
pub(super) struct Wish {
    url: String,
    method: Option<String>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    body: Option<Given>,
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
    pub(super) fn action_for(&self, tool: &'static str, wish: Wish) -> Result<Action, Denial> {
        let method = wish.method.map_or("GET".to_owned(), |method| method.to_ascii_uppercase());
        if !is_token(&method) || ["CONNECT", "TRACE"].contains(&&*method) {
            return Err(Denial::bad_call("`method` is one such as GET or POST."));
        }
        if !wish
            .headers
            .iter()
            .all(|(name, value)| may_set(name) && !value.contains(char::is_control))
        {
            return Err(Denial::bad_call(
                "A header is malformed, or is one that only the broker sets.",
            ));
        }
        let is_upload = matches!(wish.body, Some(Given::File { .. } | Given::Bytes { .. }));
        let (body, sources) = self.resolve(wish.body.unwrap_or(Given::Text(String::new())))?;
        let login = match (wish.credential, wish.signed_in) {
            (None, false) => Login::None,
            (None, true) => Login::Cookies,
            (Some(name), false) => Login::Credential(name),
            (Some(_), true) => {
                return Err(Denial::bad_call("Give either `credential` or `signed_in`."));
            }
        };
        let mut action = Action {
            method,
            fields: wish.headers.into_iter().collect(),
            body,
            login,
            ..Action::get(tool, &wish.url, sources)?
        };
        action.url.set_fragment(None);
        self.check_login(&action)?;
        Ok(match action.only_reads() {
            true => action,
            false => action.risky(if is_upload { Concern::Upload } else { Concern::Message }),
        })
    }

    /// Decides, and then sends.
    pub(super) async fn fetch(&self, action: Action, claim: &Claim<H>) -> Result<Fetched, Denial> {
        self.check_current(&self.intend(&action).await?, &action)?;
        self.follow(action, claim).await
    }

    /// For an action that has been cleared.
    pub(super) async fn follow(
        &self,
        mut action: Action,
        claim: &Claim<H>,
    ) -> Result<Fetched, Denial> {
        let (mut sources, mut cookies_sent) = (Sources::default(), Vec::new());
        let carried_login = action.login != Login::None;
        let room = claim.room_for_answer(self.limits.answer);
        for _ in 0..=MOST_REDIRECTS {
            let cookies = self.cookies_for(&action).await?;
            let answer = self.transmit(&action, &cookies, &room).await?;
            sources.add(&Sources::of(&action.origin));
            cookies_sent.extend(cookies);
            let Some(next) = self.redirected(&action, &answer)? else {
                if carried_login && answer.is_encoded() {
                    return Err(Denial::AnswerWithheld);
                }
                claim.resize(action.body.len() + self.answer_cost(answer.body.len())).await?;
                let kind = self.without_secrets(
                    answer.field("content-type").unwrap_or_default().into(),
                    &cookies_sent,
                )?;
                let details = json!({ "origin": action.origin, "content_type": String::from_utf8_lossy(&kind) });
                let bytes = self.without_secrets(answer.body, &cookies_sent)?;
                return Ok(Fetched {
                    status: answer.status,
                    content: Content { bytes, sources, details },
                });
            };
            self.check_current(&self.intend(&next).await?, &next)?;
            action = next;
        }
        Err(Denial::Failed("too many redirects".to_owned()))
    }

    async fn transmit(
        &self,
        action: &Action,
        cookies: &[Cookie],
        room: &dyn Room,
    ) -> Result<Answer, Denial> {
        let pairs = Vec::from_iter(
            cookies.iter().map(|cookie| format!("{}={}", cookie.name, cookie.value)),
        );
        let cookie = (!pairs.is_empty()).then(|| ("Cookie".to_owned(), pairs.join("; ")));
        let own = cookie.or(self.credential_for(action).map(Credential::field));
        let is_replaced =
            |name: &str| own.as_ref().is_some_and(|(own, _)| own.eq_ignore_ascii_case(name));
        let fields = action.fields.iter().filter(|(name, _)| !is_replaced(name)).chain(&own);
        let fields: String = fields.map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let errand = Errand {
            method: &action.method,
            url: &action.url,
            fields: &fields,
            body: &action.body,
            room,
        };
        run_errand(&self.state, &self.binding, errand).await.map_err(|setback| match setback {
            // The proxy has logged it as a `decision`, or as the end of one.
            Setback::Refused(refusal) => Denial::from(refusal).logged(),
            Setback::NoRoom(error) => error.downcast().unwrap_or_else(Denial::from),
            Setback::Failed { reason, .. } => Denial::Failed(reason.to_owned()),
        })
    }

    /// The site wrote it, so it is the site's data that the next origin would get.
    fn redirected(&self, from: &Action, answer: &Answer) -> Result<Option<Action>, Denial> {
        let (301..=303 | 307 | 308, Some(location)) = (answer.status, answer.field("location"))
        else {
            return Ok(None);
        };
        let url = from
            .url
            .join(&location)
            .map_err(|_| Denial::Failed("a malformed redirect".to_owned()))?;
        let mut next = Action::get(from.tool, url.as_str(), Sources::of(&from.origin))?;
        next.url.set_fragment(None);
        if answer.status >= 307 && !from.only_reads() {
            (next.act, next.method, next.body) = (from.act, from.method.clone(), from.body.clone());
        }
        if next.origin == from.origin {
            (next.fields, next.login) = (from.fields.clone(), from.login.clone());
        } else if next.act == Act::Visit && from.act == Act::Risky(Concern::Download) {
            next.act = from.act;
        }
        if self.check_login(&next).is_err() {
            next.login = Login::None;
        }
        Ok(Some(next))
    }

    fn check_login(&self, action: &Action) -> Result<(), Denial> {
        match action.login {
            Login::Cookies if !self.brief.profile.sites.contains(&action.origin) => {
                Err(Denial::NotSignedIn)
            }
            Login::Credential(_) if self.credential_for(action).is_none() => {
                Err(Denial::CredentialNotAllowed)
            }
            _ => Ok(()),
        }
    }

    fn credential_for(&self, action: &Action) -> Option<&Credential> {
        let Login::Credential(name) = &action.login else { return None };
        let credential = self.brief.profile.secrets.credentials.get(name)?;
        credential.covers(&action.method, &action.origin, &action.url).then_some(credential)
    }

    /// None unless the action asks for them (ZON-1). The browser's are newer than the profile's.
    async fn cookies_for(&self, action: &Action) -> Result<Vec<Cookie>, Denial> {
        if action.login != Login::Cookies {
            return Ok(Vec::new());
        }
        let mut cookies = match &self.page {
            // Taking a turn settles whose account they are for.
            Some(_) => self.take_turn().await?.0.browser.cookies().await?,
            None => self.brief.profile.cookies.clone(),
        };
        let now = self.host().date().duration_since(UNIX_EPOCH).unwrap_or_default();
        cookies.retain(|cookie| cookie.is_for(&action.origin) && cookie.goes_to(&action.url, now));
        Ok(cookies)
    }
}

fn may_set(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    is_token(&name)
        && !OWN_FIELDS.contains(&&*name)
        && !OVERRIDING_WORDS.iter().any(|word| name.contains(word))
}
