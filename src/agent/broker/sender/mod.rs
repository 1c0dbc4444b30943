//! Builds the final request of an action, sends it, and decides on each redirect afresh (DAT-2, DAT-4).

mod chain;
mod redirect;
mod session;

use std::cmp::Reverse;
use std::sync::Arc;

use super::action::{Action, Initiator, Login};
use super::agent_run::AgentRun;
use super::answer::Details;
use super::call::Tool;
use super::charset;
use super::error::ToolError;
use super::judge::Judge;
use super::memory::{Claim, cost};
use super::redactor::Redactor;
use super::sources::Content;
use super::tab::Tab;
use crate::agent::profile::{Cookie, Credential, Jar};
use crate::host::Host;
use crate::net::http::{Answer, Room};
use crate::policy::Sources;
use crate::proxy::{InternalRequest, RequestError, send_internal};
use chain::ChainCookies;
use session::Session;

const MAX_REDIRECTS: usize = 10;

pub(super) struct Sender<H: Host> {
    run: Arc<AgentRun<H>>,
    judge: Arc<Judge<H>>,
    redactor: Arc<Redactor>,
    session: Session<H>,
}

/// The last answer, with the run's secrets cut out.
pub(super) struct Fetched {
    pub(super) status: u16,
    pub(super) content: Content,
}

/// The request that ended a chain of redirects, with its answer.
struct LastHop {
    action: Action,
    answer: Answer,
    /// Every origin of the chain.
    sources: Sources,
    /// The cookies that are to be hidden from the agent.
    logins_sent: Vec<Cookie>,
}

impl<H: Host> Sender<H> {
    pub(super) fn new(
        run: Arc<AgentRun<H>>,
        judge: Arc<Judge<H>>,
        redactor: Arc<Redactor>,
        tab: Option<Arc<Tab<H>>>,
    ) -> Self {
        Self {
            session: Session::new(Arc::clone(&run), Arc::clone(&judge), tab),
            run,
            judge,
            redactor,
        }
    }

    /// Decides, and then sends.
    pub(super) async fn fetch(
        &self,
        action: Action,
        claim: &Claim<H>,
    ) -> Result<Fetched, ToolError> {
        self.judge.authorize(&action).await?;
        self.send_allowed(action, claim).await
    }

    /// Sends an action that the judge has allowed, and follows its redirects.
    pub(super) async fn send_allowed(
        &self,
        action: Action,
        claim: &Claim<H>,
    ) -> Result<Fetched, ToolError> {
        let carried_login = action.login != Login::None;
        let mut chain = ChainCookies::new(&action);
        let last = self.follow(action, &mut chain, claim).await;
        // A site may have replaced the login on the way, even if a later hop has failed.
        let kept = self.session.keep(chain).await;
        let LastHop { action, answer, sources, logins_sent } = last?;
        kept?;
        if carried_login && answer.is_encoded() {
            return Err(ToolError::AnswerWithheld);
        }
        let answer_cost = cost::of_answer(decoded_size(&answer), &self.run.scope.profile);
        claim.resize(action.body.len() + answer_cost).await?;
        self.fetched(&action, answer, sources, &logins_sent)
    }

    async fn follow(
        &self,
        mut action: Action,
        chain: &mut ChainCookies,
        claim: &Claim<H>,
    ) -> Result<LastHop, ToolError> {
        let mut sources = Sources::default();
        let mut logins_sent = Vec::new();
        let room = claim.room_for_answer(self.run.limits.answer);
        for _ in 0..=MAX_REDIRECTS {
            let stored = self.session.cookies_for(&action).await?;
            let cookies = self.carried_by(&action, chain.applied_to(stored, &action));
            let answer = self.transmit(&action, &cookies, &room).await?;
            sources.add(&Sources::of(&action.origin));
            if chain.is_at_home(&action) {
                logins_sent.extend(cookies);
            }
            chain.take(&answer, &action, self.run.since_epoch());
            let Some(mut next) = redirect::next(&action, &answer)? else {
                logins_sent.extend_from_slice(chain.logins());
                return Ok(LastHop { action, answer, sources, logins_sent });
            };
            if self.check_login(&next).is_err() {
                next.login = Login::None;
            }
            if next.origin != action.origin {
                self.screen_cookies(&next, &chain.open).await?;
            }
            self.judge.authorize(&next).await?;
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
            None => self.redactor.without_secrets(answer.body, cookies)?,
            Some(encoding) if action.initiator == Initiator::Tool(Tool::Download) => {
                self.redactor.file_without_secrets(answer.body, encoding, cookies)?
            }
            Some(encoding) => self.redactor.text_without_secrets(answer.body, encoding, cookies)?,
        };
        let content_type = self.redactor.without_secrets(content_type.into_bytes(), cookies)?;
        let content_type = String::from_utf8_lossy(&content_type).into_owned();
        let details = Details::Fetched { origin: action.origin.clone(), content_type };
        Ok(Fetched { status: answer.status, content: Content { bytes, sources, details } })
    }

    /// A cookie for a whole domain can carry a marked value from its recipient to another origin.
    async fn screen_cookies(&self, action: &Action, jar: &Jar) -> Result<(), ToolError> {
        // The path does not count, because the origin may redirect to any of its own.
        let cookies = jar.applied_to(Vec::new());
        let pairs = pairs(cookies.iter().filter(|cookie| cookie.is_for(&action.origin)));
        self.judge.screen_addition(action, &pairs.join("; ")).await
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
        send_internal(&self.run.state, &self.run.binding, internal).await.map_err(|error| {
            match error {
                // The proxy has logged it as a `decision`, or as the end of one.
                RequestError::Refused(refusal) => ToolError::from(refusal).logged(),
                RequestError::NoRoom(error) => error.downcast().unwrap_or_else(ToolError::from),
                RequestError::Failed { reason, .. } => ToolError::Failed(reason.to_owned()),
            }
        })
    }

    /// Whether the run was given the login that the action asks for.
    pub(super) fn check_login(&self, action: &Action) -> Result<(), ToolError> {
        match action.login {
            Login::Cookies if !self.run.scope.profile.sites.contains(&action.origin) => {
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
        let credential = self.run.scope.profile.secrets.credentials.get(name)?;
        credential.covers(&action.method, &action.origin, &action.url).then_some(credential)
    }

    /// Those that go with this request, with the longest path first as in browsers.
    fn carried_by(&self, action: &Action, mut cookies: Vec<Cookie>) -> Vec<Cookie> {
        let now = self.run.since_epoch();
        cookies.retain(|cookie| cookie.is_for(&action.origin) && cookie.goes_to(&action.url, now));
        cookies.sort_by_key(|cookie| Reverse(cookie.path.len()));
        cookies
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
