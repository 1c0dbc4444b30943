//! The real program on a real machine. Every socket here is on loopback.
#![expect(clippy::disallowed_methods, reason = "these tests are outside the seam")]

mod check;
mod serve;

use std::process::Command;

use tempfile::NamedTempFile;

fn gateway() -> Command {
    Command::new(env!("CARGO_BIN_EXE_egress-gateway"))
}

fn file_with(text: &str) -> NamedTempFile {
    let file = NamedTempFile::new().expect("there is a temporary folder");
    std::fs::write(&file, text).expect("it can be written");
    file
}
