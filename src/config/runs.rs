//! The `runs` key. With it, the gateway serves only the run that it has bound.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use url::Url;

use super::limits::time_limit;
use super::path;
use crate::host::StoreAddress;
use crate::policy::{Origin, Policy, Scheme};
use crate::yaml::{Node, Problem};

const DEFAULT_PROBE: &str = "https://example.com/";
const DEFAULT_LOOKUP: &str = "https://ipapi.co/json/";
const QUERY: &str = "{query}";
const DEFAULT_MEMORY: usize = 512 << 20;
const MEMORY_BOUNDS: RangeInclusive<u64> = 16 << 20..=64 << 30;
const MIN_LEASE: Duration = Duration::from_secs(2);

/// How runs are started, and where their routes are kept.
#[derive(Clone, Debug)]
pub struct RunSettings {
    /// Without one, it is a file in the user's data folder.
    pub store: Option<StoreAddress>,
    /// What routes are sealed under.
    pub master_key: MasterKey,
    /// The daemon's program.
    pub tailscaled: String,
    /// For one attempt to bring a route up and prove it.
    pub start: Duration,
    /// How long a lease lasts without renewal.
    pub lease: Duration,
    probe: Option<Url>,
    /// Where the exit's location is looked up, if anywhere.
    pub locate: Option<Url>,
    /// The browser's program, and any further arguments. It is never empty.
    pub chromium: Vec<String>,
    /// How long a question waits for a person.
    pub approval: Duration,
    /// The bytes that an agent's broker may hold.
    pub memory: usize,
    /// Where brokers' sockets go, if agents run as another user.
    pub broker_folder: Option<PathBuf>,
    /// A URL with [`QUERY`] in it, and its origin.
    search: Option<(String, Origin)>,
}

/// Where the master key comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MasterKey {
    /// A file in the user's data folder, which is made with the first route that has a secret.
    Usual,
    /// This file.
    File(PathBuf),
    /// The output of this command, which is never empty.
    Command(Vec<String>),
}

impl Default for RunSettings {
    fn default() -> Self {
        Self {
            store: None,
            master_key: MasterKey::Usual,
            tailscaled: "tailscaled".to_owned(),
            start: Duration::from_secs(10),
            lease: Duration::from_secs(600),
            probe: None,
            locate: DEFAULT_LOOKUP.parse().ok(),
            chromium: vec!["chromium".to_owned()],
            approval: Duration::from_secs(120),
            memory: DEFAULT_MEMORY,
            broker_folder: None,
            search: None,
        }
    }
}

impl RunSettings {
    pub(super) fn from_yaml(node: &Node) -> Result<Self, Problem> {
        let fields = node.fields(&[
            "store",
            "master_key",
            "tailscaled",
            "start",
            "lease",
            "probe",
            "locate",
            "chromium",
            "approval",
            "memory",
            "broker_folder",
            "search",
        ])?;
        let usual = Self::default();
        let store = fields.read("store", store)?;
        let master_key = fields.read("master_key", master_key)?;
        if let (Some(StoreAddress::Postgres(_)), None) = (&store, &master_key) {
            let problem = node.problem("a shared store needs a `master_key`");
            return Err(problem.hint("every machine must have the same one"));
        }
        let chromium = fields.read_list("chromium", browser_word)?;
        let lookup = |node: &Node| (node.text() != Ok("off")).then(|| https_url(node)).transpose();
        Ok(Self {
            store,
            master_key: master_key.unwrap_or(usual.master_key),
            tailscaled: fields
                .read("tailscaled", path)?
                .map_or(usual.tailscaled, |path| path.display().to_string()),
            start: fields.read("start", time_limit)?.unwrap_or(usual.start),
            lease: fields.read("lease", lease)?.unwrap_or(usual.lease),
            probe: fields.read("probe", https_url)?,
            locate: fields.read("locate", lookup)?.unwrap_or(usual.locate),
            chromium: if chromium.is_empty() { usual.chromium } else { chromium },
            approval: fields.read("approval", time_limit)?.unwrap_or(usual.approval),
            memory: fields.read("memory", memory)?.unwrap_or(usual.memory),
            broker_folder: fields.read("broker_folder", path)?,
            search: fields.read("search", search)?,
        })
    }

    pub(crate) fn search_url(&self, query: &[u8]) -> Option<String> {
        let encoded: String = url::form_urlencoded::byte_serialize(query).collect();
        self.search.as_ref().map(|(url, _)| url.replace(QUERY, &encoded))
    }

    pub(crate) fn search_origin(&self) -> Option<&Origin> {
        self.search.as_ref().map(|(_, origin)| origin)
    }

    /// Where a route is proved. It is judged like any request, so an allow list changes the default.
    pub(crate) fn probe(&self, policy: &Policy) -> Url {
        let allowed = policy.allow.as_ref().and_then(|rules| rules.first_https_origin());
        let usual = || allowed.map_or(DEFAULT_PROBE.to_owned(), ToString::to_string).parse();
        self.probe.clone().unwrap_or_else(|| usual().expect("an origin is a URL"))
    }
}

fn store(node: &Node) -> Result<StoreAddress, Problem> {
    // A mistyped URL, a connection string or a variable must not become a file of this machine's own.
    if !node.text()?.contains([':', '=', '$']) {
        return path(node).map(StoreAddress::File);
    }
    let url = node.text()?;
    let scheme = url.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
    if !matches!(scheme.as_deref(), Some("postgres" | "postgresql")) {
        return Err(node.problem("this is neither a file nor a PostgreSQL URL").hint(
            "such a URL starts with postgres://, and a file's name has no colon, equals or dollar sign",
        ));
    }
    Ok(StoreAddress::Postgres(url.to_owned()))
}

fn master_key(node: &Node) -> Result<MasterKey, Problem> {
    let fields = node.fields(&["file", "command"])?;
    let words = fields.read_list("command", word)?;
    match (fields.read("file", path)?, words.is_empty()) {
        (Some(file), true) => Ok(MasterKey::File(file)),
        (None, false) => Ok(MasterKey::Command(words)),
        _ => Err(node.problem("this takes either a `file` or a `command`")),
    }
}

fn word(node: &Node) -> Result<String, Problem> {
    node.text().map(str::to_owned)
}

/// Chromium obeys these over `--proxy-server`, wherever they stand.
fn browser_word(node: &Node) -> Result<String, Problem> {
    let switch = node.text()?.trim().trim_start_matches('-').split('=').next().unwrap_or_default();
    if ["no-proxy-server", "proxy-auto-detect", "proxy-pac-url"].contains(&switch) {
        return Err(node.problem("with this switch the browser would go around the gateway"));
    }
    word(node)
}

fn search(node: &Node) -> Result<(String, Origin), Problem> {
    let url = node.text()?;
    let has_query = url
        .split_once('?')
        .is_some_and(|(before, query)| query.contains(QUERY) && !before.contains(QUERY));
    let origin = Origin::of_url(url).ok().filter(|_| has_query);
    origin.map(|origin| (url.to_owned(), origin)).ok_or_else(|| {
        node.problem("this is not a URL with {query} in its query")
            .hint("write it like 'https://search.example/?q={query}'")
    })
}

fn lease(node: &Node) -> Result<Duration, Problem> {
    Some(time_limit(node)?)
        .filter(|&length| length >= MIN_LEASE)
        .ok_or_else(|| node.is_not("at least 2s"))
}

fn memory(node: &Node) -> Result<usize, Problem> {
    let size = node.size()?;
    match usize::try_from(size) {
        Ok(bytes) if MEMORY_BOUNDS.contains(&size) => Ok(bytes),
        _ => Err(node.is_not("from 16MiB to 64GiB")),
    }
}

fn https_url(node: &Node) -> Result<Url, Problem> {
    let is_https =
        Origin::of_url(node.text()?).is_ok_and(|origin| origin.scheme() == Scheme::Https);
    let url = Url::parse(node.text()?).ok().filter(|_| is_https);
    url.ok_or_else(|| node.problem("this is not an https URL without a login"))
}
