//! The `routes` key, and how steps name a route.

use egress_gateway::yaml::{Node, Problem, Value};

use crate::scenario::keys::{Key, RouteKey, RouteTermsKey, WalkedKey};
use crate::scenario::values::{some_entries, some_text};

/// The route that every gateway has.
pub const DIRECT: &str = "direct";
/// What a start calls its route to leave the choice to the gateway.
pub const UNNAMED: &str = "none";
pub(super) const DEFAULT_OWNER: &str = "anonymous";

/// Which route, written `name` or `owner/name`.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "the names are those of the control interface")]
pub struct RouteId {
    pub owner: String,
    pub name: String,
}

/// A route that the operator adds.
#[derive(Debug)]
#[expect(missing_docs, reason = "the names are the scenario's keys")]
pub struct Route {
    pub id: RouteId,
    pub via: Via,
    pub time_zone: Option<String>,
    pub language: Option<String>,
}

/// How a route leaves, with its exit node as the operator names it.
#[derive(Debug)]
#[expect(missing_docs, reason = "the names are the scenario's keys")]
pub enum Via {
    Proxy,
    Oauth(String),
    SignIn(String),
}

impl RouteId {
    pub(in crate::scenario) fn read(node: &Node) -> Result<Self, Problem> {
        let text = some_text(node)?;
        let (owner, name) = text.split_once('/').unwrap_or((DEFAULT_OWNER, &text));
        Ok(Self { owner: owner.to_owned(), name: name.to_owned() })
    }
}

pub(super) fn routes(map: &Node) -> Result<Vec<Route>, Problem> {
    some_entries(map, "routes")?.iter().map(|(name, node)| route(name, node)).collect()
}

pub(super) fn route(name: &Node, node: &Node) -> Result<Route, Problem> {
    let id = RouteId::read(name)?;
    if let Value::Text(_) = node.value {
        node.one_of("a kind of route with no settings", &["proxy"])?;
        return Ok(Route { id, via: Via::Proxy, time_zone: None, language: None });
    }
    RouteKey::fields(node)?;
    let [(kind, terms)] = node.entries()? else {
        return Err(node.problem("a route has exactly one of `proxy`, `oauth` and `sign_in`"));
    };
    let fields = RouteTermsKey::fields(terms)?;
    let exit_node = || some_text(fields.require(RouteTermsKey::ExitNode)?);
    let via = match RouteKey::read(kind, "a kind of route")? {
        RouteKey::Proxy => match fields.entry(RouteTermsKey::ExitNode) {
            Some((key, _)) => return Err(key.problem("a `proxy` route has no `exit_node`")),
            None => Via::Proxy,
        },
        RouteKey::Oauth => Via::Oauth(exit_node()?),
        RouteKey::SignIn => Via::SignIn(exit_node()?),
    };
    Ok(Route {
        id,
        via,
        time_zone: fields.read(RouteTermsKey::TimeZone, some_text)?,
        language: fields.read(RouteTermsKey::Language, some_text)?,
    })
}
