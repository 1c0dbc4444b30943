//! The keys `steps` and `meanwhile`.

use std::collections::BTreeSet;
use std::net::IpAddr;

use egress_gateway::yaml::{Fields, Node, Problem, Value};

use super::expect::{self, Expect, StepClass};
use super::keys::StepKey;
use super::runs::step::{self as run_step, fault};
use super::step_kind::WrittenStep;
use super::values::{count, host, inline, pause, some_items, some_text};
use super::{
    Action, BrowserFault, DaemonFault, DiskFault, MOMENTS, Operation, ProcessFault, RouteId,
    RunStepKind, Settings, Step, StepKind, TailnetFault, VaultFault, action, network, operation,
    runs,
};

const MAX_CLIENTS: usize = 1000;
const MAX_TIMES: usize = 1000;
/// A case's whole trace is in memory, at up to 10 KiB a step.
const MAX_STEPS: usize = 50_000;

/// All steps in one list, each `together` followed by its own.
pub(super) fn steps(node: &Node) -> Result<Vec<Step>, Problem> {
    with_meanwhile(node, None)
}

/// The same, followed by those of `meanwhile`, which is one lane or a list of lanes.
pub(super) fn with_meanwhile(node: &Node, meanwhile: Option<&Node>) -> Result<Vec<Step>, Problem> {
    let mut reader = Reader::default();
    some_items(node, "steps")?.iter().try_for_each(|step| reader.step(step, false))?;
    let Some(meanwhile) = meanwhile else { return Ok(reader.steps) };
    let items = some_items(meanwhile, "meanwhile")?;
    let has_lanes = items.iter().any(|item| matches!(item.value, Value::List(_)));
    let lanes = if has_lanes { items } else { std::slice::from_ref(meanwhile) };
    for (number, lane) in lanes.iter().enumerate() {
        let first = reader.steps.len();
        for step in some_items(lane, "meanwhile")? {
            check_fits_meanwhile(step)?;
            reader.step(step, false)?;
        }
        for step in &mut reader.steps[first..] {
            step.is_meanwhile = true;
            step.lane = number;
        }
    }
    Ok(reader.steps)
}

fn check_fits_meanwhile(step: &Node) -> Result<(), Problem> {
    let WrittenStep { key, class, .. } = WrittenStep::read(step)?;
    let is_client = matches!(class, StepClass::Request | StepClass::Page | StepClass::Agent);
    if is_client || [StepKey::Together, StepKey::Start, StepKey::Grant].contains(&key) {
        let problem = step.problem(format!("`{key}` cannot stand under `meanwhile`"));
        return Err(problem.hint("that is for waits and faults; use `together` under `steps`"));
    }
    Ok(())
}

/// The top-level `expect: any`, which leaves the judging to the invariants and the model.
pub(super) fn expect_anything(steps: &mut [Step], any: &Node) -> Result<(), Problem> {
    any.one_of("what every step may expect", &["any"])?;
    for step in steps {
        step.expect = None;
        if !step.is_meanwhile {
            step.expect = Some(expect::expect(any, StepClass::Pause)?);
        }
    }
    Ok(())
}

#[derive(Default)]
struct Reader {
    steps: Vec<Step>,
    grants: BTreeSet<String>,
    /// Whose a client is, unless it says otherwise.
    latest_run: Option<String>,
}

impl Reader {
    fn step(&mut self, node: &Node, is_nested: bool) -> Result<(), Problem> {
        use StepKey::*;
        let step = &WrittenStep::read(node)?;
        let WrittenStep { key, place, value, fields, .. } = step;
        if self.steps.len() >= MAX_STEPS {
            let problem = place.problem(format!("a case has at most {MAX_STEPS} steps"));
            return Err(problem.hint("each of `clients` counts as one"));
        }
        let is_several = *key == Together || fields.get(Clients).is_some();
        if is_nested && is_several {
            return Err(place.problem("`together` and `clients` cannot stand inside `together`"));
        }
        match key {
            Get => self.clients(step, Action::Request(action::get(value, fields)?)),
            Request => self.clients(step, Action::Request(action::full_request(value, fields)?)),
            Browse => self.clients(step, Action::Browse(action::get(value, fields)?)),
            Open => self.clients(step, Action::Open(action::tunnel_target(value)?)),
            Websocket => self.clients(step, Action::WebSocket(action::websocket(value)?)),
            Raw => self.clients(step, Action::Raw(action::raw(value, fields)?)),

            Wait => self.push(step, StepKind::Wait(pause(value)?)),
            Network => {
                self.push(step, StepKind::Network(network::changes(value)?, inline(value, " ")))
            }
            Together => self.lanes(step),

            Grant => self.operation(step, operation::grant(value)?),
            Revoke => self.operation(step, Operation::Revoke(some_text(value)?)),
            Control | Monitor => {
                self.operation(step, operation::ask(value, fields, *key == Monitor)?)
            }
            Callers => self.operation(step, Operation::Callers(operation::callers(value)?)),
            Reload => self.operation(step, Operation::Reload(settings(step)?)),
            Restart => self.operation(step, Operation::Restart(settings(step)?)),
            Machine => self.operation(step, operation::machine(value)?),
            Stop if step.class == StepClass::Pause => self.operation(step, Operation::Stop),

            Stop => self.run(step, run_step::stop(value)?),
            Start => self.run(step, RunStepKind::Start(run_step::start(value)?)),
            Agent => self.run(step, run_step::agent(value, fields, self.latest_run.clone())?),
            Approver => self.run(step, RunStepKind::Approver(runs::answers(value)?)),
            AddRoute => self.run(step, run_step::add_route(value)?),
            RemoveRoute => self.run(step, RunStepKind::RemoveRoute(RouteId::read(value)?)),
            SignIn => self.run(step, RunStepKind::SignIn(RouteId::read(value)?)),
            CopySecret => self.run(step, run_step::copy_secret(value)?),
            EditRecord => self.run(step, RunStepKind::EditRecord(runs::record_edit(value)?)),
            Await => self.await_moments(step),
            ExitNode => self.run(step, run_step::exit_node(value)?),
            Tailnet => self.run(step, RunStepKind::Tailnet(fault(value, TailnetFault::WORDS)?)),
            Daemon => self.run(step, RunStepKind::Daemon(fault(value, DaemonFault::WORDS)?)),
            Guard => self.run(step, RunStepKind::Guard(fault(value, &ProcessFault::WORDS[..3])?)),
            Browser => self.run(step, RunStepKind::Browser(fault(value, BrowserFault::WORDS)?)),
            Vault => self.run(step, RunStepKind::Vault(fault(value, VaultFault::WORDS)?)),
            Disk => self.run(step, RunStepKind::Disk(fault(value, DiskFault::WORDS)?)),
            Store => self.run(step, run_step::store(value)?),
            Gateway => self.run(step, run_step::gateway(value)?),
            Clock => self.run(step, run_step::clock(value)?),

            Headers | Tls | Partial | Repeat | Size | HalfClose | Connection | As | From
            | Clients | Run | Body | Times | Role | Strangers | Cancel | Expect => {
                unreachable!("`{key}` is no kind of step")
            }
        }
    }

    fn push(&mut self, step: &WrittenStep<'_>, kind: StepKind) -> Result<(), Problem> {
        let usual = match &kind {
            StepKind::Operation(operation) => operation.default_check(),
            StepKind::Run(kind, _) => kind.default_check(),
            StepKind::Client { .. }
            | StepKind::Network(..)
            | StepKind::Wait(_)
            | StepKind::Together(_) => None,
        };
        let expect = Expect::with_default(expectation(step)?, usual);
        self.steps.push(Step::new(kind, expect, step.place.span));
        Ok(())
    }

    /// One client, or as many as `clients` says. They share one copy of a body.
    fn clients(&mut self, step: &WrittenStep<'_>, action: Action) -> Result<(), Problem> {
        let count = step.fields.read(StepKey::Clients, |node| count(node, MAX_CLIENTS))?;
        let Some(count) = count else {
            return self.push(step, self.client(action, &step.fields, None)?);
        };
        self.together(step.place, 1..=count, |reader, number| {
            reader.push(step, reader.client(action.clone(), &step.fields, Some(number))?)
        })
    }

    fn lanes(&mut self, step: &WrittenStep<'_>) -> Result<(), Problem> {
        if let Some((key, _)) = step.fields.entry(StepKey::Expect) {
            return Err(key.problem("`expect` belongs to each step inside `together`"));
        }
        self.together(step.place, some_items(step.value, step.key)?.iter(), |reader, lane| {
            some_items(lane, step.key)?.iter().try_for_each(|step| reader.step(step, true))
        })
    }

    fn run(&mut self, step: &WrittenStep<'_>, kind: RunStepKind) -> Result<(), Problem> {
        if let RunStepKind::Start(start) = &kind {
            self.latest_run = Some(start.run.clone());
        }
        self.push(step, StepKind::Run(kind, words(step)))
    }

    /// A step for each of `times`. Only the last has the expectation.
    fn await_moments(&mut self, step: &WrittenStep<'_>) -> Result<(), Problem> {
        let times = step.fields.read(StepKey::Times, |node| count(node, MAX_TIMES))?.unwrap_or(1);
        let moment = step.value.one_of("a moment of a start or a teardown", &MOMENTS)?;
        for _ in 1..times {
            let kind = StepKind::Run(RunStepKind::Await(moment), words(step));
            self.steps.push(Step::new(kind, None, step.place.span));
        }
        self.run(step, RunStepKind::Await(moment))
    }

    fn together<T>(
        &mut self,
        key: &Node,
        lanes: impl Iterator<Item = T>,
        mut read_lane: impl FnMut(&mut Self, T) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        let index = self.steps.len();
        self.steps.push(Step::new(StepKind::Together(Vec::new()), None, key.span));
        let mut ranges = Vec::new();
        let mut taken = BTreeSet::new();
        for lane in lanes {
            if ranges.len() == MAX_CLIENTS {
                return Err(key.problem(format!("`together` holds at most {MAX_CLIENTS} lanes")));
            }
            let start = self.steps.len();
            read_lane(self, lane)?;
            let names = self.steps[start..].iter().filter_map(|step| match &step.kind {
                StepKind::Client { connection, .. } => connection.clone(),
                _ => None,
            });
            if let Some(name) =
                names.collect::<BTreeSet<_>>().into_iter().find(|name| !taken.insert(name.clone()))
            {
                return Err(
                    key.problem(format!("two clients cannot use the connection `{name}` at once"))
                );
            }
            ranges.push(start..self.steps.len());
        }
        self.steps[index].kind = StepKind::Together(ranges);
        Ok(())
    }

    /// `number` counts those of `clients` from 1.
    fn client(
        &self,
        action: Action,
        fields: &Fields<'_>,
        number: Option<usize>,
    ) -> Result<StepKind, Problem> {
        let connection_suffix = number.map(|number| format!("-{number}")).unwrap_or_default();

        let login = |node| {
            let login = action::login(node)?;
            self.check_grant(&login.id, node)
                .and(self.check_grant(&login.secret, node))
                .map(|()| login)
        };
        Ok(StepKind::Client {
            action,
            connection: fields
                .read(StepKey::Connection, Node::text)?
                .map(|name| format!("{name}{connection_suffix}")),
            login: fields.read(StepKey::As, login)?,
            from: fields
                .read(StepKey::From, host)?
                .map(|first| nth_address(first, number.unwrap_or(1))),
            run: fields
                .read(StepKey::Run, some_text)?
                .or(self.latest_run.clone())
                .filter(|run| run != "none"),
        })
    }

    fn operation(&mut self, step: &WrittenStep<'_>, operation: Operation) -> Result<(), Problem> {
        let value = step.value;
        match &operation {
            Operation::Grant { name, .. } if !self.grants.insert(name.clone()) => {
                return Err(
                    value.problem(format!("duplicate name: an earlier grant is `{name}` too"))
                );
            }
            Operation::Revoke(name) => self.check_grant(name, value)?,
            _ => {}
        }
        self.push(step, StepKind::Operation(operation))
    }

    fn check_grant(&self, name: &str, place: &Node) -> Result<(), Problem> {
        if self.grants.contains(name) {
            return Ok(());
        }
        let known: Vec<_> = self.grants.iter().map(String::as_str).collect();
        Err(place
            .problem(format!("no earlier step makes the grant `{name}`"))
            .suggest(name, &known))
    }
}

fn expectation(step: &WrittenStep<'_>) -> Result<Option<Expect>, Problem> {
    step.fields.read(StepKey::Expect, |node| expect::expect(node, step.class))
}

fn settings(step: &WrittenStep<'_>) -> Result<Settings, Problem> {
    operation::settings(step.value, expectation(step)?.as_ref())
}

fn words(step: &WrittenStep<'_>) -> String {
    format!("{} {}", step.key, inline(step.value, " "))
}

/// Counted from 1.
fn nth_address(first: IpAddr, number: usize) -> IpAddr {
    let offset = number as u32 - 1;
    match first {
        IpAddr::V4(ip) => IpAddr::V4(ip.to_bits().wrapping_add(offset).into()),
        IpAddr::V6(ip) => IpAddr::V6(ip.to_bits().wrapping_add(offset.into()).into()),
    }
}
