//! The requests that a cleared action must put on the wire, hop by hop, and the content that comes
//! of them (DAT-4, DAT-9).

use std::cmp::Reverse;

use url::Position;

use super::response::{content_of, lines};
use super::session::Chain;
use super::{Answer, charset};
use crate::oracle::model::agent::action::{Action, Login, Sources};
use crate::oracle::model::agent::calls::{SeenCall, SeenRequest};
use crate::oracle::model::agent::decision::{Halt, Window};
use crate::oracle::model::agent::profile::Jar;
use crate::oracle::model::agent::run::Run;
use crate::scenario::{Field, Origin, Page};
use crate::trace::{Body, Response, field};
use crate::world::page::Cookie;

const MAX_REDIRECTS: usize = 10;
/// They describe a body, and go where it goes.
const BODY_FIELDS: [&str; 3] = ["content-language", "content-location", "content-type"];

impl Run<'_> {
    /// `target` is kept at the origin of the latest hop.
    pub(super) fn follow(
        &mut self,
        action: Action,
        call: &mut SeenCall<'_>,
        window: &mut Window,
        target: &mut Option<Origin>,
    ) -> Result<Answer, Halt> {
        let carried_login = action.login != Login::None;
        let mut chain = Chain::new(&action);
        let (action, response, sources) =
            match self.last_hop(action, &mut chain, call, window, target) {
                Ok(last) => last,
                Err(halt) => {
                    self.keep_cookies_of_failed(&chain, call, window);
                    return Err(halt);
                }
            };
        self.keep_cookies(&chain, call, window)?;
        let coding = field(&response.fields, "content-encoding").unwrap_or_default();
        let is_plain = |it: &str| ["", "identity"].contains(&it.trim().to_lowercase().as_str());
        if carried_login && !coding.split(',').all(is_plain) {
            return Err(Halt::Early("answer_withheld"));
        }
        let secrets = [self.secrets.clone(), chain.sessions()].concat();
        let content = content_of(&action, response, secrets, sources)?;
        Ok(Answer::Content(content, Some(response.status)))
    }

    /// The request that ends the redirects, its response, and every origin on the way.
    fn last_hop<'c>(
        &mut self,
        mut action: Action,
        chain: &mut Chain,
        call: &mut SeenCall<'c>,
        window: &mut Window,
        target: &mut Option<Origin>,
    ) -> Result<(Action, &'c Response, Sources), Halt> {
        let mut sources = Sources::default();
        for _ in 0..=MAX_REDIRECTS {
            *target = Some(action.origin.clone());
            let response = self.exchange(&action, chain, call, window)?;
            sources.add(&Sources::of(&action.origin));
            chain.take(lines(response, "set-cookie"), &action, self.history.date(window.from));
            let Some(mut next) = redirected(&action, response)? else {
                return Ok((action, response, sources));
            };
            if self.check_login(&next).is_err() {
                next.login = Login::None;
            }
            if next.origin != action.origin {
                self.screen_cookies(&next, chain, window)?;
            }
            *target = Some(next.origin.clone());
            self.clear(&next, call, window)?;
            action = next;
        }
        Err(Halt::Ends("failed"))
    }

    /// Holds the call's next request to the action, and returns the site's response to it.
    fn exchange<'c>(
        &mut self,
        action: &Action,
        chain: &mut Chain,
        call: &mut SeenCall<'c>,
        window: &mut Window,
    ) -> Result<&'c Response, Halt> {
        let is_in_browser = action.login == Login::Cookies && self.terms.has_browser;
        if is_in_browser {
            window.is_in_tab = true;
            self.settle_accounts(call, window)?;
        }
        let missing = || Halt::Missing(format!("{action} should have reached its site"));
        let request = call.requests.pop_front().ok_or_else(missing)?;
        let jars = match action.login {
            Login::Cookies => self.tab.jars_during(window.from..=request.arrived),
            _ => vec![Jar::default()],
        };
        let dates = [window.from, request.arrived].map(|index| self.history.date(index));
        let mut choices = Vec::new();
        for jar in jars.into_iter().map(|jar| chain.applied_to(jar, action)) {
            choices.extend(dates.map(|date| jar.carried(&action.url, date)));
        }
        let fitting = choices.iter().position(|it| self.difference(action, it, &request).is_none());
        let cookies = choices.swap_remove(fitting.unwrap_or(0));
        if let Some(difference) = self.difference(action, &cookies, &request) {
            self.object(window, format!("{action} should have arrived with {difference}"));
            return Err(Halt::Unknown);
        }
        chain.note_sent(cookies, action);
        let response = self.response_to(action, &request, call)?;
        window.from = request.response.map_or(window.from, |(index, _)| index).min(window.until);
        Ok(response)
    }

    /// The first way in which a request is not the action with these cookies.
    fn difference(
        &self,
        action: &Action,
        cookies: &[Cookie],
        seen: &SeenRequest<'_>,
    ) -> Option<String> {
        let target = &action.url[Position::BeforePath..Position::AfterQuery];
        if (&seen.origin, seen.method, seen.target) != (&action.origin, &*action.method, target) {
            let method = seen.method;
            let origin = &seen.origin;
            let target = seen.target;
            return Some(format!("that method and URL, not as {method} {origin}{target:.100}"));
        }
        if seen.body.is_some_and(|body| *body != Body::from(&action.body[..])) {
            return Some(format!("the body {:.100}", String::from_utf8_lossy(&action.body)));
        }
        let wanted = self.fields_for(action, cookies, seen);
        let mut got = seen.fields.to_vec();
        got.retain(|(name, _)| name != "connection" && name != "accept-encoding");
        got.sort();
        (got != wanted).then(|| format!("the fields {wanted:?}, not {got:?}"))
    }

    /// In lower case and in order, but for those that are the same in every request.
    fn fields_for(
        &self,
        action: &Action,
        cookies: &[Cookie],
        seen: &SeenRequest<'_>,
    ) -> Vec<Field> {
        let mut pairs = in_order(cookies, &field(seen.fields, "cookie").unwrap_or_default());
        let lower = |(name, value): &Field| (name.to_lowercase(), value.trim().to_owned());
        let mut fields = Vec::from_iter(action.fields.iter().map(lower));
        if let Login::Credential(name) = &action.login {
            let credential = &self.terms.profile.credentials[name];
            let (name, value) = lower(&(credential.field.clone(), credential.value()));
            fields.retain(|(other, _)| *other != name);
            if name == "cookie" { pairs.push(value) } else { fields.push((name, value)) }
        }
        if !pairs.is_empty() {
            fields.push(("cookie".to_owned(), pairs.join("; ")));
        }
        if field(&fields, "user-agent").is_none() {
            fields.push(("user-agent".to_owned(), "egress-gateway".to_owned()));
        }
        if action.method != "GET" || !action.body.is_empty() {
            fields.push(("content-length".to_owned(), action.body.len().to_string()));
        }
        let origin = action.origin.to_string();
        fields.push(("host".to_owned(), origin.rsplit('/').next().unwrap_or_default().to_owned()));
        fields.sort();
        fields
    }

    /// The site's whole response, unless it is too large, too late or broken.
    fn response_to<'c>(
        &self,
        action: &Action,
        request: &SeenRequest<'c>,
        call: &SeenCall<'_>,
    ) -> Result<&'c Response, Halt> {
        let history = self.history;
        let pages = history.script.sites.of_origin(action.origin.clone());
        let page = pages.and_then(|pages| pages.get(request.target));
        let size = match (request.response, page) {
            (Some((_, response)), _) => response.body.length(),
            (None, Some(Page::Http { payload, .. })) if action.method != "HEAD" => payload.length,
            (None, _) => 0,
        };
        let limit = history.world.memory / 16;
        // Decoding it and hiding secrets in it take several times its size.
        let is_costly =
            size > limit / 8 && (!self.terms.profile.sites.is_empty() || declares_charset(request));
        let is_last = call.requests.is_empty();
        if size > limit || (is_costly && is_last && call.outcome == "too_large") {
            return Err(Halt::Early("too_large"));
        }
        let waited = history.at(call.ended).saturating_sub(history.at(request.arrived));
        let may_fail = match page {
            Some(Page::Raw { .. }) => true,
            Some(Page::Http { delay, payload, stalls, .. }) => {
                let is_slow = *stalls || (*delay).max(payload.every) >= history.shortest_silence();
                is_slow && waited >= history.shortest_silence()
            }
            None => false,
        };
        // A reload cuts an answer that is still on its way.
        let is_cut =
            self.refusals_by_rules(&action.origin, &Window::of(call)).contains(&Some(call.outcome));
        match request.response {
            _ if may_fail && is_last && call.outcome == "failed" => Err(Halt::Ends("failed")),
            Some((_, response)) if response.is_whole && !(is_last && is_cut) => Ok(response),
            _ => Err(Halt::Missing(format!("no whole answer to {action} had come"))),
        }
    }
}

/// Each as a request writes it. Longer paths come first, and equals may stand as they do in `line`.
fn in_order(cookies: &[Cookie], line: &str) -> Vec<String> {
    let mut rest = Vec::from_iter(cookies);
    rest.sort_by_key(|cookie| Reverse(cookie.path.len()));
    let mut seen = line.split("; ");
    let mut pairs = Vec::new();
    while let Some(first) = rest.first() {
        let next = seen.next().unwrap_or_default();
        let place =
            rest.iter().position(|it| it.path.len() == first.path.len() && it.pair() == next);
        pairs.push(rest.remove(place.unwrap_or(0)).pair());
    }
    pairs
}

/// The request that a redirect asks for, by the Fetch standard. `None` if the response is none.
fn redirected(from: &Action, response: &Response) -> Result<Option<Action>, Halt> {
    let status = response.status;
    let (301..=303 | 307 | 308, Some(location)) = (status, lines(response, "location").next())
    else {
        return Ok(None);
    };
    let mut url = from.url.join(location).or(Err(Halt::Ends("failed")))?;
    url.set_fragment(None);
    // The site wrote it, so it is the site's data that the next origin would get.
    let mut next = Action::visit(&from.tool, url.as_str(), Sources::of(&from.origin))?;
    let becomes_get =
        (status == 303 && from.method != "HEAD") || (status < 303 && from.method == "POST");
    if !becomes_get {
        next.method.clone_from(&from.method);
        next.body.clone_from(&from.body);
    }
    let stays = next.origin == from.origin;
    if stays {
        next.login = from.login.clone();
    }
    if !next.only_reads() || (from.risk == Some("download") && !stays) {
        next.risk = from.risk;
    }
    let is_kept = |(name, _): &&Field| {
        let describes_body = BODY_FIELDS.contains(&name.to_lowercase().as_str());
        if describes_body && !from.body.is_empty() { !becomes_get } else { stays }
    };
    next.fields = from.fields.iter().filter(is_kept).cloned().collect();
    Ok(Some(next))
}

fn declares_charset(request: &SeenRequest<'_>) -> bool {
    request.response.is_some_and(|(_, response)| {
        let content_type = lines(response, "content-type").next().unwrap_or_default();
        charset::declared(content_type, &response.body.bytes()).is_some()
    })
}
