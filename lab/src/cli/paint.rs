//! Colours the lines that give a verdict. A scenario's own text is always indented, so it cannot pose as one.

use std::io::{self, Write};

use anstream::{AutoStream, ColorChoice};
use clap::builder::styling::{AnsiColor, Style};

const BAD: [&str; 8] = [
    "FAIL",
    "ERROR ",
    "SURVIVED ",
    "UNREACHED ",
    "MISSED ",
    "FOUND ",
    "Do not ship",
    "nothing passed",
];

pub(super) struct Painted<W> {
    out: W,
    /// `None` unless it goes to a terminal, and `NO_COLOR` is not set.
    line: Option<Vec<u8>>,
}

impl<W: Write> Painted<W> {
    pub(super) fn new(out: W) -> Self {
        Self { out, line: (AutoStream::choice(&io::stdout()) != ColorChoice::Never).then(Vec::new) }
    }
}

impl<W: Write> Write for Painted<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(line) = &mut self.line else { return self.out.write(bytes) };
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            line.extend(piece);
            if line.pop_if(|last| *last == b'\n').is_some() {
                let text = String::from_utf8_lossy(line);
                let style = style_of(&text);
                writeln!(self.out, "{style}{text}{style:#}")?;
                line.clear();
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.write_all(&self.line.as_mut().map(std::mem::take).unwrap_or_default())?;
        self.out.flush()
    }
}

fn style_of(line: &str) -> Style {
    let is_count =
        line.split_once(" passed, ").is_some_and(|(count, _)| count.parse::<u64>().is_ok());
    match () {
        () if BAD.iter().any(|start| line.starts_with(start)) => AnsiColor::Red.on_default().bold(),
        () if line.starts_with("GAP ") => AnsiColor::Yellow.on_default(),
        () if line.starts_with("Ready to ship") => AnsiColor::Green.on_default().bold(),
        () if is_count => Style::new().bold(),
        () => Style::new(),
    }
}
