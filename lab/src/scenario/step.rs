//! The keys `steps` and `meanwhile`.

use std::collections::BTreeSet;
use std::fmt;
use std::net::IpAddr;
use std::ops::Range;
use std::time::Duration;

use egress_gateway::yaml::{Fields, Node, Problem, Span, Value};

use super::expect::{self, Expect, Subject};
use super::{
    Action, Login, NetworkChange, Operation, RunDeed, action, each, network, operation, runs,
    some_items, some_text,
};

const LONGEST_PAUSE: Duration = Duration::from_secs(30 * 24 * 3600);
const MOST_CLIENTS: usize = 1000;
const MAX_TIMES: usize = 1000;
/// A case's whole trace is in memory, at up to 10 KiB a step.
const MOST_STEPS: usize = 50_000;

const CLIENT_KEYS: [&str; 5] = ["connection", "as", "from", "clients", "run"];
/// Each kind of step, what its `expect` is about, and the keys that only it may add.
const KINDS: [(&str, Subject, &[&str]); 18] = [
    ("get", Subject::Request, &["headers", "tls"]),
    ("request", Subject::Request, &["tls"]),
    ("browse", Subject::Page, &["headers"]),
    ("open", Subject::Request, &[]),
    ("websocket", Subject::Request, &[]),
    ("raw", Subject::Request, &["partial", "repeat", "size", "half_close"]),
    ("wait", Subject::Pause, &[]),
    ("together", Subject::Pause, &[]),
    ("grant", Subject::Control, &[]),
    ("revoke", Subject::Control, &[]),
    ("control", Subject::Control, &["body"]),
    ("monitor", Subject::Control, &["body"]),
    ("callers", Subject::Pause, &[]),
    ("reload", Subject::Settings, &[]),
    ("restart", Subject::Settings, &[]),
    ("stop", Subject::Pause, &[]),
    ("machine", Subject::Pause, &[]),
    ("network", Subject::Pause, &[]),
];

/// One thing that happens.
#[derive(Debug)]
pub struct Step {
    /// What it is.
    pub deed: Deed,
    /// What must come of it.
    pub expect: Option<Expect>,
    /// Where it is written.
    pub span: Span,
    /// Whether it is under `meanwhile`. Such steps are listed last, but taken beside the others.
    pub is_meanwhile: bool,
    /// Which of the lanes of `meanwhile` it is in.
    pub lane: usize,
}

/// What a step does.
#[derive(Debug)]

pub enum Deed {
    /// A client acts.
    Client {
        /// What it does.
        action: Action,
        /// The name of a connection that outlives the step.
        connection: Option<String>,
        /// The grant that it presents.
        login: Option<Login>,
        /// The address that a new connection comes from, if not the usual one.
        from: Option<IpAddr>,
        /// The run whose login it presents, if that has started.
        run: Option<String>,
    },
    /// Something is done to runs or around them, in these words.
    Run(RunDeed, String),
    /// The operator acts, or the machine fails.
    Operation(Operation),
    /// The conditions of links change, in these words.
    Network(Vec<NetworkChange>, String),
    /// Time passes.
    Wait(Duration),
    /// Runs of the steps that follow this one, all taken at once.
    Together(Vec<Range<usize>>),
}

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
    let (_, name, subject) = kind_of(step)?;
    let is_client = matches!(subject, Subject::Request | Subject::Page | Subject::Agent);
    if is_client || ["together", "start", "grant"].contains(&name) {
        let problem = step.problem(format!("`{name}` cannot stand under `meanwhile`"));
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
            step.expect = Some(expect::expect(any, Subject::Pause)?);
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
        let (fields, name, subject) = kind_of(node)?;
        let (key, value) = fields.entry(name).expect("the kind was found by this key");
        if self.steps.len() >= MOST_STEPS {
            let problem = key.problem(format!("a case has at most {MOST_STEPS} steps"));
            return Err(problem.hint("each of `clients` counts as one"));
        }
        let clients = fields.read("clients", |node| count(node, MOST_CLIENTS))?;
        if is_nested && (name == "together" || clients.is_some()) {
            return Err(key.problem("`together` and `clients` cannot stand inside `together`"));
        }
        let expect = || fields.read("expect", |node| expect::expect(node, subject));
        let step = |deed, expect| Step::new(deed, expect, key.span);
        match (name, subject, clients) {
            ("wait", ..) => self.steps.push(step(Deed::Wait(pause(value)?), expect()?)),
            ("network", ..) => {
                let deed = Deed::Network(network::changes(value)?, each::inline(value, " "));
                self.steps.push(step(deed, expect()?));
            }
            ("await", ..) => {
                let times = fields.read("times", |node| count(node, MAX_TIMES))?.unwrap_or(1);
                for time in 1..=times {
                    let words = format!("{name} {}", each::inline(value, " "));
                    let expect = if time == times { expect()? } else { None };
                    self.steps.push(step(Deed::Run(runs::run_deed(name, value)?, words), expect));
                }
            }
            ("together", ..) => {
                if let Some((key, _)) = fields.entry("expect") {
                    return Err(key.problem("`expect` belongs to each step inside `together`"));
                }
                self.together(key, some_items(value, name)?.iter(), |reader, lane| {
                    some_items(lane, name)?.iter().try_for_each(|step| reader.step(step, true))
                })?;
            }
            (_, Subject::Request | Subject::Page, None) => {
                let action = action::action(name, value, &fields)?;
                self.steps.push(step(self.client(action, &fields, None)?, expect()?))
            }
            (_, _, Some(count)) => {
                // Read once, so that the clients share one copy of a body.
                let action = action::action(name, value, &fields)?;
                self.together(key, 1..=count, |reader, number| {
                    let deed = reader.client(action.clone(), &fields, Some(number))?;
                    reader.steps.push(step(deed, expect()?));
                    Ok(())
                })?
            }
            _ if subject == Subject::Control && name == "stop"
                || runs::KINDS.iter().any(|kind| kind.0 == name) =>
            {
                let deed = match subject {
                    Subject::Agent => runs::agent_deed(value, &fields, self.latest_run.clone())?,
                    _ => runs::run_deed(name, value)?,
                };
                if let RunDeed::Start(start) = &deed {
                    self.latest_run = Some(start.run.clone());
                }
                let expect = Expect::with_usual(expect()?, deed.usual_result());
                self.steps.push(step(
                    Deed::Run(deed, format!("{name} {}", each::inline(value, " "))),
                    expect,
                ));
            }
            _ => {
                let expect = expect()?;
                let operation = self.operation(name, value, expect.as_ref())?.with_body(&fields)?;
                let expect = Expect::with_usual(expect, operation.usual_result());
                self.steps.push(step(Deed::Operation(operation), expect));
            }
        }
        Ok(())
    }

    fn together<T>(
        &mut self,
        key: &Node,
        lanes: impl Iterator<Item = T>,
        mut read_lane: impl FnMut(&mut Self, T) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        let index = self.steps.len();
        self.steps.push(Step::new(Deed::Together(Vec::new()), None, key.span));
        let (mut ranges, mut taken) = (Vec::new(), BTreeSet::new());
        for lane in lanes {
            if ranges.len() == MOST_CLIENTS {
                return Err(key.problem(format!("`together` holds at most {MOST_CLIENTS} lanes")));
            }
            let start = self.steps.len();
            read_lane(self, lane)?;
            let names = self.steps[start..].iter().filter_map(|step| match &step.deed {
                Deed::Client { connection, .. } => connection.clone(),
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
        self.steps[index].deed = Deed::Together(ranges);
        Ok(())
    }

    /// `number` counts those of `clients` from 1.
    fn client(
        &self,
        action: Action,
        fields: &Fields<'_>,
        number: Option<usize>,
    ) -> Result<Deed, Problem> {
        let connection_suffix = number.map(|number| format!("-{number}")).unwrap_or_default();

        let login = |node| {
            let login = action::login(node)?;
            self.check_grant(&login.id, node)
                .and(self.check_grant(&login.secret, node))
                .map(|()| login)
        };
        Ok(Deed::Client {
            action,
            connection: fields
                .read("connection", Node::text)?
                .map(|name| format!("{name}{connection_suffix}")),
            login: fields.read("as", login)?,
            from: fields
                .read("from", super::host)?
                .map(|first| nth_address(first, number.unwrap_or(1))),
            run: fields
                .read("run", some_text)?
                .or(self.latest_run.clone())
                .filter(|run| run != "none"),
        })
    }

    fn operation(
        &mut self,
        name: &str,
        value: &Node,
        expect: Option<&Expect>,
    ) -> Result<Operation, Problem> {
        let operation = operation::operation(name, value, expect)?;
        match &operation {
            Operation::Grant { name, .. } if !self.grants.insert(name.clone()) => {
                return Err(
                    value.problem(format!("duplicate name: an earlier grant is `{name}` too"))
                );
            }
            Operation::Revoke(name) => self.check_grant(name, value)?,
            _ => {}
        }
        Ok(operation)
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

/// Whether this key says what a step does.
pub(super) fn is_kind(key: &str) -> bool {
    KINDS.iter().chain(&runs::KINDS).any(|&(name, ..)| name == key)
}

pub(super) fn all_keys() -> Vec<&'static str> {
    let own = KINDS
        .iter()
        .chain(&runs::KINDS)
        .flat_map(|(name, _, extras)| std::iter::once(name).chain(*extras));
    own.chain(&CLIENT_KEYS).chain(&["times", "expect"]).copied().collect()
}

/// A step's keys, after checking that they belong together.
fn kind_of(node: &Node) -> Result<(Fields<'_>, &'static str, Subject), Problem> {
    let kinds = || KINDS.iter().chain(&runs::KINDS);
    let fields = node.fields(&all_keys())?;
    let Some(&(name, subject, extras)) = kinds().find(|(name, ..)| fields.get(name).is_some())
    else {
        return Err(node
            .problem("this step does nothing")
            .hint("add get, request, browse, open, raw or wait"));
    };
    let stops_a_run = fields.get("stop").is_some_and(|what| what.text() != Ok("gateway"));
    let subject = if stops_a_run { Subject::Control } else { subject };
    let is_client = matches!(subject, Subject::Request | Subject::Page);
    for (other, _) in node.entries()? {
        let text = other.text()?;
        if !(text == name
            || text == "expect"
            || extras.contains(&text)
            || name == "await" && text == "times"
            || is_client && CLIENT_KEYS.contains(&text))
        {
            let problem = other.problem(format!("`{text}` cannot stand beside `{name}`"));
            return Err(problem.hint("each step starts with its own `- ` and does one thing"));
        }
    }
    Ok((fields, name, subject))
}

/// Counted from 1.
fn nth_address(first: IpAddr, number: usize) -> IpAddr {
    let offset = number as u32 - 1;
    match first {
        IpAddr::V4(ip) => IpAddr::V4(ip.to_bits().wrapping_add(offset).into()),
        IpAddr::V6(ip) => IpAddr::V6(ip.to_bits().wrapping_add(offset.into()).into()),
    }
}

pub(super) fn count(node: &Node, max: usize) -> Result<usize, Problem> {
    let wanted = format!("a number from 1 to {max}");
    Some(node.parse(&wanted)?)
        .filter(|count| (1..=max).contains(count))
        .ok_or_else(|| node.is_not(&wanted))
}

pub(super) fn pause(node: &Node) -> Result<Duration, Problem> {
    Some(node.duration()?)
        .filter(|&span| span <= LONGEST_PAUSE)
        .ok_or_else(|| node.is_not("within the limit of 30 days"))
}

impl Step {
    fn new(deed: Deed, expect: Option<Expect>, span: Span) -> Self {
        Self { deed, expect, span, is_meanwhile: false, lane: 0 }
    }

    /// Whether a gateway that refuses everything would fail it.
    pub(super) fn needs_service(&self) -> bool {
        matches!(self.deed, Deed::Client { .. })
            && self.expect.as_ref().is_some_and(Expect::needs_service)
    }
}

impl fmt::Display for Deed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Client { action, login: Some(login), .. } => {
                write!(f, "{action} as {}", login.id)
            }
            Self::Client { action, .. } => action.fmt(f),
            Self::Operation(operation) => operation.fmt(f),
            Self::Run(_, words) => f.write_str(words),
            Self::Network(_, words) => write!(f, "network {words}"),
            Self::Wait(span) => write!(f, "wait {}", humantime::format_duration(*span)),
            Self::Together(lanes) => write!(f, "{} at once", lanes.len()),
        }
    }
}
