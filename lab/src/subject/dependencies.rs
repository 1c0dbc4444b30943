//! The files that a subject's behaviour depends on: its profile, its configuration, the files that
//! those name, and so on. A report compares their digests with its baseline's.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io::Read;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use egress_gateway::Config;
use egress_gateway::host::Host;
use egress_gateway::os::Os;
use egress_gateway::yaml::{Node, Source, Value};
use ring::pbkdf2;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::mentions::{self, Mention, PROFILE_DIR};
use super::{Profile, seal, template};
use crate::digest::{digest_of, digest_of_bytes};
use crate::lab_files::is_lab_file;
use crate::scenario::Origin;

/// In place of a digest.
const UNREADABLE: &str = "unreadable";
const MAX_FILES: usize = 10_000;
const MAX_BYTES: u64 = 1 << 30;
const STRETCH_ROUNDS: NonZeroU32 = NonZeroU32::new(100_000).expect("it is not zero");
/// The kernel's files, what programs write, and what the seal replaces.
const NOT_INPUT: [&str; 11] = [
    "/dev",
    "/proc",
    "/sys",
    "/var/cache",
    "/var/log",
    "/var/spool",
    "/etc/hosts",
    "/etc/nsswitch.conf",
    "/etc/resolv.conf",
    seal::FOLDER,
    template::FOLDER,
];
/// Scripts name these as places to search or write, and do not read them whole.
const SHARED_FOLDERS: [&str; 9] = [
    "/usr/bin",
    "/usr/lib",
    "/usr/local/bin",
    "/usr/local/lib",
    "/usr/local/sbin",
    "/usr/local/share",
    "/usr/sbin",
    "/usr/share",
    "/var/tmp",
];
/// The gateway's settings that name what it writes.
const OUTPUT_KEYS: [&str; 4] = ["audit_log", "broker_folder", "control", "store"];

/// What a subject's behaviour depends on, as it was just before the subject was tested.
#[derive(Clone, Default, Deserialize, JsonSchema, Serialize)]
pub(crate) struct Dependencies {
    /// A digest of each, by its option or its path. A path starts at the profile's folder, or with
    /// `./` at the working folder.
    pub digests: BTreeMap<String, String>,
    /// Where those below the working folder were.
    pub paths: BTreeMap<String, String>,
    /// Whether there was too much to read it all.
    pub is_partial: bool,
}

struct Search {
    /// The profile's folder, or else the configuration's.
    home: PathBuf,
    working_folder: PathBuf,
    /// Texts to look for paths in, each with the folder that it is from.
    queue: VecDeque<(String, PathBuf)>,
    /// Real paths of the profile and the configuration, which are listed under their options.
    given: BTreeSet<PathBuf>,
    /// Real paths of the files and folders that have been searched.
    visited: BTreeSet<PathBuf>,
    bytes_read: u64,
    found: Dependencies,
}

impl Dependencies {
    /// Follows every path from the profile and the configuration.
    pub(crate) fn find(
        profile: Option<&Profile>,
        config: Option<&Path>,
        origin: Option<&Origin>,
    ) -> io::Result<Self> {
        let first = profile.map(|profile| profile.path.as_path()).or(config);
        let mut search = Search {
            home: std::path::absolute(first.unwrap_or(Path::new(".")))?.with_file_name(""),
            working_folder: env::current_dir()?,
            queue: VecDeque::new(),
            given: BTreeSet::new(),
            visited: BTreeSet::new(),
            bytes_read: 0,
            found: Self::default(),
        };
        if let Some(profile) = profile {
            search.add_profile(profile)?;
        }
        if let Some(config) = config {
            search.add_config(config)?;
        }
        if let Some(origin) = origin {
            search.found.digests.insert("--origin".to_owned(), digest_of(&origin.to_string()));
        }
        while let Some((text, folder)) = search.queue.pop_front() {
            for mention in mentions::find(&text) {
                search.follow(&mention, &folder);
            }
        }
        Ok(search.found)
    }

    /// A file below the working folder that has changed, has gone, or would now be read too.
    pub(crate) fn stale_file(&self) -> Option<String> {
        let is_as_it_was = |name: &String, path: &String| {
            let now = fs::read(path).map_or(UNREADABLE.to_owned(), |bytes| digest(&bytes));
            Path::new(path).is_file() && self.digests.get(name) == Some(&now)
        };
        if let Some((_, path)) = self.paths.iter().find(|(name, path)| !is_as_it_was(name, path)) {
            return Some(path.clone());
        }
        let given = |option| self.paths.get(option).map(Path::new);
        let is_elsewhere = |option| self.digests.contains_key(option) && given(option).is_none();
        if is_elsewhere("--subject") || is_elsewhere("--config") {
            return None;
        }
        let profile = given("--subject").and_then(|path| Profile::load(path).ok());
        let now = Self::find(profile.as_ref(), given("--config"), None).ok()?;
        now.paths.into_iter().find(|(name, _)| !self.paths.contains_key(name)).map(|(_, path)| path)
    }
}

impl Search {
    fn add_profile(&mut self, profile: &Profile) -> io::Result<()> {
        self.add_given("--subject", &profile.path)?;
        let program = profile.command[0].with_placeholders();
        if program.contains('/') {
            self.queue.push_back((program, self.home.clone()));
        } else if let Some(path) = env::split_paths(&seal::search_path())
            .map(|folder| self.working_folder.join(folder).join(&program))
            .find(|path| path.is_file())
        {
            self.add_file(&path);
        }
        let maps = [&profile.files, &profile.env, &profile.rules];
        for template in
            profile.command[1..].iter().chain(maps.into_iter().flat_map(BTreeMap::values))
        {
            self.queue.push_back((template.with_placeholders(), self.home.clone()));
        }
        Ok(())
    }

    fn add_config(&mut self, path: &Path) -> io::Result<()> {
        let text = self.add_given("--config", path)?;
        let folder = std::path::absolute(path)?.with_file_name("");
        let mut texts = Vec::new();
        match Source::new("", &text).documents().as_deref() {
            Ok([settings]) if Config::from_yaml(settings).is_ok() => {
                collect_inputs(settings, &mut texts)
            }
            _ => texts.push(text),
        }
        self.queue.extend(texts.into_iter().map(|text| (text, folder.clone())));
        Ok(())
    }

    fn add_given(&mut self, option: &str, path: &Path) -> io::Result<String> {
        let bytes = Os::default().read_file(path).map_err(|error| {
            io::Error::other(format!("cannot read {}: {error}", path.display()))
        })?;
        self.given.extend(path.canonicalize());
        self.record(option.to_owned(), &std::path::absolute(path)?, digest(&bytes));
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Programs differ in where they start a relative path, so each likely place is tried.
    fn follow(&mut self, mention: &Mention, folder: &Path) {
        let home = self.home.clone();
        let (starts, rest) = match mention.path.strip_prefix(PROFILE_DIR) {
            Some(rest) => (BTreeSet::from([home]), rest),
            None => {
                let mut starts =
                    BTreeSet::from([home, folder.to_owned(), self.working_folder.clone()]);
                if mention.path.starts_with('/') {
                    starts.insert("/".into());
                }
                (starts, mention.path.as_str())
            }
        };
        let rest = rest.trim_start_matches('/');
        for start in starts {
            let path = start.join(rest);
            if path.is_file() {
                self.add_file(&path);
            } else if path.is_dir() {
                if mention.may_be_folder {
                    self.add_folder(&path);
                }
            } else if rest.contains(['*', '?', '[']) {
                self.add_matches(&start, rest);
            }
        }
    }

    fn add_matches(&mut self, start: &Path, pattern: &str) {
        let start = glob::Pattern::escape(&start.to_string_lossy());
        let pattern = Path::new(&start).join(pattern);
        for path in glob::glob(&pattern.to_string_lossy()).into_iter().flatten().flatten() {
            if path.is_dir() {
                self.add_folder(&path);
            } else if path.is_file() && !is_lab_file(&path) {
                self.add_file(&path);
            }
        }
    }

    fn add_folder(&mut self, folder: &Path) {
        let Some(real) = self.real_path(folder) else { return };
        let is_shared = real.components().count() <= 2
            || SHARED_FOLDERS.iter().any(|shared| real == Path::new(shared));
        if is_shared && !self.is_at_home(&real) {
            return;
        }
        if !self.visited.insert(real) {
            return;
        }
        let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
        for entry in entries.filter_entry(|entry| entry.file_name() != ".git").flatten() {
            if self.found.is_partial {
                return;
            }
            if entry.file_type().is_file() && !is_lab_file(entry.path()) {
                self.add_file(entry.path());
            }
        }
    }

    fn add_file(&mut self, path: &Path) {
        let name = self.name_of(path);
        let Some(real) = self.real_path(path) else { return };
        // An installed program is what is under test, and is judged by its cases.
        let is_installed = !self.is_at_home(&real) && is_compiled(path);
        if is_installed || self.given.contains(&real) || self.found.digests.contains_key(&name) {
            return;
        }
        self.bytes_read += fs::metadata(path).map_or(0, |metadata| metadata.len());
        if self.found.digests.len() >= MAX_FILES || self.bytes_read > MAX_BYTES {
            self.found.is_partial = true;
            return;
        }
        let Ok(bytes) = fs::read(path) else {
            return self.record(name, path, UNREADABLE.to_owned());
        };
        self.record(name, path, digest(&bytes));
        if !bytes.contains(&0) && self.visited.insert(real) {
            let text = String::from_utf8_lossy(&bytes).into_owned();
            self.queue.push_back((text, path.with_file_name("")));
        }
    }

    fn record(&mut self, name: String, path: &Path, digest: String) {
        if let Ok(below) = path.strip_prefix(&self.working_folder) {
            self.found.paths.insert(name.clone(), tidy(below));
        }
        self.found.digests.insert(name, digest);
    }

    /// The same in every checkout.
    fn name_of(&self, path: &Path) -> String {
        match (path.strip_prefix(&self.home), path.strip_prefix(&self.working_folder)) {
            (Ok(below), _) => tidy(below),
            (_, Ok(below)) => format!("./{}", tidy(below)),
            _ => tidy(path),
        }
    }

    /// `None` if it is no input.
    fn real_path(&self, path: &Path) -> Option<PathBuf> {
        let real = path.canonicalize().ok()?;
        let is_listed = |path: &Path| NOT_INPUT.iter().any(|it| path.starts_with(it));
        // `/dev/stderr` is a link to wherever the lab's own output goes.
        if is_listed(path) && !path.starts_with(&self.home) {
            return None;
        }
        if is_listed(&real) && !self.is_at_home(&real) {
            return None;
        }
        Some(real)
    }

    fn is_at_home(&self, real: &Path) -> bool {
        self.home.canonicalize().is_ok_and(|home| real.starts_with(home))
    }
}

fn collect_inputs(node: &Node, texts: &mut Vec<String>) {
    match &node.value {
        Value::Nothing => {}
        Value::Text(text) => texts.push(text.to_string()),
        Value::List(items) => items.iter().for_each(|item| collect_inputs(item, texts)),
        Value::Map(entries) => {
            for (key, value) in entries {
                if !key.text().is_ok_and(|key| OUTPUT_KEYS.contains(&key)) {
                    collect_inputs(value, texts);
                }
            }
        }
    }
}

/// Reports are published, and a file of one line may be a password, so its digest is slow to guess.
fn digest(bytes: &[u8]) -> String {
    match str::from_utf8(bytes) {
        Ok(text) if text.lines().count() == 1 => {
            let mut stretched = [0; 32];
            let line = text.trim_end_matches(['\r', '\n']).as_bytes();
            let algorithm = pbkdf2::PBKDF2_HMAC_SHA256;
            pbkdf2::derive(algorithm, STRETCH_ROUNDS, b"egress-lab", line, &mut stretched);
            digest_of_bytes(&stretched)
        }
        Ok(text) => digest_of(text),
        Err(_) => digest_of_bytes(bytes),
    }
}

fn is_compiled(path: &Path) -> bool {
    let mut magic = [0; 4];
    let read = fs::File::open(path).and_then(|mut file| file.read_exact(&mut magic));
    read.is_ok() && magic == *b"\x7fELF"
}

/// Without `.` and doubled slashes.
fn tidy(path: &Path) -> String {
    PathBuf::from_iter(path.components()).display().to_string()
}
