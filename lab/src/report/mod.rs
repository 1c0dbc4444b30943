//! Results as text and as JSON. Neither holds a wall-clock time, so two runs print the same bytes.

pub mod json;
pub mod scorecard;
pub mod text;

use crate::play::{Build, Setup};
use crate::scenario::{CaseRef, Stored};

/// A word as a shell takes it.
pub(crate) fn quoted(word: &str) -> std::borrow::Cow<'_, str> {
    shlex::try_quote(word).unwrap_or_default()
}

/// The command that shows a case again: its timeline, or with `options`, its result on that subject.
fn replay_command(it: CaseRef<'_>, setup: Setup, options: &str) -> String {
    let verb = if options.is_empty() { "trace" } else { "run" };
    let mut command = match it.file.snapshot {
        Stored::File(_) => format!(
            "egress-lab {verb} {} --case {}{options}",
            quoted(it.file.source.name()),
            quoted(it.short_id())
        ),
        Stored::BuiltIn(_) => format!("egress-lab {verb} --case {}{options}", quoted(&it.case.id)),
    };
    if setup.seed != 0 {
        command += &format!(" --seed {}", setup.seed);
    }
    if let Build::Woven(Some(mutant)) = setup.build {
        command += &format!(" --mutant {}", mutant.id);
    }
    command
}
