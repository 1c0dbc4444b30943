//! Someone with a home folder, who adds routes and starts runs.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use crate::sealed::{self, CLIENT, KEY_API, LOGIN_SERVER};

pub(crate) const EXIT_NODE: &str = "73.15.20.30";

pub(crate) struct User(TempDir);

/// A run whose command waits for its input to end.
pub(crate) struct Running {
    pub(crate) gateway: Child,
    proxy: String,
}

impl User {
    /// `more` is further lines under `runs`.
    pub(crate) fn with(more: &[&str]) -> Self {
        let user = Self(TempDir::new().expect("there is a temporary folder"));
        let lines = ["probe: https://probe.example/", "locate: https://where.example/locate"]
            .iter()
            .chain(more);
        let settings: String = lines.map(|line| format!("  {line}\n")).collect();
        fs::write(user.file("config"), format!("runs:\n{settings}")).expect("it can be written");
        user
    }

    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn command(&self, name: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_egress-gateway"));
        command.args([name, "--config", "config"]).args(arguments).current_dir(&self.0);
        command.env("HOME", self.0.path()).env_remove("XDG_DATA_HOME");
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        command
    }

    /// The route `home`, of the kind `oauth` or `sign_in`.
    pub(crate) fn add_route(&self, kind: &str) {
        let mut add = self.command(
            "route",
            &["add", "home", "--exit-node", "mac-mini", "--login-server", LOGIN_SERVER],
        );
        if kind != "oauth" {
            return approve(add);
        }
        add.args(["--oauth-client", CLIENT.0, "--tag", "tag:egress", "--api", KEY_API]);
        let mut adding = add.spawn().expect("it is built");
        writeln!(adding.stdin.take().expect("it is piped"), "{}", CLIENT.1).expect("it reads");
        assert!(adding.wait_with_output().is_ok_and(|output| output.status.success()));
    }

    pub(crate) fn run(&self, script: &str) -> Output {
        self.command("run", &["--", "sh", "-c", script]).output().expect("it is built")
    }

    pub(crate) fn start(&self) -> Running {
        let script = "echo $https_proxy; exec cat";
        let mut gateway =
            self.command("run", &["--", "sh", "-c", script]).spawn().expect("it is built");
        let mut proxy = String::new();
        BufReader::new(gateway.stdout.as_mut().expect("it is piped"))
            .read_line(&mut proxy)
            .expect("it is text");
        assert!(proxy.starts_with("http://"), "the run did not start");
        Running { gateway, proxy: proxy.trim().to_owned() }
    }

    pub(crate) fn last_record(&self) -> Value {
        let output = self.command("runs", &[]).output().expect("it is built");
        serde_json::from_slice::<Value>(&output.stdout).expect("it prints JSON")["runs"][0].take()
    }
}

/// Runs a command that shows an approval URL, and visits that.
pub(crate) fn approve(mut command: Command) {
    let mut child = command.spawn().expect("it is built");
    for line in
        BufReader::new(child.stdout.take().expect("it is piped")).lines().map_while(Result::ok)
    {
        if line.trim().starts_with("http") {
            sealed::curl(&[
                "-XPOST",
                &format!("http://52.20.0.1:9000/approve?url={}", line.trim()),
            ]);
        }
    }
    assert!(child.wait().is_ok_and(|status| status.success()));
}

impl Running {
    /// The body and any error of curl, with these arguments.
    pub(crate) fn get(&self, arguments: &[&str]) -> String {
        let output = Command::new("curl")
            .args(["-sS", "-m", "20", "-x", &self.proxy])
            .args(arguments)
            .output();
        output.map(|output| said(&output)).expect("curl is there")
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.gateway), signal).expect("it is running");
    }

    pub(crate) fn finish(mut self) -> Option<i32> {
        self.gateway.wait().expect("it was started").code()
    }
}

pub(crate) fn said(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

/// The living processes that a run has started whose command line holds this text.
pub(crate) fn processes(text: &str) -> Vec<Pid> {
    let all = fs::read_dir("/proc").into_iter().flatten().flatten();
    all.filter(|entry| {
        let line = fs::read_to_string(entry.path().join("cmdline")).unwrap_or_default();
        line.contains("egress-run-") && line.contains(text)
    })
    .filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
    .collect()
}

pub(crate) fn run_folders() -> usize {
    let all = fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten();
    all.filter(|entry| entry.file_name().to_string_lossy().starts_with("egress-run-")).count()
}

/// The devices in the tailnet that are ours.
pub(crate) fn devices() -> Vec<String> {
    let all = sealed::curl(&["http://52.20.0.1:9000/nodes"]);
    all.lines().filter(|name| name.starts_with("egress-")).map(str::to_owned).collect()
}

/// Waits for something that another process does in its own time.
#[track_caller]
pub(crate) fn eventually(mut holds: impl FnMut() -> bool) {
    let gives_up = Instant::now() + Duration::from_secs(30);
    while !holds() {
        assert!(Instant::now() < gives_up, "it never happened");
        thread::sleep(Duration::from_millis(10));
    }
}
