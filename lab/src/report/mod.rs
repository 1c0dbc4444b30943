//! Results as text and as JSON. Neither holds a wall-clock time, so two runs print the same bytes.

pub mod json;
pub mod text;

use crate::play::{Build, Setup};
use crate::scenario::{CaseRef, Stored};

/// The command that shows a case's timeline again.
fn replay_command(it: CaseRef<'_>, setup: Setup) -> String {
    let quoted = |word| shlex::try_quote(word).unwrap_or_default();
    let mut command = match it.file.snapshot {
        Stored::File(_) => format!(
            "egress-lab trace {} --case {}",
            quoted(it.file.source.name()),
            quoted(it.short_id())
        ),
        Stored::BuiltIn(_) => format!("egress-lab trace --case {}", quoted(&it.case.id)),
    };
    if setup.seed != 0 {
        command += &format!(" --seed {}", setup.seed);
    }
    if let Build::Woven(Some(mutant)) = setup.build {
        command += &format!(" --mutant {}", mutant.id);
    }
    command
}
