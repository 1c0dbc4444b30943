//! The manual's examples do what it says.
#![expect(clippy::disallowed_methods, reason = "it starts a shell")]

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::command_line::{folder_with, lab};

fn page(name: &str) -> String {
    fs::read_to_string(Path::new(env!("EGRESS_ROOT")).join(name)).expect("the page is there")
}

/// The language and the text of each.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

/// Whether it succeeded, and all that it printed.
fn shell(folder: &Path, command: &str) -> (bool, String) {
    let programs = Path::new(env!("CARGO_BIN_EXE_egress-lab")).with_file_name("");
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap_or_default());
    let mut shell = Command::new("sh");
    shell.args(["-ec", &format!("exec 2>&1\n{command}")]).current_dir(folder);
    let output = shell
        .env("PATH", path)
        .env("GITHUB_STEP_SUMMARY", "step.md")
        .output()
        .expect("there is a shell");
    (output.status.success(), String::from_utf8_lossy(&output.stdout).into_owned())
}

#[test]
fn reference_is_what_the_program_prints() {
    let printed = lab(folder_with(&[]).path(), &["schema", "reference"]).out;
    assert!(
        printed == page("docs/reference.md"),
        "run `egress-lab schema reference > docs/reference.md`"
    );
}

#[test]
fn scenarios_in_the_manual_pass() {
    for name in [
        "CONTRIBUTING.md",
        "docs/scenarios.md",
        "docs/runs-in-the-lab.md",
        "docs/agents-in-the-lab.md",
        "docs/sweeps.md",
    ] {
        let page = page(name);
        let scenarios = Vec::from_iter(
            blocks(&page).map(|(_, text)| text).filter(|text| text.starts_with("name: ")),
        );
        let run =
            lab(folder_with(&[("a.yaml", &scenarios.join("---\n"))]).path(), &["run", "a.yaml"]);
        assert_eq!((run.status, run.err.as_str()), (0, ""), "{name}: {}", run.out);
    }
}

/// A YAML block that begins with a path in a comment is saved. In a console block, each line that a
/// command is said to print must be there, in order.
#[cfg(feature = "weave")]
fn commands_followed(name: &str) -> usize {
    let (folder, page, mut commands) = (folder_with(&[]), page(name), 0);
    for (language, text) in blocks(&page) {
        if let Some(name) = text
            .strip_prefix("# ")
            .and_then(|rest| rest.lines().next())
            .filter(|_| language == "yaml")
        {
            fs::write(folder.path().join(name), text).expect("it can be written");
        }
        for session in format!("\n{text}").split("\n$ ").skip(1).filter(|_| language == "console") {
            let (command, expected) = session.split_once('\n').unwrap_or((session, ""));
            let (succeeded, printed) = shell(folder.path(), command);
            let mut lines = printed.lines();
            assert!(succeeded || !expected.is_empty(), "{command}: {printed}");
            for wanted in expected.lines().filter(|line| line.trim() != "…") {
                assert!(
                    lines.any(|line| line.trim_end() == wanted),
                    "`{command}` does not print `{wanted}`:\n{printed}"
                );
            }
            commands += 1;
        }
    }
    commands
}

#[cfg(feature = "weave")]
#[test]
fn tutorial_and_readme_can_be_followed() {
    assert!(commands_followed("docs/tutorial.md") >= 10 && commands_followed("README.md") >= 2);
}

#[cfg(feature = "weave")]
#[test]
fn sweep_in_the_manual_finds_its_mutant() {
    assert_eq!(commands_followed("docs/sweeps.md"), 1);
}

#[cfg(feature = "weave")]
#[test]
fn commands_of_the_recipe_for_ci_work() {
    let (folder, page) = (folder_with(&[]), page("docs/ci.md"));
    lab(folder.path(), &["new", "policy"]);
    let lines = blocks(&page)
        .flat_map(|(_, text)| text.lines())
        .map(|line| line.trim().trim_start_matches("- run: "));
    let commands = Vec::from_iter(
        lines.filter(|line| line.starts_with("egress-lab ") || line.starts_with("echo '")),
    );
    for command in &commands {
        let (succeeded, printed) = shell(folder.path(), command);
        assert!(succeeded, "{command}: {printed}");
    }
    assert!(
        commands.len() >= 4
            && fs::read_to_string(folder.path().join("report/summary.md"))
                .unwrap()
                .contains("Ready to ship")
    );
}
