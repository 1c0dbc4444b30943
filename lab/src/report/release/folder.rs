//! The folder of `--out`. What is in it is never an earlier "Ready to ship", and never costs a baseline.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use maud::{DOCTYPE, html};
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::lab_files::{REPORT_FILES, REPORT_JSON};
use crate::report::junit::{self, Outcome, Test};

/// The doubt of a `report.json` that said yes, until a later report into its folder failed.
pub(super) const SUPERSEDED: &str = "a later report into this folder was not finished";
const UNFINISHED: &str = "Do not ship: the report was not finished";
const ADVICE: &str = "egress-lab is still running, or it stopped and printed why.";

/// Where a report goes. It holds no earlier answer of yes, so any failure from here on is safe.
pub(crate) struct Folder<'a> {
    path: &'a Path,
    holds_baseline: bool,
}

impl<'a> Folder<'a> {
    /// Makes the folder, and takes back the answer of the report that is in it.
    pub(crate) fn prepare(path: &'a Path, baseline: Option<&Path>) -> io::Result<Self> {
        let mut folder = Self { path, holds_baseline: false };
        fs::create_dir_all(path).map_err(|error| folder.cannot_write(&error))?;
        let is_baseline =
            |name: &str| baseline.is_some_and(|baseline| is_same_file(baseline, &path.join(name)));
        folder.holds_baseline = REPORT_FILES.into_iter().any(is_baseline);
        // One file that cannot be replaced must not keep the others.
        let mut outcomes = Vec::new();
        for (name, text) in REPORT_FILES.into_iter().zip(notices()) {
            if !is_baseline(name) {
                outcomes.push(folder.put_notice(name, &text));
            }
        }
        if !is_baseline(REPORT_JSON) {
            outcomes.push(folder.supersede_json());
        }
        io::Result::<()>::from_iter(outcomes).map_err(|error| folder.cannot_write(&error))?;
        Ok(folder)
    }

    /// Whether saving would replace the baseline.
    pub(crate) fn holds_baseline(&self) -> bool {
        self.holds_baseline
    }

    /// All four files are whole on disk before any takes the place of an earlier one.
    pub(super) fn save(&self, texts: &[String; 4]) -> io::Result<()> {
        let save = || {
            let staged = io::Result::<Vec<_>>::from_iter(texts.iter().map(|it| self.stage(it)))?;
            for (name, file) in REPORT_FILES.iter().zip(staged) {
                file.persist(self.path.join(name))?;
            }
            Ok(())
        };
        save().map_err(|error| self.cannot_write(&error))
    }

    /// The old file goes first, since that works on a full disk too.
    fn put_notice(&self, name: &str, text: &str) -> io::Result<()> {
        let path = self.path.join(name);
        match fs::remove_file(&path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(io::Error::other(format!("{name}: {error}")))
            }
            _ => fs::write(path, text),
        }
    }

    /// It may be another command's baseline, so it keeps everything but its yes.
    fn supersede_json(&self) -> io::Result<()> {
        let path = self.path.join(REPORT_JSON);
        if path.is_dir() {
            return Err(io::Error::other(format!("{REPORT_JSON} is a folder")));
        }
        let Some(mut report) = read_json(&path) else { return Ok(()) };
        if report["can_ship"] != "yes" {
            return Ok(());
        }
        report["can_ship"] = "unknown".into();
        report["doubt"] = SUPERSEDED.into();
        match self.stage(&format!("{report:#}\n")) {
            Ok(file) => file.persist(path).map(drop).map_err(io::Error::from),
            Err(error) => {
                fs::rename(&path, path.with_extension("previous.json"))?;
                Err(io::Error::other(format!("{error}; {REPORT_JSON} is now report.previous.json")))
            }
        }
    }

    fn stage(&self, text: &str) -> io::Result<NamedTempFile> {
        let mut file =
            tempfile::Builder::new().make_in(self.path, |path| fs::File::create_new(path))?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        Ok(file)
    }

    fn cannot_write(&self, error: &io::Error) -> io::Error {
        io::Error::other(format!("cannot write the report to {}: {error}", self.path.display()))
    }
}

/// In the order of [`REPORT_FILES`].
fn notices() -> [String; 3] {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head { meta charset="utf-8"; title { "egress-lab: " (UNFINISHED) } }
            body { h1 { (UNFINISHED) } p { (ADVICE) } }
        }
    };
    let test = Test {
        class: "report".to_owned(),
        name: "finished".to_owned(),
        outcome: Outcome::Broken,
        message: UNFINISHED.to_owned(),
        detail: ADVICE.to_owned(),
    };
    [
        page.into_string(),
        junit::document(&[("report".to_owned(), vec![test])]),
        format!("## {UNFINISHED}\n\n{ADVICE}\n"),
    ]
}

fn read_json(path: &Path) -> Option<Value> {
    if !path.is_file() {
        return None;
    }
    serde_json::from_str(&super::read(path).ok()?).ok()
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    match (fs::metadata(one), fs::metadata(other)) {
        (Ok(one), Ok(other)) => one.dev() == other.dev() && one.ino() == other.ino(),
        _ => false,
    }
}
