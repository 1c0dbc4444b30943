//! The programs that the gateways started, and all that happened to each.

use std::time::Duration;

use serde_json::Value;

use super::timeline::{NEVER, Window};
use crate::scenario::{
    BrowserFault, DaemonFault, Field, ProcessFault, RunStepKind, Script, StepKind,
};
use crate::trace::{Event, EventKind, Program, RunEvent};

pub(super) struct Process<'a> {
    pub(super) program: &'a Program,
    pub(super) gateway: usize,
    /// Which of that gateway's processes was the latest when it started.
    pub(super) life: usize,
    pub(super) step: usize,
    pub(super) span: Window,
    pub(super) command: &'a [String],
    pub(super) environment: &'a [Field],
    pub(super) terminated: Option<Duration>,
    pub(super) killed: Option<Duration>,
    /// Known for a run's command.
    pub(super) exit_status: Option<u8>,
    /// What the scenario did to it.
    pub(super) hits: Vec<(Duration, Hit)>,
    /// The rest is for a daemon.
    pub(super) preferences: Vec<&'a Value>,
    pub(super) exit_chosen: Option<Duration>,
    pub(super) logout_asked: Option<Duration>,
    /// Each device and generation of keys that it has had, from when.
    pub(super) keys: Vec<(&'a Event, usize, u32)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Hit {
    Killed,
    Frozen,
    LoggedOut,
    GivenOtherExit,
}

#[derive(Default)]
struct Reader<'a> {
    all: Vec<Process<'a>>,
    next_invocation: (&'a [String], &'a [Field]),
    next_status: Option<u8>,
    /// The index of each gateway that has been started, once for each time.
    launches: Vec<usize>,
}

pub(super) fn processes<'a>(events: &[&'a Event], script: &Script) -> Vec<Process<'a>> {
    let mut reader = Reader::default();
    for &event in events {
        match &event.kind {
            EventKind::Launched => reader.launches.push(event.gateway),
            EventKind::Step(index, _) => {
                if let StepKind::Run(kind, _) = &script.steps[*index].kind {
                    reader.hit(kind, event.at);
                }
            }
            EventKind::Run(gateway, run_event) => drop(reader.observe(*gateway, run_event, event)),
            _ => {}
        }
    }
    reader.all
}

impl<'a> Reader<'a> {
    fn observe(&mut self, gateway: usize, run_event: &'a RunEvent, event: &'a Event) -> Option<()> {
        let at = event.at;
        match run_event {
            RunEvent::Invoked { command, environment } => {
                self.next_invocation = (command, environment)
            }
            RunEvent::ExitStatus(status) => self.next_status = Some(*status),
            RunEvent::Started(program) => self.start(gateway, program, event),
            RunEvent::Signalled { program, is_kill } => {
                let process = self.living(gateway, program)?;
                let signalled =
                    if *is_kill { &mut process.killed } else { &mut process.terminated };
                signalled.get_or_insert(at);
            }
            RunEvent::Exited(program) => {
                let status = self.next_status.take();
                let process = self.living(gateway, program)?;
                process.span.until = at;
                process.exit_status = status;
            }
            RunEvent::Configured { daemon, preferences } => {
                self.daemon(*daemon)?.preferences.push(preferences);
            }
            RunEvent::ExitChosen(daemon) => self.daemon(*daemon)?.exit_chosen = Some(at),
            RunEvent::LogoutAsked(daemon) => {
                self.daemon(*daemon)?.logout_asked.get_or_insert(at);
            }
            RunEvent::HoldsKeys { daemon, device, generation } => {
                self.daemon(*daemon)?.keys.push((event, *device, *generation));
            }
            _ => {}
        }
        Some(())
    }

    fn start(&mut self, gateway: usize, program: &'a Program, event: &Event) {
        let (command, environment) = std::mem::take(&mut self.next_invocation);
        self.all.push(Process {
            program,
            gateway,
            life: self.launches.iter().filter(|&&launched| launched == gateway).count() - 1,
            step: event.step,
            span: Window::new(event.at, NEVER),
            command,
            environment,
            terminated: None,
            killed: None,
            exit_status: None,
            hits: Vec::new(),
            preferences: Vec::new(),
            exit_chosen: None,
            logout_asked: None,
            keys: Vec::new(),
        });
    }

    /// Such a fault hits the latest program of its kind that is alive.
    fn hit(&mut self, kind: &RunStepKind, at: Duration) {
        let (is_of_kind, hit): (fn(&Process<'a>) -> bool, _) = match kind {
            RunStepKind::Daemon(DaemonFault::Crashes) => (Process::is_daemon, Hit::Killed),
            RunStepKind::Daemon(DaemonFault::Hangs) => (Process::is_daemon, Hit::Frozen),
            RunStepKind::Daemon(DaemonFault::LogsOut) => (Process::is_daemon, Hit::LoggedOut),
            RunStepKind::Daemon(DaemonFault::ChangesExit) => {
                (Process::is_daemon, Hit::GivenOtherExit)
            }
            RunStepKind::Guard(ProcessFault::Killed) => (Process::is_guard, Hit::Killed),
            RunStepKind::Guard(ProcessFault::Frozen) => (Process::is_guard, Hit::Frozen),
            RunStepKind::Browser(BrowserFault::Crashes) => (Process::is_chromium, Hit::Killed),
            _ => return,
        };
        if let Some(process) =
            self.all.iter_mut().rfind(|it| it.span.until == NEVER && is_of_kind(it))
        {
            process.hits.push((at, hit));
        }
    }

    fn living(&mut self, gateway: usize, program: &Program) -> Option<&mut Process<'a>> {
        let mut living = self.all.iter_mut().filter(|process| process.span.until == NEVER);
        living.rfind(|process| process.gateway == gateway && process.program == program)
    }

    fn daemon(&mut self, number: u32) -> Option<&mut Process<'a>> {
        self.all.iter_mut().rfind(|process| *process.program == Program::Daemon(number))
    }
}

impl<'a> Process<'a> {
    pub(super) fn is_daemon(&self) -> bool {
        matches!(self.program, Program::Daemon(_))
    }

    pub(super) fn is_guard(&self) -> bool {
        matches!(self.program, Program::Guard(_))
    }

    pub(super) fn is_chromium(&self) -> bool {
        matches!(self.program, Program::Chromium)
    }

    pub(super) fn is_command(&self) -> bool {
        matches!(self.program, Program::Command(_))
    }

    pub(super) fn first_hit(&self, wanted: Hit) -> Option<Duration> {
        self.hits.iter().find(|(_, hit)| *hit == wanted).map(|(at, _)| *at)
    }

    /// What a daemon that outlives SIGKILL does later, its gateway may not see.
    pub(super) fn keys_until_killed(&self) -> &[(&'a Event, usize, u32)] {
        let count =
            self.keys.partition_point(|(event, ..)| self.killed.is_none_or(|at| event.at < at));
        &self.keys[..count]
    }

    /// When it was first told to end, in any way.
    pub(super) fn told_to_end(&self) -> Option<Duration> {
        [self.logout_asked, self.terminated, self.killed].into_iter().flatten().min()
    }

    /// The value of an argument such as `--state=mem:`.
    pub(super) fn flag(&self, prefix: &str) -> Option<&'a str> {
        self.command.iter().rev().find_map(|word| word.strip_prefix(prefix))
    }

    pub(super) fn has_state_file(&self) -> bool {
        self.flag("--state=") != Some("mem:")
    }
}
