//! `egress-lab trace`

use std::io::Write;
use std::path::PathBuf;

use egress_gateway::host::Host;
use egress_gateway::os::Os;
use egress_gateway::yaml::Source;
use egress_mutants::Mutant;
use include_dir::Dir;

use super::{Input, Status, Stop};
use crate::output_file;
use crate::play::{capture, play};
use crate::report::text;
use crate::scenario::Corpus;
use crate::verdict::CaseResult;

#[derive(clap::Args)]
pub(super) struct Trace {
    #[command(flatten)]
    input: Input,
    /// The case's id, or part of it [default: the first case]
    #[arg(long, value_name = "ID")]
    case: Option<String>,
    /// Run a gateway that has this fault
    #[arg(long, value_name = "ID", value_parser = super::mutant)]
    mutant: Option<&'static Mutant>,
    /// Show every event: each write and close, and the set-up of routes
    #[arg(long)]
    all: bool,
    /// Write the packets to this file, for Wireshark
    #[arg(long, value_name = "OUT")]
    pcap: Option<PathBuf>,
}

impl Trace {
    pub(super) fn run(
        self,
        built_in: &'static Dir<'static>,
        out: &mut impl Write,
    ) -> Result<Status, Stop> {
        self.input.threads.start()?;
        match self.input.files.load(built_in) {
            Ok(corpus) => self.show(&corpus, out),
            Err(refusal) => {
                if let Some(corpus) = self.with_idle_parts() {
                    self.show(&corpus, out)?;
                    out.flush()?;
                }
                Err(refusal)
            }
        }
    }

    /// A lone file whose only mistakes are parts that never take effect. A finding may have some.
    fn with_idle_parts(&self) -> Option<Corpus> {
        let [path] = self.input.files.paths.as_slice() else { return None };
        let source = Source::from_file(path, Os::default().read_file(path)).ok()?;
        Some(Corpus::generated(&path.to_string_lossy(), source.text()).ok()?.0)
    }

    fn show(&self, corpus: &Corpus, out: &mut impl Write) -> Result<Status, Stop> {
        let cases = corpus.select(self.case.as_deref())?;
        let it = cases[0];
        let setup = self.input.setup(self.mutant)?;
        if cases.len() > 1 {
            eprintln!("showing the first of {} cases; choose another with --case", cases.len());
        }
        if it.case.is_generated
            && let Ok(tree) = it.tree()
        {
            writeln!(out, "{}", tree.to_yaml())?;
        }
        // Playing it twice is safe: one seed gives one trace.
        let result = CaseResult::of(it.case, setup);
        if let Some(path) = &self.pcap {
            output_file::replace_with(path, |file| capture(&it.case.script, setup, file))?;
        } else {
            let trace = play(&it.case.script, setup).trace;
            writeln!(out, "{}", if self.all { trace.to_string() } else { trace.story() })?;
        }
        write!(out, "{}", text::case(it, &result, setup, ""))?;
        Ok(if result.verdict().is_bad() { Status::Failed } else { Status::Sound })
    }
}
