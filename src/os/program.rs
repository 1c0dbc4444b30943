//! Child processes. Each is started by way of this program, which first detaches or ties itself.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::Stdio;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use rustix::process::{Pid, Signal};
use tokio::process::Command;
use tokio::sync::mpsc;

use crate::host::{Child, Invocation, Program};
use crate::sync::unless;

/// A process that a task of its own waits for.
pub struct OsChild {
    signals: mpsc::UnboundedSender<Signal>,
    status: Shared<BoxFuture<'static, u8>>,
}

pub(super) fn start(program: Program) -> io::Result<OsChild> {
    let mut command = Command::new(this_program()?);
    command.arg0(env!("CARGO_PKG_NAME"));
    if !matches!(program, Program::Foreground(_)) {
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    }
    match program {
        Program::Guard(folder) => command.arg("guard").arg(folder),
        Program::Daemon(invocation) | Program::Foreground(invocation) => {
            let Invocation { command: words, environment } = invocation;
            let (name, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
            let found = which::which(name).map_err(|_| {
                io::Error::new(io::ErrorKind::NotFound, "there is no such program to run")
            })?;
            command.args(["tied-to", &std::process::id().to_string(), "--"]).arg(found);
            command.args(arguments).env_clear().envs(environment)
        }
    };
    let (signals, to_send) = mpsc::unbounded_channel();
    let waiting = tokio::spawn(wait_for(command.spawn()?, to_send));
    Ok(OsChild {
        signals,
        status: waiting.map(|status| status.unwrap_or(u8::MAX)).boxed().shared(),
    })
}

/// Only the task that reaps a process may signal it: after that, its id may be another's.
async fn wait_for(
    mut child: tokio::process::Child,
    mut signals: mpsc::UnboundedReceiver<Signal>,
) -> u8 {
    let pid = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
    let signalling = async {
        while let Some((signal, pid)) = signals.recv().await.zip(pid) {
            let _ = rustix::process::kill_process(pid, signal);
        }
        std::future::pending::<()>().await;
    };
    let status = unless(child.wait(), signalling).await.err().and_then(Result::ok);
    let code =
        status.and_then(|status| status.code().or(status.signal().map(|signal| 128 + signal)));
    code.map_or(u8::MAX, |code| code as u8)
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

/// Becomes `command`, which is killed when `parent` ends, however that happens. Only a failure returns.
pub fn become_tied_to(parent: i32, command: &[std::ffi::OsString]) -> io::Error {
    #[cfg(target_os = "linux")]
    if let Err(error) = rustix::process::set_parent_process_death_signal(Some(Signal::KILL)) {
        return error.into();
    }
    match command.split_first() {
        Some((name, arguments)) if rustix::process::getppid() == Pid::from_raw(parent) => {
            std::process::Command::new(name).args(arguments).exec()
        }
        _ => io::Error::other("its parent has gone"),
    }
}

/// On Linux this path still works after an upgrade has replaced the file.
fn this_program() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}
