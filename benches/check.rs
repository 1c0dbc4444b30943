//! `egress-gateway check`, with ten times the URLs and with ten times the rules.
#![expect(clippy::disallowed_methods, reason = "a benchmark is outside the seam")]

#[path = "shared/commands.rs"]
mod commands;
#[path = "shared/figures.rs"]
mod figures;

use std::{fs, io};

fn main() -> io::Result<()> {
    let folder = tempfile::tempdir()?;
    for count in [1_000, 10_000] {
        let rules = String::from_iter((0..count).map(|n| format!("- https://*.h{n}.example\n")));
        fs::write(folder.path().join(format!("{count}.yaml")), format!("allow:\n{rules}"))?;
    }
    for count in [100_000, 1_000_000] {
        let urls = (0..count).map(|n| format!("https://w{n}.h{}.example/a?b={n}\n", n % 1_000));
        fs::write(folder.path().join(format!("{count}.txt")), String::from_iter(urls))?;
    }
    let rows = [
        ["100,000 URLs, 10,000 rules", "check --config 10000.yaml - <100000.txt", "w99999."],
        ["1,000,000 URLs, 1,000 rules", "check --config 1000.yaml - <1000000.txt", "w999999."],
        ["1,000,000 URLs, 10,000 rules", "check --config 10000.yaml - <1000000.txt", "w999999."],
    ];
    commands::compare(env!("CARGO_BIN_EXE_egress-gateway"), folder.path(), &rows)
}
