//! Child processes. Each is started by way of this program, which first detaches or ties itself.

use std::convert::Infallible;
use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use command_fds::{CommandFdExt, FdMapping};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use rustix::process::{Pid, Signal};
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, Command};
use tokio::sync::mpsc;

use crate::host::{Child, Invocation, Program};
use crate::sync::prefer;

const MAX_STDERR_TAIL_LEN: usize = 300;
/// For the rest of what a dead program wrote. Something that it started may keep the pipe open.
const STDERR_TIMEOUT: Duration = Duration::from_millis(100);

/// How many running programs share this process's input and output.
static IN_FOREGROUND: AtomicUsize = AtomicUsize::new(0);

/// A process that a task of its own waits for.
pub struct OsChild {
    signals: mpsc::UnboundedSender<Signal>,
    status: Shared<BoxFuture<'static, u8>>,
    stderr_tail: Shared<BoxFuture<'static, String>>,
}

/// A server's standard output may be its audit log, so only a wrapper lends its own.
pub(super) fn start(
    program: Program,
    inherited: Option<OwnedFd>,
    is_wrapper: bool,
) -> io::Result<OsChild> {
    let mut command = Command::new(this_program()?);
    command.arg0(env!("CARGO_PKG_NAME"));
    if let Some(descriptor) = inherited {
        command.as_std_mut().preserved_fds(vec![descriptor]);
    }
    let is_foreground = is_wrapper && matches!(program, Program::Foreground(_));
    // What is run may be a script around the real thing.
    let leads_group = matches!(program, Program::Daemon(_) | Program::Browser(..));
    match program {
        _ if is_foreground => &mut command,
        Program::Foreground(_) => command.stdin(Stdio::null()).stdout(io::stderr()),
        _ => command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()),
    };
    if leads_group {
        command.process_group(0);
    }
    let pipe = if let Program::Browser(_, socket) = &program { Some(socket.clone()) } else { None };
    let folder = pipe.as_deref().and_then(Path::parent);
    let sweeper = folder.map(|folder| start_sweeper(folder, &mut command)).transpose()?;
    match program {
        Program::Guard(folder) => command.stderr(Stdio::null()).arg("guard").arg(folder),
        Program::Daemon(invocation)
        | Program::Foreground(invocation)
        | Program::Browser(invocation, _) => {
            let Invocation { command: words, environment } = invocation;
            let (name, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
            let found = which::which(name).map_err(|_| {
                io::Error::new(io::ErrorKind::NotFound, "it is missing or not executable")
            })?;
            command.args(["tied-to", &std::process::id().to_string()]).args(pipe);
            command.arg("--").arg(found).args(arguments).env_clear().envs(environment)
        }
    };
    let mut child = command.spawn()?;
    let (signals, to_send) = mpsc::unbounded_channel();
    let reading = tokio::spawn(last_line(child.stderr.take()));
    IN_FOREGROUND.fetch_add(is_foreground.into(), SeqCst);
    let waiting = tokio::spawn(wait_for(child, to_send, leads_group).inspect(move |_| {
        IN_FOREGROUND.fetch_sub(is_foreground.into(), SeqCst);
        drop(sweeper);
    }));
    Ok(OsChild {
        signals,
        status: waiting.map(|status| status.unwrap_or(u8::MAX)).boxed().shared(),
        stderr_tail: reading.map(Result::unwrap_or_default).boxed().shared(),
    })
}

/// Starts what removes a browser's folder if this process is killed. Its input ends only when this
/// process and all of the browser's have gone, and dropping the pair kills it first.
fn start_sweeper(
    folder: &Path,
    browser: &mut Command,
) -> io::Result<(tokio::process::Child, io::PipeWriter)> {
    let (input, held) = io::pipe()?;
    browser.stdout(held.try_clone()?);
    let mut command = Command::new(this_program()?);
    command.arg0(env!("CARGO_PKG_NAME")).arg("sweep").arg(folder).process_group(0);
    command.stdin(input).stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true);
    Ok((command.spawn()?, held))
}

/// Whether a terminal's Ctrl-C also reaches a program of ours, which then decides what it means.
pub(super) fn shares_terminal_with_child() -> bool {
    IN_FOREGROUND.load(SeqCst) > 0
        && rustix::termios::tcgetpgrp(io::stdin()) == Ok(rustix::process::getpgrp())
}

/// Only the task that reaps a process may signal it: after that, its id may be another's.
async fn wait_for(
    mut child: tokio::process::Child,
    mut signals: mpsc::UnboundedReceiver<Signal>,
    leads_group: bool,
) -> u8 {
    let pid = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
    let send = if leads_group {
        rustix::process::kill_process_group
    } else {
        rustix::process::kill_process
    };
    let signalling = async {
        while let Some((signal, pid)) = signals.recv().await.zip(pid) {
            let _ = send(pid, signal);
        }
        std::future::pending::<()>().await;
    };
    let status = prefer(child.wait(), signalling).await.and_then(Result::ok);
    // A group keeps its id for as long as any member is left.
    let _ = pid.filter(|_| leads_group).map(|group| send(group, Signal::KILL));
    let code =
        status.and_then(|status| status.code().or(status.signal().map(|signal| 128 + signal)));
    code.map_or(u8::MAX, |code| code as u8)
}

async fn last_line(output: Option<ChildStderr>) -> String {
    let (Some(mut output), mut tail) = (output, Vec::with_capacity(4096)) else {
        return String::new();
    };
    while output.read_buf(&mut tail).await.is_ok_and(|count| count > 0) {
        tail.drain(..tail.len().saturating_sub(MAX_STDERR_TAIL_LEN));
    }
    String::from_utf8_lossy(&tail).trim_end().lines().last().unwrap_or_default().to_owned()
}

impl Child for OsChild {
    fn terminate(&self) {
        let _ = self.signals.send(Signal::TERM);
    }

    fn kill(&self) {
        let _ = self.signals.send(Signal::KILL);
    }

    fn exited(&self) -> impl Future<Output = u8> + Send {
        self.status.clone()
    }

    async fn stderr_tail(&self) -> String {
        tokio::time::timeout(STDERR_TIMEOUT, self.stderr_tail.clone()).await.unwrap_or_default()
    }
}

pub(super) async fn output_of(command: &[String]) -> io::Result<Vec<u8>> {
    let (name, arguments) = command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(name);
    command.args(arguments).stdin(Stdio::null()).stdout(Stdio::piped()).kill_on_drop(true);
    let output = command.spawn()?.wait_with_output().await?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(io::Error::other(output.status.to_string()))
    }
}

/// Becomes `command`, which is killed when `parent` ends, however that happens. With a `pipe`, its
/// descriptors 3 and 4 are connected to that socket.
pub fn become_tied_to(
    parent: i32,
    pipe: Option<&Path>,
    command: &[OsString],
) -> io::Result<Infallible> {
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    if rustix::process::getppid() != Pid::from_raw(parent) {
        return Err(io::Error::other("its parent has gone"));
    }
    let (name, arguments) = command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = std::process::Command::new(name);
    if let Some(socket) = pipe {
        let stream = OwnedFd::from(UnixStream::connect(socket)?);
        let ends = [(stream.try_clone()?, 3), (stream, 4)];
        let mappings = ends.map(|(parent_fd, child_fd)| FdMapping { parent_fd, child_fd });
        command.fd_mappings(mappings.into()).map_err(io::Error::other)?;
    }
    Err(command.args(arguments).exec())
}

/// On Linux this path still works after an upgrade has replaced the file.
fn this_program() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}
