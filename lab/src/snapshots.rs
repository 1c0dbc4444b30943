//! Snapshot files, in insta's format. They are read here too, because insta itself needs cargo,
//! and judges a whole file where `run` judges each case.

use std::collections::BTreeMap;
use std::{fs, io};

use crate::output_file;
use crate::scenario::{Case, ScenarioFile, Stored};

/// insta ignores the values, and keeps the file as it is while the text below them matches.
const HEADER: &str = "---\nsource: lab/tests/scenarios.rs\n---\n";
const CASE: &str = "case";

/// A stored snapshot: each case's key, and its observations.
pub struct Snapshot(BTreeMap<String, String>);

impl Snapshot {
    /// `None` if the scenario file has none.
    pub fn read(file: &ScenarioFile) -> io::Result<Option<Self>> {
        let text = match &file.snapshot {
            Stored::BuiltIn(text) => return Ok(text.map(Self::parse)),
            Stored::File(path) => fs::read_to_string(path).map_err(|error| naming(file, &error)),
        };
        match text {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            text => Ok(Some(Self::parse(&text?))),
        }
    }

    /// Stores the file's snapshot, and says whether that changed it.
    pub fn write(file: &ScenarioFile, text: &str) -> io::Result<bool> {
        let Stored::File(path) = &file.snapshot else {
            return Err(io::Error::other("the snapshots of the built-in corpus cannot be changed"));
        };
        if fs::read_to_string(path).is_ok_and(|stored| body(&stored).eq(text.lines())) {
            return Ok(false);
        }
        output_file::replace(path, [HEADER, text].concat())?;
        Ok(true)
    }

    /// The text of a snapshot of these cases and their observations.
    pub fn text<'a>(cases: impl IntoIterator<Item = (&'a Case, &'a str)>) -> String {
        let section = |(case, observations): (&Case, &str)| {
            format!("{}\n{observations}", format!("{CASE} {}", case.key).trim_end())
        };
        cases.into_iter().map(section).collect()
    }

    /// The stored observations of a case.
    pub fn get(&self, case: &Case) -> Option<&str> {
        self.0.get(&case.key).map(String::as_str)
    }

    /// The keys of stored cases that the file no longer has.
    pub fn stale(&self, file: &ScenarioFile) -> Vec<&str> {
        let current: std::collections::BTreeSet<_> =
            file.cases().map(|it| it.case.key.as_str()).collect();
        self.0.keys().map(String::as_str).filter(|key| !current.contains(key)).collect()
    }

    fn parse(text: &str) -> Self {
        let mut cases = BTreeMap::<_, String>::new();
        let mut key = "";
        for line in body(text) {
            let heading = line.strip_prefix(CASE).map(str::trim);
            key = heading.unwrap_or(key);
            let observations = cases.entry(key.to_owned()).or_default();
            if heading.is_none() {
                observations.extend([line, "\n"]);
            }
        }
        Self(cases)
    }
}

/// The lines below the header.
fn body(text: &str) -> impl Iterator<Item = &str> {
    text.lines().skip(1).skip_while(|&line| line != "---").skip(1).filter(|line| !line.is_empty())
}

fn naming(file: &ScenarioFile, error: &io::Error) -> io::Error {
    io::Error::new(
        error.kind(),
        format!("cannot use the snapshot of {}: {error}", file.source.name()),
    )
}
