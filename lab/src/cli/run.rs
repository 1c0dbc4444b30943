//! `egress-lab run`

use std::io::{self, Write};
use std::path::PathBuf;

use include_dir::Dir;

use super::selection::Selection;
use super::{Format, Status, Stop, watch};
use crate::output_file;
use crate::report::{json, junit, scorecard, text};
use crate::scenario::Corpus;
use crate::suite::Suite;

#[derive(clap::Args)]
pub(super) struct Run {
    #[command(flatten)]
    selection: Selection,
    /// Run again whenever a scenario changes, until Ctrl-C
    #[arg(long, conflicts_with = "subject")]
    watch: bool,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// How to print the results
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Run {
    pub(super) fn run(
        self,
        built_in: &'static Dir<'static>,
        out: &mut impl Write,
    ) -> Result<Status, Stop> {
        self.selection.input.threads.start()?;
        if !self.watch {
            return self.once(built_in, out);
        }
        let mut watched = self.selection.input.files.own_paths();
        if watched.is_empty() {
            return Err(Stop::Usage(
                "there is nothing to watch; name a file or a folder".to_owned(),
            ));
        }
        watched.extend(self.selection.subjects.files().into_iter().map(PathBuf::from));
        loop {
            let before = watch::look(&watched);
            match self.once(built_in, out) {
                Err(broken @ Stop::CannotWork(_)) => return Err(broken),
                Err(mistake) => eprintln!("{mistake}"),
                Ok(_) => out.flush()?,
            }
            eprintln!("\nwatching for changes; Ctrl-C ends it");
            watch::until_changed(&watched, &before);
        }
    }

    fn once(&self, built_in: &'static Dir<'static>, out: &mut impl Write) -> Result<Status, Stop> {
        self.selection.play(built_in, |corpus, suites| {
            self.print(corpus, suites, out)?;
            if let Some(path) = &self.junit {
                // The path may be standard output itself.
                out.flush()?;
                output_file::replace(path, junit::suites(suites))?;
            }
            Ok(if suites.iter().all(Suite::is_sound) { Status::Sound } else { Status::Failed })
        })
    }

    fn print(&self, corpus: &Corpus, suites: &[Suite<'_>], out: &mut impl Write) -> io::Result<()> {
        if let Format::Json = self.format {
            return json::suites(corpus, suites, out);
        }
        for (index, suite) in suites.iter().enumerate() {
            out.write_all(if index > 0 { b"\n" } else { b"" })?;
            text::suite(corpus, suite, out)?;
        }
        if suites[0].subject.is_some() { scorecard::write(suites, out) } else { Ok(()) }
    }
}
