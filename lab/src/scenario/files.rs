//! Which files of a folder are scenarios, and which were meant to be.

use std::path::{Path, PathBuf};

use egress_gateway::host::Host;
use egress_gateway::os::Os;
use walkdir::WalkDir;

/// What editors and `sed -i` add to the name of a copy.
const BACKUP_ENDINGS: [&str; 5] = ["~", ".bak", ".orig", ".rej", ".tmp"];

/// The scenario files anywhere below a folder. One that would be skipped for its name is an error.
pub(super) fn below(folder: &Path) -> Result<Vec<PathBuf>, String> {
    // Editors and archivers leave hidden files with the same extension.
    let is_visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let mut files = Vec::new();
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name();
    for entry in entries.into_iter().filter_entry(is_visible) {
        let entry = entry.map_err(|error| error.to_string())?;
        if !entry.file_type().is_file() {
            continue;
        }
        if is_yaml(entry.path()) {
            files.push(entry.into_path());
        } else if is_misnamed(entry.path()) {
            return Err(format!(
                "{} looks like a scenario, but only .yaml and .yml files are run; rename it, or move it out of the folder",
                entry.path().display()
            ));
        }
    }
    if files.is_empty() {
        return Err(format!("{} holds no .yaml or .yml file", folder.display()));
    }
    Ok(files)
}

pub(crate) fn is_yaml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| {
        extension.eq_ignore_ascii_case("yaml") || extension.eq_ignore_ascii_case("yml")
    })
}

fn is_misnamed(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut originals = BACKUP_ENDINGS.iter().filter_map(|ending| name.strip_suffix(ending));
    let is_backup = originals.any(|original| path.with_file_name(original).is_file());
    let name = name.to_lowercase();
    let extensions = Vec::from_iter(name.split('.').skip(1).map(str::trim));
    if is_backup || extensions.iter().any(|it| ["snap", "pending-snap"].contains(it)) {
        return false;
    }
    // Documents and reports may quote a scenario.
    let may_quote = extensions.last().is_some_and(|it| ["md", "html", "xml"].contains(it));
    extensions.iter().any(|it| is_nearly_yaml(it)) || (!may_quote && has_steps(path))
}

/// One slip away from `yaml` or `yml`. Without the `y`, most such extensions are other formats.
fn is_nearly_yaml(extension: &str) -> bool {
    let is_near = ["yaml", "yml"].iter().any(|right| strsim::osa_distance(extension, right) <= 1);
    is_near && (extension.contains('y') || extension == "aml")
}

fn has_steps(path: &Path) -> bool {
    let bytes = Os::default().read_file(path).unwrap_or_default();
    bytes.split(|&byte| byte == b'\n').any(|line| line.starts_with(b"steps:"))
}
