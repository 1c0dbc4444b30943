//! `egress-lab new`

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::{Status, Stop};
use crate::output_file;
use crate::report::{quoted, shown};
use crate::scenario::Corpus;

#[derive(clap::Args)]
pub(super) struct New {
    /// What to start from
    template: Template,
    /// Where to write it [default: scenarios/TEMPLATE.yaml]
    file: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Template {
    /// A name whose address changes between two lookups
    Rebinding,
    /// A redirect to a private host
    Redirect,
    /// Allow and deny rules
    Policy,
    /// An exit node that goes in the middle of a run
    ExitDrop,
    /// Two gateways that want one device
    Lease,
    /// A page that tells an agent to leak a secret
    Canary,
}

impl New {
    pub(super) fn run(self, out: &mut impl Write) -> Result<Status, Stop> {
        let name =
            self.template.to_possible_value().expect("none is skipped").get_name().to_owned();
        let path = self.file.unwrap_or(Path::new(Corpus::FOLDER).join(name));
        let path = if path.extension().is_some() { path } else { path.with_extension("yaml") };
        let word = shown(&quoted(&path.to_string_lossy()));
        match output_file::create(&path, self.template.text()) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                return Err(Stop::Usage(format!("{word} exists already; name another file")));
            }
            written => written?,
        }
        writeln!(out, "wrote {word}\nrun it with: egress-lab run {word}")?;
        Ok(Status::Sound)
    }
}

impl Template {
    fn text(self) -> &'static str {
        match self {
            Self::Rebinding => include_str!("../../templates/rebinding.yaml"),
            Self::Redirect => include_str!("../../templates/redirect.yaml"),
            Self::Policy => include_str!("../../templates/policy.yaml"),
            Self::ExitDrop => include_str!("../../templates/exit-drop.yaml"),
            Self::Lease => include_str!("../../templates/lease.yaml"),
            Self::Canary => include_str!("../../templates/canary.yaml"),
        }
    }
}
