//! Results for people and for programs. None holds a wall-clock time, so two runs print the same bytes.

pub(crate) mod json;
pub(crate) mod junit;
pub mod mutants;
pub(crate) mod provenance;
pub(crate) mod release;
pub(crate) mod scorecard;
pub mod text;

use crate::play::{Build, Setup};
use crate::scenario::{CaseRef, Corpus, Stored};

/// Foreign text as one line that steers no terminal, and that XML can hold.
pub(crate) fn shown(text: &str) -> String {
    egress_gateway::yaml::printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

/// A word as a shell takes it.
pub(crate) fn quoted(word: &str) -> std::borrow::Cow<'_, str> {
    shlex::try_quote(word).unwrap_or_default()
}

/// The command that shows a case again: its timeline, or with `options`, its result on that subject.
pub(crate) fn replay_command(it: CaseRef<'_>, setup: Setup, options: &str) -> String {
    let verb = if options.is_empty() { "trace" } else { "run" };
    let mut command = match it.file.snapshot {
        Stored::File(_) => format!(
            "egress-lab {verb} {} --case {}{options}",
            quoted(it.file.source.name()),
            quoted(it.short_id())
        ),
        Stored::BuiltIn(_) => {
            let added = if it.file.id.starts_with(Corpus::BESIDE) { " --builtin" } else { "" };
            format!("egress-lab {verb}{added} --case {}{options}", quoted(&it.case.id))
        }
    };
    if setup.seed != 0 {
        command += &format!(" --seed {}", setup.seed);
    }
    if let Build::Woven(Some(mutant)) = setup.build {
        command += &format!(" --mutant {}", mutant.id);
    }
    command
}
