//! The keys that say where requests may go.

use std::net::IpAddr;

use ipnet::IpNet;

use crate::policy::{Caller, LocalException, Origin, Policy, Ranges, Rule, Rules};
use crate::yaml::{Fields, Node, Problem, Value};

pub(super) fn policy(fields: &Fields<'_>, has_owners: bool) -> Result<Policy, Problem> {
    Ok(Policy {
        allow: fields.read("allow", |list| list.read_items(allow_rule))?.map(Rules::from_iter),
        deny: fields.read_list("deny", rule)?.into_iter().collect(),
        local: fields.read_list("local", |node| local_exception(node, has_owners))?,
        ranges: Ranges {
            allow: fields.read_list("allow_ranges", allowed_range)?.into_iter().collect(),
            deny: fields.read_list("deny_ranges", denied_range)?.into_iter().collect(),
        },
        nat64: fields.read("nat64", Node::flag)?.unwrap_or(false),
    })
}

fn allow_rule(node: &Node) -> Result<Rule, Problem> {
    let Value::Map(_) = node.value else { return rule(node) };
    let fields = node.fields(&["origin", "raw"])?;
    Ok(rule(fields.require("origin")?)?.raw(fields.read("raw", Node::flag)?.unwrap_or(false)))
}

fn rule(node: &Node) -> Result<Rule, Problem> {
    let text = node.text()?;
    text.parse().map_err(|error| node.problem(format!("`{text}` is not a rule: {error}")))
}

fn local_exception(node: &Node, has_owners: bool) -> Result<LocalException, Problem> {
    let fields = node.fields(&["origin", "owner", "expires"])?;
    let origin = fields.require("origin")?;
    let owner = fields.require("owner")?;
    let expires = fields.require("expires")?;
    if !has_owners && owner.text()? != Caller::ANONYMOUS.owner {
        let problem = owner.problem("no client can be this owner, because grants are off");
        return Err(problem.hint("clients without a grant are `anonymous`"));
    }
    let date = humantime::parse_rfc3339_weak(expires.text()?)
        .map_err(|_| expires.is_not("a time in UTC, such as 2030-01-31T18:00:00Z"))?;
    let owner = Some(owner.text()?)
        .filter(|name| !name.is_empty())
        .ok_or_else(|| owner.is_not("a name"))?
        .to_owned();
    Origin::exactly(origin.text()?)
        .and_then(|origin| LocalException::new(origin, owner, date))
        .ok_or_else(|| origin.is_not("a loopback origin, such as http://localhost:3000"))
}

fn allowed_range(node: &Node) -> Result<IpNet, Problem> {
    Some(range(node)?).filter(|&range| Ranges::can_allow(range)).ok_or_else(|| {
        node.problem("loopback, and IPv6 that carries IPv4, cannot be allowed as a range")
            .hint("for one loopback origin, use `local`")
    })
}

fn denied_range(node: &Node) -> Result<IpNet, Problem> {
    Some(range(node)?).filter(|range| range.addr().to_canonical() == range.addr()).ok_or_else(
        || {
            node.problem("this form would not deny the IPv4 addresses inside it")
                .hint("write it as IPv4")
        },
    )
}

pub(super) fn client_range(node: &Node) -> Result<IpNet, Problem> {
    let range = range(node)?;
    if range.addr().to_canonical() != range.addr() {
        return Err(node.problem("no client has an address of this form").hint("write it as IPv4"));
    }
    Ok(range)
}

fn range(node: &Node) -> Result<IpNet, Problem> {
    const WANTED: &str = "an address or a range, such as 10.1.0.0/16";
    let range =
        node.parse::<IpAddr>(WANTED).map(IpNet::from).or_else(|_| node.parse::<IpNet>(WANTED))?;
    // ipnet takes `010.0.0.0` for 10.0.0.0, and a browser takes it for 8.0.0.0.
    let address = node.text()?.split('/').next().and_then(|address| address.parse::<IpAddr>().ok());
    match address {
        None => Err(node.is_not(WANTED)),
        Some(address) if address == range.network() => Ok(range),
        Some(address) => Err(node.problem("this range does not start at its first address").hint(
            format!("write `{}` for the range, or `{address}` for the one address", range.trunc()),
        )),
    }
}
