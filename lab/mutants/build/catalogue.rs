//! The rows in `catalogue/*.yaml`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::Outcome;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Row {
    pub(crate) id: String,
    pub(crate) breaks: String,
    pub(crate) why: String,
    pub(crate) edits: Vec<Edit>,
}

/// Either `original` and `replacement`, or `append`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Edit {
    /// Relative to the gateway's `src/`.
    pub(crate) file: PathBuf,
    pub(crate) original: Option<String>,
    pub(crate) replacement: Option<String>,
    pub(crate) append: Option<String>,
}

pub(crate) fn read(folder: &Path) -> Outcome<Vec<Row>> {
    let mut rows: Vec<Row> = Vec::new();
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|extension| extension == "yaml") {
            let text = fs::read_to_string(&path)?;
            rows.extend(
                serde_saphyr::from_str::<Vec<Row>>(&text)
                    .map_err(|error| format!("{}: {error}", path.display()))?,
            );
        }
    }
    let mut ids = BTreeSet::new();
    match rows.iter().find(|row| !ids.insert(&row.id)) {
        Some(row) => Err(format!("two mutants are called `{}`", row.id).into()),
        None => Ok(rows),
    }
}
