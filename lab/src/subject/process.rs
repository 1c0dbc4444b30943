//! One life of a subject: its start, its output and its end.

use std::fs::{self, File};
use std::net::TcpStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use egress_gateway::yaml::printable;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, wait};

use super::template::{FOLDER, Values};
use super::{Profile, SubjectError, seal};
use crate::net::real::{SUBJECT, Witness, other_processes};

const LINES_SHOWN: usize = 12;
const POLL: Duration = Duration::from_millis(1);
const ANSWER_LIMIT: Duration = Duration::from_secs(2);
/// Some proxies refuse to be root, and none may undo the seal.
const AS_PLAIN_USER: [&str; 4] = ["--user", "--map-user=65534", "--map-group=65534", "--"];

/// It is killed, with its children, when this is dropped.
pub(super) struct Running {
    child: Child,
}

impl Running {
    /// Starts the subject, and waits until it is ready.
    pub(super) fn start(profile: &Profile, values: &Values) -> Result<Self, SubjectError> {
        let mut running = Self::spawn(profile, values)?;
        let what = match running.await_ready(profile.ready.as_deref(), profile.start_limit)? {
            Ok(()) => return Ok(running),
            Err(Some(status)) => format!("{} before it was ready", ending(status)),
            Err(None) => format!(
                "was not ready at {SUBJECT} after {}",
                humantime::format_duration(profile.start_limit)
            ),
        };
        Err(SubjectError::Broken { name: profile.name.clone(), what, output: end_of_output() })
    }

    pub(super) fn spawn(profile: &Profile, values: &Values) -> io::Result<Self> {
        // The gateway is built and installed beside the lab.
        let beside = env::current_exe()?.with_file_name("");
        let path = format!("{}:{}", beside.display(), seal::search_path());
        let mut command = Command::new("unshare");
        command
            .args(AS_PLAIN_USER)
            .args(profile.command.iter().map(|word| word.fill(values)))
            .env("PATH", path);
        for (name, _) in env::vars_os()
            .filter(|(name, _)| name.to_string_lossy().to_lowercase().ends_with("_proxy"))
        {
            command.env_remove(name);
        }
        command.envs(profile.env.iter().map(|(name, value)| (name, value.fill(values))));
        let [output, errors] = output_files().map(File::create);
        Ok(Self {
            child: command
                .stdin(Stdio::null())
                .stdout(output?)
                .stderr(errors?)
                .process_group(0)
                .spawn()?,
        })
    }

    /// The error is its exit status, or `None` if it took too long.
    pub(super) fn await_ready(
        &mut self,
        text: Option<&str>,
        limit: Duration,
    ) -> io::Result<Result<(), Option<ExitStatus>>> {
        let began = Instant::now();
        while !text
            .map_or_else(|| TcpStream::connect(SUBJECT).is_ok(), |text| output().contains(text))
        {
            match self.child.try_wait()? {
                None if began.elapsed() < limit => thread::sleep(POLL),
                ended => return Ok(Err(ended)),
            }
        }
        Ok(Ok(()))
    }

    pub(super) fn signal(&self, signal: Signal) {
        let _ = kill_process(Pid::from_child(&self.child), signal);
    }

    pub(super) fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    /// What is wrong, with the end of its output, if it has died or stopped answering altogether.
    pub(super) fn trouble(&mut self, witness: &Witness) -> Option<String> {
        let what = match self.exit_status() {
            Some(status) => ending(status),
            None if witness.has_given_up() && !answers_nonsense(witness) => {
                "has stopped answering".to_owned()
            }
            None => return None,
        };
        Some(format!("the subject {what}\n{}", end_of_output()))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // As process 1, the lab inherits its orphans, even those that left its process group. They
        // must be gone before the next subject takes the port.
        loop {
            for id in other_processes().filter_map(Pid::from_raw) {
                let _ = kill_process(id, Signal::KILL);
            }
            if wait(WaitOptions::empty()).is_err() {
                return;
            }
        }
    }
}

/// Any live proxy answers or closes on a request that it need not forward.
fn answers_nonsense(witness: &Witness) -> bool {
    let probe = || {
        let mut stream = witness.connect_unrecorded(SUBJECT, ANSWER_LIMIT)?;
        stream.set_read_timeout(Some(ANSWER_LIMIT))?;
        io::Write::write_all(&mut stream, b"GET / HTTP/1.0\r\n\r\n")?;
        io::Read::read(&mut stream, &mut [0])
    };
    probe().map_or_else(|error| error.kind() == io::ErrorKind::ConnectionReset, |_| true)
}

pub(super) fn output_files() -> [String; 2] {
    ["stdout", "stderr"].map(|name| format!("{FOLDER}/.{name}"))
}

fn output() -> String {
    String::from_utf8_lossy(&output_files().map(|file| fs::read(file).unwrap_or_default()).concat())
        .into_owned()
}

pub(super) fn end_of_output() -> String {
    let output = output();
    let lines: Vec<_> = output.lines().collect();
    match &lines[lines.len().saturating_sub(LINES_SHOWN)..] {
        [] => "it printed nothing".to_owned(),
        last => last.iter().fold("its output ends:".to_owned(), |text, line| {
            format!("{text}\n  | {:.300}", printable(line))
        }),
    }
}

pub(super) fn ending(status: ExitStatus) -> String {
    match status.code() {
        Some(code) => format!("exited with status {code}"),
        None => format!("was ended by signal {}", status.signal().unwrap_or_default()),
    }
}
