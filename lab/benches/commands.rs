//! The lab's commands, at their usual size and at ten times that, on one core and on two.
#![expect(clippy::disallowed_methods, reason = "a benchmark is outside the seam")]

#[path = "../../benches/shared/commands.rs"]
mod commands;
#[path = "../../benches/shared/figures.rs"]
mod figures;

use std::{fs, io};

const STEP: &str = "{ get: http://site.example/$(n), expect: served }";

fn main() -> io::Result<()> {
    let folder = tempfile::tempdir()?;
    let write = |name: String, text| fs::write(folder.path().join(name), text);
    for count in [1, 2_000, 20_000] {
        let numbers = Vec::from_iter((0..count).map(|n| n.to_string())).join(", ");
        let text = format!("name: n\neach: {{ n: [{numbers}] }}\nsteps: [{STEP}]");
        write(format!("{count}-cases.yaml"), text)?;
    }
    for count in [500, 5_000] {
        let steps = (0..count).map(|n| format!("- {}\n", STEP.replace("$(n)", &n.to_string())));
        write(
            format!("{count}-steps.yaml"),
            format!("name: n\nsteps:\n{}", String::from_iter(steps)),
        )?;
    }
    let rows = [
        ["run, one scenario from a cold start", "run 1-cases.yaml", "1 passed"],
        ["run, the corpus", "run", " 0 failed"],
        ["run, 2,000 cases", "run 2000-cases.yaml", "2000 passed"],
        ["run, 20,000 cases", "run 20000-cases.yaml", "20000 passed"],
        ["run, 20,000 cases on one core", "run -j1 20000-cases.yaml", "20000 passed"],
        ["run, a case of 500 steps", "run 500-steps.yaml", "1 passed"],
        ["run, a case of 5,000 steps", "run 5000-steps.yaml", "1 passed"],
        ["mutants", "mutants", " 0 survived"],
        ["explore, 200 cases", "explore --cases 200", "200 cases"],
        ["explore, 2,000 cases", "explore --cases 2000", "2000 cases"],
        ["explore, 2,000 cases on one core", "explore -j1 --cases 2000", "2000 cases"],
        ["report, the corpus", "report --out report", " 0 failed"],
        ["report, 2,000 cases", "report --out report 2000-cases.yaml", "2000 passed"],
        ["report, 20,000 cases", "report --out report 20000-cases.yaml", "20000 passed"],
    ];
    commands::compare(env!("CARGO_BIN_EXE_egress-lab"), folder.path(), &rows)
}
