//! The `sites` key.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use egress_gateway::yaml::{Node, Problem};

use super::{Field, Hostname, http, role_or_address, step};

/// Hosts and their pages.
pub type Sites = BTreeMap<Hostname, Pages>;

/// Paths, with or without a query, and what is found there.
pub type Pages = BTreeMap<String, Page>;

/// A site's response.
#[derive(Clone, Debug)]
pub enum Page {
    /// Valid HTTP.
    Http {
        /// The status.
        status: u16,
        /// The fields.
        fields: Vec<Field>,
        /// The body.
        body: Bytes,
        /// How long the site thinks first.
        delay: Duration,
    },
    /// These bytes, and then the connection is closed.
    Raw(Bytes),
}

pub(super) fn sites(node: &Node) -> Result<Sites, Problem> {
    let mut sites = Sites::new();
    for (key, value) in node.entries()? {
        let host = site(key)?;
        if sites.insert(host.clone(), pages(value)?).is_some() {
            return Err(key.problem(format!("duplicate key: `{host}` has an entry already")));
        }
    }
    Ok(sites)
}

pub(super) fn site(key: &Node) -> Result<Hostname, Problem> {
    let text = key.text()?;
    let host = role_or_address(text).map(Hostname::Address).or_else(|| Hostname::parse(text));
    host.filter(|_| !text.contains('*'))
        .ok_or_else(|| key.is_not("a host: a name, a role or an address"))
}

fn pages(node: &Node) -> Result<Pages, Problem> {
    let entry = |(key, value): &(Node, Node)| {
        let path = key.text()?;
        let url =
            super::TypedUrl::parse(&format!("http://site{path}")).filter(|_| path.starts_with('/'));
        let url = url.ok_or_else(|| {
            key.is_not("a path").hint("a site maps paths to responses: `/: { body: hello }`")
        })?;
        Ok((url.path().to_owned(), page(value)?))
    };
    node.entries()?.iter().map(entry).collect()
}

fn page(node: &Node) -> Result<Page, Problem> {
    let keys = node.fields(&["status", "headers", "body", "html", "redirect", "delay", "raw"])?;
    if let Some((key, raw)) = keys.entry("raw") {
        if node.entries()?.len() > 1 {
            return Err(
                key.problem("`raw` is the whole response, so no other key can stand beside it")
            );
        }
        return http::raw(raw).map(Page::Raw);
    }
    if let (Some(_), Some((key, _))) = (keys.get("body"), keys.entry("html")) {
        return Err(key.problem("`html` cannot stand beside `body`"));
    }
    let mut fields = keys.read("headers", http::fields)?.unwrap_or_default();
    let html = keys.read("html", http::body)?;
    if html.is_some() && !fields.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type")) {
        fields.push(("Content-Type".to_owned(), "text/html; charset=utf-8".to_owned()));
    }
    let location = keys.read("redirect", http::field_value)?;
    let status =
        keys.read("status", http::status)?.unwrap_or(if location.is_some() { 302 } else { 200 });
    fields.extend(location.map(|location| ("Location".to_owned(), location)));
    Ok(Page::Http {
        status,
        fields,
        body: html.or(keys.read("body", http::body)?).unwrap_or_default(),
        delay: keys.read("delay", step::pause)?.unwrap_or_default(),
    })
}
