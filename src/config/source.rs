//! A configuration file, and the command-line options that go over it.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use ipnet::IpNet;

use super::{Config, GrantMode, Listeners, RunSettings};
use crate::host::{Host, System};
use crate::policy::Rule;
use crate::yaml::{Problem, Source};

const SECRET_WORDS: [&str; 8] = ["pass", "pw", "secret", "token", "auth", "cred", "login", "key"];
/// For the log in the data folder, which no operator is there to rotate.
const DEFAULT_LOG_SIZE: u64 = 16 << 20;

/// Where the settings come from. It is read again at each reload.
#[derive(Debug, Default)]
pub struct ConfigSource {
    /// The configuration file.
    pub file: Option<PathBuf>,
    /// Replaces `listen`.
    pub listen: Option<SocketAddr>,
    /// Replaces `clients`, unless it is empty.
    pub clients: Vec<IpNet>,
    /// Replaces `control`.
    pub control: Option<PathBuf>,
    /// Replaces `audit_log`.
    pub audit_log: Option<PathBuf>,
    /// Replaces `grants`.
    pub grants: Option<GrantMode>,
    /// Added to `allow`.
    pub allow: Vec<Rule>,
    /// How many descriptors the process may open, if that is limited.
    pub descriptors: Option<u64>,
    /// Whether the gateway lives inside one command, such as `run`, beside any that is being served.
    /// It then manages runs, ignores the file's listeners, and never logs to standard output.
    pub is_embedded: bool,
}

/// What is wrong with a configuration, ready for a terminal.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(pub(super) String);

impl ConfigSource {
    /// Reads the file, if there is one, and applies the options.
    pub fn load(&self, host: &impl Host) -> Result<Config, ConfigError> {
        let mut config = match &self.file {
            Some(path) => {
                let source = Source::from_file(path, host.read_file(path))
                    .map_err(|error| ConfigError(format!("error: {error}")))?;
                self.parse(&source)
                    .map_err(|problem| ConfigError(without_passwords(&problem, &source)))?
            }
            None => Config {
                grants: self.grants.unwrap_or_default(),
                runs: self.is_embedded.then(RunSettings::default),
                ..Config::default()
            },
        };
        if self.is_embedded {
            let proxy = (Ipv4Addr::LOCALHOST, 0).into();
            config.listeners = Listeners { proxy, control: None, monitor: None };
            config.clients = None;
        }
        if !self.clients.is_empty() {
            config.clients = Some(self.clients.iter().copied().collect());
        }
        if let Some(descriptors) = self.descriptors {
            config.limits.fit_into(descriptors);
        }
        config.listeners.proxy = self.listen.unwrap_or(config.listeners.proxy);
        config.listeners.control = self.control.clone().or(config.listeners.control);
        config.audit_log = self.audit_log.clone().or(config.audit_log);
        if self.is_embedded && config.audit_log.is_none() {
            let folder = host.system().data_folder().map_err(|error| {
                ConfigError(format!("error: cannot make the data folder: {error}"))
            })?;
            config.audit_log = Some(folder.join("audit.jsonl"));
            config.rotate_log_at = Some(DEFAULT_LOG_SIZE);
        }
        if !self.allow.is_empty() {
            config.policy.allow.get_or_insert_default().extend(self.allow.iter().cloned());
        }
        Ok(config)
    }

    /// An empty file is an error, because it would allow everything.
    fn parse(&self, source: &Source) -> Result<Config, Problem> {
        match source.documents()?.as_slice() {
            [document] => Config::read(document, self.grants, self.is_embedded),
            [] => Err(Problem::at_start("this file holds no settings")
                .hint("for the defaults, write `{}`")),
            [_, second, ..] => {
                Err(second.problem("a configuration is one YAML document, and this is a second"))
            }
        }
    }
}

/// No key takes a password, but an error quotes the line of someone who thought that one did (AUD-2).
fn without_passwords(problem: &Problem, source: &Source) -> String {
    // An error shows only part of a long line, and may leave out what marks the rest as a secret.
    let text = Vec::from_iter(source.text().split('\n').map(masked)).join("\n");
    let span = problem.span().start..problem.span().end;
    let is_about_secret = text.get(span.clone()) != source.text().get(span);
    let error = problem.to_error(&Source::new(source.name(), &text));
    let shown = |line: &str| match line.strip_prefix("error: `") {
        Some(quoted) if is_about_secret => {
            let wanted = quoted.rsplit_once("` is not ").map_or("valid", |(_, wanted)| wanted);
            masked(&format!("error: this is not {wanted}"))
        }
        // A file's name may hold an `@` too.
        _ if line.trim_start().starts_with("-->") => line.to_owned(),
        _ => masked(line),
    };
    Vec::from_iter(error.lines().map(shown)).join("\n")
}

/// With a star for each byte of a secret, so that places in the text stay as they are.
fn masked(line: &str) -> String {
    let in_url = line.rfind('@').map(|at| {
        let word = line[..at].rfind([' ', '`']).map_or(0, |space| space + 1);
        line[..at].find("://").map_or(word, |scheme| scheme + 3)..at
    });
    let as_value = start_of_secret_value(line).map(|start| start..line.len());
    let mut masked = line.to_owned();
    for secret in [in_url, as_value].into_iter().flatten() {
        masked.replace_range(secret.clone(), &"*".repeat(secret.len()));
    }
    masked
}

/// Just past the first key that sounds as if it held a secret, however it is quoted.
fn start_of_secret_value(line: &str) -> Option<usize> {
    let line = line.to_ascii_lowercase();
    line.match_indices([':', '=']).map(|(at, _)| at + 1).find(|&start| {
        let before = line[..start - 1].trim_end_matches([' ', '"', '\'']);
        let key = before.rsplit(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).next();
        key.is_some_and(|key| {
            key != "password_file" && SECRET_WORDS.iter().any(|word| key.contains(word))
        })
    })
}
