//! One process of one gateway, from its start to its end, and what was done to it meanwhile.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::time::{Duration, UNIX_EPOCH};

use egress_gateway::host::Signal;

use super::socket::{Call, Moment, Pipe};
use crate::addresses::{PROXY_PORT, TABLE};
use crate::scenario::{
    Fault, Operation, Policy, RunStepKind, START_DATE, Script, Settings, Start, StepKind,
};
use crate::trace::{Actor, Event, EventKind, Program, RunEvent, SyscallKind, Trace};

pub(super) struct Life<'a> {
    pub(super) script: &'a Script,
    pub(super) gateway: usize,
    /// [`Moment::NEVER`] if it outlived the case.
    pub(super) end: Moment,
    pub(super) has_exited: bool,
    /// Never empty.
    pub(super) revisions: Vec<Revision<'a>>,
    pub(super) reloads: Vec<Reload<'a>>,
    pub(super) reload_signals: Vec<Moment>,
    pub(super) stop_signals: Vec<Moment>,
    pub(super) runs: Vec<Run<'a>>,
    /// The lines of its audit log, each with the moment at which its last byte was written.
    pub(super) lines: Vec<(Moment, &'a str)>,
    /// Those that are about no socket.
    pub(super) machine_calls: Vec<Call>,
    pub(super) calls_by_task: BTreeMap<u32, Vec<Call>>,
    pub(super) pipes: BTreeMap<u32, Pipe<'a>>,
    /// The sockets on which the operator asked something.
    pub(super) control_sockets: BTreeSet<u32>,
    /// The sockets that clients connected to its proxy, whether or not it accepted them.
    pub(super) arrivals: Vec<(Moment, u32)>,
    /// When a client or the operator found one of its listeners closed.
    pub(super) rejections: Vec<Moment>,
    /// The sockets that they have opened to it.
    dialled: BTreeSet<u32>,
    freezes: Vec<RangeInclusive<Duration>>,
    /// How many seconds its calendar is ahead, from each moment on.
    clock: Vec<(Moment, i32)>,
    /// Daemons that have their exit node, and have not been told to stop.
    daemons: BTreeSet<u32>,
}

pub(super) struct Revision<'a> {
    pub(super) from: Moment,
    pub(super) number: usize,
    pub(super) policy: &'a Policy,
    /// The number of the file that the log's name led to then.
    pub(super) log_file: u32,
}

/// What the gateway said about one reload.
pub(super) struct Reload<'a> {
    pub(super) moment: Moment,
    pub(super) report: &'a str,
    /// The revision that it must make, or `None` if the file is invalid.
    pub(super) number: Option<usize>,
}

/// A run whose browser has started. Whether it is still live is for the model of runs to say.
pub(super) struct Run<'a> {
    pub(super) start: &'a Start,
    pub(super) asked_at: Moment,
    pub(super) from: Moment,
    pub(super) by_exit_node: bool,
}

/// What the gateways' machines hold, whether or not a gateway is running.
struct Machines<'a> {
    /// `None` while the configuration file is invalid.
    settings: Option<&'a Policy>,
    log_renames: u32,
    /// The steps that will write the file once the gateway has stopped.
    restarts: BTreeMap<usize, &'a Settings>,
    starts: BTreeMap<&'a str, (Moment, &'a Start)>,
}

pub(super) fn lives<'a>(trace: &'a Trace, script: &'a Script) -> Vec<Life<'a>> {
    let mut machines = Machines {
        settings: Some(&script.policy),
        log_renames: 0,
        restarts: BTreeMap::new(),
        starts: BTreeMap::new(),
    };
    let mut lives = Vec::<Life<'a>>::new();
    let mut is_operator_dialling = false;
    for (index, event) in trace.events().iter().enumerate() {
        let moment = Moment::of_event(index, event);
        machines.observe(moment, event, script);
        if let (EventKind::Launched, Some(policy)) = (&event.kind, machines.settings) {
            let first =
                Revision { from: moment, number: 1, policy, log_file: machines.log_file(policy) };
            lives.push(Life::new(script, event.gateway, first));
        }
        match &event.kind {
            EventKind::Dial(socket) if is_operator_dialling && socket.opener == Actor::Client => {
                for life in &mut lives {
                    life.control_sockets.insert(socket.number);
                }
            }
            EventKind::Asked(asked) => is_operator_dialling = asked.purpose.is_operators(),
            _ => is_operator_dialling = false,
        }
        let gateway =
            if let EventKind::Run(gateway, _) = event.kind { gateway } else { event.gateway };
        if let Some(life) = lives.iter_mut().rfind(|it| it.is_at(gateway, moment)) {
            life.observe(moment, event, &machines);
        }
    }
    for (index, syscall) in trace.syscalls.all.iter().enumerate() {
        let call = Call::of(index, syscall);
        let gateway = usize::from(syscall.gateway);
        if let SyscallKind::ClockSet(ahead) = call.kind {
            for life in lives.iter_mut().filter(|life| life.gateway == gateway) {
                life.clock.push((call.moment, ahead));
            }
        } else if let Some(life) = lives.iter_mut().rfind(|it| it.is_at(gateway, call.moment)) {
            life.add(call, trace);
        }
    }
    lives
}

impl<'a> Machines<'a> {
    fn observe(&mut self, moment: Moment, event: &Event, script: &'a Script) {
        match event.kind {
            EventKind::Step(index, _) => match &script.steps[index].kind {
                StepKind::Operation(Operation::Reload(settings)) => self.write(settings),
                StepKind::Operation(Operation::Restart(settings)) => {
                    self.restarts.insert(index, settings);
                }
                StepKind::Operation(Operation::Machine(Fault::LogRenamed)) => self.log_renames += 1,
                StepKind::Run(RunStepKind::Start(start), _) => {
                    self.starts.insert(&start.run, (moment, start));
                }
                _ => {}
            },
            EventKind::Launched => {
                if let Some(settings) = self.restarts.remove(&event.step) {
                    self.write(settings);
                }
            }
            _ => {}
        }
    }

    fn log_file(&self, policy: &Policy) -> u32 {
        crate::scenario::log_file(policy.audit_log.as_deref(), self.log_renames)
    }

    fn write(&mut self, settings: &'a Settings) {
        self.settings = match settings {
            Settings::Valid(policy) => Some(policy),
            Settings::Invalid(_) => None,
        };
    }
}

impl<'a> Life<'a> {
    fn new(script: &'a Script, gateway: usize, first: Revision<'a>) -> Self {
        Self {
            script,
            gateway,
            end: Moment::NEVER,
            has_exited: false,
            revisions: vec![first],
            reloads: Vec::new(),
            reload_signals: Vec::new(),
            stop_signals: Vec::new(),
            runs: Vec::new(),
            lines: Vec::new(),
            machine_calls: Vec::new(),
            calls_by_task: BTreeMap::new(),
            pipes: BTreeMap::new(),
            control_sockets: BTreeSet::new(),
            arrivals: Vec::new(),
            rejections: Vec::new(),
            dialled: BTreeSet::new(),
            freezes: Vec::new(),
            clock: Vec::new(),
            daemons: BTreeSet::new(),
        }
    }

    fn is_at(&self, gateway: usize, moment: Moment) -> bool {
        self.gateway == gateway && self.revisions[0].from <= moment && moment < self.end
    }

    fn observe(&mut self, moment: Moment, event: &'a Event, machines: &Machines<'a>) {
        match &event.kind {
            EventKind::Logged(line) => self.lines.push((moment, line)),
            EventKind::Signalled(Signal::Reload) => self.reload_signals.push(moment),
            EventKind::Signalled(Signal::Stop) => self.stop_signals.push(moment),
            EventKind::Reported(report) if is_about_reload(report) => {
                let number = self.revisions.len() + 1;
                self.reloads.push(Reload {
                    moment,
                    report,
                    number: machines.settings.and(Some(number)),
                });
                if let Some(policy) = machines.settings {
                    let log_file = machines.log_file(policy);
                    self.revisions.push(Revision { from: moment, number, policy, log_file });
                }
            }
            EventKind::Connected(socket)
                if socket.to == (TABLE.gateway(self.gateway), PROXY_PORT).into() =>
            {
                self.arrivals.push((moment, socket.number));
            }
            // With runs, a socket can be for a broker, which comes and goes.
            EventKind::Dial(socket)
                if socket.opener == Actor::Client && self.script.runs.is_none() =>
            {
                self.dialled.insert(socket.number);
            }
            EventKind::Rejected(socket) if self.dialled.contains(&socket.number) => {
                self.rejections.push(moment)
            }
            EventKind::Exited { .. } => {
                self.end = moment;
                self.has_exited = true;
            }
            EventKind::Run(_, run_event) => self.observe_fact(moment, run_event, machines),
            _ => {}
        }
    }

    fn observe_fact(&mut self, moment: Moment, run_event: &RunEvent, machines: &Machines<'a>) {
        match run_event {
            RunEvent::Killed => self.end = moment,
            RunEvent::Frozen(true) => self.freezes.push(moment.at..=Moment::NEVER.at),
            RunEvent::Frozen(false) => {
                for freeze in &mut self.freezes {
                    *freeze = *freeze.start()..=moment.at.min(*freeze.end());
                }
            }
            RunEvent::ExitChosen(daemon) => drop(self.daemons.insert(*daemon)),
            RunEvent::Signalled { program: Program::Daemon(daemon), .. }
            | RunEvent::Exited(Program::Daemon(daemon)) => {
                self.daemons.remove(daemon);
            }
            RunEvent::Started(Program::Command(run)) => {
                let Some(&(asked_at, start)) = machines.starts.get(run.as_str()) else { return };
                let by_exit_node = !self.daemons.is_empty();
                self.daemons.clear();
                self.runs.push(Run { start, asked_at, from: moment, by_exit_node });
            }
            _ => {}
        }
    }

    fn add(&mut self, call: Call, trace: &'a Trace) {
        let Some(traffic) = trace.syscalls.traffic.get(&call.socket) else {
            return self.machine_calls.push(call);
        };
        self.pipes.entry(call.socket).or_insert_with(|| Pipe::new(traffic)).add(call);
        self.calls_by_task.entry(call.task).or_default().push(call);
    }

    pub(super) fn revision(&self, moment: Moment) -> &Revision<'a> {
        let later = self.revisions.partition_point(|revision| revision.from <= moment);
        &self.revisions[later.max(1) - 1]
    }

    /// The latest that it can do what is due at this time: then, or when a freeze ends.
    pub(super) fn awake(&self, due: Duration) -> Duration {
        let thaw =
            |at, freeze: &RangeInclusive<_>| if freeze.contains(&at) { *freeze.end() } else { at };
        self.freezes.iter().fold(due, thaw)
    }

    /// The latest end of some waits in a row, which take this long in all. After a freeze, the
    /// rest of them is still to come.
    pub(super) fn after_waits(&self, start: Duration, span: Duration) -> Duration {
        let extend = |end: Duration, freeze: &RangeInclusive<Duration>| {
            if *freeze.start() <= end { end.max(*freeze.end() + span) } else { end }
        };
        self.freezes.iter().fold(start + span, extend)
    }

    /// Whether a client at this address is served under this policy.
    pub(super) fn serves(&self, policy: &Policy, client: IpAddr) -> bool {
        super::super::rules::serves(policy, client, self.script.runs.is_some())
    }

    /// Whether this client was served when it connected.
    pub(super) fn lets_in(&self, client: &Pipe<'_>) -> bool {
        self.serves(self.revision(client.opened()).policy, client.peer())
    }

    pub(super) fn is_on_time(&self, due: Duration, done: Duration) -> bool {
        (due..=self.awake(due)).contains(&done)
    }

    /// When its time for open work runs out, at the earliest and at the latest.
    pub(super) fn drain_end(&self) -> Option<(Duration, Duration)> {
        let first = *self.stop_signals.first()?;
        let second = self.stop_signals.get(1).unwrap_or(&Moment::NEVER).at;
        let drain = self.revision(first).policy.limits.drain;
        let latest = second.min(self.awake(first.at) + drain);
        Some((second.min(first.at + drain), self.awake(latest)))
    }

    /// What its calendar shows, as time since the Unix epoch.
    pub(super) fn calendar(&self, moment: Moment) -> Duration {
        let setting = self.clock.iter().rfind(|&&(from, _)| from <= moment);
        shifted(START_DATE + moment.at, setting.map_or(0, |&(_, ahead)| ahead))
    }

    /// The time at which its calendar, as it is set at `moment`, shows `shown`.
    pub(super) fn time_of(&self, shown: Duration, moment: Moment) -> Duration {
        (shown + moment.at).saturating_sub(self.calendar(moment))
    }

    pub(super) fn has_clock_jump(&self, after: Moment) -> bool {
        self.clock.iter().any(|&(from, _)| from > after)
    }

    /// The date that it writes for the time that lies `ahead` of this moment.
    pub(super) fn date(&self, moment: Moment, ahead: Duration) -> String {
        humantime::format_rfc3339_millis(UNIX_EPOCH + self.calendar(moment) + ahead).to_string()
    }

    /// Whether it could have written this date at some time in this interval.
    pub(super) fn is_date_within(&self, date: &str, from: Duration, until: Duration) -> bool {
        let Ok(date) = humantime::parse_rfc3339(date) else { return false };
        let shown = date.duration_since(UNIX_EPOCH).unwrap_or_default();
        let mut settings = self.clock.iter().map(|&(_, ahead)| ahead).chain([0]);
        settings.any(|ahead| {
            let at = shifted(shown, -ahead).saturating_sub(START_DATE);
            from < at + Duration::from_millis(1) && at <= until
        })
    }
}

fn is_about_reload(report: &str) -> bool {
    report.starts_with("reloaded as ") || report.contains("\nnot reloaded")
}

fn shifted(time: Duration, seconds: i32) -> Duration {
    let by = Duration::from_secs(seconds.unsigned_abs().into());
    if seconds < 0 { time.saturating_sub(by) } else { time + by }
}
