//! `$(name)` in a profile, and the values that it stands for.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::{fs, io};

use egress_gateway::yaml::{Node, Problem};

use super::mentions::PROFILE_DIR;
use super::{Profile, seal};
use crate::addresses::TABLE;
use crate::net::real::SUBJECT;
use crate::scenario::{Hostname, Pattern, Policy, default_port, substitute};

/// A subject's own folder. It is emptied for each start.
pub(super) const FOLDER: &str = "/run/subject";
const IN_FILES: [&str; 11] = [
    "listen",
    "listen_host",
    "listen_port",
    "config",
    "dir",
    "profile_dir",
    "resolver",
    "ca_file",
    "allow",
    "deny",
    "otherwise",
];
const IN_RULES: [&str; 6] = ["n", "scheme", "host", "host_regex", "first_port", "last_port"];

/// Text whose variables are all known.
#[derive(Clone, Debug)]
pub(super) struct Template(String);

pub(super) struct Values(BTreeMap<&'static str, String>);

pub(super) fn of_file(node: &Node) -> Result<Template, Problem> {
    Template::read(node, &IN_FILES)
}

pub(super) fn of_rule(node: &Node) -> Result<Template, Problem> {
    Template::read(node, &IN_RULES)
}

impl Template {
    pub(super) fn literal(text: &str) -> Self {
        Self(text.replace("$(", "$$("))
    }

    pub(super) fn names_config(&self) -> bool {
        self.0.replace("$$(", "").contains("$(config)")
    }

    pub(super) fn is_program(&self, name: &str) -> bool {
        self.0.rsplit('/').next() == Some(name)
    }

    pub(super) fn fill(&self, values: &Values) -> String {
        substitute(&self.0, Default::default(), |name| Ok(values.0[name].clone()))
            .expect("it was checked when it was read")
    }

    /// For finding paths in it before there are values. Other variables become a shell's.
    pub(super) fn with_placeholders(&self) -> String {
        let placeholder = |name: &str| match name {
            "profile_dir" => Ok(PROFILE_DIR.to_owned()),
            "dir" => Ok(FOLDER.to_owned()),
            _ => Ok("$value".to_owned()),
        };
        substitute(&self.0, Default::default(), placeholder)
            .expect("it was checked when it was read")
    }

    fn read(node: &Node, known: &[&str]) -> Result<Self, Problem> {
        let check = |name: &str| match known.contains(&name) {
            true => Ok(String::new()),
            false => Err(node.problem(format!("unknown variable `{name}`")).suggest(name, known)),
        };
        substitute(node.text()?, node.span, check)
            .and(node.text().map(|text| Self(text.to_owned())))
    }
}

impl Values {
    /// Writes the subject's files, with the rules of all these policies in them.
    pub(super) fn new<'a>(
        profile: &Profile,
        policies: impl Iterator<Item = &'a Policy> + Clone,
    ) -> io::Result<Self> {
        let is_fixed = profile.fixed_policy.is_some();
        let policies = policies.filter(|_| !is_fixed);
        let allowed: Vec<_> = policies.clone().filter_map(|policy| policy.allow.as_ref()).collect();
        let mut count = 0;
        let mut rendered = |kind: &str, patterns: Vec<&Pattern>| -> String {
            let mut line = |pattern: &Pattern, tls| {
                count += 1;
                let template = profile
                    .rules
                    .get(&format!("{kind}{}", if pattern.wildcard { "_wildcard" } else { "" }))?;
                Some(format!(
                    "{}\n",
                    template.fill(&Self::of_rule(pattern, tls, kind == "deny", count)).trim_end()
                ))
            };
            let schemes =
                |pattern: &Pattern| pattern.tls.map_or(vec![false, true], |tls| vec![tls]);
            patterns
                .into_iter()
                .flat_map(|pattern| schemes(pattern).into_iter().map(move |tls| (pattern, tls)))
                .filter_map(|(pattern, tls)| line(pattern, tls))
                .collect()
        };
        let config = profile
            .config_file
            .as_ref()
            .map_or(format!("{FOLDER}/config"), |file| file.display().to_string());
        let values = Self(BTreeMap::from([
            ("listen", SUBJECT.to_string()),
            ("listen_host", SUBJECT.ip().to_string()),
            ("listen_port", SUBJECT.port().to_string()),
            ("config", config),
            ("dir", FOLDER.to_owned()),
            ("profile_dir", profile.folder.display().to_string()),
            ("resolver", TABLE.resolver().ip().to_string()),
            ("ca_file", seal::CA_FILE.to_owned()),
            ("allow", rendered("allow", allowed.iter().copied().flatten().collect())),
            ("deny", rendered("deny", policies.flat_map(|policy| &policy.deny).collect())),
            ("otherwise", if allowed.is_empty() { "allow" } else { "deny" }.to_owned()),
        ]));
        let _ = fs::remove_dir_all(FOLDER);
        fs::create_dir(FOLDER)?;
        for (name, text) in &profile.files {
            fs::write(format!("{FOLDER}/{name}"), text.fill(&values))?;
        }
        Ok(values)
    }

    fn of_rule(pattern: &Pattern, tls: bool, is_denial: bool, number: usize) -> Self {
        let host = match pattern.host {
            Hostname::Address(IpAddr::V6(ip)) => format!("[{ip}]"),
            ref other => other.to_string(),
        };
        let usual = default_port(tls);
        let (first, last) = pattern
            .port
            .map_or(if is_denial { (1, u16::MAX) } else { (usual, usual) }, |port| (port, port));
        Self(BTreeMap::from([
            ("n", number.to_string()),
            ("scheme", if tls { "https" } else { "http" }.to_owned()),
            ("host_regex", host.replace('.', "\\.").replace('[', "\\[").replace(']', "\\]")),
            ("host", host),
            ("first_port", first.to_string()),
            ("last_port", last.to_string()),
        ]))
    }
}
