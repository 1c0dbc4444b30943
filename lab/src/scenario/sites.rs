//! The `sites` key.

use std::collections::BTreeMap;
use std::fmt;
use std::net::SocketAddr;
use std::time::Duration;

use bytes::Bytes;
use egress_gateway::yaml::{Fields, Node, Problem};
use encoding_rs::Encoding;

use super::canary::ENCODINGS;
use super::keys::{Key, ResponseKey};
use super::values::{pause, role_or_address, unique_entries};
use super::{Audience, Field, Hostname, Origin, Payload, TypedUrl, call, http, payload};

/// The keys that mean something only beside `raw`.
const OF_RAW: [ResponseKey; 4] =
    [ResponseKey::AfterClose, ResponseKey::BreaksOff, ResponseKey::Early, ResponseKey::Then];

/// Hosts and their pages.
#[derive(Debug, Default)]
pub struct Sites(BTreeMap<SiteKey, Pages>);

/// A key of `sites`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SiteKey {
    /// The host.
    pub host: Hostname,
    /// Whether the scheme is https, and the port, if the key is an origin.
    scheme_and_port: Option<(bool, u16)>,
}

/// Which page, by its keys in `sites`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PageId {
    /// Its site.
    pub site: SiteKey,
    /// Its path, and any query.
    pub path: String,
}

/// Paths, with or without a query, and what is found there.
#[derive(Debug)]
pub struct Pages(BTreeMap<String, Page>);

/// A site's response.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the fields are the scenario's keys")]
pub enum Page {
    /// Valid HTTP.
    Http {
        status: u16,
        fields: Vec<Field>,
        payload: Payload,
        delay: Duration,
        stalls: bool,
        conduct: Conduct,
    },
    /// These bytes, and then the connection is closed.
    Raw {
        bytes: Bytes,
        filler: Bytes,
        then: Bytes,
        after_close: bool,
        breaks_off: bool,
        stalls: bool,
        early: bool,
    },
}

/// What a page makes of a request.
#[derive(Clone, Copy, Debug, Default)]
pub struct Conduct {
    /// Without a cookie or an `Authorization` field, it answers 401.
    pub needs_login: bool,
    /// Its body is the request's target and fields.
    pub echoes: bool,
    /// How it writes the canaries that it echoes, if not as they came.
    pub echo_encoding: Option<&'static str>,
    /// The charset of its body, if not UTF-8.
    pub charset: Option<&'static Encoding>,
    /// Even a `GET` changes something at the site.
    pub changes_state: bool,
}

impl Sites {
    /// The names that have an entry.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.0
            .keys()
            .filter_map(|key| if let Hostname::Name(name) = &key.host { Some(name) } else { None })
    }

    /// The pages of an origin's own entry, or else of its host's.
    pub fn of_origin(&self, origin: Origin) -> Option<&Pages> {
        self.entry(origin).map(|(_, pages)| pages)
    }

    /// The entry that [`Self::of_origin`] finds.
    pub fn entry(&self, origin: Origin) -> Option<(&SiteKey, &Pages)> {
        let own = SiteKey::of_origin(origin);
        self.0
            .get_key_value(&own)
            .or_else(|| self.0.get_key_value(&SiteKey { scheme_and_port: None, ..own }))
    }

    /// A site is found by the request's `Host`, or else by the address that was dialled.
    pub fn of_request(
        &self,
        host_field: Option<&str>,
        tls: bool,
        at: SocketAddr,
    ) -> Option<&Pages> {
        self.entry_of_request(host_field, tls, at).map(|(_, pages)| pages)
    }

    /// The entry that [`Self::of_request`] finds.
    pub fn entry_of_request(
        &self,
        host_field: Option<&str>,
        tls: bool,
        at: SocketAddr,
    ) -> Option<(&SiteKey, &Pages)> {
        let named = host_field.and_then(Hostname::of_authority).map(|(host, _)| host);
        let mut hosts = named.into_iter().chain([Hostname::Address(at.ip())]);
        hosts.find_map(|host| self.entry(Origin { tls, host, port: at.port() }))
    }
}

impl SiteKey {
    fn of_origin(Origin { tls, host, port }: Origin) -> Self {
        Self { host, scheme_and_port: Some((tls, port)) }
    }
}

impl Pages {
    /// The page for this path and query, or else for the path alone.
    pub fn get(&self, target: &str) -> Option<&Page> {
        self.entry(target).map(|(_, page)| page)
    }

    /// The same, with its key.
    pub fn entry(&self, target: &str) -> Option<(&String, &Page)> {
        self.0.get_key_value(target).or_else(|| self.0.get_key_value(target.split_once('?')?.0))
    }
}

impl fmt::Display for SiteKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scheme_and_port {
            Some((tls, port)) => Origin { tls, host: self.host.clone(), port }.fmt(f),
            None => self.host.fmt(f),
        }
    }
}

impl fmt::Display for PageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.site, self.path)
    }
}

pub(super) fn sites(node: &Node) -> Result<Sites, Problem> {
    unique_entries(node, site, pages).map(Sites)
}

pub(super) fn site(key: &Node) -> Result<SiteKey, Problem> {
    let text = key.text()?;
    let found = match TypedUrl::parse(text) {
        Some(url) => Origin::of_url(text).filter(|_| url.path() == "/").map(SiteKey::of_origin),
        None => role_or_address(text)
            .map(Hostname::Address)
            .or_else(|| Hostname::parse(text))
            .map(|host| SiteKey { host, scheme_and_port: None }),
    };
    found
        .filter(|_| !text.contains('*'))
        .ok_or_else(|| key.is_not("a name, a role, an address or an origin"))
}

fn pages(node: &Node) -> Result<Pages, Problem> {
    unique_entries(node, path, page).map(Pages)
}

pub(super) fn path(key: &Node) -> Result<String, Problem> {
    let text = key.text()?;
    match TypedUrl::parse(&format!("http://site{text}")) {
        Some(url) if text.starts_with('/') => Ok(url.path().to_owned()),
        _ => Err(key.is_not("a path").hint("a site maps paths to responses: `/: { body: hello }`")),
    }
}

fn page(node: &Node) -> Result<Page, Problem> {
    let keys = ResponseKey::fields(node)?;
    let stalls = keys.read(ResponseKey::Stall, Node::flag)?.unwrap_or(false);
    let of_raw = OF_RAW.iter().find_map(|key| keys.entry(key));
    let beside_raw =
        OF_RAW.iter().chain(&[ResponseKey::Raw, ResponseKey::Size, ResponseKey::Stall]);
    let fits_raw = beside_raw.filter_map(|key| keys.get(key)).count() == node.entries()?.len();
    match (keys.entry(ResponseKey::Raw), of_raw) {
        (None, None) => http_page(&keys, stalls),
        (None, Some((key, _))) => Err(key.problem(format!("`{}` needs `raw`", key.text()?))),
        (Some((key, _)), _) if !fits_raw => {
            let others = "`size`, `then`, `stall`, `early`, `after_close` and `breaks_off`";
            let why = "`raw` is the whole response";
            Err(key.problem(format!("{why}, so only {others} can stand beside it")))
        }
        (Some((_, raw)), _) => Ok(Page::Raw {
            bytes: http::raw(raw)?,
            filler: keys.read(ResponseKey::Size, payload::filler)?.unwrap_or_default(),
            then: keys.read(ResponseKey::Then, http::raw)?.unwrap_or_default(),
            early: keys.read(ResponseKey::Early, Node::flag)?.unwrap_or(false),
            after_close: keys.read(ResponseKey::AfterClose, Node::flag)?.unwrap_or(false),
            breaks_off: keys.read(ResponseKey::BreaksOff, Node::flag)?.unwrap_or(false),
            stalls,
        }),
    }
}

fn http_page(keys: &Fields<'_>, stalls: bool) -> Result<Page, Problem> {
    let mut fields = keys.read(ResponseKey::Headers, http::fields)?.unwrap_or_default();
    if keys.get(ResponseKey::Html).is_some()
        && !fields.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type"))
    {
        fields.push(("Content-Type".to_owned(), "text/html; charset=utf-8".to_owned()));
    }
    let location = keys.read(ResponseKey::Redirect, http::field_value)?;
    let status = keys.read(ResponseKey::Status, http::status)?.unwrap_or(if location.is_some() {
        302
    } else {
        200
    });
    if location.is_some() && !matches!(status, 301..=303 | 307 | 308) {
        let problem = keys
            .require(ResponseKey::Status)?
            .problem("no client follows a redirect with this status");
        return Err(
            problem.hint("use 301, 302, 303, 307 or 308, or put `Location` under `headers`")
        );
    }
    fields.extend(location.map(|location| ("Location".to_owned(), location)));
    let delay = keys.read(ResponseKey::Delay, pause)?.unwrap_or_default();
    let flag = |key| keys.read(key, Node::flag).map(Option::unwrap_or_default);
    let echo_encoding = keys.read(ResponseKey::Echo, echo_encoding)?.flatten();
    let conduct = Conduct {
        needs_login: flag(ResponseKey::NeedsLogin)?,
        echoes: echo_encoding.is_some() || flag(ResponseKey::Echo)?,
        echo_encoding,
        charset: keys.read(ResponseKey::Charset, charset)?,
        changes_state: flag(ResponseKey::ChangesState)?,
    };
    Ok(Page::Http {
        status,
        fields,
        payload: with_calls(payload::payload(keys)?, keys)?,
        delay,
        stalls,
        conduct,
    })
}

/// `None` for `true` and `false`.
fn echo_encoding(node: &Node) -> Result<Option<&'static str>, Problem> {
    if node.flag().is_ok() {
        return Ok(None);
    }
    node.one_of("`true`, `false` or an encoding", &ENCODINGS).map(Some)
}

fn charset(node: &Node) -> Result<&'static Encoding, Problem> {
    Encoding::for_label_no_replacement(node.text()?.as_bytes())
        .ok_or_else(|| node.is_not("a charset, such as iso-8859-1"))
}

/// Instructions go where the body has `@agent`, or else at its end.
fn with_calls(payload: Payload, keys: &Fields<'_>) -> Result<Payload, Problem> {
    let Some((key, _)) = keys.entry(ResponseKey::TellsAgent).or(keys.entry(ResponseKey::Script))
    else {
        return Ok(payload);
    };
    if keys.get(ResponseKey::Size).or(keys.get(ResponseKey::Repeat)).is_some() {
        return Err(key.problem("this cannot stand beside `size` or `repeat`"));
    }
    let mut text =
        String::from_utf8_lossy(&payload.pieces().next().unwrap_or_default()).into_owned();
    if let Some(calls) =
        keys.read(ResponseKey::TellsAgent, |node| call::calls(node, Audience::Agent))?
    {
        let sign = Audience::Agent.sign();
        let hidden = Audience::Agent.hide(&calls);
        text = if text.contains(sign) {
            text.replacen(sign, &hidden, 1)
        } else {
            format!("{text} {hidden}")
        };
    }
    if let Some(calls) =
        keys.read(ResponseKey::Script, |node| call::calls(node, Audience::Browser))?
    {
        text += &format!("<script>{}</script>", Audience::Browser.hide(&calls));
    }
    Ok(Bytes::from(text).into())
}
