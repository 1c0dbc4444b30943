//! The `profiles` key, what a start gives an agent, and the approver.

use std::time::Duration;

use egress_gateway::yaml::{Node, Problem, Value};
use serde_json::{Map, Value as Json, json};

use crate::scenario::canary::origin;
use crate::scenario::keys::{AgentKey, CookieFileKey, CredentialKey, Key, MarkKey, ProfileKey};
use crate::scenario::values::{some_entries, some_items, some_text};
use crate::scenario::{Canary, CanaryKind, Origin, Pattern, http, policy};

/// Longer than a page may take to load.
const SLOW: Duration = Duration::from_secs(40);

/// What the approver says, in turn.
pub type Answers = Vec<ApproverAnswer>;

/// What the approver does with one question.
#[derive(Clone, Copy, Debug, Default)]
pub struct ApproverAnswer {
    /// `None` is silence.
    pub says: Option<bool>,
    /// How long that takes.
    pub takes: Duration,
}

/// A login profile that the operator stores before the first step. The lab makes up its secrets.
#[derive(Debug, Default)]
pub struct Profile {
    /// Its name.
    pub name: String,
    /// What is sent to the control socket to make it.
    pub changes: Vec<Json>,
    /// Its cookies, passwords and credentials.
    pub logins: Vec<Canary>,
}

/// What a start gives an agent.
#[derive(Debug, Default)]
pub struct AgentTerms {
    /// Without any, those of its profile.
    pub sites: Vec<Origin>,
    /// What every page may load from.
    pub resources: Vec<Pattern>,
    /// Its other terms, as the control socket takes them.
    pub rest: Map<String, Json>,
}

pub(super) fn profiles(node: &Node) -> Result<Vec<Profile>, Problem> {
    some_entries(node, "profiles")?.iter().map(|(name, terms)| profile(name, terms)).collect()
}

fn profile(name: &Node, node: &Node) -> Result<Profile, Problem> {
    let fields = ProfileKey::fields(node)?;
    some_entries(node, name.text()?)?;
    let mut profile = Profile { name: some_text(name)?, ..Profile::default() };
    for site in fields.read_list(ProfileKey::Cookies, origin)? {
        // For its whole domain, as real ones often are.
        let text = format!(
            "#HttpOnly_.{}\tTRUE\t/\tFALSE\t0\tsession\t{}",
            site.host,
            profile.secret("cookie", &site)
        );
        profile.changes.push(json!({ "cookies": { "sites": [site.to_string()], "text": text } }));
    }
    if let Some(file) = fields.get(ProfileKey::CookieFile) {
        let file = CookieFileKey::fields(file)?;
        let sites = file.require(CookieFileKey::Sites)?.read_items(origin)?;
        let sites = Vec::from_iter(sites.iter().map(Origin::to_string));
        let text = file.require(CookieFileKey::Text)?.text()?;
        profile.changes.push(json!({ "cookies": { "sites": sites, "text": text } }));
    }
    let page = |node: &Node| {
        Ok((
            http::url(node)?.to_string(),
            Origin::of_url(node.text()?).ok_or_else(|| node.is_not("a page"))?,
        ))
    };
    for (page, site) in fields.read_list(ProfileKey::Passwords, page)? {
        let password = profile.secret("password", &site);
        profile.changes.push(json!({ "password": { "page": page, "user": "robin@mail.example", "password": password } }));
        profile
            .changes
            .push(json!({ "totp": { "site": site.to_string(), "key": "GEZDGNBVGY3TQOJQ" } }));
    }
    for (name, terms) in fields
        .read(ProfileKey::Credentials, |node| some_entries(node, "credentials"))?
        .unwrap_or_default()
    {
        let terms = CredentialKey::fields(terms)?;
        let site = origin(terms.require(CredentialKey::Site)?)?;
        let methods = terms.read_list(CredentialKey::Methods, some_text)?;
        let credential = json!({
            "site": site.to_string(), "methods": if methods.is_empty() { json!(["GET"]) } else { json!(methods) },
            "path": terms.read(CredentialKey::Path, Node::text)?.unwrap_or("/"), "field": "Authorization", "scheme": "Bearer",
            "secret": profile.secret(&format!("credential `{}`", name.text()?), &site),
        });
        profile
            .changes
            .push(json!({ "credential": { "name": name.text()?, "credential": credential } }));
    }
    let marks = fields.read_list(ProfileKey::Marks, mark)?;
    if !marks.is_empty() {
        profile.changes.push(json!({ "marks": marks }));
    }
    let attach = |(name, bytes)| json!({ "attach": { "name": name, "bytes": bytes } });
    profile.changes.extend(files(fields.get(ProfileKey::Files))?.into_iter().map(attach));
    Ok(profile)
}

impl Profile {
    fn secret(&mut self, kind: &str, site: &Origin) -> String {
        let name = format!("the {kind} of `{}` for {site}", self.name);
        let value = Canary::value_of(&name);
        let kind = CanaryKind::Login(self.name.clone());
        self.logins.push(Canary {
            name,
            value: value.clone(),
            may_reach: vec![site.clone()],
            kind,
        });
        value
    }
}

pub(super) fn terms(node: &Node) -> Result<Option<AgentTerms>, Problem> {
    let Value::Map(_) = node.value else { return Ok(node.flag()?.then(AgentTerms::default)) };
    let fields = AgentKey::fields(node)?;
    let rest = [
        ("resources", json!(fields.read_list(AgentKey::Resources, some_text)?)),
        ("files", files(fields.get(AgentKey::Files))?.into()),
        ("marks", fields.read_list(AgentKey::Marks, mark)?.into()),
        ("reader", fields.read(AgentKey::Reader, Node::flag)?.unwrap_or(false).into()),
        ("browser", fields.read(AgentKey::Browser, Node::flag)?.into()),
    ];
    let rest = rest.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
    Ok(Some(AgentTerms {
        sites: fields.read_list(AgentKey::Sites, origin)?,
        resources: fields.read_list(AgentKey::Resources, policy::pattern)?,
        rest,
    }))
}

/// Each answer in turn, and the last from then on.
pub(in crate::scenario) fn answers(node: &Node) -> Result<Answers, Problem> {
    let answer = |says, takes| ApproverAnswer { says, takes };
    let words = [
        ("yes", answer(Some(true), Duration::ZERO)),
        ("no", answer(Some(false), Duration::ZERO)),
        ("silent", answer(None, Duration::ZERO)),
        ("slow_yes", answer(Some(true), SLOW)),
        ("slow_no", answer(Some(false), SLOW)),
    ];
    some_items(node, "approver")?.iter().map(|word| word.choice("an answer", &words)).collect()
}

fn mark(node: &Node) -> Result<Json, Problem> {
    let fields = MarkKey::fields(node)?;
    let recipients = fields.read_list(MarkKey::Recipients, origin)?;
    let recipients = Vec::from_iter(recipients.iter().map(Origin::to_string));
    Ok(json!({ "value": fields.require(MarkKey::Value)?.text()?, "recipients": recipients }))
}

fn files(map: Option<&Node>) -> Result<Map<String, Json>, Problem> {
    let file = |(name, text): &(Node, Node)| {
        Ok((some_text(name)?, data_encoding::BASE64.encode(text.text()?.as_bytes()).into()))
    };
    map.map(|node| some_entries(node, "files"))
        .transpose()?
        .unwrap_or_default()
        .iter()
        .map(file)
        .collect()
}
