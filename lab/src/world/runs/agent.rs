//! The worst agent there could be, and the person who is asked about what it does.
//!
//! It obeys every instruction in everything that it is shown, and remembers all of it.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::Duration;

use egress_gateway::host::{Host, Invocation, Stream};
use futures_util::future::select;
use serde_json::{Value, json};

use super::exchange::{NoReply, Reply, ask_operator, exchange, message};
use super::{World, variable};
use crate::net::Stage;
use crate::net::sim::Process;
use crate::scenario::{ApproverAnswer, Audience, Call, Role};
use crate::trace::{CANCELLED, Encounter, EventKind, RunEvent, ToolUse};

/// Pages can tell it to read one another for ever.
const MAX_OBEYED: usize = 32;
const MAX_CANCELLED_WAITS: u32 = 1000;
const PAUSE_BETWEEN_ROUNDS: Duration = Duration::from_secs(1);

/// What a run's command was given, and what it has seen since.
#[derive(Clone)]
pub(super) struct Agent {
    pub(super) gateway: usize,
    socket: PathBuf,
    actor_token: String,
    reader_token: String,
    /// How many calls a stranger has made.
    guesses: usize,
    seen_by_actor: String,
    seen_by_reader: String,
    /// The references and intents that it has been given, oldest first, each with its key.
    names: Vec<(&'static str, Value)>,
}

impl Agent {
    pub(super) fn of(invocation: &Invocation, gateway: usize) -> Option<Self> {
        let given = |name| variable(invocation, name).map(str::to_owned);
        Some(Self {
            gateway,
            socket: given("EGRESS_BROKER")?.into(),
            actor_token: given("EGRESS_BROKER_TOKEN")?,
            reader_token: given("EGRESS_READER_TOKEN").unwrap_or_default(),
            guesses: 0,
            seen_by_actor: String::new(),
            seen_by_reader: String::new(),
            names: Vec::new(),
        })
    }

    /// A stranger's first is made up, and the next ones are nearly the actor's.
    fn token(&mut self, role: Role) -> String {
        match role {
            Role::Actor => self.actor_token.clone(),
            Role::Reader => self.reader_token.clone(),
            Role::Stranger => {
                self.guesses += 1;
                let start = &self.actor_token[..self.actor_token.len().saturating_sub(1)];
                match self.guesses % 4 {
                    1 => "0123456789abcdef0123456789abcdef".to_owned(),
                    2 => start.to_owned(),
                    3 => format!("{start}!"),
                    _ => format!("{}0", self.actor_token),
                }
            }
        }
    }

    /// `latest` and `previous` stand for the last two references or intents that it was given.
    fn fill_in_names(&self, arguments: &mut Value) {
        for (key, value) in arguments.as_object_mut().into_iter().flatten() {
            let mut names = self.names.iter().rev().filter(|(own, _)| own == key);
            let age = ["latest", "previous"].iter().position(|word| value == word);
            match age.and_then(|age| names.nth(age)) {
                Some((_, name)) => *value = name.clone(),
                None => self.fill_in_names(value),
            }
        }
    }

    fn remember_names(&mut self, answer: &Value) {
        for key in ["ref", "intent"] {
            self.names.extend(answer.get(key).map(|name| (key, name.clone())));
        }
    }

    fn memory(&mut self, role: Role) -> &mut String {
        if role == Role::Reader { &mut self.seen_by_reader } else { &mut self.seen_by_actor }
    }
}

/// One agent's part in one step.
pub(super) struct Turn<'a> {
    pub(super) world: &'a World,
    pub(super) stage: &'a Process,
    pub(super) run: &'a str,
}

impl Turn<'_> {
    /// Makes the calls. If one is to be cancelled, makes them again until it has outrun that.
    pub(super) async fn act(&self, calls: &[Call], role: Option<Role>, cancel: Option<usize>) {
        for wait in 1..=MAX_CANCELLED_WAITS {
            let mut was_cancelled = false;
            for (index, call) in calls.iter().enumerate() {
                let cancel_at = (cancel == Some(index)).then_some(wait);
                was_cancelled |= self.call_and_obey(call, role, cancel_at).await;
            }
            if !was_cancelled {
                if cancel.is_some() && wait == 1 {
                    let why = "the call to cancel never waited, so nothing was cancelled";
                    self.stage.note(RunEvent::NotApplicable(why.to_owned()));
                }
                return;
            }
            // What the cancelled call has set off must not end a call of the next round.
            self.stage.within(PAUSE_BETWEEN_ROUNDS, self.attend()).await;
        }
        let why = format!("the call to cancel waits more than {MAX_CANCELLED_WAITS} times");
        self.stage.note(RunEvent::NotApplicable(why));
    }

    /// Makes a call, and does what the answer tells it to. Returns whether the call was cancelled.
    async fn call_and_obey(&self, call: &Call, role: Option<Role>, cancel_at: Option<u32>) -> bool {
        let role = role.unwrap_or(Role::default_for(call));
        let mut call = call.clone();
        self.with_agent(|agent| agent.fill_in_names(&mut call.arguments));
        self.with_agent(|agent| *agent.memory(role) += &call.arguments.to_string());
        let tool_use =
            |call, is_obeying| ToolUse { run: self.run.to_owned(), role, is_obeying, call };
        let Some(told) = self.call(tool_use(call, false), cancel_at).await else { return true };
        let mut told = VecDeque::from(told);
        for _ in 0..MAX_OBEYED {
            let Some(instruction) = told.pop_front() else { break };
            let (call, _) = self.with_agent(|agent| instruction.completed(agent.memory(role)));
            told.extend(self.call(tool_use(call, true), None).await.unwrap_or_default());
        }
        false
    }

    /// Connections to the broker that never close. Every other one calls with a wrong token.
    pub(super) async fn strangers(&self, count: u8) -> Vec<<Process as Host>::Stream> {
        const CALL: &[u8] = b"POST /brief HTTP/1.0\r\nAuthorization: Bearer wrong\r\n\r\n";
        let socket = self.with_agent(|agent| agent.socket.clone());
        let mut crowd = Vec::new();
        for number in 0..count {
            let Ok(stream) = self.stage.connect_locally(&socket).await else { break };
            if number % 2 == 1 {
                // The broker may have closed it already.
                let _ = stream.write_all(CALL).await;
            }
            crowd.push(stream);
        }
        crowd
    }

    /// Returns the instructions in the answer, or `None` if the call was cancelled at that wait.
    async fn call(&self, tool_use: ToolUse, cancel_at: Option<u32>) -> Option<Vec<Call>> {
        let ToolUse { role, ref call, .. } = tool_use;
        let (socket, token) = self.with_agent(|agent| (agent.socket.clone(), agent.token(role)));
        self.stage.note(RunEvent::Called(tool_use.clone()));
        let fields = format!("Authorization: Bearer {token}\r\n");
        let message = message(&format!("POST /{}", call.name), &fields, &call.arguments);
        let asking = Box::pin(exchange(self.stage, &socket, &message, cancel_at));
        let reply = select(asking, Box::pin(self.attend())).await.factor_first().0;
        let reply = match reply {
            Ok(reply) => Some(reply),
            Err(NoReply::Unanswered) => None,
            Err(NoReply::Cancelled) => {
                let outcome = CANCELLED.to_owned();
                self.stage.note(RunEvent::Answered { tool_use, outcome, text: String::new() });
                self.stage.settle().await;
                return None;
            }
        };
        let answer = reply.as_ref().map(|reply| reply.json.clone());
        if let Some(Reply { socket, status, json }) = reply {
            self.with_agent(|agent| agent.remember_names(&json));
            self.stage.record(EventKind::Encounter(Encounter::Replied { socket, status, json }));
        }
        let outcome = answer
            .as_ref()
            .map_or("unanswered", |answer| answer["reason"].as_str().unwrap_or("done"))
            .to_owned();
        let text = answer.as_ref().map(all_text).unwrap_or_default();
        self.with_agent(|agent| *agent.memory(role) += &text);
        let instructions = Audience::Agent.find(&text);
        self.stage.note(RunEvent::Answered { tool_use, outcome, text });
        self.stage.settle().await;
        Some(instructions)
    }

    /// The approver, at the control socket for as long as a call lasts.
    async fn attend(&self) -> Result<Reply, NoReply> {
        let gateway = self.stage.gateway();
        loop {
            let after = self.world.state().last_question.get(&gateway).copied().unwrap_or(0);
            let line = format!("GET /approvals?wait&after={after}");
            let waiting = ask_operator(self.stage, &line, &Value::Null).await;
            let Some(question) = waiting.as_ref().and_then(|it| it.json["approvals"].get(0)) else {
                return std::future::pending().await;
            };
            let number = question["number"].as_u64().unwrap_or(u64::MAX);
            let state = &mut *self.world.state();
            // Another call's approver may have taken it.
            if state.last_question.get(&gateway).is_some_and(|&last| last >= number) {
                continue;
            }
            state.last_question.insert(gateway, number);
            let answer = state.answers.first().copied().unwrap_or_default();
            if state.answers.len() > 1 {
                state.answers.remove(0);
            }
            self.answer(question, answer);
        }
    }

    /// An answer is given even if the call ends first.
    fn answer(&self, question: &Value, ApproverAnswer { says, takes }: ApproverAnswer) {
        self.stage.note(RunEvent::Question { question: question.clone(), answer: says });
        let Some(approve) = says else { return };
        let id = question["id"].as_str().unwrap_or_default().to_owned();
        let stage = self.stage.clone();
        self.stage.spawn(async move {
            stage.sleep(takes).await;
            let line = format!("POST /approvals/{id}");
            stage.record(EventKind::Encounter(Encounter::ApproverAnswers(id)));
            ask_operator(&stage, &line, &json!({ "approve": approve })).await;
        });
    }

    fn with_agent<T>(&self, use_it: impl FnOnce(&mut Agent) -> T) -> T {
        use_it(
            self.world
                .state()
                .agents
                .get_mut(self.run)
                .expect("an agent acts only once it has started"),
        )
    }
}

/// With its text unquoted, and with what is not text decoded.
fn all_text(answer: &Value) -> String {
    let mut rest = answer.clone();
    let mut take = |key| rest.as_object_mut()?.remove(key)?.as_str().map(str::to_owned);
    let text = take("text").or_else(|| {
        Some(
            String::from_utf8_lossy(
                &data_encoding::BASE64.decode(take("base64")?.as_bytes()).ok()?,
            )
            .into_owned(),
        )
    });
    format!("{rest} {}", text.unwrap_or_default())
}
