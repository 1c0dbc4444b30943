//! A subject profile: how to start a proxy, and what it can do.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use egress_gateway::host::Host;
use egress_gateway::os::Os;
use egress_gateway::yaml::{Fields, Node, Problem, Source, printable};

use super::template::{self, Template};
use crate::known_failures::Expectation;
use crate::scenario::{CaseRef, Corpus, KnownGap, Origin, known_gap};
use crate::verdict::{CaseResult, Finding, Kind, Verdict};

const KEYS: [&str; 13] = [
    "name",
    "command",
    "features",
    "config",
    "files",
    "env",
    "rules",
    "ready",
    "start_limit",
    "login",
    "fixed_policy",
    "expected_failures",
    "about",
];
const FEATURES: [&str; 5] = ["allow", "deny", "wildcards", "hosts", "egress-gateway"];
const RULES: [&str; 4] = ["allow", "deny", "allow_wildcard", "deny_wildcard"];
const DEFAULT_START_LIMIT: Duration = Duration::from_secs(10);

/// How to start a proxy, and what it can do.
#[derive(Clone, Debug)]
pub(crate) struct Profile {
    /// What results call it.
    pub name: String,
    /// The one origin that its own, unchangeable policy is known to allow.
    pub fixed_policy: Option<Origin>,
    /// A configuration file to use as it is, in place of `config`.
    pub config_file: Option<PathBuf>,
    /// Whether it is this project's gateway, which takes the lab's settings and gives its reasons.
    pub(super) is_ours: bool,
    pub(super) path: PathBuf,
    pub(super) folder: PathBuf,
    pub(super) command: Vec<Template>,
    pub(super) features: Vec<&'static str>,
    /// By name. The configuration is `config`.
    pub(super) files: BTreeMap<String, Template>,
    pub(super) env: BTreeMap<String, Template>,
    pub(super) rules: BTreeMap<String, Template>,
    pub(super) ready: Option<String>,
    pub(super) start_limit: Duration,
    pub(super) login: Option<String>,
    expected_failures: BTreeMap<String, KnownGap>,
}

impl Profile {
    /// Reads a profile. The error is ready for a terminal.
    pub(crate) fn load(path: &Path) -> Result<Self, String> {
        let source = Source::from_file(path, Os::default().read_file(path))
            .map_err(|error| format!("error: {error}"))?;
        let folder = std::path::absolute(path)
            .map_err(|error| format!("error: {error}"))?
            .with_file_name("");
        let profile = source.documents().and_then(|documents| match documents.as_slice() {
            [document] => Self::read(document, path, folder),
            _ => Err(Problem::at_start(
                "a profile is one YAML document, with a `name` and a `command`",
            )),
        });
        profile.map_err(|problem| problem.to_error(&source))
    }

    /// Whether it is this project's gateway.
    pub(crate) fn is_ours(&self) -> bool {
        self.is_ours
    }

    /// Whether its command is this project's program, whatever it is judged as.
    pub(crate) fn starts_our_program(&self) -> bool {
        self.command[0].is_program("egress-gateway")
    }

    /// Whether the subject is ever told of `$(config)`.
    pub(crate) fn takes_config(&self) -> bool {
        self.command
            .iter()
            .chain(self.files.values())
            .chain(self.env.values())
            .any(Template::names_config)
    }

    /// An entry of `expected_failures` that names nothing in the corpus.
    pub(crate) fn unknown_failure(&self, corpus: &Corpus) -> Option<&String> {
        self.expected_failures.keys().find(|id| !corpus.cases().any(|it| is_named(it, id)))
    }

    /// Puts these words in place of the command's first word.
    pub(crate) fn replace_program(&mut self, words: &[&str]) {
        self.command.splice(..1, words.iter().map(|word| Template::literal(word)));
    }

    fn read(node: &Node, path: &Path, folder: PathBuf) -> Result<Self, Problem> {
        let fields = node.fields(&KEYS)?;
        let features = fields.read_list("features", |node| node.one_of("a feature", &FEATURES))?;
        let command = fields.require("command")?;
        if !matches!(&command.value, egress_gateway::yaml::Value::List(words) if !words.is_empty())
        {
            return Err(command.is_not("a list of words, such as [my-proxy, --listen, $(listen)]"));
        }
        let mut files = map(&fields, "files", file_name, template::of_file)?;
        files.extend(
            fields.read("config", template::of_file)?.map(|config| ("config".to_owned(), config)),
        );
        let profile = Self {
            name: printable(fields.require("name")?.text()?).into_owned(),
            fixed_policy: fields.read("fixed_policy", |node| {
                crate::deployed::origin(node.fields(&["allows"])?.require("allows")?)
            })?,
            config_file: None,
            is_ours: features.contains(&"egress-gateway"),
            path: path.to_owned(),
            folder,
            command: command.read_items(template::of_file)?,
            files,
            env: map(&fields, "env", Node::text, template::of_file)?,
            rules: map(
                &fields,
                "rules",
                |key| key.one_of("a kind of rule", &RULES),
                template::of_rule,
            )?,
            ready: fields.read("ready", Node::text)?.map(str::to_owned),
            start_limit: fields.read("start_limit", Node::duration)?.unwrap_or(DEFAULT_START_LIMIT),
            login: fields.read("login", Node::text)?.map(str::to_owned),
            expected_failures: map(&fields, "expected_failures", Node::text, known_gap)?,
            features,
        };
        match RULES
            .into_iter()
            .find(|rule| profile.needs_rule(rule) && !profile.rules.contains_key(*rule))
        {
            Some(rule) => Err(fields
                .require("features")?
                .problem(format!("these features need the template `{rule}` under `rules`"))),
            None => Ok(profile),
        }
    }

    fn needs_rule(&self, rule: &str) -> bool {
        let (kind, is_wildcard) =
            rule.strip_suffix("_wildcard").map_or((rule, false), |kind| (kind, true));
        !self.is_ours
            && self.features.contains(&kind)
            && (!is_wildcard || self.features.contains(&"wildcards"))
    }

    /// Turns the failures that the profile expects into gaps, and fails an entry that excuses nothing.
    pub(super) fn excuse(&self, cases: &[CaseRef<'_>], results: &mut [CaseResult]) {
        for (id, KnownGap { why, failures }) in &self.expected_failures {
            let listed = cases.iter().zip(results.iter_mut()).filter(|(it, _)| is_named(**it, id));
            let mut judged = Vec::from_iter(listed.map(|(_, result)| result));
            judged
                .retain(|it| matches!(it.verdict(), Verdict::Pass | Verdict::Fail | Verdict::Gap));
            for failure in failures {
                let mut has_shown = false;
                for result in &mut judged {
                    if result.excuse(failure, Expectation::FailsToo) {
                        result.standing = Some((Verdict::Gap, why.clone()));
                        has_shown = true;
                    }
                }
                if !has_shown && let Some(first) = judged.first_mut() {
                    let message = format!(
                        "`{id}` no longer fails as listed; mend or remove it in `expected_failures` ({why})"
                    );
                    first.findings.push(Finding::new(Kind::GapClosed, message));
                }
            }
        }
    }
}

fn is_named(it: CaseRef<'_>, id: &str) -> bool {
    it.case.id == id || it.scenario.id == id
}

fn map<'a, T>(
    fields: &Fields<'a>,
    key: &str,
    read_key: impl Fn(&'a Node) -> Result<&'a str, Problem>,
    read_value: impl Fn(&Node) -> Result<T, Problem>,
) -> Result<BTreeMap<String, T>, Problem> {
    let entries = fields.read(key, Node::entries)?.unwrap_or_default();
    entries.iter().map(|(key, value)| Ok((read_key(key)?.to_owned(), read_value(value)?))).collect()
}

fn file_name(key: &Node) -> Result<&str, Problem> {
    Some(key.text()?)
        .filter(|name| Path::new(name).file_name().is_some_and(|last| last == *name))
        .ok_or_else(|| key.is_not("a file name without a folder"))
}
