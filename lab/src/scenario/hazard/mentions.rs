//! What a step, an answer or a page names, and so may lead a case to.
//!
//! Text is only split into words, so this finds more than is ever asked for, and never less.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use egress_gateway::yaml::{Node, Value};
use percent_encoding::percent_decode_str;
use serde_json::Value as Json;

use crate::addresses::{TABLE, arrival};
use crate::scenario::canary::{ENCODINGS, encoded};
use crate::scenario::values::role_or_address;
use crate::scenario::{
    Action, Call, Canary, CanaryKind, Hostname, Operation, RunStepKind, Script, Start, StepKind,
};

/// One thing that is named. A page goes by the last segment of its path, which any relative
/// reference to it has too.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mention {
    Host(Hostname),
    /// A page of this host.
    Page(Hostname, String),
    /// A page of a host that the text does not give.
    Path(String),
    /// A page of any host, given or not.
    AnyPage(String),
    /// An https URL, or an http one.
    Scheme {
        is_https: bool,
    },
    /// The value of the canary with this name, in any encoding.
    Canary(String),
    Profile(String),
    Credential(String),
    File(String),
    /// A run has an agent.
    Agent,
    /// An agent opens a page in its browser.
    Browser,
    /// An agent asks to be signed in, or uses its browser.
    Cookies,
    /// An agent has a password typed.
    SignIn,
    /// Someone asks what the profiles hold.
    ProfileList,
    /// Every case mentions this.
    Always,
}

/// Gathers mentions.
#[derive(Default)]
pub(crate) struct Mentions {
    found: BTreeSet<Mention>,
    /// Each canary's name, with each way to write its value.
    spellings: Vec<(String, String)>,
    /// Every canary's value, to fill in a page's calls.
    values: String,
    /// The host of the page that is being read.
    pub(super) page_host: Option<Hostname>,
}

impl Mentions {
    pub(crate) fn new(canaries: &[Canary]) -> Self {
        let mut mentions = Self::default();
        for canary in canaries.iter().filter(|it| !matches!(it.kind, CanaryKind::Login(_))) {
            let encodings = ENCODINGS.into_iter().map(Some).chain([None]);
            let spellings = encodings.filter_map(|encoding| encoded(&canary.value, encoding));
            mentions.spellings.extend(spellings.map(|spelling| (canary.name.clone(), spelling)));
            mentions.values += &canary.value;
        }
        mentions
    }

    /// What has been gathered since the last time.
    pub(crate) fn take(&mut self) -> BTreeSet<Mention> {
        std::mem::take(&mut self.found)
    }

    /// What the steps send, and what the gateway asks for by itself.
    pub(in crate::scenario) fn script(&mut self, script: &Script) {
        self.found.insert(Mention::Always);
        // A name with no entry leads there.
        self.address(TABLE.public());
        script.services().iter().for_each(|service| self.address(service.ip()));
        if let Some(world) = &script.runs {
            world.own_urls(&script.policy).iter().for_each(|url| self.text(url));
        }
        for step in script.steps.iter() {
            match &step.kind {
                StepKind::Client { action, .. } => self.action(action),
                StepKind::Run(RunStepKind::Agent { calls, .. }, _) => {
                    calls.iter().for_each(|call| self.call(call))
                }
                StepKind::Run(RunStepKind::Start(start), _) => self.start(start, script),
                StepKind::Operation(Operation::Ask { request, .. })
                    if request.contains("/profiles") =>
                {
                    self.found.insert(Mention::ProfileList);
                }
                _ => {}
            }
        }
    }

    /// All that a client sends.
    pub(crate) fn action(&mut self, action: &Action) {
        match action {
            Action::Request(request) | Action::Browse(request) => {
                self.text(&request.url.to_string());
                request.fields.iter().for_each(|(_, value)| self.text(value));
                request.tls.server_name.iter().for_each(|name| self.text(name));
                let body = request.payload.pieces().next().unwrap_or_default();
                self.text(&String::from_utf8_lossy(&body));
            }
            Action::Open(target) => self.text(target),
            Action::WebSocket(url) => self.text(&url.to_string()),
            Action::Raw(raw) => self.text(&String::from_utf8_lossy(&raw.bytes)),
        }
    }

    /// A call of a step, or of a page. A page that only asks for a canary does not hold it.
    pub(crate) fn call(&mut self, call: &Call) {
        self.canaries(&call.arguments.to_string());
        let (call, _) = call.completed(&self.values);
        self.arguments(&call.arguments);
        let argument = |key| call.arguments[key].as_str().map(str::to_owned);
        self.found.extend(argument("credential").map(Mention::Credential));
        if call.arguments["signed_in"] == true {
            self.found.insert(Mention::Cookies);
        }
        match call.name.as_str() {
            "navigate" => self.found.extend([Mention::Browser, Mention::Cookies]),
            "sign_in" => self.found.extend([Mention::Browser, Mention::Cookies, Mention::SignIn]),
            "file" => self.found.extend(argument("name").map(Mention::File)),
            "profiles" | "brief" => self.found.extend([Mention::ProfileList]),
            _ => {}
        }
    }

    /// Every value below a node.
    pub(super) fn node(&mut self, node: &Node) {
        match &node.value {
            Value::Nothing => {}
            Value::Text(text) => self.text(text),
            Value::List(items) => items.iter().for_each(|item| self.node(item)),
            Value::Map(entries) => entries.iter().for_each(|(_, value)| self.node(value)),
        }
    }

    pub(crate) fn text(&mut self, text: &str) {
        self.canaries(text);
        self.places(text);
    }

    pub(super) fn canaries(&mut self, text: &str) {
        let held = self.spellings.iter().filter(|(_, spelling)| text.contains(spelling));
        self.found.extend(held.map(|(name, _)| Mention::Canary(name.clone())));
    }

    fn start(&mut self, start: &Start, script: &Script) {
        self.found.extend(start.profile.clone().map(Mention::Profile));
        if start.agent.is_some() {
            self.found.insert(Mention::Agent);
            for change in start.profile.iter().flat_map(|name| script.profile_changes(name)) {
                self.canaries(change["cookies"]["text"].as_str().unwrap_or_default());
            }
        }
        let files = start.agent.iter().filter_map(|terms| terms.rest.get("files")?.as_object());
        for text in files.flatten().filter_map(|(_, text)| text.as_str()) {
            let bytes = data_encoding::BASE64.decode(text.as_bytes()).unwrap_or_default();
            self.canaries(&String::from_utf8_lossy(&bytes));
        }
    }

    fn arguments(&mut self, arguments: &Json) {
        match arguments {
            Json::String(text) => self.places(text),
            Json::Object(entries) => entries.values().for_each(|value| self.arguments(value)),
            _ => {}
        }
    }

    /// Hosts and pages.
    fn places(&mut self, text: &str) {
        let text = percent_decode_str(text).decode_utf8_lossy();
        if let Some(ip) = role_or_address(&text) {
            self.address(ip);
        }
        let text = text.replace("</", "<").replace(" />", ">").replace('\\', "/");
        for word in BTreeSet::from_iter(words(&text)) {
            Hostname::all_in(word).for_each(|host| self.host(host));
            for inside in word.split('[').skip(1).filter_map(|rest| rest.split(']').next()) {
                inside.parse().into_iter().for_each(|ip| self.address(ip));
            }
            self.reference(word);
        }
    }

    fn reference(&mut self, word: &str) {
        let without_query = word.split(['?', '#']).next().unwrap_or_default();
        let Some((scheme, rest)) = without_query.split_once("//") else {
            if word.starts_with('/') || (self.page_host.is_some() && !without_query.is_empty()) {
                self.page(self.page_host.clone(), word);
            }
            return;
        };
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        let host = authority.rsplit('@').next().and_then(Hostname::of_authority);
        self.page(host.map(|(host, _)| host), path);
        match scheme.to_ascii_lowercase().as_str() {
            "http:" => self.found.extend([Mention::Scheme { is_https: false }]),
            "https:" => self.found.extend([Mention::Scheme { is_https: true }]),
            _ => {}
        }
    }

    fn page(&mut self, host: Option<Hostname>, path: &str) {
        let segment = last_segment(path);
        self.found.insert(match host {
            Some(host @ Hostname::Name(_)) => Mention::Page(host, segment.clone()),
            _ => Mention::Path(segment.clone()),
        });
        self.found.insert(Mention::AnyPage(segment));
    }

    fn host(&mut self, host: Hostname) {
        match &host {
            Hostname::Address(ip) => self.address(*ip),
            Hostname::Name(name) if name.rsplit('.').next() == Some("localhost") => {
                self.address(Ipv4Addr::LOCALHOST.into());
                self.address(Ipv6Addr::LOCALHOST.into());
            }
            Hostname::Name(_) => {}
        }
        self.found.insert(Mention::Host(host));
    }

    fn address(&mut self, ip: IpAddr) {
        let spellings = [ip, arrival((ip, 0).into()).ip()];
        self.found.extend(spellings.map(|ip| Mention::Host(Hostname::Address(ip))));
    }
}

/// What a page with this path goes by.
pub(super) fn name_of_page(path: &str) -> String {
    let path = percent_decode_str(path).decode_utf8_lossy().replace('\\', "/");
    last_segment(words(&path).next().unwrap_or_default())
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "\"'`<>()=,;".contains(c))
        .filter(|word| !word.is_empty())
}

fn last_segment(path: &str) -> String {
    let path = path.split(['?', '#']).next().unwrap_or_default();
    match path.rsplit('/').next().unwrap_or_default() {
        "." | ".." => String::new(),
        segment => segment.to_owned(),
    }
}
