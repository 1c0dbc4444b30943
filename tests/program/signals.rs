//! A signal that comes while an agent's run is starting.

use std::fs::{self, File};
use std::io::{self, Write};
use std::process::Child;

use rustix::fs::{CWD, FileType, Mode, mknodat};
use rustix::process::{Pid, Signal, kill_process};

use crate::harness::eventually;
use crate::runs::Home;

const KEY: &str = "0123456789abcdef0123456789abcdef";

/// A run that is waiting for its master key, and the pipe that it reads it from.
fn starting_agent(home: &Home, marks: u32) -> io::Result<(Child, File)> {
    fs::write(home.file("config"), "runs: { master_key: { file: key } }")?;
    fs::write(home.file("key"), KEY)?;
    let values = String::from_iter((0..marks).map(|number| format!("customer-{number:012}\n")));
    assert_eq!(home.ask(&["profile", "mark", "work"], &values)?.0, 0);
    fs::remove_file(home.file("key"))?;
    mknodat(CWD, home.file("key"), FileType::Fifo, Mode::RUSR | Mode::WUSR, 0)?;
    let line = ["run", "--route", "direct", "--profile", "work", "--agent", "--no-browser"];
    let run = home.command(&line).args(["--", "touch", "started"]).spawn()?;
    Ok((run, File::options().write(true).open(home.file("key"))?))
}

fn assert_cancelled(home: &Home, mut run: Child) -> io::Result<()> {
    eventually(|| run.try_wait().is_ok_and(|status| status.is_some()));
    assert_eq!(run.wait()?.code(), Some(1));
    let record = home.last_record()?;
    assert_eq!(record["stage"], "not_started");
    assert_eq!(record["failures"][0]["reason"], "cancelled");
    assert!(!home.file("started").exists());
    Ok(())
}

#[test]
fn signal_ends_a_start_that_is_blocked_on_a_file() -> io::Result<()> {
    for signal in [Signal::TERM, Signal::INT] {
        let home = Home::new("")?;
        let (run, _pipe) = starting_agent(&home, 1)?;
        kill_process(Pid::from_child(&run), signal)?;
        assert_cancelled(&home, run)?;
    }
    Ok(())
}

#[test]
fn signal_ends_a_start_that_is_busy_with_a_large_profile() -> io::Result<()> {
    let home = Home::new("")?;
    let (run, mut pipe) = starting_agent(&home, 20_000)?;
    // It wakes to find both its key and the signal.
    kill_process(Pid::from_child(&run), Signal::STOP)?;
    pipe.write_all(KEY.as_bytes())?;
    drop(pipe);
    kill_process(Pid::from_child(&run), Signal::TERM)?;
    kill_process(Pid::from_child(&run), Signal::CONT)?;
    assert_cancelled(&home, run)
}
