//! What a request asks for and as whom, and what the rules say of that before any lookup.

use data_encoding::BASE64;
use url::Url;

use super::super::rules::{Caller, Permit, admit_on, needs_hello};
use super::grants::{Grant, Grants};
use super::http::Head;
use super::life::{Life, Revision, Run};
use super::socket::Moment;

use crate::scenario::{Hostname, Origin, Policy};

const MAX_NAME: usize = 253;
const MAX_LABEL: usize = 63;
const AUTHORITY_ENDS: [char; 4] = ['/', '\\', '?', '#'];

pub(super) struct Request<'a> {
    pub(super) head: Head<'a>,
    pub(super) client: std::net::IpAddr,
    pub(super) revision: &'a Revision<'a>,
    /// As it is judged. That is `http` for a tunnel that is allowed only for plain requests.
    pub(super) origin: Option<Origin>,
    pub(super) grant: Option<&'a Grant>,
    pub(super) run: Option<&'a Run<'a>>,
    /// Whether it gets as far as the question of whose run it is.
    pub(super) needs_run: bool,
    /// What the rules say, if its grant has not ended.
    pub(super) permit: Result<Permit, &'static str>,
    /// The value of `Proxy-Authorization`.
    login: Option<&'a [u8]>,
}

/// A tunnel whose requests are judged one by one, under the login of its `CONNECT` (HTTP-7).
#[derive(Clone)]
pub(super) struct PlainTunnel<'a> {
    pub(super) origin: Origin,
    login: Option<&'a [u8]>,
}

impl<'a> Request<'a> {
    pub(super) fn new(
        life: &'a Life<'a>,
        grants: &'a Grants,
        client: std::net::IpAddr,
        head: Head<'a>,
        tunnel: Option<&PlainTunnel<'a>>,
        begin: Moment,
    ) -> Self {
        let login = match tunnel {
            Some(tunnel) => tunnel.login,
            None => head.values("proxy-authorization").next(),
        };
        let mut request = Self {
            head,
            client,
            revision: life.revision(begin),
            origin: None,
            grant: None,
            run: None,
            needs_run: false,
            permit: Ok(Permit::Public),
            login,
        };
        request.permit = request.judge(life, grants, tunnel, begin);
        request
    }

    pub(super) fn policy(&self) -> &'a Policy {
        self.revision.policy
    }

    pub(super) fn caller(&self) -> Caller<'a> {
        let of_run = self.run.map(|run| run.start.route.owner.as_str());
        Caller {
            owner: self.grant.map(|grant| grant.owner.as_str()).or(of_run).or(Some("anonymous")),
            granted: self.grant.map(|grant| &grant.origins[..]),
            by_exit_node: self.run.is_some_and(|run| run.by_exit_node),
        }
    }

    pub(super) fn is_agents(&self) -> bool {
        self.run.is_some_and(|run| run.start.agent.is_some())
    }

    pub(super) fn needs_hello(&self, policy: &Policy) -> bool {
        let is_confined = self.grant.is_some() || self.is_agents();
        self.origin.as_ref().is_some_and(|it| it.tls && needs_hello(policy, it, is_confined))
    }

    /// What it becomes, if it is a `CONNECT` that opens at this moment and then carries a letter.
    pub(super) fn plain_tunnel(&self, life: &Life<'_>, opened: Moment) -> Option<PlainTunnel<'a>> {
        let origin = self.origin.as_ref()?;
        if origin.tls && (self.is_agents() || !self.needs_hello(self.policy())) {
            return None;
        }
        let plain = origin.without_tls();
        if origin.tls {
            admit_on(self.policy(), &plain, self.caller(), life.calendar(opened)).ok()?;
        }
        Some(PlainTunnel { origin: plain, login: self.login })
    }

    /// The path and query that the site must get, byte for byte (HTTP-1).
    pub(super) fn path(&self) -> String {
        let target = self.head.target;
        let rest = if target.starts_with('/') { target } else { after_authority(target) };
        let path = rest.split('#').next().unwrap_or_default();
        format!("/{}", path.strip_prefix(['/', '\\']).unwrap_or(path))
    }

    pub(super) fn wants_websocket(&self) -> bool {
        self.head.has_member("upgrade", "websocket")
    }

    /// In the order of the manual's table of refusals.
    fn judge(
        &mut self,
        life: &'a Life<'a>,
        grants: &'a Grants,
        tunnel: Option<&PlainTunnel<'_>>,
        begin: Moment,
    ) -> Result<Permit, &'static str> {
        let origin = self.origin.insert(origin_of(&self.head, tunnel)?).clone();
        let policy = self.policy();
        if !life.serves(policy, self.client) {
            return Err("client_not_allowed");
        }
        if !self.head.is_connect() && origin.tls {
            return Err("scheme");
        }
        if !self.head.is_connect() && self.wants_websocket() {
            return Err("upgrade");
        }
        let login = self.login.and_then(user_and_password);
        if life.script.runs.is_some() {
            self.needs_run = true;
            let (user, _) = login.ok_or("run_required")?;
            let run = life.runs.iter().rfind(|run| run.start.run == user && run.from < begin);
            self.run = Some(run.ok_or("no_route")?);
        } else if policy.takes_grants && self.login.is_some() {
            let grant = login.and_then(|(id, secret)| grants.presented(&id, &secret));
            self.grant = Some(grant.ok_or("grant_unknown")?);
        } else if policy.requires_grants {
            return Err("grant_required");
        }
        if tunnel.is_some_and(|tunnel| tunnel.origin != origin) {
            return Err("origin_not_granted");
        }
        let permit = admit_on(policy, &origin, self.caller(), life.calendar(begin));
        let may_be_plain = self.head.is_connect() && !self.is_agents();
        if may_be_plain && matches!(permit, Err("origin_not_granted" | "forbidden_literal")) {
            let plain = origin.without_tls();
            if let Ok(permit) = admit_on(policy, &plain, self.caller(), life.calendar(begin)) {
                self.origin = Some(plain);
                return Ok(permit);
            }
        }
        permit
    }
}

/// An origin as an operator must write it: with no path, query or wildcard.
pub(super) fn exact_origin(text: &str) -> Option<Origin> {
    if !text.contains("://") || !matches!(after_authority(text), "" | "/") {
        return None;
    }
    let origin = origin_of_url(text).ok()?;
    let Hostname::Name(name) = &origin.host else { return Some(origin) };
    let is_stray = |c: char| c.is_ascii_punctuation() && !"-_.".contains(c);
    let is_odd = name.contains(is_stray) || name.split('.').any(|label| label.starts_with('-'));
    if is_odd { None } else { Some(origin) }
}

/// The value of a `Host` field.
pub(super) fn authority(origin: &Origin) -> String {
    origin.to_string().split_once("://").unwrap_or_default().1.to_owned()
}

fn origin_of(head: &Head<'_>, tunnel: Option<&PlainTunnel<'_>>) -> Result<Origin, &'static str> {
    let target = head.target;
    if head.is_connect() {
        let port = target.rsplit_once(':').map_or("", |(_, port)| port);
        let has_port = !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit());
        if !has_port || target.contains(AUTHORITY_ENDS) {
            return Err("bad_request");
        }
        return origin_of_url(&format!("https://{target}"));
    }
    match tunnel {
        Some(tunnel) if target.starts_with('/') && head.values("host").next().is_none() => {
            Ok(tunnel.origin.clone())
        }
        Some(_) if target.starts_with('/') => {
            let host = head.text("host").ok_or("bad_request")?;
            exact_origin(&format!("http://{host}")).ok_or("bad_request")
        }
        _ => origin_of_url(target),
    }
}

/// As a browser reads it (DST-1).
fn origin_of_url(text: &str) -> Result<Origin, &'static str> {
    let url = Url::parse(text).or(Err("bad_request"))?;
    if !["http", "https"].contains(&url.scheme()) {
        return Err("scheme");
    }
    let host = Hostname::from(url.host().ok_or("bad_request")?.to_owned());
    if let Hostname::Name(name) = &host {
        let is_label = |label: &str| (1..=MAX_LABEL).contains(&label.len());
        if name.len() > MAX_NAME || !name.split('.').all(is_label) {
            return Err("bad_request");
        }
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err("userinfo");
    }
    let port = url.port_or_known_default().ok_or("bad_request")?;
    Ok(Origin { tls: url.scheme() == "https", host, port })
}

fn after_authority(url: &str) -> &str {
    let rest = url.split_once(':').unwrap_or_default().1.trim_start_matches(['/', '\\']);
    rest.find(AUTHORITY_ENDS).map_or("", |end| &rest[end..])
}

fn user_and_password(field: &[u8]) -> Option<(String, String)> {
    let (scheme, encoded) = str::from_utf8(field).ok()?.split_once(' ')?;
    if !scheme.eq_ignore_ascii_case("basic") {
        return None;
    }
    let login = String::from_utf8(BASE64.decode(encoded.trim().as_bytes()).ok()?).ok()?;
    login.split_once(':').map(|(user, password)| (user.to_owned(), password.to_owned()))
}
