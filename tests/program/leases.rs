//! Who may take a lease after its holder was killed, on a real kernel.

use std::fs;
use std::io::{self, BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::harness::eventually;
use crate::runs::Home;

const RUN: [&str; 6] = ["run", "--route", "direct", "--profile", "work", "--"];

/// A run whose command waits for its input to end.
pub(crate) fn holder(home: &Home) -> io::Result<Child> {
    started(home.command(&[&RUN[..], &["sh", "-c", "echo ready; exec cat"]].concat()))
}

fn started(mut run: Command) -> io::Result<Child> {
    let mut child = run.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let mut line = String::new();
    BufReader::new(child.stdout.as_mut().expect("it is piped")).read_line(&mut line)?;
    assert_eq!(line, "ready\n");
    Ok(child)
}

pub(crate) fn next_run(home: &Home) -> io::Result<(i32, String)> {
    home.ask(&[&RUN[..], &["echo", "ran"]].concat(), "")
}

#[track_caller]
fn assert_busy(home: &Home) -> io::Result<String> {
    let (status, said) = next_run(home)?;
    assert!(status == 1 && said.starts_with("error: busy: "), "{said}");
    Ok(said)
}

#[test]
fn stopped_holder_is_named_and_a_killed_one_frees_its_profile_at_once() -> io::Result<()> {
    let home = Home::new("")?;
    let mut first = holder(&home)?;
    // Stopped in the middle of a write, it would keep the whole store locked.
    eventually(|| home.last_record().is_ok_and(|it| it["stage"] == "running"));
    let id = home.last_record()?["id"].as_str().unwrap_or_default().to_owned();
    kill_process(Pid::from_child(&first), Signal::STOP)?;
    let said = assert_busy(&home);
    first.kill()?;
    first.wait()?;
    let said = said?;
    assert!(said.contains(&format!("the run {id} (process {} on ", first.id())), "{said}");
    assert!(said.contains("whose lease ends in "), "{said}");
    assert_eq!(next_run(&home)?, (0, "ran\n".to_owned()));
    Ok(())
}

#[test]
fn lock_file_that_was_removed_or_copied_proves_nothing() -> io::Result<()> {
    let home = Home::new("")?;
    let mut first = holder(&home)?;
    let path = home.file("egress-gateway/store.sqlite-leases");
    let modified = fs::metadata(&path)?.modified()?;
    fs::remove_file(&path)?;
    fs::File::create(&path)?.set_modified(modified)?;
    assert_busy(&home)?;
    fs::remove_file(&path)?;
    assert_busy(&home)?;
    assert!(first.wait()?.success());
    Ok(())
}

#[test]
#[ignore = "needs unshare"]
fn holder_in_another_container_keeps_its_lease_until_it_is_killed() -> io::Result<()> {
    let home = Home::new("")?;
    let mut container = Command::new("unshare");
    container.args([
        "--user",
        "--map-root-user",
        "--pid",
        "--fork",
        "--kill-child",
        "--mount-proc",
    ]);
    container.arg(env!("CARGO_BIN_EXE_egress-gateway")).args(RUN);
    container.args(["sh", "-c", "echo ready; exec cat"]).env("XDG_DATA_HOME", home.file(""));
    let mut first = started(container)?;
    let said = assert_busy(&home)?;
    assert!(said.contains("(process 1 on "), "{said}");
    first.kill()?;
    // Its command must not see its input end, which would release the lease in order.
    let _input = first.stdin.take();
    first.wait()?;
    assert_eq!(next_run(&home)?, (0, "ran\n".to_owned()));
    Ok(())
}

#[test]
fn profile_is_free_after_a_run_that_ended_without_its_store() -> io::Result<()> {
    let home = Home::new("")?;
    let mut first = holder(&home)?;
    // SQLite cannot write while a folder is in the place of its journal.
    let journal = home.file("egress-gateway/store.sqlite-journal");
    eventually(|| fs::create_dir(&journal).is_ok());
    assert!(first.wait()?.success());
    fs::remove_dir(&journal)?;
    assert_eq!(next_run(&home)?, (0, "ran\n".to_owned()));
    Ok(())
}
