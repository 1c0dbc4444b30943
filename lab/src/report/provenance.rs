//! What a result was made from: the commit, and digests that ignore comments and line ends.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::digest::digest_of;
use crate::scenario::{Corpus, Scenario};

/// Of the repository that the working folder is in, if there is one.
pub(super) fn commit() -> Option<String> {
    git(&["rev-parse", "HEAD"]).map(|line| line.trim().to_owned())
}

/// Whether anything there differs from the commit, besides these files and any with these names.
pub(super) fn is_dirty(except: &[&Path], names: &[&str]) -> bool {
    let Some(root) = git(&["rev-parse", "--show-toplevel"]) else { return false };
    let except: Vec<PathBuf> = except.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let Some(changes) =
        git(&["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"])
    else {
        return true;
    };
    changes.split_terminator('\0').any(|change| {
        let path = Path::new(root.trim_end()).join(change.get(3..).unwrap_or_default());
        !except.contains(&path) && !names.iter().any(|name| path.ends_with(name))
    })
}

pub(super) fn scenario_digest(scenario: &Scenario) -> String {
    digest_of(&scenario.meaning())
}

pub(super) fn corpus_digest(corpus: &Corpus) -> String {
    digest_of_scenarios(corpus.scenarios().map(|it| (it.id.as_str(), scenario_digest(it))))
}

/// Of each one's id and digest, in order.
pub(super) fn digest_of_scenarios<'a>(all: impl Iterator<Item = (&'a str, String)>) -> String {
    digest_of(&String::from_iter(all.map(|(id, digest)| format!("{id} {digest}\n"))))
}

#[expect(clippy::disallowed_methods, reason = "git is asked outside any simulation")]
fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}
